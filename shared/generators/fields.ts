/** Reads the fields of an object by a table of their types, so that the generators see only well-formed values. */

import { formatDuration, parseNanoseconds } from '../api/duration.js';
import { isObject } from '../ignition/json.js';
import type { JsonObject } from '../ignition/types.js';
import { closestName } from '../ignition/unknown-keys.js';
import { parseQuantity } from './go-values.js';
import type { Report } from './report.js';

interface Scalar {
  type: 'scalar';
  /** For a message: `a whole number`. */
  expected: string;
  zero: unknown;
  /** The value as Go would write it back, or undefined if it is not of this type. */
  read(value: unknown): unknown;
}

type FieldType = Scalar | { type: 'list' | 'map'; of: Field } | { type: 'object'; fields: ReadonlyMap<string, Field> };

/** `optional`: unset differs from zero. `always`: it is written even when unset. */
export type Field = FieldType & { optional?: boolean; always?: boolean };

function scalar(expected: string, zero: unknown, read: Scalar['read']): Field {
  return { type: 'scalar', expected, zero, read };
}

const integer = (min: number, max: number): Field =>
  scalar(`a whole number from ${min} to ${max}`, 0, (value) =>
    Number.isInteger(value) && Number(value) >= min && Number(value) <= max ? value : undefined,
  );

function readDuration(value: unknown): string | undefined {
  const nanoseconds = typeof value === 'string' ? parseNanoseconds(value) : undefined;
  return nanoseconds === undefined ? undefined : formatDuration(nanoseconds);
}

/** By their names in Go. */
export const SCALARS = {
  string: scalar('a string', '', (value) => (typeof value === 'object' ? undefined : String(value))),
  bool: scalar('true or false', false, (value) => (typeof value === 'boolean' ? value : undefined)),
  int32: integer(-(2 ** 31), 2 ** 31 - 1),
  uint32: integer(0, 2 ** 32 - 1),
  int64: integer(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER),
  float: scalar('a number', 0, (value) => (Number.isFinite(value) ? value : undefined)),
  duration: scalar('a duration such as 90s or 1h30m', '0s', readDuration),
  durationOrNanoseconds: scalar('a duration such as 5s', 0, (value) =>
    Number.isSafeInteger(value) ? value : readDuration(value),
  ),
  quantity: scalar('a quantity such as 50Mi or 8G', '0', (value) =>
    typeof value === 'object' ? undefined : parseQuantity(String(value).trim())?.canonical,
  ),
};
export const TEXT = SCALARS.string;
/** A field that is valid and has no effect on nodes. */
export const UNUSED = scalar('anything', undefined, (value) => value);

/** One of these words, or the empty string. */
export const oneOf = (...words: string[]): Field =>
  scalar(`one of ${words.join(', ')}`, '', (value) => ['', ...words].find((word) => word === value));
export const list = (of: Field): Field => ({ type: 'list', of });
export const map = (of: Field): Field => ({ type: 'map', of });
export const object = (fields: Record<string, Field>): Field => ({
  type: 'object',
  fields: new Map(Object.entries(fields)),
});

export interface Reading {
  report: Pick<Report, 'warn' | 'refuse'>;
  /** Go's decoder matches keys in any letter case. The API server, which prunes the other fields, does not. */
  ignoreCase?: boolean;
  /**
   * What happens to a key that the table lacks. Unset, it is dropped with a warning. `keep` keeps it silently. `pass on`
   * keeps it with a warning, since it may be newer than the table, unless it looks misspelt.
   */
  unknown?: 'keep' | 'pass on';
}

// go-yaml writes any other key in a form that the kubelet's settings never need.
const MAP_KEY = /^[!-~]{1,128}$/;

const hasPlainKeys = (value: unknown): boolean =>
  typeof value !== 'object' ||
  Object.entries(value ?? {}).every(([key, inner]) => MAP_KEY.test(key) && hasPlainKeys(inner));

function readObject(fields: ReadonlyMap<string, Field>, given: JsonObject, path: string, reading: Reading): JsonObject {
  const entries: [string, unknown][] = [];
  for (const [key, value] of Object.entries(given)) {
    const isRecased = (name: string): boolean => name.toLowerCase() === key.toLowerCase();
    const name = fields.has(key) || !reading.ignoreCase ? key : ([...fields.keys()].find(isRecased) ?? key);
    const [field, at] = [fields.get(name), `${path}.${key.slice(0, 64)}`];
    if (name !== key) reading.report.warn('key-case', at, `${key} is read as ${name}`, `write ${name}`);
    if (field) entries.push([name, readField(field, value, at, reading)]);
    else if (reading.unknown === 'keep') entries.push([key, value]);
    else {
      const meant = closestName(key, [...fields.keys()]);
      const isPassedOn = reading.unknown === 'pass on' && !meant && hasPlainKeys({ [key]: value });
      if (isPassedOn) entries.push([key, value]);
      const message = `unknown key ${JSON.stringify(key.slice(0, 64))} is ${isPassedOn ? 'passed on unchecked' : 'ignored'}`;
      reading.report.warn('unknown-key', at, message, meant && `did you mean ${meant}?`);
    }
  }
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function readField(field: Field, value: unknown, path: string, reading: Reading): unknown {
  if (value === undefined || value === null) return undefined;
  const refuse = (expected: string): undefined => reading.report.refuse('wrong-type', path, `must be ${expected}`);
  if (field.type === 'scalar') return field.read(value) ?? refuse(field.expected);
  if (field.type === 'object')
    return isObject(value) ? readObject(field.fields, value, path, reading) : refuse('a map');
  const readItem = (item: unknown, at: string): unknown => readField(field.of, item, at, reading) ?? zeroOf(field.of);
  if (field.type === 'list') {
    return Array.isArray(value) ? value.map((item, index) => readItem(item, `${path}[${index}]`)) : refuse('a list');
  }
  if (!isObject(value)) return refuse('a map');
  if (!Object.keys(value).every((key) => MAP_KEY.test(key))) return refuse('a map whose keys are single words');
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, readItem(item, `${path}.${key}`)]));
}

export function zeroOf(field: Field): unknown {
  if (field.type === 'scalar') return field.zero;
  return field.type === 'list' ? [] : {};
}

/** The well-formed part of a map, of the type that the table describes. The rest is reported. */
export function readFields<T = JsonObject>(table: Field, value: unknown, path: string, reading: Reading): T {
  return (readField(table, value, path, reading) ?? {}) as T;
}

export function readSpec<T>(table: Field, report: Report): T {
  return readFields<T>(table, report.object.spec, 'spec', { report });
}

export const SELECTOR = object({
  matchLabels: map(TEXT),
  matchExpressions: list(
    object({ key: TEXT, operator: oneOf('In', 'NotIn', 'Exists', 'DoesNotExist'), values: list(TEXT) }),
  ),
});
