import { attempt } from '../errors.js';
import type { JsonObject } from './types.js';

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Go's JSON decoder, and so Ignition, matches keys in any letter case, and the last match wins. */
export function keyIgnoringCase(object: JsonObject, name: string): string | undefined {
  const lower = name.toLowerCase();
  return Object.keys(object).findLast((key) => key.length === lower.length && key.toLowerCase() === lower);
}

/** A copy without undefined values, empty lists and empty objects, which Ignition never writes. One level deep. */
export function compact<T extends object>(object: T): T {
  const result: JsonObject = {};
  for (const [key, value] of Object.entries(object)) {
    if (!isEmpty(value)) result[key] = value;
  }
  return result as T;
}

export function isEmpty(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return value === undefined;
  if (Array.isArray(value)) return value.length === 0;
  for (const _ in value) return false;
  return true;
}

/** What lies at a path of keys in unchecked JSON. */
export function dig(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => (isObject(inner) ? inner[key] : undefined), value);
}

/** The list at a path of keys, or an empty one. */
export function listAt(value: unknown, ...keys: string[]): unknown[] {
  const list = dig(value, ...keys);
  return Array.isArray(list) ? list : [];
}

/** The maps in the list at a path of keys. */
export const mapsIn = (value: unknown, ...keys: string[]): JsonObject[] => listAt(value, ...keys).filter(isObject);

/** Undefined unless the text is a JSON object. The parser's message is dropped, since it quotes the text. */
export const parseJson = (text: string): JsonObject | undefined => [attempt(() => JSON.parse(text))].find(isObject);
