/** Which nodes a change reaches, where rendered configs have groups. */
import { isDeepStrictEqual } from 'node:util';
import type { Node } from '../api/kubernetes.js';
import { type Group, type MachineConfig, NO_CONFIG } from '../api/machine-config.js';
import { matchesSelector } from '../api/selector.js';
import { hostFor } from './merge-host.js';
import { preview } from './resolve.js';
import { usedValues } from './values.js';

/** The parts of a change that a node gets. Each must be tried on a canary. */
export type Reach = (node: Pick<Node, 'metadata'>) => string[];

export const findGroup = ({ spec }: MachineConfig, name?: string): Group | undefined =>
  spec?.groups?.find((group) => group.name === name);

/** What a group gives its nodes. Its texts may use values that other configs define. */
function contentsOf(config: MachineConfig, name: string): unknown {
  const { nodeSelector, ...group } = findGroup(config, name) ?? { name: '' };
  return [group, usedValues({ ...group.host, values: hostFor(config.spec ?? {}, [name])?.values })];
}

/** The groups that two rendered configs do not have alike. With `isRedrawn`, both have it, for other nodes. */
function changedGroups(
  from: MachineConfig,
  to: MachineConfig,
): { name: string; differs: boolean; isRedrawn: boolean }[] {
  const names = new Set([from, to].flatMap(({ spec }) => spec?.groups?.map(({ name }) => name) ?? []));
  return [...names].flatMap((name) => {
    const [was, is] = [from, to].map((config) => findGroup(config, name)?.nodeSelector);
    const differs = !isDeepStrictEqual(contentsOf(from, name), contentsOf(to, name));
    const isRedrawn = Boolean(was && is) && !isDeepStrictEqual(was, is);
    return differs || isRedrawn ? { name, differs, isRedrawn } : [];
  });
}

const known = new WeakMap<MachineConfig, { from: MachineConfig; reach: Reach }>();

/** Undefined if neither config has groups, so that every node gets all of the change. */
export function reachOf(from = NO_CONFIG, to = NO_CONFIG): Reach | undefined {
  if (!from.spec?.groups && !to.spec?.groups) return undefined;
  if (known.get(to)?.from === from) return known.get(to)?.reach;
  const common = isDeepStrictEqual(preview(from, []).spec, preview(to, []).spec) ? [] : [''];
  const groups = changedGroups(from, to).map((each) => ({
    ...each,
    selectors: [from, to].map((config) => findGroup(config, each.name)?.nodeSelector),
  }));
  const reach: Reach = ({ metadata }) => [
    ...common,
    ...groups.flatMap(({ name, differs, selectors }) => {
      const [was, is] = selectors.map(
        (selector) => selector !== undefined && matchesSelector(selector, metadata.labels),
      );
      return was !== is || (is && differs) ? `${name} ${was} ${is}` : [];
    }),
  ];
  known.set(to, { from, reach });
  return reach;
}

export interface Way {
  from: MachineConfig;
  to: MachineConfig;
  group?: string;
}

/** The ways from one config to another: of a node in no group, and of one that is in, joins or leaves each group. */
export function waysBetween(from: MachineConfig, to: MachineConfig): Way[] {
  const way = (before: string[], after: string[]): Way => ({
    from: preview(from, before),
    to: preview(to, after),
    group: before[0] ?? after[0],
  });
  return [
    way([], []),
    ...changedGroups(from, to).flatMap(({ name, isRedrawn }) => [
      way([name], [name]),
      ...(isRedrawn ? [way([], [name]), way([name], [])] : []),
    ]),
  ];
}
