import { someOf } from '../api/conditions.js';
import type { Condition, Severity } from '../api/kubernetes.js';
import type { Halt, MachineConfigPool, PoolConfiguration, PoolStatus } from '../api/pool.js';
import type { Members } from '../pool/members.js';
import { hasFailed, isReady, type NodeView, takesOrders } from '../pool/node.js';
import { haltOf } from '../pool/state.js';
import type { Decision } from '../rollout/decide.js';
import { lostSince } from '../rollout/health.js';
import type { RenderReason, SyncReason } from './pool-reasons.js';

export interface RenderFailure {
  reason: RenderReason;
  message: string;
}

/** A step of the controller's that keeps failing. */
export interface SyncFailure {
  reason: SyncReason;
  message: string;
  /** There may be a newer target than the one that the pool shows. */
  stale: boolean;
}

/** All that a pool's status is made from. */
export interface PoolFacts {
  pool: MachineConfigPool;
  /** Its name is unset until a first render succeeds. */
  target: PoolConfiguration;
  targetExists: boolean;
  failure?: RenderFailure;
  /** What the pool remembers, which goes into its status as it is. */
  record: PoolStatus;
  nodes: Members;
  decision: Decision;
  /** Nodes that this pool and another custom pool both select. */
  conflicts: NodeView[];
  /** The Ready condition of a node's MachineConfigNode. */
  readyOf: (node: string) => Condition | undefined;
  syncFailure?: SyncFailure;
  now: Date;
}

export function haltIn({ pool, decision, target }: PoolFacts): Halt | undefined {
  return haltOf({ ...pool, status: { ...pool.status, halt: decision.halt } }, target.name);
}

/** Names the lost nodes, if there are any. */
export function describeLost({ pool, nodes, now }: Pick<PoolFacts, 'pool' | 'nodes' | 'now'>): string | undefined {
  const lost = nodes.active.filter((node) => lostSince(node, pool, now));
  const each = lost.map(
    ({ name, downSince }) => `Node ${name} is lost in its update, and has not been Ready since ${downSince}`,
  );
  return someOf(each, '. ') || undefined;
}

const MAX_LISTED_NODES = 50;

/** Each node is in exactly one group. Of those that may be most of the pool, only a count and the first few are given. */
export interface Groups {
  updating: NodeView[];
  failed: NodeView[];
  updated: { count: number; ready: number };
  waiting: { count: number; first: NodeView[]; hasDaemon: boolean };
}

export const listed = (nodes: NodeView[]): string[] => nodes.slice(0, MAX_LISTED_NODES).map(({ name }) => name);

export function groupNodes({ nodes, target }: PoolFacts): Groups {
  const groupOf = (node: NodeView): keyof Groups => {
    if (hasFailed(node)) return 'failed';
    if (node.done && node.desired === target.name) return 'updated';
    return node.inFlight || node.state === 'Working' ? 'updating' : 'waiting';
  };
  const isUpdated = (node: NodeView): boolean => groupOf(node) === 'updated';
  const isWaiting = (node: NodeView): boolean => groupOf(node) === 'waiting';
  return {
    updating: nodes.filter((node) => groupOf(node) === 'updating'),
    failed: nodes.filter(hasFailed),
    updated: { count: nodes.count(isUpdated), ready: nodes.count((node) => isUpdated(node) && isReady(node)) },
    waiting: {
      count: nodes.count(isWaiting),
      first: nodes.filter(isWaiting, MAX_LISTED_NODES),
      hasDaemon: nodes.some((node) => isWaiting(node) && takesOrders(node)),
    },
  };
}

export interface NodeCause {
  node: string;
  message: string;
  severity: Severity;
}

/** Why each of these nodes failed, the worst first. */
export function failureCauses(failed: NodeView[], { readyOf }: PoolFacts): NodeCause[] {
  const causes = failed.map(({ name, reason, check, state }): NodeCause => {
    const { severity, message } = readyOf(name) ?? {};
    // The MachineConfigNode is another watch, and may still tell of the wait that came before the failure.
    if (message && severity && severity !== 'Info') return { node: name, message, severity };
    return { node: name, message: reason || check?.failedCheck || state, severity: 'Error' };
  });
  return causes.sort((a, b) => Number(b.severity === 'Error') - Number(a.severity === 'Error'));
}
