import { randomUUID } from 'node:crypto';
import { messageOf, UserError } from '../../shared/errors.js';
import { retryDelay } from '../../shared/runtime/backoff.js';
import type { MachineProblem } from '../../shared/status/machine-status.js';
import { type Finding, type PreparedUpdate, UpdateError } from '../contract.js';

const HARMLESS_RETRY_CAP_MS = 15_000;
const DISRUPTIVE_RETRY_CAP_MS = 600_000;

/** All that the reconciler remembers between passes. The rest is on the machine or on the Node. */
export type State =
  /** No pass has ended yet. */
  | { name: 'Starting' }
  | { name: 'Running' }
  /** A reboot was asked for. If this process is still alive at `notBefore`, none is coming. */
  | { name: 'Rebooting'; notBefore: number }
  /** The controller has been asked for a drain or a reboot. `update` is unset if an interrupted one is to be resumed. */
  | { name: 'Waiting'; attempt: Attempt; update?: PreparedUpdate }
  | Failed;

export interface Failed {
  name: 'Failed';
  /** A failure holds back only another attempt at the same goal. */
  goal: string;
  count: number;
  problem: MachineProblem;
  retryInMs: number;
  notBefore: number;
}

/** What one pass tries. */
export interface Attempt {
  desired: string;
  /** The desired config, with whatever else makes it worth trying afresh. */
  goal: string;
  /** The node is on the desired config already. */
  isRepair: boolean;
  /** The drift that it puts right. */
  edits: Finding[];
  /** For the gate. A new one for each goal, so that what was granted for one never serves another. */
  token: string;
  /** An earlier pass has asked the gate for this goal. */
  isWaiting: boolean;
  /** How the last try at this goal failed. */
  failure?: Failed;
  /** It got as far as changing the node, so a retry may restart services again. */
  touchedNode: boolean;
}

export function beginAttempt(state: State, what: Pick<Attempt, 'desired' | 'goal' | 'isRepair'>): Attempt {
  const waiting = state.name === 'Waiting' && state.attempt.goal === what.goal ? state.attempt : undefined;
  return {
    ...what,
    edits: [],
    token: waiting?.token ?? randomUUID(),
    isWaiting: waiting !== undefined,
    failure: state.name === 'Failed' && state.goal === what.goal ? state : waiting?.failure,
    touchedNode: false,
  };
}

function reasonOf(error: unknown): string {
  if (error instanceof UpdateError) return error.reason;
  return error instanceof UserError ? 'InvalidConfig' : 'HostError';
}

export function afterFailure({ goal, failure, touchedNode }: Attempt, error: unknown): Failed {
  const count = (failure?.count ?? 0) + 1;
  const givenUp = error instanceof UpdateError && !error.retryable;
  // What the checks before an update refuse, they will refuse again.
  const needsPerson = givenUp || (error instanceof UserError && !touchedNode);
  const hint = error instanceof UserError && error.hint ? ` (${error.hint})` : '';
  const problem: MachineProblem = {
    reason: reasonOf(error),
    message: messageOf(error) + hint,
    severity: needsPerson ? 'Error' : 'Warning',
  };
  const failed = { name: 'Failed', goal, count, problem } as const;
  if (!touchedNode) return { ...failed, retryInMs: retryDelay(count + 3, HARMLESS_RETRY_CAP_MS), notBefore: 0 };
  const retryInMs = givenUp ? Number.POSITIVE_INFINITY : retryDelay(2 * count + 3, DISRUPTIVE_RETRY_CAP_MS);
  return { ...failed, retryInMs, notBefore: Date.now() + retryInMs };
}
