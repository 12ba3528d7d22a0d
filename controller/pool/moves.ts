import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Node } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { aimAnnotations } from '../../shared/rollout/aim.js';
import { readyDaemonSets } from '../../shared/rollout/health.js';
import type { NodeFacts } from '../../shared/rollout/node-facts.js';
import type { Aim, Schedule } from '../../shared/rollout/schedule.js';
import type { Context } from '../context.js';
import { taintsFor, topologyFor } from '../node/upkeep.js';
import type { NodeChange } from '../node/writer.js';
import { allEnded } from '../requests.js';

/** A node that has changed since the decision is left for the next one, which that change has already queued. */
function writeIfUnchanged(
  { nodes, writer }: Context,
  pool: MachineConfigPool,
  facts: NodeFacts,
  change: (node: Node) => NodeChange,
): Promise<boolean> {
  return writer.update(facts.name, (node) => {
    const entry = nodes.get(facts.name);
    return entry?.pool === pool.metadata.name && isDeepStrictEqual(entry.facts, facts) ? change(node) : undefined;
  });
}

function aimNode(context: Context, pool: MachineConfigPool, aim: Aim): Promise<boolean> {
  return writeIfUnchanged(context, pool, aim.node, (node) => {
    const readyNow = readyDaemonSets(context.pods.on(aim.node.name));
    const bootId = node.status?.nodeInfo?.bootID;
    const annotations = aimAnnotations(aim, { pool, readyNow, bootId, attempt: randomUUID(), now: new Date() });
    return {
      annotations: { ...annotations, controlPlaneTopology: topologyFor(context, node) },
      taints: taintsFor(node, false),
    };
  });
}

function announce({ events }: Context, pool: MachineConfigPool, aims: Aim[]): void {
  for (const config of new Set(aims.map((aim) => aim.config))) {
    const names = aims.filter((aim) => aim.config === config).map(({ node }) => node.name);
    const who = names.length === 1 ? `Targeted node ${names[0]}` : `Set target for ${names.length} nodes`;
    events.emit(pool, 'Normal', 'SetDesiredConfig', `${who} to MachineConfig ${config}`);
  }
}

/** Writes a decision's aims and grants to the Nodes. */
export async function makeMoves(context: Context, pool: MachineConfigPool, schedule: Schedule): Promise<void> {
  const { aims, grants, deferred } = schedule;
  const written = await allEnded([
    ...aims.map((aim) => aimNode(context, pool, aim)),
    ...grants.map((node) =>
      writeIfUnchanged(context, pool, node, () => ({ annotations: { disruptionGranted: node.repair?.token } })),
    ),
  ]);
  announce(
    context,
    pool,
    aims.filter((_, index) => written[index]),
  );
  if (!deferred) return;
  const message = `Deferring the update of node ${deferred}, which runs the controller`;
  context.events.once(pool, 'Normal', 'DeferringOperatorNodeUpdate', message, pool.spec.configuration?.name ?? '');
}
