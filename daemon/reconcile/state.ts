import { messageOf, UserError } from '../../shared/errors.js';
import { retryDelay } from '../../shared/runtime/backoff.js';
import type { MachineProblem } from '../../shared/status/machine-status.js';
import { UpdateError } from '../contract.js';

const HARMLESS_RETRY_CAP_MS = 15_000;
const DISRUPTIVE_RETRY_CAP_MS = 600_000;

/** All that the reconciler remembers between passes. The rest is on the machine or on the Node. */
export type State =
  /** No pass has ended yet. */
  | { name: 'Starting' }
  | { name: 'Running' }
  /** A reboot was asked for. If this process is still alive at `notBefore`, none is coming. */
  | { name: 'Rebooting'; notBefore: number }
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

/** What one pass has tried, for when it fails. */
export interface Attempt {
  /** The desired config, with whatever else makes it worth trying afresh. */
  goal: string;
  /** It got as far as changing the node, so a retry may restart services again. */
  touchedNode: boolean;
}

function reasonOf(error: unknown): string {
  if (error instanceof UpdateError) return error.reason;
  return error instanceof UserError ? 'InvalidConfig' : 'HostError';
}

export function afterFailure(earlier: State, { goal, touchedNode }: Attempt, error: unknown): Failed {
  const count = (earlier.name === 'Failed' && earlier.goal === goal ? earlier.count : 0) + 1;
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
