import type { Halt, MachineConfigPool } from '../api/pool.js';
import type { Members } from '../pool/members.js';
import { type NodeView, originOf } from '../pool/node.js';
import { completedConfig, isResumed } from '../pool/state.js';

export interface HaltInput {
  pool: MachineConfigPool;
  target: string;
  /** What the sources render to, which is not the target while the pool is pinned. */
  latest: string;
  nodes: Members;
  now: Date;
}

export function failedHealthCheck(nodes: Members, target: string): NodeView[] {
  return nodes.filter(({ desired, haltCause }) => desired === target && haltCause !== undefined);
}

function withRevert(halt: Halt, { pool, nodes }: HaltInput): Halt {
  if (halt.revertedTo || pool.spec.rollout?.onFailure !== 'Revert') return halt;
  const previous = nodes.get(halt.node)?.check?.previous;
  const revertedTo = [previous, completedConfig(pool)].find((config) => config && config !== halt.config);
  return revertedTo ? { ...halt, revertedTo } : halt;
}

export function haltAt(node: string, check: string, input: HaltInput): Halt {
  return withRevert({ config: input.target, node, check, since: input.now.toISOString() }, input);
}

/** The halt to store. A resumed one stays until each failed node has a new attempt, or those would halt it again. */
export function currentHalt(input: HaltInput): Halt | undefined {
  const { pool, target, latest, nodes } = input;
  const stored = pool.status?.halt;
  const [failed] = failedHealthCheck(nodes, target);
  if (stored?.config === target) {
    if (!isResumed(pool)) return withRevert(stored, input);
    return failed && stored;
  }
  if (failed) return haltAt(failed.name, failed.haltCause ?? '', input);
  return stored?.config === latest && !isResumed(pool) ? stored : undefined;
}

/** Where a halt sends a node, if anywhere. Without Revert, only an update that leaves no trace on the disk is called off. */
export function wayBack(node: NodeView, halt: Halt, completed: string | undefined): string | undefined {
  if (node.desired !== halt.config) return undefined;
  const usable = (config: string | undefined): boolean => Boolean(config) && config !== halt.config;
  if (halt.revertedTo) return [node.check?.previous, originOf(node, completed), halt.revertedTo].find(usable);
  const untouched = (node.drain === 'requested' || node.asks) && !node.stage && !node.check?.verdict;
  return untouched || node.stage === 'Reverted' ? [originOf(node, completed)].find(usable) : undefined;
}
