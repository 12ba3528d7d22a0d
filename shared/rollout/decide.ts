/** One pool's next moves, and what holds the other nodes back. */
import type { Canary, Halt, Round } from '../api/pool.js';
import { isOut, type NodeView, originOf } from '../pool/node.js';
import {
  completedConfig,
  isOnTrial,
  isProven,
  isResumed,
  pinOf,
  provenConfigs,
  rolloutOf,
  rolloutTime,
  stops,
} from '../pool/state.js';
import { unavailableLimit } from './budget.js';
import { advanceCanary, type Step } from './canary.js';
import type { PoolWait } from './cross-pool.js';
import {
  awaitsHaltOfOldPool,
  currentHalt,
  failedHealthCheck,
  type HaltInput,
  haltAt,
  isOfRound,
  wayBack,
} from './halt.js';
import { advanceRound, calledOff, nextRequiredAt, type RoundStep, rebootFor } from './round.js';
import { type Move, type Rules, type Schedule, schedule } from './schedule.js';
import { changeBetween, OS_IMAGE } from './source-change.js';
import { closedUntil } from './windows.js';

export interface RolloutInput extends HaltInput {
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
  unhealthyCanary?: Step['unhealthy'];
  /** A node of the pool that shares the quorum. */
  partner?: string;
  otherPool?: PoolWait;
}

export interface Decision extends Schedule {
  halt?: Halt;
  canary?: Canary;
  round?: Round;
  /** How many nodes wait for their turn in the round. */
  due?: number;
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
    isOnTrial: (config) => isOnTrial(pool, config),
    corrects: (from) => corrects(input, from),
    rollback: rollback || pinOf(pool) !== undefined,
    ranWell,
    isFrozen: (node) => awaitsHaltOfOldPool(node, input.otherPools),
    mustWait: () => false,
    moveOf: () => undefined,
    mayStart: () => true,
    windowOpen,
    goLast,
  };
}

function moveTo(node: NodeView, config: string | undefined): Move | undefined {
  return config && config !== node.desired ? { node, config } : undefined;
}

/** A node with the start-up taint takes the pool's proven config first, so it is no canary while there is one. */
function startsProven(node: NodeView, { pool, target }: RolloutInput): boolean {
  return node.unconfigured && node.desired !== target && isProven(pool, pool.status?.newNodeConfig);
}

/** After a failed round: turns that have not begun are called off, and a node with wrong values gets others. */
function roundWhileHalted(input: RolloutInput, halt: Halt): Move[] {
  const { pool, target, nodes } = input;
  const node = halt.cause === 'Inputs' ? nodes.get(halt.node) : undefined;
  const reverts = node?.round && rolloutOf(pool).onFailure === 'Revert';
  const retry = node?.untriedInputs ? { round: pool.status?.round?.since ?? halt.since } : reverts && { back: true };
  const others = calledOff(input, true).filter((move) => move.node !== node);
  return node && retry ? [...others, { node, config: target, ...retry }] : others;
}

