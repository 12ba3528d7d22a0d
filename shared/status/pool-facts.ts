import type { Condition, Severity } from '../api/kubernetes.js';
import type { Halt, MachineConfigPool, PoolConfiguration, Suspect } from '../api/pool.js';
import { hasFailed, type NodeView } from '../pool/node.js';
import { haltOf } from '../pool/state.js';
import type { Decision } from '../rollout/decide.js';
import type { RenderRecord } from '../rollout/revisions.js';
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
  record: RenderRecord;
  nodes: NodeView[];
  decision: Decision;
  suspects?: Suspect[];
  /** Nodes that this pool and another custom pool both select. */
  conflicts: NodeView[];
  /** The Ready condition of a node's MachineConfigNode. */
  readyOf: (node: string) => Condition | undefined;
  syncFailure?: SyncFailure;
  now: Date;
}

export function haltIn({ pool, decision, target }: PoolFacts): Halt | undefined {
  return haltOf({ ...pool, status: { halt: decision.halt } }, target.name);
}

/** Each node is in exactly one group. */
export type Groups = Record<'updated' | 'updating' | 'waiting' | 'failed', NodeView[]>;

export function groupNodes({ nodes, target }: PoolFacts): Groups {
  const groups: Groups = { updated: [], updating: [], waiting: [], failed: [] };
  for (const node of nodes) {
    if (hasFailed(node)) groups.failed.push(node);
    else if (node.done && node.desired === target.name) groups.updated.push(node);
    else groups[node.inFlight || node.state === 'Working' ? 'updating' : 'waiting'].push(node);
  }
  return groups;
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
