import { isDeepStrictEqual } from 'node:util';
import type { HostFile, HostSpec, HostUser } from '../api/host.js';
import type { MachineConfigSpec } from '../api/machine-config.js';
import { simplifyPath } from '../disk/paths.js';
import { compact, isEmpty } from '../ignition/json.js';
import type { Spec3Config } from '../ignition/types.js';
import { definitionOf, mapTexts, renameValue, usedNames } from './values.js';

/** What one config gives a merge. */
export interface HostLayer {
  host?: HostSpec;
  config?: Spec3Config;
}

/** Two configs may give one name to different values. Each keeps its own, the earlier one under a longer name. */
function withOwnValues(hosts: HostSpec[]): HostSpec[] {
  const last: HostSpec = { values: Object.assign({}, ...hosts.map(({ values }) => values)) };
  const taken = new Set([...Object.keys(last.values ?? {}), ...hosts.flatMap((host) => [...usedNames(host)])]);
  return hosts.map((given) => {
    let host = given;
    for (const name of usedNames(given)) {
      const own = definitionOf(given, name);
      if (!own || isDeepStrictEqual(own, definitionOf(last, name))) continue;
      let longer = name;
      while (taken.has(longer)) longer += '_';
      taken.add(longer);
      host = {
        ...mapTexts(host, (text) => renameValue(text, name, longer)),
        values: { ...host.values, [longer]: own },
      };
    }
    return host;
  });
}

/** A later entry replaces an earlier one whole, and keeps its place. */
const lastOfEach = <T>(items: T[], keyOf: (item: T) => string): T[] => [
  ...new Map(items.map((item) => [keyOf(item), item])).values(),
];

/** The paths to which an Ignition config gives contents or another type. */
export function writtenPaths({ storage }: Partial<Spec3Config> = {}): string[] {
  const files = storage?.files?.filter(({ contents }) => contents?.source) ?? [];
  return [...files, ...(storage?.directories ?? []), ...(storage?.links ?? [])].map(({ path }) => simplifyPath(path));
}

/** The last config to write a path wins, whether in `host.files` or through Ignition. */
function mergeFiles(hosts: HostSpec[], layers: readonly HostLayer[]): HostFile[] {
  const files = new Map<string, HostFile>();
  for (const [index, host] of hosts.entries()) {
    if (files.size > 0) for (const path of writtenPaths(layers[index]?.config)) files.delete(path);
    for (const file of host.files ?? []) files.set(simplifyPath(file.path), file);
  }
  return [...files.values()];
}

/** A user's groups and keys add up. */
function mergeUsers(users: HostUser[]): HostUser[] {
  const merged = new Map<string, HostUser>();
  for (const user of users) {
    const earlier = merged.get(user.name);
    const [groups, sshKeys] = (['groups', 'sshKeys'] as const).map((list) => [
      ...new Set([...(earlier?.[list] ?? []), ...(user[list] ?? [])]),
    ]);
    merged.set(user.name, compact({ ...earlier, ...user, groups, sshKeys }));
  }
  return [...merged.values()];
}

/** `layers` are in merge order. Undefined if they say nothing, so that such a pool keeps upstream's rendered name. */
export function mergeHost(layers: readonly HostLayer[]): HostSpec | undefined {
  if (!layers.some(({ host }) => host)) return undefined;
  const hosts = withOwnValues(layers.map(({ host = {} }) => host));
  const all = <T>(listOf: (host: HostSpec) => T[] | undefined): T[] => hosts.flatMap((host) => listOf(host) ?? []);
  const [edits, packages] = [all((host) => host.edits), all((host) => host.packages)];
  const [modules, trustedCAs] = [all((host) => host.modules), all((host) => host.trustedCAs)];
  const merged: HostSpec = compact({
    values: Object.fromEntries(all((host) => Object.entries(host.values ?? {}))),
    files: mergeFiles(hosts, layers),
    edits: lastOfEach(edits, ({ path, name }) => `${simplifyPath(path)}\0${name}`),
    packages: lastOfEach(packages, ({ name }) => name),
    users: mergeUsers(all((host) => host.users)),
    sysctls: Object.fromEntries(all((host) => Object.entries(host.sysctls ?? {})).map(([key, to]) => [key, `${to}`])),
    modules: [...new Set(modules)],
    trustedCAs: lastOfEach(trustedCAs, ({ name }) => name),
  });
  return isEmpty(merged) ? undefined : merged;
}

/** A rendered config's common part, and then those of its groups that are named. */
export function layersFor({ groups = [], ...common }: MachineConfigSpec, names: string[] = []): MachineConfigSpec[] {
  return [common, ...groups.filter(({ name }) => names.includes(name))];
}

export const hostFor = (spec: MachineConfigSpec, groups?: string[]): HostSpec | undefined =>
  mergeHost(layersFor(spec, groups) as HostLayer[]);
