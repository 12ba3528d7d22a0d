import { messageOf, UserError } from '../../shared/errors.js';
import { retryDelay } from '../../shared/runtime/backoff.js';
import type { MachineProblem } from '../../shared/status/machine-status.js';
import { UpdateError } from '../contract.js';

const HARMLESS_RETRY_CAP_MS = 15_000;
const DISRUPTIVE_RETRY_CAP_MS = 600_000;

export interface Failure {
  /** What was being tried. When that changes, the failure is forgotten. */
  goal: string;
  count: number;
  problem: MachineProblem;
  retryInMs: number;
  /** Before this time, no event but a new goal may cause another try. */
  notBefore: number;
}

function reasonOf(error: unknown): string {
  if (error instanceof UpdateError) return error.reason;
  return error instanceof UserError ? 'InvalidConfig' : 'HostError';
}

/** `touchedNode`: the try got as far as changing the node, so the next may restart its services again. */
export function recordFailure(
  error: unknown,
  goal: string,
  touchedNode: boolean,
  earlier: Failure | undefined,
): Failure {
  const count = (earlier?.goal === goal ? earlier.count : 0) + 1;
  const givenUp = error instanceof UpdateError && !error.retryable;
  // Trying again does not mend what the checks before an update refuse.
  const needsPerson = givenUp || (error instanceof UserError && !touchedNode);
  const hint = error instanceof UserError && error.hint ? ` (${error.hint})` : '';
  const problem: MachineProblem = {
    reason: reasonOf(error),
    message: messageOf(error) + hint,
    severity: needsPerson ? 'Error' : 'Warning',
  };
  if (!touchedNode)
    return { goal, count, problem, retryInMs: retryDelay(count + 3, HARMLESS_RETRY_CAP_MS), notBefore: 0 };
  const retryInMs = givenUp ? Number.POSITIVE_INFINITY : retryDelay(2 * count + 3, DISRUPTIVE_RETRY_CAP_MS);
  return { goal, count, problem, retryInMs, notBefore: Date.now() + retryInMs };
}