/** Going back is part of the update that failed, so it waits for no window or step. */
function whileHalted(input: RolloutInput, halt: Halt, windowOpens: number | undefined): Decision {
  const { pool, target, nodes } = input;
  const { canary, round, newNodeConfig } = pool.status ?? {};
  // After a resume, the steps that failed start again.
  const state = {
    halt,
    canary: halt.cause ? canary : { config: target, passedSteps: 0 },
    round: round && { cause: round.cause, since: round.since, passedSteps: 0 },
    holds: {},
    wakeAt: windowOpens,
  };
  if (isResumed(pool) && halt.since === pool.status?.halt?.since) {
    // Without a health check there is no new attempt to tell the daemon of, so the node goes back first.
    const retry = (node: NodeView): Move =>
      node.check
        ? { node, config: target, reboot: node.reboot, round: node.round }
        : { node, config: originOf(node, completedConfig(pool)) };
    return { ...state, moves: failedHealthCheck(nodes, target).map(retry) };
  }
  const first = stops(halt, newNodeConfig) ? undefined : newNodeConfig;
  const moveOf = (node: NodeView): Move | undefined => {
    const back = wayBack(node, halt, pool);
    if (!back && startsProven(node, input)) return moveTo(node, halt.cause ? newNodeConfig : first);
    return moveTo(node, node.desired ? back : first);
  };
  const { moves } = schedule(nodes, { ...baseRules(input, windowOpens === undefined), moveOf, rollback: true });
  return { ...state, moves: [...moves, ...roundWhileHalted(input, halt)] };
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

/** The moves towards the pool's target. `joins`: a reboot that a node needs may be a part of its update. */
function update(input: RolloutInput, rules: Rules, windowOpens: number | undefined, joins: boolean): Decision {
  const { pool, target, targetExists, nodes, disrupts } = input;
  const settleEnds = settleEndsAt(input);
  const waitsForWindow = (node: NodeView): boolean => windowOpens !== undefined && disrupts(node.current);
  const waitOf = (node: NodeView): PoolWait | undefined => input.waitFor(originOf(node, rules.completed));
  const first = pool.status?.newNodeConfig;
  // A new node does not go without a config while the target waits for another pool, nor is it redirected on its way.
  const takesFirst = (node: NodeView): boolean =>
    startsProven(node, input) ||
    (!node.current && first !== undefined && (node.desired === first || (!node.desired && waitOf(node) !== undefined)));
  const moveOf = (node: NodeView): Move | undefined => {
    if (node.leaving && !node.granted && !node.stage) return moveTo(node, originOf(node, rules.completed));
    const goal = takesFirst(node) ? first : target;
    // Calling an update off needs no config but the one that the node has.
    if (goal !== target || node.current === goal) return moveTo(node, goal);
    const move = targetExists ? moveTo(node, goal) : undefined;
    // A change that needs no drain must not have to wait for one.
    return move && joins && disrupts(node.current) ? { ...move, reboot: rebootFor(node, input, target) } : move;
  };
  const scheduled = schedule(nodes, {
    ...rules,
    moveOf,
    mayStart: (node) => rules.mayStart(node) && settleEnds === undefined && !waitsForWindow(node),
    mustWait: (node) => !takesFirst(node) && waitOf(node) !== undefined,
  });
  const windowMatters = nodes.some((node) => node.desired !== target && waitsForWindow(node));
  const waiting = nodes.find((node) => node.desired !== target && waitOf(node));
  const holds = {
    settleEnds,
    windowOpens: windowMatters ? windowOpens : undefined,
    otherPool: waiting && waitOf(waiting),
  };
  return { ...scheduled, holds };
}

/** A node that is unwell gets its turn once no other can move, since the reboot or the new values may be its cure. */
function turnsIn({ round, room, moveOf }: RoundStep, { nodes, target }: RolloutInput, rules: Rules): Move[] {
  const onTarget = { completed: target, proven: target, rollback: false, ranWell: false, corrects: () => true };
  // Only the node's daemon knows whether other values need a drain, so the gate holds those for the window.
  const mayStart = (node: NodeView): boolean => rules.mayStart(node) && (rules.windowOpen || round.cause === 'Inputs');
  return schedule(nodes, { ...rules, ...onTarget, room, moveOf, mayStart }).moves;
}

export function decideRollout(input: RolloutInput): Decision {
  const { pool, target, nodes, partners, now } = input;
  const halt = currentHalt(input);
  if (pool.metadata.deletionTimestamp) return { moves: [], halt, holds: {} };
  const windowOpens = closedUntil(pool.spec.rollout?.maintenanceWindows, now);
  if (halt && stops(halt, target)) return whileHalted(input, halt, windowOpens);

  const canary = advanceCanary(input);
  // A round waits until the target has passed its steps, so that a failure has one cause.
  const mayAdvance = canary.proven && !isOfRound(halt);
  const round = mayAdvance ? advanceRound({ ...input, reach: undefined }) : undefined;
  const { soakEnds, unhealthy } = round ?? canary;
  if (unhealthy?.haltsAt !== undefined && unhealthy.haltsAt <= now.getTime()) {
    return whileHalted(input, haltAt(nodes.get(unhealthy.node) as NodeView, unhealthy.check, input), windowOpens);
  }
  const partner = partners.find(isOut)?.name;
  const rules = { ...baseRules(input, windowOpens === undefined), room: canary.room, mayStart: () => !partner };
  const {
    moves: updates,
    holds,
    ...scheduled
  } = update(input, { ...rules, takes: canary.takes, absent: canary.absent }, windowOpens, !isOfRound(halt));
  // Updates have the first call on the budget. Their writes bring another pass.
  const others = updates.length > 0 ? [] : calledOff(input, isOfRound(halt));
  const turns = round && updates.length + others.length === 0 ? turnsIn(round, input, rules) : [];
  const rebootsWait = round?.round.cause === 'Reboot' && round.waiting > 0;
  return {
    ...scheduled,
    moves: [...updates, ...others, ...turns],
    windowOpens,
    halt,
    canary: canary.progress && { config: target, ...canary.progress },
    round: mayAdvance ? round?.round : pool.status?.round,
    due: round?.waiting,
    proven: canary.proven,
    room: canary.room,
    holds: { ...holds, ...(rebootsWait && { windowOpens }), soakEnds, unhealthyCanary: unhealthy, partner },
    wakeAt: earliest(
      holds.settleEnds,
      soakEnds,
      windowOpens,
      unhealthy?.haltsAt,
      holds.otherPool?.until,
      nextRequiredAt(input),
    ),
  };
}
