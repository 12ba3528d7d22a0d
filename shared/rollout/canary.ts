import type { MachineConfigPool, StepProgress } from '../api/pool.js';
import type { Members } from '../pool/members.js';
import { hasFailed, type NodeView, takesOrders, usesBudget } from '../pool/node.js';
import {
  completedConfig,
  isProven,
  provenConfigs,
  revisionOf,
  rolloutOf,
  rolloutTime,
  soakEndsAt,
} from '../pool/state.js';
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
  /** The parts of the change that a node gets. Unset where all nodes get the same. */
  reach?: (node: NodeView) => string[];
  now: Date;
}

export interface Step {
  /** To be stored. Unset where no step applies. */
  progress?: StepProgress;
  /** How many more nodes may start. */
  room: number;
  /** Set if only some nodes may be those. */
  takes?: (node: NodeView) => boolean;
  /** They have the target, but are down and have not heard of it, so they hold no place in the step. */
  absent?: NodeView[];
  /** Every step is passed. */
  proven?: boolean;
  soakEnds?: number;
  /** A canary that is not healthy, and when that halts the pool. With `isPending`, its health check is still open. */
  unhealthy?: { node: string; check: string; haltsAt?: number; isPending?: boolean };
}

const OPEN = { room: Number.POSITIVE_INFINITY, proven: true };

/** A step is passed once it is full, and all of its nodes have been Done and healthy for the soak time. */
export function advanceSteps(
  sizes: number[],
  stored: StepProgress | undefined,
  isCanary: (node: NodeView) => boolean,
  { pool, nodes, problemOf, reach, now }: CanaryInput,
): Step {
  const progress = { passedSteps: stored?.passedSteps ?? 0 };
  const size = sizes[progress.passedSteps];
  if (size === undefined) return { ...OPEN, progress };

  const canaries = nodes.filter(isCanary);
  // All are asked, so that a caller who reads pods on demand learns at once of every node that matters.
  const problems = canaries.flatMap((node) => {
    const check = node.done || node.stage === 'AwaitingHealth' ? problemOf(node) : undefined;
    return check ? { node, check } : [];
  });
  const lapsed = problems.filter(({ node }) => node.done);
  const worst = lapsed.find(({ node }) => node.hostProblem?.definite) ?? lapsed[0];
  if (worst) {
    const timeout = rolloutTime(pool, 'healthTimeout');
    // A pod in a crash loop is ready for a moment at each turn, so only a recovery that lasts stops the clock.
    const hadRecovered = now.getTime() - Date.parse(stored?.healthySince ?? '') >= timeout;
    const unhealthySince = (!hadRecovered && stored?.unhealthySince) || now.toISOString();
    const haltsAt =
      timeout > 0 ? Date.parse(unhealthySince) + (worst.node.hostProblem?.definite ? 0 : timeout) : undefined;
    return {
      progress: { ...progress, unhealthySince },
      room: 0,
      unhealthy: { ...worst, node: worst.node.name, haltsAt },
    };
  }
  if (canaries.length < size || !canaries.every((node) => node.done)) {
    const unhealthy = problems[0] && { ...problems[0], node: problems[0].node.name, isPending: true };
    return { progress, room: size - canaries.length, unhealthy };
  }

  const healthySince = stored?.healthySince ?? now.toISOString();
  const soakEnds = soakEndsAt(pool, healthySince);
  const lapse = stored?.unhealthySince && { unhealthySince: stored.unhealthySince };
  if (now.getTime() < soakEnds) return { progress: { ...progress, ...lapse, healthySince }, room: 0, soakEnds };
  // Each group's part of a change gets a canary of its own, one after the other.
  const tried = new Set(canaries.flatMap((node) => reach?.(node) ?? []));
  const takes = (node: NodeView): boolean => reach?.(node).some((part) => !tried.has(part)) === true;
  if (nodes.some((node) => takes(node) && takesOrders(node) && !usesBudget(node) && !node.leaving))
    return { progress: { ...progress, healthySince }, room: 1, takes };
  const passedSteps = sizes.filter((each) => each <= canaries.length).length;
  return {
    progress: { passedSteps },
    room: (sizes[passedSteps] ?? Number.POSITIVE_INFINITY) - canaries.length,
    proven: passedSteps === sizes.length,
  };
}

/** The steps of the pool's target. */
export function advanceCanary(input: CanaryInput): Step {
  const { pool, target, nodes, reach, now } = input;
  const isReached = (node: NodeView): boolean => reach?.(node).length !== 0;
  const reached = nodes.count(isReached);
  const sizes = stepSizes(pool, reached || nodes.size);
  const stored = pool.status?.canary?.config === target ? pool.status.canary : undefined;
  const isWell = (node: NodeView): boolean => node.desired === target && node.done && !node.kubeletProblem;
  if (sizes.length === 0) return { ...OPEN, proven: nodes.some(isWell) };
  // A config that the whole pool has just been running needs no canary.
  if (completedConfig(pool) === target && isProven(pool, target) && !stored) return OPEN;
  const { given, excused = [] } = revisionOf(pool, target) ?? {};
  // Nor does a pool's first, if all of its nodes were provisioned with it. A node that comes later waits for their soak.
  const isFirst = nodes.size > 0 && nodes.every(isWell) && provenConfigs(pool).length === 0;
  if (given === false && (isFirst || (stored?.healthySince && isProven(pool, target)))) {
    const healthySince = stored?.healthySince ?? now.toISOString();
    const soakEnds = soakEndsAt(pool, healthySince);
    return now.getTime() < soakEnds
      ? { progress: { passedSteps: 0, healthySince }, room: 0, proven: true, soakEnds }
      : OPEN;
  }
  const takes = reached > 0 ? isReached : () => true;
  // A node that was unwell before it got the target may never answer, and must not take a canary's place. One that is
  // rebooting into the target keeps its place.
  const isLost = (node: NodeView): boolean =>
    node.down && excused.includes(node.name) && !(node.hasHeard && node.inFlight && !hasFailed(node));
  const isCanary = (node: NodeView): boolean => node.desired === target && takes(node) && !isLost(node);
  const step = advanceSteps(sizes, stored, isCanary, input);
  const absent = nodes.active.filter((node) => node.desired === target && isLost(node) && !node.hasHeard);
  return step.proven ? step : { takes, absent, ...step };
}
