/** The vocabulary of the field tables. Schemas, unknown-key warnings, merging and downgrades all come from them. */
import type { JsonObject } from './types.js';

export interface ListRule {
  /** What identifies an entry. Without it the list may hold repeats, and merges by concatenation. */
  key?: (item: unknown) => string;
  /** Sibling lists of one group share their keys: a path is a file, a directory or a link. */
  group?: string;
  /** Such an entry deletes an earlier one, instead of merging into it. */
  removes?: (item: JsonObject) => boolean;
}

export interface Field {
  type: 'string' | 'integer' | 'boolean' | 'any' | Shape;
  /** Set when the field is a list of `type`. */
  list?: ListRule;
  /** The minor version that brought it. */
  since?: number;
  /** What an absent field stands for, up to and including a minor version. */
  implied?: { value: unknown; until?: number };
  /** `""`, `0` and `false` mean the same as leaving it out. */
  zeroIsUnset?: boolean;
  /** The sibling that this field describes. A config that replaces the sibling also decides this one. */
  describes?: string;
  /** The value that asks for nothing, so that a version without the field loses nothing. */
  neutral?: unknown;
}

export type Shape = ReadonlyMap<string, Field>;

export const text: Field = { type: 'string' };
export const integer: Field = { type: 'integer' };
export const flag: Field = { type: 'boolean' };
/** An entry's name or path. It is `''` when absent, so that rules can always quote it. */
export const identity: Field = { type: 'string', implied: { value: '' } };

export function shape(fields: Record<string, Field>): Shape {
  return new Map(Object.entries(fields));
}

export function object(fields: Record<string, Field>): Field {
  return { type: shape(fields) };
}

export function since(minor: number, field: Field, neutral?: unknown): Field {
  return { ...field, since: minor, neutral };
}

export function listOf(item: Field, rule: ListRule = {}): Field {
  return { type: item.type, list: rule };
}

export function keyedBy(name: string): ListRule {
  return { key: (item) => String((item as JsonObject)[name] ?? '') };
}

/** The spec of a MachineConfig, around its Ignition config. */
export const MACHINE_CONFIG_SPEC = shape({
  baseOSExtensionsContainerImage: text,
  config: { type: 'any' },
  extensions: listOf(text),
  fips: flag,
  kernelArguments: listOf(text),
  kernelType: text,
  osImageURL: text,
});
