import type { Condition, Severity } from '../api/kubernetes.js';
import type { MachineConfigPool, PoolConfiguration } from '../api/pool.js';
import type { Decision } from '../rollout/decide.js';
import { hasFailed, type NodeFacts } from '../rollout/node-facts.js';
import type { RenderRecord } from '../rollout/revisions.js';
import type { RenderReason } from './pool-reasons.js';

const MAX_NAMED = 5;

export interface RenderFailure {
  reason: RenderReason;
  message: string;
}

/** All that a pool's status is made from. */
export interface PoolFacts {
  pool: MachineConfigPool;
  /** Its name is unset until a first render succeeds. */
  target: PoolConfiguration;
  targetExists: boolean;
  failure?: RenderFailure;
  record: RenderRecord;
  nodes: NodeFacts[];
  decision: Decision;
  /** Nodes that this pool and another custom pool both select. */
  conflicts: { node: string; pools: string[] }[];
  /** The Ready condition of a node's MachineConfigNode. */
  readyOf: (node: string) => Condition | undefined;
  now: Date;
}

/** Each node is in exactly one group. */
export type Groups = Record<'updated' | 'updating' | 'waiting' | 'failed', NodeFacts[]>;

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
export function failureCauses(failed: NodeFacts[], { readyOf }: PoolFacts): NodeCause[] {
  const causes = failed.map(({ name, reason, check, state }): NodeCause => {
    const { severity, message } = readyOf(name) ?? {};
    // The MachineConfigNode is another watch, and may still tell of the wait that came before the failure.
    if (message && severity && severity !== 'Info') return { node: name, message, severity };
    return { node: name, message: reason || check?.failedCheck || state, severity: 'Error' };
  });
  return causes.sort((a, b) => Number(b.severity === 'Error') - Number(a.severity === 'Error'));
}

/** A list that stays short however large the pool. */
export function someOf(items: string[], separator = ', '): string {
  const more = items.length - MAX_NAMED;
  return items.slice(0, MAX_NAMED).join(separator) + (more > 0 ? ` and ${more} more` : '');
}
