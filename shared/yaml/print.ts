import { DEFAULT_SCHEMA, dump, Type } from 'js-yaml';
import { readNumber } from './schema.js';

/** js-yaml quotes any text that its schema would read as something else. kubectl knows more forms of number. */
const QUOTING_SCHEMA = DEFAULT_SCHEMA.extend({
  implicit: [new Type('!kubectl-number', { kind: 'scalar', resolve: (text) => readNumber(text) !== undefined })],
});

/** One document of JSON data, which kubectl reads back as the same value. */
export function printYaml(value: unknown): string {
  return dump(value, { schema: QUOTING_SCHEMA, lineWidth: -1, noArrayIndent: true, noRefs: true, quotingType: '"' });
}
