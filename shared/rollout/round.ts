/**
 * Work on nodes whose config stays the same: a reboot, or the same config with other values. The nodes that need it
 * make a round, which has canary steps of its own and passes the gate and the health check as an update does.
 */
import type { MachineConfigPool, Round } from '../api/pool.js';
import { isReady, type NodeView, takesOrders } from '../pool/node.js';
import { advanceSteps, type CanaryInput, type Step, stepSizes } from './canary.js';
import type { Move } from './schedule.js';

/** How the name of a reboot starts that the node's OS has asked for. */
const REQUIRED = 'required';
/** If the flag outlives a reboot, the node must not reboot without end. */
const REQUIRED_INTERVAL_MS = 3_600_000;

/** From when the node may be rebooted because its OS asks for it, in epoch milliseconds. */
function requiredFrom(node: NodeView, { spec }: MachineConfigPool): number | undefined {
  if (!node.rebootRequired || !spec.rollout?.rebootWhenRequired || !isReady(node)) return undefined;
  return node.round ? Date.parse(node.round) + REQUIRED_INTERVAL_MS : 0;
}

/** The name of the reboot that the node needs, if any. `occasion` tells one that its OS asks for from earlier ones. */
export function rebootFor(node: NodeView, { pool, now }: CanaryInput, occasion: string): string | undefined {
  if (node.rebootRequested) return node.rebootRequested;
  return (requiredFrom(node, pool) ?? Number.POSITIVE_INFINITY) <= now.getTime()
    ? `${REQUIRED} ${occasion}`
    : undefined;
}

/** A node that has had its reboot in this round waits for the next, so that a second cause gets a canary too. */
function isDue(node: NodeView, { cause, since }: Round, input: CanaryInput): boolean {
  if (node.desired !== input.target || node.leaving || !takesOrders(node)) return false;
  if (node.inFlight) return cause === 'Inputs' && node.staleInputs === true;
  if (node.cordoned || node.degraded) return false;
  return cause === 'Inputs'
    ? node.staleInputs === true
    : node.round !== since && rebootFor(node, input, since) !== undefined;
}

export interface RoundStep extends Step {
  round: Round;
  /** How many nodes have yet to be given their turn. */
  waiting: number;
  /** The node's turn, if it still needs one. */
  moveOf: (node: NodeView) => Move | undefined;
}

function stepOf(round: Round, input: CanaryInput): RoundStep | undefined {
  const { pool, target, nodes } = input;
  const { cause, since } = round;
  const isMember = (node: NodeView): boolean => node.round === since;
  const waiting = nodes.count((node) => isDue(node, round, input));
  const size = nodes.count((node) => isMember(node) || isDue(node, round, input));
  if (size === 0) return undefined;
  const step = advanceSteps(stepSizes(pool, size), round, isMember, input);
  if (step.proven && waiting === 0 && !nodes.some((node) => isMember(node) && node.inFlight)) return undefined;
  const moveOf = (node: NodeView): Move | undefined => {
    if (!isDue(node, round, input)) return undefined;
    const reboot = cause === 'Reboot' ? rebootFor(node, input, since) : undefined;
    return { node, config: target, reboot, round: node.current === target ? since : undefined };
  };
  return { ...step, round: { cause, since, passedSteps: 0, ...step.progress }, waiting, moveOf };
}

/** The round that is under way or, when that has ended, the next. */
export function advanceRound(input: CanaryInput): RoundStep | undefined {
  const stored = input.pool.status?.round;
  const underWay = stored && stepOf(stored, input);
  if (underWay) return underWay;
  // A round's time is its name, so it must not be that of an earlier round.
  const since = new Date(input.now);
  while (input.nodes.some(({ round }) => round === since.toISOString())) since.setTime(since.getTime() + 1);
  const begin = (cause: Round['cause']): RoundStep | undefined =>
    stepOf({ cause, since: since.toISOString(), passedSteps: 0 }, input);
  return begin('Inputs') ?? begin('Reboot');
}

/** When a node whose OS asks for a reboot again may have it. */
export function nextRequiredAt({ pool, nodes, now }: CanaryInput): number | undefined {
  const node = nodes.find((each) => (requiredFrom(each, pool) ?? 0) > now.getTime());
  return node && requiredFrom(node, pool);
}

/** Calls off the turns that have not begun: all of them in a halted pool, and else the reboots that nobody wants now. */
export function calledOff({ pool, nodes }: CanaryInput, isHalted: boolean): Move[] {
  const isWanted = ({ reboot, rebootRequested }: NodeView): boolean =>
    !reboot || Boolean(reboot.startsWith(REQUIRED) ? pool.spec.rollout?.rebootWhenRequired : rebootRequested);
  const hasBegun = (node: NodeView): boolean => node.answered || node.drain === 'done' || node.stage !== undefined;
  return nodes.active
    .filter((node) => node.round && node.owesRound && !hasBegun(node) && (isHalted || !isWanted(node)))
    .map((node) => ({ node, config: node.desired, back: true }));
}
