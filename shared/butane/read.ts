/** Reads a Butane document against its fields. The result has Ignition's names, and nothing that is empty. */
import type { Field, Shape } from '../ignition/fields.js';
import { quote, type Step } from '../ignition/findings.js';
import { isEmpty, isObject } from '../ignition/json.js';
import type { JsonObject } from '../ignition/types.js';
import { BareScalar } from '../yaml/schema.js';
import { embedContents } from './contents.js';
import { snakeCase } from './fields.js';
import type { Translation } from './translation.js';

const EXPECTED = {
  string: ['text', 'check the indentation'],
  integer: ['a whole number', 'write it without quotes'],
  boolean: ['true or false', 'write it without quotes'],
  map: ['a map', 'check the indentation'],
  list: ['a list', 'start each entry with a dash'],
} as const;

const isMap = (value: unknown): value is JsonObject => isObject(value) && !(value instanceof BareScalar);

function wrongType(expected: keyof typeof EXPECTED, steps: Step[], translation: Translation): undefined {
  const [name, hint] = EXPECTED[expected];
  translation.error(steps, 'wrong-type', `must be ${name}`, hint);
  return undefined;
}

function readValue(type: Field['type'], value: unknown, steps: Step[], translation: Translation): unknown {
  if (type === 'string' || type === 'integer' || type === 'boolean') {
    const bare = value instanceof BareScalar ? value : undefined;
    if (type === 'string' && (bare || typeof value === 'string')) return String(value);
    if (type === 'integer' && Number.isSafeInteger(bare?.value)) return bare?.value;
    if (type === 'boolean' && typeof bare?.value === 'boolean') return bare.value;
    return wrongType(type, steps, translation);
  }
  if (!isMap(value)) return wrongType('map', steps, translation);
  if (type !== 'any') return readFields(type, value, steps, translation);
  return Object.fromEntries(
    Object.keys(value).map((key) => [key, readValue('string', value[key] ?? '', [...steps, key], translation)]),
  );
}

function readList({ type, list }: Field, items: unknown, steps: Step[], translation: Translation): unknown {
  if (!Array.isArray(items)) return wrongType('list', steps, translation);
  const seen = new Set<string>();
  return items.flatMap((item, index) => {
    const value = item === null ? undefined : readValue(type, item, [...steps, index], translation);
    if (value === undefined) return [];
    const key = list?.key?.(value);
    if (key && seen.has(key)) translation.error([...steps, index], 'duplicate-entry', 'repeats an earlier entry');
    if (key) seen.add(key);
    return [value];
  });
}

function warnOfKey(key: string, fields: Shape, steps: Step[], translation: Translation): void {
  const isNewer = [...fields.keys()].some((name) => snakeCase(name) === key);
  const spelling = fields.has(key) ? `Butane spells it ${snakeCase(key)}` : undefined;
  const hint = isNewer ? 'it needs a later Butane version' : spelling;
  const code = isNewer ? 'newer-key' : 'unknown-key';
  translation.warn([...steps, key], code, `unknown key ${quote(key)} is ignored`, hint);
}

export function readFields(fields: Shape, written: JsonObject, steps: Step[], translation: Translation): JsonObject {
  const result = translation.track<JsonObject>({}, steps);
  const known = new Set<string>();
  for (const [name, field] of fields) {
    if ((field.since ?? 0) > translation.spec) continue;
    const key = snakeCase(name);
    known.add(key);
    if (written[key] === undefined || written[key] === null) continue;
    const value = field.list
      ? readList(field, written[key], [...steps, key], translation)
      : readValue(field.type, written[key], [...steps, key], translation);
    if (!isEmpty(value)) result[name] = value;
  }
  for (const key of Object.keys(written)) if (!known.has(key)) warnOfKey(key, fields, steps, translation);
  embedContents(fields, result, translation);
  return result;
}
