/**
 * May this node be disrupted now? Every restart of a service, drain and reboot passes here, when its daemon has planned
 * it and asks. The scheduler only chooses order and pace, so a mistake of its own cannot break one of these rules.
 */
import { GRANT_TAINT } from '../api/names.js';
import type { GateHold, Level } from '../api/node-protocol.js';
import { hasTaint } from '../api/node-state.js';
import type { MachineConfigPool } from '../api/pool.js';
import { compareNodes, type NodeObjects, type NodeView, protocolOf } from '../pool/node.js';
import { findNamed, type Snapshot } from '../pool/snapshot.js';
import { haltOf } from '../pool/state.js';
import { quorumLimit, unavailableLimit } from './budget.js';
import { haltedElsewhere, waitForDeletedPool } from './cross-pool.js';
import { blockSince } from './drain.js';
import { quorumProblem } from './health.js';
import type { ChangeToNode, NodeChange } from './node-change.js';
import { closedUntil, describeWindow } from './windows.js';

export interface Master extends NodeView {
  /** Why it may not be voting, though the gate has not taken it. */
  silence?: string;
}

export interface Request {
  node: NodeView;
  /** The gate has passed it for as much as it asks, and it has not been back in service since. */
  hasStarted: boolean;
  /** Unset for a node that is in none. */
  pool?: MachineConfigPool;
  limit: number;
  /** The pool's nodes that are not fully in service, which may include this one. */
  peers: NodeView[];
  /** Every master of the cluster, whichever pool it is in. */
  masters: Master[];
  /** Set while the pool's maintenance windows are all shut. */
  windowOpens?: number;
  /** Why the node's desired config may not start here, if it holds a source that halted another pool. */
  haltedElsewhere?: string;
  /** Set while the pool of the node's desired config is deleted, and may come back. */
  poolDeleted?: string;
}

/** A rule gives its reason to refuse, if it has one. The reason is stored, so it should seldom change. */
type Rule = (request: Request) => { message: string; master?: string } | undefined;
export type GateRules = Partial<Record<GateHold['rule'], Rule>>;

/** How far out of service a node is already. */
const outage = (node: NodeView): number => (node.down ? 3 : node.cordoned ? 2 : node.kubeletProblem ? 1 : 0);

const halt: Rule = ({ node, pool, hasStarted, haltedElsewhere }) => {
  if (node.desired === node.current && !node.owesRound) return undefined;
  const standing = pool && haltOf(pool, node.desired);
  // A halt that blames no change does not keep the pool's config from a new node.
  if (standing && !(standing.cause && node.unconfigured))
    return { message: `pool ${pool.metadata.name} is halted on ${node.desired}` };
  return haltedElsewhere && !hasStarted ? { message: haltedElsewhere } : undefined;
};

const pause: Rule = ({ node, pool, hasStarted, poolDeleted }) => {
  if (poolDeleted && !node.answered) return { message: poolDeleted };
  if (hasStarted || node.repairByHand) return undefined;
  if (node.conflict)
    return { message: `pools ${node.conflict.join(' and ')} both select the node, so it is left alone` };
  return pool?.spec.paused && !node.unconfigured ? { message: `pool ${pool.metadata.name} is paused` } : undefined;
};

const window: Rule = ({ node, pool, hasStarted, windowOpens }) => {
  if (!pool || windowOpens === undefined || hasStarted || node.asks === 'Restart') return undefined;
  if (node.repairByHand || node.down || node.unconfigured) return undefined;
  // Going back is part of the update that failed.
  const { config, revertedTo } = haltOf(pool) ?? {};
  const isReverting = revertedTo && node.desired !== config && (node.current === config || node.granted);
  return isReverting ? undefined : { message: describeWindow(windowOpens) };
};

/** Asked until the daemon acts, since another master may fail, or be cordoned, during this one's drain. */
const quorum: Rule = ({ node, hasStarted, masters }) => {
  if (!node.master) return undefined;
  const others = masters.filter(({ name }) => name !== node.name);
  const isWaiting = (other: NodeView): boolean => other.asks !== undefined && !other.answered;
  // Of two that have both started, the first to be drained goes, and else the first by name.
  const yields = (other: NodeView): boolean =>
    hasStarted && isWaiting(other) && (node.answered || other.name > node.name);
  // A master that is not voting may need its update to come back. But one that only looks dead may vote still, so
  // such masters also go one at a time. The healthy ones that have started wait for them.
  const isSilent = masters.some(({ name, silence }) => name === node.name && silence);
  const out = others.filter((other) => {
    const isTaken = other.granted && !yields(other);
    if (isSilent) return isTaken && (other.silence !== undefined || !isWaiting(other));
    return isTaken || other.silence || (other.cordoned && !other.cordonedByDrain);
  });
  const [first] = out;
  if (!first || out.length < quorumLimit(masters.length)) return undefined;
  const why = first.granted ? '' : `: ${first.silence ?? 'it is cordoned'}`;
  return { message: `quorum allows no other master out while ${first.name} is${why}`, master: first.name };
};

/** A node that is unwell does not wait for those that are no worse, since its update may be the cure for all of them. */
const budget: Rule = ({ node, pool, hasStarted, peers, limit }) => {
  if (hasStarted || node.down || node.unconfigured) return undefined;
  const out = peers.filter(
    (other) => other.name !== node.name && (other.granted || (pool && outage(other) > outage(node))),
  );
  const where = pool ? `pool ${pool.metadata.name}` : 'the nodes in no pool';
  return out.length >= limit
    ? { message: `no more of ${where} may be out of service; the limit is ${limit}` }
    : undefined;
};

/** In the order in which they are asked. */
export const GATE_RULES: GateRules = { halt, pause, window, quorum, budget };

