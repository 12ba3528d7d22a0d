import { loadAll, type Schema, type State, YAMLException } from 'js-yaml';
import { type Diagnostic, isError } from '../diagnostic.js';
import { attempt, messageOf, UserError } from '../errors.js';
import { type Decoded, REPLACEMENT } from '../text.js';
import { type Span, splitJsonStream } from './json-stream.js';
import { checkAliasExpansion, Refusal, tooDeep, tooManyKeys, tooManyValues, YAML_LIMITS } from './limits.js';
import { mergeKeyHandler } from './merge-keys.js';
import { isAtKey, lineIn, type Outline, outlineYaml } from './outline.js';
import { KUBECTL_SCHEMA } from './schema.js';

export interface YamlText {
  /** An empty document is null. There are none if the text has an error. */
  documents: unknown[];
  diagnostics: Diagnostic[];
  lineOf(document: number, path: string[]): number | undefined;
}

const SAVE_AS_UTF8 = 'save the file as UTF-8';

function refuseWhatJsonCannotHold({ result, kind, line }: State): void {
  if (Number.isNaN(result)) {
    throw new Refusal('syntax-error', '.inf and .nan are not JSON numbers; put quotes around them', line + 1);
  }
  // This is the name that js-yaml gives to a key that is itself a map.
  if (kind === 'mapping' && Object.hasOwn(result, '[object Object]')) {
    const message = 'a map stands where a key should, as in a {{ template }} not filled in';
    throw new Refusal('syntax-error', message, line + 1);
  }
}

/** Refuses a map while it is still being read. The parser announces each key and each value as a node. */
function keyCounter(): (event: string, state: State) => void {
  const nodesWithin: number[] = [];
  return (event, state) => {
    if (event === 'open') return void nodesWithin.push(0);
    nodesWithin.pop();
    const siblings = (nodesWithin.pop() ?? 0) + 1;
    nodesWithin.push(siblings);
    if (siblings > 2 * YAML_LIMITS.keys && isAtKey(state)) throw tooManyKeys();
  };
}

function load(text: string, schema: Schema, { lastKeyWins }: { lastKeyWins: boolean }): unknown[] {
  let values = 0;
  let hasAliases = false;
  const handleMergeKeys = mergeKeyHandler();
  const countKeys = keyCounter();
  const listener = (event: string, state: State): void => {
    countKeys(event, state);
    if (event === 'open') return;
    if (++values > YAML_LIMITS.values) throw tooManyValues();
    hasAliases ||= state.kind === null && state.result !== null;
    refuseWhatJsonCannotHold(state);
    if (schema === KUBECTL_SCHEMA) handleMergeKeys(state);
  };
  const options = { schema, json: lastKeyWins, listener, maxDepth: YAML_LIMITS.depth + 1 };
  const documents = loadAll(text, null, options);
  if (hasAliases) checkAliasExpansion(documents, { values, characters: text.length });
  return documents;
}

function repeatedKeyWarnings(text: string, firstRepeatLine: number): Diagnostic[] {
  const hint = 'keep one of them, or put --- between two objects';
  const warning = { severity: 'warning', code: 'repeated-key', hint } as const;
  const { repeats } = outlineYaml(text);
  if (repeats.length === 0)
    return [{ ...warning, message: 'a key is given again, so its first value is lost', line: firstRepeatLine }];
  return repeats.slice(0, 100).map(({ key, line, earlierLine }) => ({
    ...warning,
    message: `${JSON.stringify(key)} is given again, so the one on line ${earlierLine} is lost`,
    line,
  }));
}

function readYamlDocuments(text: string, schema: Schema): YamlText {
  let outlines: Outline[] | undefined;
  const lineOf: YamlText['lineOf'] = (document, path) => {
    outlines ??= outlineYaml(text).documents;
    return lineIn(outlines[document], path);
  };
  try {
    return { documents: load(text, schema, { lastKeyWins: false }), diagnostics: [], lineOf };
  } catch (error) {
    if (!(error instanceof YAMLException) || error.reason !== 'duplicated mapping key') throw error;
    const documents = load(text, schema, { lastKeyWins: true });
    return { documents, diagnostics: repeatedKeyWarnings(text, error.mark.line + 1), lineOf };
  }
}

