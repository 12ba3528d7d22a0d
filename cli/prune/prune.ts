import type { KubeObject, Node } from '../../shared/api/kubernetes.js';
import { UPDATE_TAINT } from '../../shared/api/names.js';
import { MachineConfigNodes, MachineConfigs, Nodes, type Resource } from '../../shared/api/resources.js';
import { withRecord } from '../../shared/pool/record.js';
import { findPrunable } from '../../shared/rollout/prune.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
import { withCluster } from '../cluster/access.js';
import { type ClusterState, clusterState } from '../cluster/live.js';
import { printResult } from '../cluster/print-result.js';
import { readState, type SourceOptions } from '../cluster/state.js';
import { printMessages } from '../output/print.js';
import { table } from '../output/text.js';

export interface PruneOptions extends SourceOptions {
  confirm?: boolean;
  output: string;
}

interface Leftover {
  kind: 'MachineConfig' | 'MachineConfigNode' | 'Taint';
  /** For a taint, its node. */
  name: string;
  why: string;
  /** Only with --confirm. False if it changed, or went, after it was found. */
  removed?: boolean;
}

interface Found {
  leftover: Leftover;
  object: KubeObject;
}

function leftovers(state: ClusterState): Found[] {
  // A pool's status may not show a new pin yet.
  const pools = state.pools.map((pool) => withRecord(pool, state.rollouts));
  const { configs, machineConfigNodes, taintedNodes } = findPrunable({ ...state, pools });
  const each = (objects: KubeObject[], kind: Leftover['kind'], why: string): Found[] =>
    objects.map((object) => ({ object, leftover: { kind, name: object.metadata.name, why } }));
  return [
    ...each(configs, 'MachineConfig', 'past revisionHistoryLimit, and no node or pool names it'),
    ...each(machineConfigNodes, 'MachineConfigNode', 'its node is in no pool'),
    ...each(taintedNodes, 'Taint', `${UPDATE_TAINT} on a node that is in no pool`),
  ];
}

async function untaint(client: KubeClient, { metadata: { name, resourceVersion }, spec }: Node): Promise<boolean> {
  const taints = spec?.taints?.filter(({ key }) => key !== UPDATE_TAINT);
  await client.patch(Nodes, name, { metadata: { resourceVersion }, spec: { taints } });
  return true;
}

/** Only the very object that was found is removed: not one that has changed since, or been made again. */
async function remove(client: KubeClient, { leftover, object }: Found): Promise<boolean> {
  const { name, uid, resourceVersion } = object.metadata;
  const resource: Resource = leftover.kind === 'MachineConfig' ? MachineConfigs : MachineConfigNodes;
  try {
    return await (leftover.kind === 'Taint'
      ? untaint(client, object)
      : client.delete(resource, name, { uid, resourceVersion }));
  } catch (error) {
    if (hasStatus(error, 404, 409)) return false;
    throw error;
  }
}

async function removeAll(client: KubeClient): Promise<Leftover[]> {
  const found = leftovers(await clusterState(client));
  const results: Leftover[] = [];
  for (const each of found) results.push({ ...each.leftover, removed: await remove(client, each) });
  return results;
}

function view({ items }: { items: Leftover[] }): string[] {
  if (items.length === 0) return ['Nothing to prune.'];
  const result = ({ removed }: Leftover): string =>
    removed === undefined ? 'would remove' : removed ? 'removed' : 'changed meanwhile';
  return table([
    ['KIND', 'NAME', 'RESULT', 'WHY'],
    ...items.map((item) => [item.kind, item.name, result(item), item.why]),
  ]);
}

export async function prune(options: PruneOptions): Promise<void> {
  const dryRun = !options.confirm;
  const items = dryRun
    ? leftovers(await readState(options)).map(({ leftover }) => leftover)
    : await withCluster(options, removeAll);
  printResult(options.output, { dryRun, items }, view);
  if (dryRun && items.length > 0 && !options.from) printMessages(['This was a dry run. Add --confirm to remove them.']);
}
