import type { Node } from '../../shared/api/kubernetes.js';
import { annotationOf } from '../../shared/api/node-state.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { isResumed } from '../../shared/rollout/halt.js';
import { poolOfNode } from '../../shared/rollout/membership.js';
import { compareConfigs, type Side } from '../../shared/update/compare.js';
import { findBlockedDrains } from '../cluster/blocked-drains.js';
import { poolsOf } from '../input/pools.js';
import { isPlaceholder } from '../input/redaction.js';
import { count } from '../output/text.js';
import type { Move, PoolPlan } from './model.js';
import { disruptionOf } from './model.js';
import { paceOf } from './pace.js';
import type { Situation, Target } from './target.js';

type Group = Move & { members: Node[] };

const STAYS = { actions: [], steps: [], drain: false, causes: ['see the errors; it stays on its config'], changes: [] };

/** The pool's nodes by the config that they are on. A pool with none still has one group, to show what a node would do. */
function groupByConfig(
  pool: MachineConfigPool,
  nodes: Node[],
  { cluster, baseline }: Situation,
): Map<string | undefined, Node[]> {
  if (nodes.length === 0) return new Map([[baseline.configOf(pool.metadata.name), []]]);
  const formerPools = poolsOf(cluster);
  const groups = new Map<string | undefined, Node[]>();
  for (const node of nodes) {
    const from =
      annotationOf(node, 'currentConfig') ||
      baseline.configOf((poolOfNode(node, formerPools).pool ?? pool).metadata.name);
    if (!groups.has(from)) groups.set(from, []);
    groups.get(from)?.push(node);
  }
  return groups;
}

/** Most disruptive first. */
function planGroups(pool: MachineConfigPool, nodes: Node[], to: Side | undefined, situation: Situation): Group[] {
  const { after, baseline, showSecrets } = situation;
  const policy = after.configuration?.spec?.nodeDisruptionPolicy;
  const neverDrains = after.controllerConfig?.spec?.infra?.status?.controlPlaneTopology === 'SingleReplica';
  const groups = [...groupByConfig(pool, nodes, situation)].map(([from, members]): Group => {
    const outcome = to
      ? compareConfigs(baseline.side(from, pool.metadata.name), to, { policy, showSecrets, isPlaceholder })
      : STAYS;
    // A dump without its nodes still has their number.
    const size = after.nodes.length > 0 ? members.length : (pool.status?.machineCount ?? 0);
    return { from: from ?? null, nodes: size, ...outcome, ...(neverDrains && { drain: false }), members };
  });
  return groups.sort(
    (a, b) => disruptionOf(b) - disruptionOf(a) || b.changes.length - a.changes.length || b.nodes - a.nodes,
  );
}

function heldBy(pool: MachineConfigPool, to: Side | undefined): PoolPlan['held'] {
  if (!to) return 'invalid';
  if (pool.status?.halt?.config === to.config.metadata.name && !isResumed(pool)) return 'halted';
  return pool.spec.paused ? 'paused' : undefined;
}

function notesOn({ held, pinned, moves, name }: PoolPlan, waiting: number, doubt: string | undefined): string[] {
  const resume = `until: mcfg rollout resume mcp/${name}`;
  return [
    ...(held && waiting > 0 ? [`it is ${held}, so the update of ${count(waiting, 'node')} waits ${resume}`] : []),
    ...(pinned ? [`it is pinned to ${pinned}, so no change to its sources reaches its nodes ${resume}`] : []),
    ...(doubt ? [`${doubt}, so whether anything else changes is unknown`] : []),
    ...(moves.length > 1 && held !== 'invalid'
      ? moves.map(({ from, nodes, steps }) => `${count(nodes, 'node')} on ${from}: ${steps.join(', ')}`)
      : []),
  ];
}

export function planPool(
  pool: MachineConfigPool,
  nodes: Node[],
  { side: to, pinned }: Target,
  situation: Situation,
): PoolPlan {
  const { name } = pool.metadata;
  const groups = planGroups(pool, nodes, to, situation);
  const total = (test: (group: Group) => boolean): number =>
    groups.filter(test).reduce((sum, group) => sum + group.nodes, 0);
  const [machineCount, moving] = [total(() => true), total(({ changes }) => changes.length > 0)];
  const held = heldBy(pool, to);
  const { members, rebootIsAvoidable, from, nodes: _, ...worst } = groups[0] as Group;
  const pace = paceOf(pool, nodes, machineCount, held ? 0 : moving);
  const plan: PoolPlan = {
    name,
    from,
    to: to && (pinned || !to.doubt) ? to.config.metadata.name : null,
    nodes: machineCount,
    ...worst,
    held,
    pinned,
    reboots: held ? 0 : total(({ actions }) => actions.includes('Reboot')),
    ...pace,
    moves: groups.map(({ members, changes, ...move }) => move),
    blockedDrains: findBlockedDrains(
      situation.after,
      groups.flatMap((group) => (group.drain ? group.members : [])),
    ),
  };
  const origin = situation.baseline.side(from ?? undefined, name);
  const pending = pace.waves > 0 && !pinned ? situation.baseline.pendingChanges(origin, name) : 0;
  const behind =
    pending > 0 ? [`its nodes are already ${count(pending, 'change')} behind its sources in the cluster`] : [];
  return { ...plan, notes: [...notesOn(plan, moving, to && (origin.doubt ?? to.doubt)), ...behind, ...pace.notes] };
}
