/** Finds which sources say something of a path or a name in `spec.host`, to blame or to explain. */
import type { HostSpec } from '../api/host.js';
import { simplifyPath } from '../disk/paths.js';
import { shorthandPaths } from '../disk/read-host.js';
import type { Step } from '../ignition/findings.js';
import { getOrInsert } from '../lists.js';
import type { Layer } from './layer.js';

export interface HostEntry {
  list: Exclude<keyof HostSpec, 'values'>;
  /** Its place in that list. */
  step: Step;
  /** Its path or name. */
  key: string;
  /** An edit's name. */
  name?: string;
}

export function hostEntries({
  files = [],
  edits = [],
  sysctls = {},
  modules = [],
  ...named
}: HostSpec = {}): HostEntry[] {
  return [
    ...files.map(({ path }, step): HostEntry => ({ list: 'files', step, key: simplifyPath(path) })),
    ...edits.map(({ path, name }, step): HostEntry => ({ list: 'edits', step, key: simplifyPath(path), name })),
    ...(['packages', 'users', 'trustedCAs'] as const).flatMap((list) =>
      (named[list] ?? []).map(({ name }, step): HostEntry => ({ list, step, key: name })),
    ),
    ...Object.keys(sysctls).map((key): HostEntry => ({ list: 'sysctls', step: key, key })),
    ...modules.map((key, step): HostEntry => ({ list: 'modules', step, key })),
  ];
}

/** `layer` is the source's place in the merge. */
export type HostIndex = Map<string, (HostEntry & { layer: number })[]>;

/** By path or name, in merge order. The file that a shorthand becomes stands for its entries. */
export function indexHostEntries(layers: readonly Layer[]): HostIndex {
  const index: HostIndex = new Map();
  for (const [layer, { spec }] of layers.entries())
    for (const entry of hostEntries(spec.host))
      for (const target of [entry.key, ...shorthandPaths(entry.list, entry.key)])
        getOrInsert(index, target, () => []).push({ ...entry, layer });
  return index;
}