export type Refusal = GateHold & { master?: string };

export function gate(request: Request, rules = GATE_RULES): Refusal | undefined {
  for (const [rule, refuses] of Object.entries(rules) as [GateHold['rule'], Rule][]) {
    const refusal = refuses(request);
    if (refusal) return { rule, ...refusal };
  }
  return undefined;
}

/** Only the Node's spec proves it, which no daemon can write. */
function hasStarted({ nodes }: Snapshot, node: NodeView): boolean {
  const object = nodes.object(node.name);
  if (!object || !hasTaint(object, GRANT_TAINT)) return false;
  return node.asks === 'Restart' || (!node.restartOnly && (node.cordoned || !node.drain));
}

function mastersIn(snapshot: Snapshot): Master[] {
  return snapshot.nodes.masters().map((master) => {
    const { name, deleted, down } = master;
    const lost = `it was deleted while it was down, and no master has joined since. If etcd has dropped it, run: kubectl delete machineconfignode ${name}`;
    if (down) return { ...master, silence: deleted === undefined ? 'it is not Ready' : lost };
    return { ...master, silence: quorumProblem(master, snapshot.podsOnMaster(name)) };
  });
}

/** Marks a node as out of service, in one write. */
export function takeOut(node: NodeView, level: Level, drains: boolean): NodeChange {
  // A node that may reboot is never marked down to a restart.
  const value = level !== 'Restart' || (node.granted && node.cordonedByDrain) ? '' : 'Restart';
  const taints = { [GRANT_TAINT]: value };
  if (!drains) return { taints };
  const cordonedBy = !node.cordoned || node.cordonedByDrain ? 'controller' : 'admin';
  return { taints, unschedulable: true, annotations: { cordonedBy } };
}

/** Tells the daemon to go ahead. */
export function answer(objects: NodeObjects): NonNullable<NodeChange['spec']> {
  const request = protocolOf(objects).report?.request;
  return { grant: request && { id: request.id }, hold: null, drainBlock: null };
}

function pass(node: NodeView, objects: NodeObjects, isMarked: boolean): NodeChange {
  const marks = takeOut(node, node.asks ?? 'Reboot', node.drain !== undefined);
  if (!node.drain) return { ...marks, spec: answer(objects) };
  // The drain gives the answer when it ends. One from before this cordon counts for nothing.
  const spec = {
    hold: null,
    drainBlock: node.drainBlock?.master ? null : undefined,
    grant: isMarked ? undefined : null,
  };
  return { ...marks, spec, revokes: !isMarked && node.answered };
}

function refuse({ node, hasStarted }: Request, { rule, message, master }: Refusal, now: Date): NodeChange {
  const block = master && node.drain ? { master, message } : undefined;
  const spec = { hold: { rule, message }, drainBlock: blockSince(block, node.drainBlock, now), grant: null };
  // A node that is drained stays so, or its pods would come back only to be evicted again.
  const staysOut = hasStarted && (node.cordoned || !node.answered);
  return { spec, taints: staysOut ? undefined : { [GRANT_TAINT]: null }, revokes: true };
}

/** Judges each of a pool's nodes that asks, in turn. With no pool, those that are in none. */
export function admit(
  snapshot: Snapshot,
  pool: MachineConfigPool | undefined,
  now: Date,
  { rules, except }: { rules?: GateRules; except?: Set<NodeView> } = {},
): ChangeToNode[] {
  const members = snapshot.nodes.members(pool?.metadata.name);
  const asking = members.active.filter((node) => node.asks && !node.foreign && !except?.has(node));
  if (asking.length === 0) return [];
  const limit = pool ? unavailableLimit(pool, members.size) : 1;
  const windowOpens = closedUntil(pool?.spec.rollout?.maintenanceWindows, now);
  const heldElsewhere = haltedElsewhere(snapshot, pool);
  let peers = members.active.filter((node) => node.granted || outage(node) > 0);
  let masters = asking.some(({ master }) => master) ? mastersIn(snapshot) : [];

  asking.sort((a, b) => Number(b.granted) - Number(a.granted) || outage(b) - outage(a) || compareNodes(a, b));
  return asking.flatMap((node) => {
    const elsewhere = heldElsewhere(node.current, node.desired)?.message;
    const started = hasStarted(snapshot, node);
    const holds = { haltedElsewhere: elsewhere, poolDeleted: waitForDeletedPool(snapshot, node.desired, now)?.message };
    const request = { node, hasStarted: started, pool, limit, peers, masters, windowOpens, ...holds };
    const refusal = gate(request, rules);
    if (refusal) return { node, change: refuse(request, refusal, now) };
    if (started && !node.hold && (node.drain || node.answered)) return [];
    const taken = { granted: true, answered: !node.drain };
    peers = [...peers.filter((other) => other !== node), { ...node, ...taken }];
    masters = masters.map((master) => (master.name === node.name ? { ...master, ...taken } : master));
    return { node, change: pass(node, snapshot.nodes.objects(node.name) as NodeObjects, started) };
  });
}

/** Whether pods may be evicted now and, once they are gone, the daemon be told to go on. */
export function mayDrain(snapshot: Snapshot, name: string, now: Date, rules?: GateRules): boolean {
  const node = snapshot.nodes.get(name);
  if (node?.drain !== 'requested' || node.foreign || !hasStarted(snapshot, node)) return false;
  // A node that has started has its place in the budget.
  const request = { node, hasStarted: true, pool: findNamed(snapshot.pools, node.pool), limit: 1, peers: [] };
  const poolDeleted = waitForDeletedPool(snapshot, node.desired, now)?.message;
  return gate({ ...request, poolDeleted, masters: node.master ? mastersIn(snapshot) : [] }, rules) === undefined;
}
