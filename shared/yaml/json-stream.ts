import { tooDeep, tooManyKeys, tooManyValues, YAML_LIMITS } from './limits.js';

/** One top-level value of a JSON stream, as offsets into the text. */
export interface Span {
  start: number;
  end: number;
}

function endOfString(text: string, opening: number): number {
  for (let quote = text.indexOf('"', opening + 1); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

/**
 * Finds the values in `{...} {...}`, which kubectl accepts and `jq` writes, and enforces the limits before
 * JSON.parse allocates anything. Undefined when the text has some other shape.
 */
export function splitJsonStream(text: string): Span[] | undefined {
  const spans: Span[] = [];
  const token = /["{}[\],:]/g;
  /** How many the open collection at each depth has so far. */
  const keys: number[] = [];
  let [depth, values, start] = [0, 0, 0];
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [character] = match;
    if (depth === 0) {
      start = match.index;
      if (!'{['.includes(character) || text.slice(spans.at(-1)?.end ?? 0, start).trim() !== '') return undefined;
    }
    if (character === '"') {
      token.lastIndex = endOfString(text, match.index);
    } else if (character === '}' || character === ']') {
      if (--depth === 0) spans.push({ start, end: token.lastIndex });
    } else {
      if (++values > YAML_LIMITS.values) throw tooManyValues();
      if (character === '{' || character === '[') keys[++depth] = 0;
      if (character === ':') keys[depth] = (keys[depth] ?? 0) + 1;
      if (depth > YAML_LIMITS.depth) throw tooDeep();
      if ((keys[depth] ?? 0) > YAML_LIMITS.keys) throw tooManyKeys();
    }
  }
  return spans.length > 0 && text.slice(spans.at(-1)?.end).trim() === '' ? spans : undefined;
}
