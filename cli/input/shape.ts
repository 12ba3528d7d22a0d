/** Checks the types of the fields that mcfg reads, as the API server would have done for a file that never met one. */

import type { Diagnostic } from '../../shared/diagnostic.js';
import { isObject } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';

type Scalar = 'string' | 'number' | 'boolean' | 'number or string';

/** A list has one shape for its items. In a map, `*` stands for any key, and a key that ends in `!` is required. */
export type Shape = Scalar | [Shape] | { [key: string]: Shape };

function typeName(value: unknown): string {
  if (value === null) return 'empty';
  if (Array.isArray(value)) return 'a list';
  return isObject(value) ? 'a map' : `a ${typeof value}`;
}

function mismatch(value: unknown, shape: Shape, path: string): Diagnostic[] {
  const expected = typeof shape === 'string' ? `a ${shape}` : typeName(shape);
  const hint = shape === 'string' && typeof value !== 'object' ? 'put quotes around it' : 'check the indentation';
  return [
    { severity: 'error', code: 'wrong-type', path, message: `must be ${expected}, but is ${typeName(value)}`, hint },
  ];
}

function checkFields(value: JsonObject, shape: Record<string, Shape>, path: string): Diagnostic[] {
  return Object.entries(shape).flatMap(([name, field]): Diagnostic[] => {
    if (name === '*') return Object.keys(value).flatMap((key) => checkShape(value[key], field, `${path}["${key}"]`));
    const key = name.replace(/!$/, '');
    const at = path ? `${path}.${key}` : key;
    if (value[key] !== undefined) return checkShape(value[key], field, at);
    return key === name ? [] : [{ severity: 'error', code: 'missing-field', path: at, message: 'is required' }];
  });
}

export function checkShape(value: unknown, shape: Shape, path = ''): Diagnostic[] {
  if (typeof shape === 'string') return shape.includes(typeof value) ? [] : mismatch(value, shape, path);
  if (!Array.isArray(shape)) return isObject(value) ? checkFields(value, shape, path) : mismatch(value, shape, path);
  if (!Array.isArray(value)) return mismatch(value, shape, path);
  return value.flatMap((item, index) => checkShape(item, shape[0], `${path}[${index}]`));
}

/** The API server drops a null field. It keeps those inside Ignition configs, whose parser deals with them. */
export function dropNulls(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  for (const [key, child] of Object.entries(value)) {
    if (child === null && isObject(value)) delete value[key];
    else if (key !== 'config') dropNulls(child);
  }
}
