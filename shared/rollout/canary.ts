import type { Canary, MachineConfigPool } from '../api/pool.js';
import type { Members } from '../pool/members.js';
import type { NodeView } from '../pool/node.js';
import { completedConfig, isProven, provenConfigs, revisionOf, rolloutOf, rolloutTime } from '../pool/state.js';
import { nodeCount } from './budget.js';

/** How many nodes, in all, have the new config at each step. A later step that adds no node, or all the rest, is dropped. */
export function stepSizes(pool: MachineConfigPool, machineCount: number): number[] {
  const sizes: number[] = [];
  for (const step of rolloutOf(pool).steps) {
    const size = nodeCount(step, machineCount);
    // The first counts however small the pool is, since nodes may join it, and other pools wait for it.
    if (sizes.length === 0) sizes.push(Math.min(size, Math.max(1, machineCount)));
    else if (size > (sizes.at(-1) ?? 0) && size < machineCount) sizes.push(size);
  }
  return sizes;
}

export interface CanaryInput {
  pool: MachineConfigPool;
  target: string;
  nodes: Members;
  problemOf: (node: NodeView) => string | undefined;
  now: Date;
}

export interface CanaryStep {
  /** To be stored. Unset when the rollout has no steps. */
  canary?: Canary;
  /** How many more nodes may be given the target. */
  room: number;
  /** The target has passed every step. */
  proven?: boolean;
  soakEnds?: number;
  /** An updated node that has lost its health, and when that halts the pool. */
  unhealthy?: { node: string; check: string; haltsAt?: number };
}

/** A step is passed once it is full, and all of its nodes have been Done and healthy for the soak time. */
export function advanceCanary({ pool, target, nodes, problemOf, now }: CanaryInput): CanaryStep {
  const sizes = stepSizes(pool, nodes.size);
  const stored = pool.status?.canary?.config === target ? pool.status.canary : undefined;
  const isWell = (node: NodeView): boolean => node.desired === target && node.done && !node.kubeletProblem;
  const open = { room: Number.POSITIVE_INFINITY, proven: true };
  if (sizes.length === 0) return { ...open, proven: nodes.some(isWell) };
  // A config that the whole pool has just been running needs no canary.
  if (completedConfig(pool) === target && isProven(pool, target) && !stored) return open;
  const { given, excused = [] } = revisionOf(pool, target) ?? {};
  // Nor does a pool's first, if all of its nodes were provisioned with it.
  if (given === false && nodes.size > 0 && nodes.every(isWell) && provenConfigs(pool).length === 0) return open;
  const canary = { config: target, passedSteps: stored?.passedSteps ?? 0 };
  const size = sizes[canary.passedSteps];
  if (size === undefined) return { ...open, canary };

  // A node that was down before it got the target may never answer, and must not take a canary's place.
  const targeted = nodes.filter((node) => node.desired === target && !(node.down && excused.includes(node.name)));
  // All are asked, so that a caller who reads pods on demand learns at once of every node that matters.
  const problems = targeted.map((node) => ({ node: node.name, check: node.done ? problemOf(node) : undefined }));
  const { node, check } = problems.find((each) => each.check) ?? {};
  if (node && check) {
    const unhealthySince = stored?.unhealthySince ?? now.toISOString();
    const timeout = rolloutTime(pool, 'healthTimeout');
    const haltsAt = timeout > 0 ? Date.parse(unhealthySince) + timeout : undefined;
    return { canary: { ...canary, unhealthySince }, room: 0, unhealthy: { node, check, haltsAt } };
  }
  if (targeted.length < size || !targeted.every((node) => node.done)) return { canary, room: size - targeted.length };

  const healthySince = stored?.healthySince ?? now.toISOString();
  const soakEnds = Date.parse(healthySince) + rolloutTime(pool, 'soak');
  if (now.getTime() < soakEnds) return { canary: { ...canary, healthySince }, room: 0, soakEnds };
  const passedSteps = sizes.filter((each) => each <= targeted.length).length;
  return {
    canary: { ...canary, passedSteps },
    room: (sizes[passedSteps] ?? Number.POSITIVE_INFINITY) - targeted.length,
    proven: passedSteps === sizes.length,
  };
}