function readJsonDocuments(text: string, spans: Span[]): YamlText | undefined {
  const outlines = new Map<number, Outline | undefined>();
  const lineOf: YamlText['lineOf'] = (document, path) => {
    const { start = 0, end = 0 } = spans[document] ?? {};
    if (!outlines.has(document)) {
      const firstLine = text.slice(0, start).split('\n').length;
      outlines.set(document, outlineYaml(text.slice(start, end), firstLine).documents[0]);
    }
    return lineIn(outlines.get(document), path);
  };
  const documents = attempt(() => spans.map(({ start, end }) => JSON.parse(text.slice(start, end))));
  // If it is not JSON, it may still be YAML in flow style, and that parser's errors have a line.
  return documents && { documents, diagnostics: [], lineOf };
}

function toRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (!(error instanceof YAMLException)) return new Refusal('syntax-error', messageOf(error));
  const line = error.mark.line + 1;
  if (error.reason.includes('maxDepth')) return tooDeep(line);
  // Not `message`, which quotes the lines around the fault, and they may be secret.
  const reason = error.reason.slice(0, 200);
  return new Refusal('syntax-error', `not valid YAML or JSON: ${reason} (column ${error.mark.column + 1})`, line);
}

/** Text that was pasted from a page often has one of these faults, and the parser's words do not name them. */
function syntaxHint(text: string): string {
  if (text.includes('\0')) return `it is not text: unpack it if it is an archive, or else ${SAVE_AS_UTF8}`;
  if (/^```/m.test(text)) return 'remove the ``` lines around it';
  if (/^ *\u00a0|:\u00a0/m.test(text)) return 'it has no-break spaces; replace them with ordinary ones';
  if (/^[ \t]*\/\//m.test(text)) return 'JSON has no // comments; remove them';
  return 'check the indentation, quotes and brackets on this line and the one before';
}

function refused(error: Diagnostic): YamlText {
  return { documents: [], diagnostics: [error], lineOf: () => undefined };
}

/** Reads YAML or JSON as kubectl does. It never throws. */
export function readYaml(text: string, schema = KUBECTL_SCHEMA): YamlText {
  try {
    const spans = schema === KUBECTL_SCHEMA && /^\s*[{[]/.test(text) ? splitJsonStream(text) : undefined;
    return (spans && readJsonDocuments(text, spans)) ?? readYamlDocuments(text, schema);
  } catch (error) {
    const { code, message, line } = toRefusal(error);
    const hint =
      code === 'input-limit' ? 'split the file, or leave out the objects that mcfg does not read' : syntaxHint(text);
    return refused({ severity: 'error', code, message, hint, line });
  }
}

/** The path of the first key or value that holds the replacement character. */
function findReplacement(value: unknown): string[] | undefined {
  if (typeof value === 'string') return value.includes(REPLACEMENT) ? [] : undefined;
  for (const [key, child] of Object.entries(value ?? {})) {
    const rest = findReplacement(key) ?? findReplacement(child);
    if (rest) return [key, ...rest];
  }
  return undefined;
}

/** As `readYaml`, for a file. Bytes that are not text are harmless in a comment, and an error anywhere else. */
export function readYamlFile({ text, isDamaged }: Decoded, schema = KUBECTL_SCHEMA): YamlText {
  // Files joined with `cat` have a byte order mark at the start of each.
  const yaml = readYaml(text.replace(/^\uFEFF+/gm, ''), schema);
  if (!isDamaged) return yaml;
  const [document, ...path] = findReplacement(yaml.documents) ?? [];
  const firstLine = (document && yaml.lineOf(Number(document), path)) || 1;
  const line = text.split('\n').findIndex((each, index) => index + 1 >= firstLine && each.includes(REPLACEMENT)) + 1;
  const problem = {
    code: 'bad-encoding',
    message: 'holds bytes that are not UTF-8',
    hint: `${SAVE_AS_UTF8}, or unpack it if it is an archive`,
    line,
  };
  if (document || yaml.diagnostics.some(isError)) return refused({ severity: 'error', ...problem });
  return { ...yaml, diagnostics: [...yaml.diagnostics, { severity: 'warning', ...problem }] };
}

/** The documents that are not empty. Throws UserError. */
export function parseYaml(text: string): unknown[] {
  const { documents, diagnostics } = readYaml(text);
  const fault = diagnostics.find(isError);
  if (fault) throw new UserError(fault.line ? `line ${fault.line}: ${fault.message}` : fault.message, fault.hint);
  return documents.filter((document) => document !== null);
}
