import { dump } from 'js-yaml';
import { PORTABLE_SCHEMA } from './schema.js';

/** One document, which kubectl reads back as the same value. */
export function printYaml(value: unknown): string {
  return dump(value, { schema: PORTABLE_SCHEMA, lineWidth: -1, noRefs: true, noArrayIndent: true, quotingType: '"' });
}
