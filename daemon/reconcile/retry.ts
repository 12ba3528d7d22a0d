/** How the daemon spaces its tries at an operation that fails. */
import type { MachineProblem } from '../../shared/api/node-protocol.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { retryDelay } from '../../shared/runtime/backoff.js';
import { UpdateError } from '../contract.js';

const HARMLESS_RETRY_CAP_MS = 15_000;
const DISRUPTIVE_RETRY_CAP_MS = 600_000;

export interface Failure {
  count: number;
  problem: MachineProblem;
  retryInMs: number;
  notBefore: number;
}

function reasonOf(error: unknown): string {
  if (error instanceof UpdateError) return error.reason;
  return error instanceof UserError ? 'InvalidConfig' : 'HostError';
}

/** `touchedNode`: the try got as far as changing the node, so another may restart services again. */
export function afterFailure(earlier: Failure | undefined, error: unknown, touchedNode: boolean): Failure {
  const count = (earlier?.count ?? 0) + 1;
  const givenUp = error instanceof UpdateError && !error.retryable;
  // What the checks before an update refuse, they will refuse again.
  const needsPerson = givenUp || (error instanceof UserError && !touchedNode);
  const hint = error instanceof UserError && error.hint ? ` (${error.hint})` : '';
  const problem: MachineProblem = {
    reason: reasonOf(error),
    message: messageOf(error) + hint,
    severity: needsPerson ? 'Error' : 'Warning',
  };
  if (!touchedNode) return { count, problem, retryInMs: retryDelay(count + 3, HARMLESS_RETRY_CAP_MS), notBefore: 0 };
  const retryInMs = givenUp ? Number.POSITIVE_INFINITY : retryDelay(2 * count + 3, DISRUPTIVE_RETRY_CAP_MS);
  return { count, problem, retryInMs, notBefore: Date.now() + retryInMs };
}
