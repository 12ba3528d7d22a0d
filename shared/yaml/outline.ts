/** Where each key and item stands. It takes a second parse, so it is built only when there is something to report. */
import { loadAll, type State } from 'js-yaml';
import { KUBECTL_SCHEMA } from './schema.js';

export interface Outline {
  line: number;
  /** By key, or by index written as text. */
  children?: Map<string, Outline>;
}

interface RepeatedKey {
  key: string;
  line: number;
  earlierLine: number;
}

interface Parsed extends Outline {
  value: unknown;
  isKey: boolean;
}

/** Past these, lines would cost more time and memory than they are worth. */
const MAX_OUTLINED_VALUES = 1_000_000;
const MAX_OUTLINED_KEYS = 10_000;
const COLON_FOLLOWS = /[ \t]*:/y;

/** Whether the node that the parser has just finished is a key. */
export function isAtKey({ input, position }: State): boolean {
  COLON_FOLLOWS.lastIndex = position;
  return COLON_FOLLOWS.test(input);
}

function itemsOf(items: unknown[], parts: Parsed[]): Map<string, Outline> {
  const children = new Map<string, Outline>();
  let next = 0;
  items.forEach((item, index) => {
    // A bare dash is an item that the parser does not announce.
    const part = parts[next];
    if (!part || (item === null && part.value !== null)) return;
    children.set(String(index), part);
    next++;
  });
  return children;
}

function entriesOf(parts: Parsed[], repeats: RepeatedKey[]): Map<string, Outline> {
  const children = new Map<string, Outline>();
  parts.forEach(({ isKey, value, line }, index) => {
    if (!isKey || typeof value === 'object') return;
    const key = String(value);
    const earlier = children.get(key);
    if (earlier && key !== '<<') repeats.push({ key, line, earlierLine: earlier.line });
    children.set(key, { line, children: parts[index + 1]?.children });
  });
  return children;
}

function childrenOf(state: State, parts: Parsed[], repeats: RepeatedKey[]): Outline['children'] {
  if (parts.length === 0) return undefined;
  // The parser first tries each block node as the key of a mapping, and so announces it twice.
  if (parts.length === 1 && parts[0]?.value === state.result) return parts[0]?.children;
  return Array.isArray(state.result) ? itemsOf(state.result, parts) : entriesOf(parts, repeats);
}

/** The text must already have been read within the limits. */
export function outlineYaml(text: string, firstLine = 1): { documents: Outline[]; repeats: RepeatedKey[] } {
  const documents: Parsed[] = [];
  const repeats: RepeatedKey[] = [];
  const open: { line: number; parts: Parsed[] }[] = [];
  let values = 0;
  const listener = (event: string, state: State): void => {
    if (event === 'open') return void open.push({ line: state.line + firstLine, parts: [] });
    const { line = firstLine, parts = [] } = open.pop() ?? {};
    const siblings = open.at(-1)?.parts ?? documents;
    const isKey = isAtKey(state);
    if (++values > MAX_OUTLINED_VALUES || (isKey && siblings.length >= 2 * MAX_OUTLINED_KEYS)) throw new RangeError();
    siblings.push({ line, children: childrenOf(state, parts, repeats), isKey, value: state.result });
  };
  const options = { schema: KUBECTL_SCHEMA, json: true, listener, maxDepth: Infinity, maxTotalMergeKeys: -1 };
  try {
    loadAll(text, null, options);
  } catch {
    // It is too large, or one of the few JSON texts that are not YAML. Its diagnostics go without a line.
  }
  return { documents, repeats };
}

/** The line of the field, or of the nearest thing around it that is written in the text. */
export function lineIn(outline: Outline | undefined, path: string[]): number | undefined {
  const [step, ...rest] = path;
  const child = step === undefined ? undefined : outline?.children?.get(step);
  return child ? lineIn(child, rest) : outline?.line;
}
