import type { Field, Shape } from './fields.js';
import type { Place } from './findings.js';
import { isEmpty, isObject } from './json.js';
import type { JsonObject } from './types.js';

/** How to read one object, and whom to tell about what does not carry over as written. */
export interface Reading {
  minor: number;
  ignoreCase?: boolean;
  /** Treat a value of the wrong type as null. Otherwise it is kept, for the schema to report. */
  dropMistyped?: boolean;
  onUnknown?(place: Place, key: string, shape: Shape, value: unknown): void;
  onNewer?(place: Place, key: string, value: unknown, field: Field): void;
  onRecased?(place: Place, key: string, name: string): void;
  onImplied?(place: Place, name: string): void;
}

/**
 * A copy of `input` as Ignition would read it and write it back: only the fields of one version, in their own
 * spelling, with no nulls, empty lists or empty objects. It follows the table, so the input cannot make it recurse.
 */
export function normalize(shape: Shape, input: JsonObject, place: Place, reading: Reading): JsonObject {
  const result: JsonObject = {};
  for (const key of Object.keys(input)) {
    const value = input[key];
    const name = shape.has(key) || !reading.ignoreCase ? key : nameIgnoringCase(shape, key);
    const field = shape.get(name);
    if (value === null || value === undefined) continue;
    if (!field) reading.onUnknown?.(place.at(key), key, shape, value);
    else if ((field.since ?? 0) > reading.minor) reading.onNewer?.(place.at(key), name, value, field);
    else {
      if (name !== key) reading.onRecased?.(place.at(key), key, name);
      const normal = normalizeField(field, value, place, key, reading);
      if (normal !== undefined) result[name] = normal;
    }
  }
  for (const [name, { implied }] of shape) {
    if (!implied || result[name] !== undefined || reading.minor > (implied.until ?? reading.minor)) continue;
    result[name] = implied.value;
    reading.onImplied?.(place, name);
  }
  return result;
}

function normalizeField(field: Field, value: unknown, parent: Place, key: string, reading: Reading): unknown {
  const { type } = field;
  if (field.list) {
    if (!Array.isArray(value)) return reading.dropMistyped ? undefined : value;
    const place = parent.at(key);
    return value.length > 0 ? value.map((item, i) => normalizeItem(type, item, place.at(i), reading)) : undefined;
  }
  if (!hasType(type, value)) return reading.dropMistyped ? undefined : value;
  if (typeof type === 'string') return field.zeroIsUnset && !value ? undefined : value;
  const normal = normalize(type, value as JsonObject, parent.at(key), reading);
  return isEmpty(normal) ? undefined : normal;
}

/** A null in a list keeps its position, as an entry with nothing set. */
function normalizeItem(type: Field['type'], item: unknown, place: Place, reading: Reading): unknown {
  const fits = hasType(type, item);
  if (!fits && item !== null && !reading.dropMistyped) return item;
  if (typeof type === 'string') return fits ? item : '';
  return normalize(type, fits ? (item as JsonObject) : {}, place, reading);
}

function hasType(type: Field['type'], value: unknown): boolean {
  if (typeof type !== 'string') return isObject(value);
  return type === 'integer' ? Number.isSafeInteger(value) : type === 'any' || typeof value === type;
}

function nameIgnoringCase(shape: Shape, key: string): string {
  const lower = key.toLowerCase();
  for (const name of shape.keys()) if (name.length === lower.length && name.toLowerCase() === lower) return name;
  return key;
}
