import type { NodeReport } from './node-report.js';

const WORST_FIRST: NodeReport['state'][] = [
  'Failed',
  'Drifted',
  'Unavailable',
  'Updating',
  'Waiting',
  'Updated',
  'Unmanaged',
];

/** Items with the same key, in the order in which each key first appears. */
export function groupBy<T>(items: T[], keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return [...groups.values()];
}

/** Nodes of which the same can be said, the worst group first. */
export function foldNodes(nodes: NodeReport[]): [NodeReport, ...NodeReport[]][] {
  const likeness = ({ name, state, currentConfig, desiredConfig, problem, drift }: NodeReport): string =>
    JSON.stringify([state, currentConfig, desiredConfig, problem?.reason, problem?.message.split(name), drift]);
  return groupBy(nodes, likeness).sort(([a], [b]) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state));
}
