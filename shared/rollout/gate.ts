/**
 * May this node leave service now? Every drain and reboot passes here, when its daemon has planned it and asks.
 * The scheduler only chooses order and pace, so a mistake of its own cannot break one of these rules.
 */
import type { Node } from '../api/kubernetes.js';
import { GRANT_TAINT } from '../api/names.js';
import type { GateHold } from '../api/node-protocol.js';
import { annotationOf } from '../api/node-state.js';
import type { MachineConfigPool } from '../api/pool.js';
import { compareNodes, type NodeView } from '../pool/node.js';
import { findNamed, type Snapshot } from '../pool/snapshot.js';
import { haltOf } from '../pool/state.js';
import { quorumLimit, unavailableLimit } from './budget.js';
import { haltedElsewhere } from './cross-pool.js';
import { blockAnnotation, isCordonedByDrain } from './drain.js';
import type { ChangeToNode, NodeChange } from './node-change.js';
import { closedUntil, describeWindow } from './windows.js';

export interface Request {
  node: NodeView;
  /** Unset for a node that is in none. */
  pool?: MachineConfigPool;
  limit: number;
  /** The pool's nodes that are not fully in service, which may include this one. */
  peers: NodeView[];
  /** Every master of the cluster, whichever pool it is in. */
  masters: NodeView[];
  /** Set while the pool's maintenance windows are all shut. */
  windowOpens?: number;
  /** Why the node's desired config may not start here, if it holds a source that halted another pool. */
  haltedElsewhere?: string;
}

/** A rule gives its reason to refuse, if it has one. The reason is written to the Node, so it should seldom change. */
type Rule = (request: Request) => { message: string; master?: string } | undefined;
export type GateRules = Partial<Record<GateHold['rule'], Rule>>;

/** The gate passed it and cordoned it, and it has not been back in service since. No daemon can write either fact. */
const hasStarted = (node: NodeView): boolean => node.granted && node.cordoned;

/** An answered drain is no proof of a grant, but the daemon will act on it. */
const mayGoDown = (node: NodeView): boolean => node.granted || node.drain === 'done';

/** How far out of service a node is already. */
const outage = (node: NodeView): number => (node.down ? 3 : node.cordoned ? 2 : node.kubeletProblem ? 1 : 0);

const halt: Rule = ({ node, pool, haltedElsewhere }) => {
  if (!pool || node.desired === node.current) return undefined;
  if (haltOf(pool, node.desired)) return { message: `pool ${pool.metadata.name} is halted on ${node.desired}` };
  return haltedElsewhere && !hasStarted(node) ? { message: haltedElsewhere } : undefined;
};

const pause: Rule = ({ node, pool }) => {
  if (hasStarted(node) || node.repairByHand) return undefined;
  if (node.conflict)
    return { message: `pools ${node.conflict.join(' and ')} both select the node, so it is left alone` };
  return pool?.spec.paused ? { message: `pool ${pool.metadata.name} is paused` } : undefined;
};

const window: Rule = ({ node, pool, windowOpens }) => {
  if (!pool || windowOpens === undefined || hasStarted(node) || node.repairByHand || node.down) return undefined;
  // Going back is part of the update that failed.
  const { config, revertedTo } = haltOf(pool) ?? {};
  const isReverting = revertedTo && node.desired !== config && (node.current === config || node.granted);
  return isReverting ? undefined : { message: describeWindow(windowOpens) };
};

/** A master that is Ready still votes, though it is cordoned or short of disk. So this holds until its drain ends. */
const quorum: Rule = ({ node, masters }) => {
  if (!node.master || node.down) return undefined;
  // Of two that are both draining, the first by name goes, or each would wait for the other.
  const yields = (other: NodeView): boolean => hasStarted(node) && other.asks === 'drain' && other.name > node.name;
  const out = masters.filter(
    (other) =>
      other.name !== node.name &&
      (other.down || (mayGoDown(other) && !yields(other)) || (other.cordoned && !node.cordoned)),
  );
  const master = out.length >= quorumLimit(masters.length) ? out[0]?.name : undefined;
  return master ? { message: `quorum allows no other master out while ${master} is`, master } : undefined;
};

/** A node that is unwell does not wait for those that are no worse, since its update may be the cure for all of them. */
const budget: Rule = ({ node, pool, peers, limit }) => {
  if (hasStarted(node) || node.down) return undefined;
  const out = peers.filter(
    (other) => other.name !== node.name && (mayGoDown(other) || (pool && outage(other) > outage(node))),
  );
  const where = pool ? `pool ${pool.metadata.name}` : 'the nodes in no pool';
  return out.length >= limit
    ? { message: `no more of ${where} may be out of service; the limit is ${limit}` }
    : undefined;
};

