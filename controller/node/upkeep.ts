/** What a node gets for being in a pool, apart from its turn in a rollout. */
import type { Node, Taint } from '../../shared/api/kubernetes.js';
import { UPDATE_TAINT } from '../../shared/api/names.js';
import { annotationOf } from '../../shared/api/node-state.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { owedPoolLabels } from '../../shared/rollout/membership.js';
import { isHalted } from '../../shared/rollout/policy.js';
import { hasUpdateTaint } from '../../shared/rollout/prune.js';
import { type Context, controllerConfigOf, poolOf } from '../context.js';
import type { NodeChange } from './writer.js';

const DEFAULT_TOPOLOGY = 'HighlyAvailable';

/** The node's taints with or without ours, or undefined if they are so already. */
export function taintsFor(node: Node, tainted: boolean): Taint[] | undefined {
  if (tainted === hasUpdateTaint(node)) return undefined;
  const others = (node.spec?.taints ?? []).filter(({ key }) => key !== UPDATE_TAINT);
  return tainted ? [...others, { key: UPDATE_TAINT, effect: 'PreferNoSchedule' }] : others;
}

/** The default is left unwritten, so that taking a cluster over changes no Node. */
export function topologyFor(context: Context, node: Node): string | undefined {
  const topology = controllerConfigOf(context)?.spec?.infra?.status?.controlPlaneTopology;
  const known = annotationOf(node, 'controlPlaneTopology') || DEFAULT_TOPOLOGY;
  return topology && topology !== known ? topology : undefined;
}

/** The taint steers evicted pods towards nodes that will not be drained again. */
function awaitsItsTurn(node: Node, pool: MachineConfigPool | undefined): boolean {
  const [target, desired] = [pool?.spec.configuration?.name, annotationOf(node, 'desiredConfig')];
  if (!pool || !target || !desired || desired === target || isHalted(pool)) return false;
  return pool.spec.paused || pool.metadata.deletionTimestamp ? hasUpdateTaint(node) : true;
}

function upkeepOf(context: Context, node: Node): NodeChange {
  const pool = poolOf(context, node.metadata.name);
  const labels = owedPoolLabels(node, context.caches.pools.list());
  const grantIsSpent = annotationOf(node, 'disruptionGranted') !== annotationOf(node, 'disruptionRequested');
  return {
    labels,
    taints: taintsFor(node, awaitsItsTurn(node, pool)),
    annotations: {
      customPoolLabelsApplied: labels && 'true',
      controlPlaneTopology: pool && topologyFor(context, node),
      driftPolicy: pool?.spec.rollout?.drift === 'Repair' ? 'Repair' : null,
      disruptionGranted: grantIsSpent ? null : undefined,
    },
  };
}

export async function syncUpkeep(context: Context, name: string): Promise<undefined> {
  await context.writer.update(name, (node) => upkeepOf(context, node));
}
