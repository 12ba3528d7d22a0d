/**
 * In kubectl, `<<: *anchor` overwrites the keys written above it, which js-yaml and the YAML specification keep.
 * So each merge is parsed as an ordinary key with a marked name, and carried out here.
 */
import type { State } from 'js-yaml';
import { Refusal, tooManyAliases, YAML_LIMITS } from './limits.js';
import { isAtKey } from './outline.js';

const MARK = '\0<<';

type Mapping = Record<string, unknown>;

/** To be called as the parser finishes each node. */
export function mergeKeyHandler(): (state: State & { tag?: string | null }) => void {
  let [marks, waiting, merged] = [0, 0, 0];
  const entriesOf = (source: unknown, line: number): [string, unknown][] => {
    if (typeof source !== 'object' || source === null || Array.isArray(source)) {
      throw new Refusal('syntax-error', '<< takes a map, or a list of maps', line);
    }
    merged += Object.keys(source).length + 1;
    if (merged > YAML_LIMITS.aliasValues) throw tooManyAliases();
    return Object.entries(source);
  };
  const mergeInto = (mapping: Mapping, line: number): void => {
    const entries = Object.entries(mapping).flatMap(([key, value]): [string, unknown][] => {
      if (!key.startsWith(MARK)) return [[key, value]];
      waiting--;
      delete mapping[key];
      // Of several anchors in a list, the first wins.
      return [value]
        .flat()
        .toReversed()
        .flatMap((source) => entriesOf(source, line));
    });
    for (const [key, value] of entries) {
      // Assigning to __proto__ would set the prototype.
      if (key === '__proto__') Object.defineProperty(mapping, key, { value, enumerable: true, configurable: true });
      else mapping[key] = value;
    }
  };
  const hasMerge = (mapping: Mapping): boolean => Object.keys(mapping).some((key) => key.startsWith(MARK));
  return (state) => {
    if (state.tag === 'tag:yaml.org,2002:merge' && isAtKey(state)) {
      Object.assign(state, { tag: '?', result: `${MARK}${marks++}` });
      waiting++;
    } else if (waiting > 0 && state.kind === 'mapping' && hasMerge(state.result)) mergeInto(state.result, state.line);
  };
}
