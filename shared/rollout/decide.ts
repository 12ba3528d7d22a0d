/** One pool's next moves, and what holds the other nodes back. */
import type { Canary, Halt } from '../api/pool.js';
import { isOut, type NodeView, originOf } from '../pool/node.js';
import {
  completedConfig,
  isProven,
  isResumed,
  pinOf,
  provenConfigs,
  revisionOf,
  rolloutTime,
  stops,
} from '../pool/state.js';
import { unavailableLimit } from './budget.js';
import { advanceCanary, type CanaryInput } from './canary.js';
import type { PoolWait } from './cross-pool.js';
import { currentHalt, failedHealthCheck, type HaltInput, haltAt, wayBack } from './halt.js';
import { type Rules, type Schedule, schedule } from './schedule.js';
import { changeBetween, OS_IMAGE } from './source-change.js';
import { closedUntil } from './windows.js';

export interface RolloutInput extends HaltInput, CanaryInput {
  targetExists: boolean;
  /** The sources have come back to a config that they rendered to before. */
  rollback: boolean;
  /** Nodes have run the target, and none failed. */
  ranWell: boolean;
  sourcesChangedAt?: string;
  /** The nodes of the pool that shares a quorum with this one. */
  partners: readonly NodeView[];
  /** Whether going from that config to the target drains or reboots. */
  disrupts: (from: string) => boolean;
  /** What another pool must do before a node goes from that config to the target. */
  waitFor: (from: string) => PoolWait | undefined;
  goLast: Rules['goLast'];
}

/** What keeps nodes waiting, beside the budget. Times are in epoch milliseconds. */
export interface Holds {
  settleEnds?: number;
  soakEnds?: number;
  windowOpens?: number;
  unhealthyCanary?: { node: string; check: string };
  /** A node of the pool that shares the quorum. */
  partner?: string;
  otherPool?: PoolWait;
}

export interface Decision extends Schedule {
  halt?: Halt;
  canary?: Canary;
  /** The target has passed every step. */
  proven?: boolean;
  holds: Holds;
  /** How many nodes the canary step had room for, before these moves. */
  room?: number;
  /** Set while the pool's maintenance windows are all shut. */
  windowOpens?: number;
  /** When time alone could change this decision. */
  wakeAt?: number;
}

/** Whether going from that config to the target edits or removes a source, and so may put a mistake right. */
function corrects({ pool, target }: RolloutInput, from: string): boolean {
  const undone = changeBetween([pool], target, from).sources;
  return undone.some(({ name }) => name !== OS_IMAGE);
}

function baseRules(input: RolloutInput, windowOpen: boolean): Rules {
  const { pool, nodes, goLast, rollback, ranWell } = input;
  return {
    limit: unavailableLimit(pool, nodes.size),
    room: Number.POSITIVE_INFINITY,
    paused: pool.spec.paused === true,
    completed: completedConfig(pool),
    proven: provenConfigs(pool)[0],
    isOnTrial: (config) => revisionOf(pool, config) !== undefined && !isProven(pool, config),
    corrects: (from) => corrects(input, from),
    rollback: rollback || pinOf(pool) !== undefined,
    ranWell,
    mustWait: () => false,
    goalOf: () => undefined,
    mayStart: () => true,
    windowOpen,
    goLast,
  };
}

/** Going back is part of the update that failed, so it waits for no window or step. */
function whileHalted(input: RolloutInput, halt: Halt, windowOpens: number | undefined): Decision {
  const { pool, target, nodes } = input;
  // After a resume, the steps of a config that is blamed start again.
  const canary = halt.cause ? pool.status?.canary : { config: target, passedSteps: 0 };
  const state = { halt, canary, holds: {}, wakeAt: windowOpens };
  if (isResumed(pool) && halt.since === pool.status?.halt?.since) {
    // Without a health check there is no new attempt to tell the daemon of, so the node goes back first.
    const retry = (node: NodeView): string => (node.check ? target : originOf(node, completedConfig(pool)));
    return { ...state, moves: failedHealthCheck(nodes, target).map((node) => ({ node, config: retry(node) })) };
  }
  const first = stops(halt, pool.status?.newNodeConfig) ? undefined : pool.status?.newNodeConfig;
  const goalOf = (node: NodeView): string | undefined => (node.desired ? wayBack(node, halt, pool) : first);
  return { ...state, ...schedule(nodes, { ...baseRules(input, windowOpens === undefined), goalOf, rollback: true }) };
}

function settleEndsAt({ pool, sourcesChangedAt, now }: RolloutInput): number | undefined {
  const settle = rolloutTime(pool, 'settle');
  const ends = Date.parse(sourcesChangedAt ?? '') + settle;
  return settle > 0 && !pinOf(pool) && ends > now.getTime() ? ends : undefined;
}

export function earliest(...times: (number | undefined)[]): number | undefined {
  const first = Math.min(...times.filter((time) => time !== undefined));
  return Number.isFinite(first) ? first : undefined;
}

export function decideRollout(input: RolloutInput): Decision {
  const { pool, target, targetExists, nodes, partners, disrupts, now } = input;
  const halt = currentHalt(input);
  if (pool.metadata.deletionTimestamp) return { moves: [], halt, holds: {} };
  const windowOpens = closedUntil(pool.spec.rollout?.maintenanceWindows, now);
  if (halt && stops(halt, target)) return whileHalted(input, halt, windowOpens);

  const { canary, room, proven, soakEnds, unhealthy } = advanceCanary(input);
  if (unhealthy?.haltsAt !== undefined && unhealthy.haltsAt <= now.getTime()) {
    return whileHalted(input, haltAt(unhealthy.node, unhealthy.check, input), windowOpens);
  }
  const settleEnds = settleEndsAt(input);
  const waitsForWindow = (node: NodeView): boolean => windowOpens !== undefined && disrupts(node.current);
  const completed = completedConfig(pool);
  const partner = partners.find(isOut)?.name;
  const waitOf = (node: NodeView): PoolWait | undefined => input.waitFor(originOf(node, completed));
  const first = pool.status?.newNodeConfig;
  // A new node does not go without a config while the target waits for another pool, nor is it redirected on its way.
  const takesFirst = (node: NodeView): boolean =>
    !node.current && first !== undefined && (node.desired === first || (!node.desired && waitOf(node) !== undefined));
  const goalOf = (node: NodeView): string | undefined => {
    const goal = takesFirst(node) ? first : target;
    // Calling an update off needs no config but the one that the node has.
    return node.desired !== goal && (targetExists || goal !== target || node.current === goal) ? goal : undefined;
  };
  const scheduled = schedule(nodes, {
    ...baseRules(input, windowOpens === undefined),
    room,
    goalOf,
    mayStart: (node) => settleEnds === undefined && !partner && !waitsForWindow(node),
    mustWait: (node) => !takesFirst(node) && waitOf(node) !== undefined,
  });
  const windowMatters = nodes.some((node) => node.desired !== target && waitsForWindow(node));
  const waiting = nodes.find((node) => node.desired !== target && waitOf(node));
  const otherPool = waiting && waitOf(waiting);
  return {
    ...scheduled,
    windowOpens,
    halt,
    canary,
    proven,
    room,
    holds: {
      settleEnds,
      soakEnds,
      windowOpens: windowMatters ? windowOpens : undefined,
      unhealthyCanary: unhealthy,
      partner,
      otherPool,
    },
    wakeAt: earliest(settleEnds, soakEnds, windowOpens, unhealthy?.haltsAt, otherPool?.until),
  };
}
