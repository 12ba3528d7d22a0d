/** The vocabulary of the field tables. Schemas, types, unknown-key warnings, merging and downgrades come from them. */
import type { JsonObject } from './types.js';

export interface ListRule {
  /** What identifies an entry. Without it the list may hold repeats, and merges by concatenation. */
  key?: (item: unknown) => string;
  /** Sibling lists of one group share their keys: a path is a file, a directory or a link. */
  group?: string;
  /** Such an entry deletes an earlier one, instead of merging into it. */
  removes?: (item: JsonObject) => boolean;
}

/** `value` is never set. It only carries the type of what a parsed config holds there. */
type Typed<T> = { value?: T };
export type ValueOf<F> = F extends Typed<infer T> ? T : never;

export interface Field<T = unknown> extends Typed<T> {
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

type Identity = Field<string> & { implied: { value: '' } };
type ObjectOf<F> = { [K in keyof F]?: ValueOf<F[K]> } & { [K in keyof F as F[K] extends Identity ? K : never]: string };

export const text: Field<string> = { type: 'string' };
export const integer: Field<number> = { type: 'integer' };
export const flag: Field<boolean> = { type: 'boolean' };
/** An entry's name or path. It is `''` when absent, so that rules can always quote it. */
export const identity: Identity = { type: 'string', implied: { value: '' } };

export function shape<F extends Record<string, Field>>(fields: F): Shape & Typed<ObjectOf<F>> {
  return new Map(Object.entries(fields));
}

export function object<F extends Record<string, Field>>(fields: F): Field<ObjectOf<F>> {
  return { type: shape(fields) };
}

export function since<T>(minor: number, field: Field<T>, neutral?: unknown): Field<T> {
  return { ...field, since: minor, neutral };
}

export function listOf<T>(item: Field<T>, rule: ListRule = {}): Field<T[]> {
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
  // The CRD has the shapes of mcfg's own three fields.
  groups: { type: 'any' },
  host: { type: 'any' },
  nodeSelector: { type: 'any' },
  kernelArguments: listOf(text),
  kernelType: text,
  osImageURL: text,
});
