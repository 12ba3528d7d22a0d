/** Far above what a real cluster's dump holds, and low enough that hostile text is refused in seconds. */
export const YAML_LIMITS = {
  depth: 100,
  /** Keys, scalars and collections in one text. */
  values: 5_000_000,
  /** In one map. Every pass over a map slows down sharply as it grows. */
  keys: 100_000,
  /** What expanding aliases may add to one text. */
  aliasValues: 1_000_000,
  aliasCharacters: 32 * 1024 * 1024,
} as const;

/** The text is past a limit, or holds something that JSON cannot. */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly line?: number,
  ) {
    super(message);
  }
}

export function tooDeep(line?: number): Refusal {
  return new Refusal('input-limit', `nested deeper than the limit of ${YAML_LIMITS.depth} levels`, line);
}

export function tooManyValues(): Refusal {
  return new Refusal('input-limit', `holds more than the limit of ${YAML_LIMITS.values} keys and values`);
}

export function tooManyKeys(): Refusal {
  return new Refusal('input-limit', `one of its maps holds more than the limit of ${YAML_LIMITS.keys} keys`);
}

export function tooManyAliases(): Refusal {
  const { aliasValues, aliasCharacters } = YAML_LIMITS;
  const limit = `${aliasValues} values or ${aliasCharacters / 2 ** 20} MiB`;
  return new Refusal('input-limit', `its aliases expand past the limit of ${limit}`);
}

/** Walks the expanded documents, giving up as soon as they outgrow what was written by more than the limits. */
export function checkAliasExpansion(documents: unknown[], written: { values: number; characters: number }): void {
  let values = written.values + YAML_LIMITS.aliasValues;
  let characters = written.characters + YAML_LIMITS.aliasCharacters;
  const visit = (value: unknown, depth: number): void => {
    if (depth > YAML_LIMITS.depth) throw tooDeep();
    if (typeof value === 'string') characters -= value.length;
    if (--values < 0 || characters < 0) throw tooManyAliases();
    if (typeof value !== 'object' || value === null) return;
    if (!Array.isArray(value)) for (const key of Object.keys(value)) visit(key, depth + 1);
    for (const child of Object.values(value)) visit(child, depth + 1);
  };
  for (const document of documents) visit(document, 1);
}