/** In the order in which they are asked. */
export const GATE_RULES: GateRules = { halt, pause, window, quorum, budget };

export type Refusal = Omit<GateHold, 'version'> & { master?: string };

export function gate(request: Request, rules = GATE_RULES): Refusal | undefined {
  for (const [rule, refuses] of Object.entries(rules) as [GateHold['rule'], Rule][]) {
    const refusal = refuses(request);
    if (refusal) return { rule, ...refusal };
  }
  return undefined;
}

function grant(view: NodeView, node: Node): NodeChange | undefined {
  // If this drain is called off, the daemon asks for the very uncordon that was answered last, and must be heard.
  const forgetsUncordon = annotationOf(node, 'lastAppliedDrain').startsWith('uncordon-');
  const isDraining = view.asks === 'drain' && hasStarted(view) && annotationOf(node, 'cordonedBy') !== '';
  if (isDraining && !view.hold && !forgetsUncordon) return undefined;
  const annotations: NodeChange['annotations'] = {
    disruptionGranted: view.token,
    disruptionHeldBy: null,
    drainBlockedBy: view.drainBlock?.master ? null : undefined,
  };
  const taints = { [GRANT_TAINT]: true };
  if (view.asks !== 'drain') return { annotations, taints };
  annotations.cordonedBy = !view.cordoned || isCordonedByDrain(node) ? 'controller' : 'admin';
  if (forgetsUncordon) annotations.lastAppliedDrain = null;
  return { annotations, taints, unschedulable: true };
}

function refuse(node: NodeView, { rule, message, master }: Refusal, now: Date): NodeChange {
  const hold: GateHold = { version: 1, rule, message };
  const block = master && node.asks === 'drain' ? ({ version: 1, master, message } as const) : undefined;
  const annotations = {
    disruptionHeldBy: JSON.stringify(hold),
    drainBlockedBy: blockAnnotation(block, node.drainBlock, now),
  };
  if (hasStarted(node) && node.asks === 'drain') return { annotations };
  return { annotations: { ...annotations, disruptionGranted: null }, taints: { [GRANT_TAINT]: false } };
}

/** Judges each of a pool's nodes that asks, in turn. With no pool, those that are in none. */
export function admit(
  snapshot: Snapshot,
  pool: MachineConfigPool | undefined,
  now: Date,
  { rules, except }: { rules?: GateRules; except?: Set<NodeView> } = {},
): ChangeToNode[] {
  const members = snapshot.nodes.members(pool?.metadata.name);
  const asking = members.active.filter((node) => node.asks && !except?.has(node));
  if (asking.length === 0) return [];
  const limit = pool ? unavailableLimit(pool, members.size) : 1;
  const windowOpens = closedUntil(pool?.spec.rollout?.maintenanceWindows, now);
  const heldElsewhere = pool && haltedElsewhere(snapshot, pool);
  let peers = members.active.filter((node) => mayGoDown(node) || outage(node) > 0);
  let masters = snapshot.nodes.masters();

  asking.sort((a, b) => Number(b.granted) - Number(a.granted) || outage(b) - outage(a) || compareNodes(a, b));
  return asking.flatMap((node) => {
    const elsewhere = heldElsewhere?.(node.current, node.desired)?.message;
    const refusal = gate({ node, pool, limit, peers, masters, windowOpens, haltedElsewhere: elsewhere }, rules);
    if (refusal) return { node, change: refuse(node, refusal, now) };
    if (!node.granted) {
      const granted = { ...node, granted: true };
      peers = [...peers.filter((other) => other !== node), granted];
      masters = masters.map((master) => (master === node ? granted : master));
    }
    const change = grant(node, snapshot.nodes.object(node.name) as Node);
    return change ? { node, change } : [];
  });
}

/** Whether pods may be evicted now and, once they are gone, the daemon be told to go on. */
export function mayDrain(snapshot: Snapshot, name: string, rules?: GateRules): boolean {
  const node = snapshot.nodes.get(name);
  if (node?.asks !== 'drain' || !hasStarted(node)) return false;
  // A node that has started has its place in the budget.
  const request = { node, pool: findNamed(snapshot.pools, node.pool), limit: 1, peers: [] };
  return gate({ ...request, masters: snapshot.nodes.masters() }, rules) === undefined;
}
