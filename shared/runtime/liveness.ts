/** What the liveness probe reports: work that the API server has kept refusing. */
import { ApiError } from './api-error.js';

const PATIENCE_MS = 120_000;

const refusals = new Map<object, { since: number; error: ApiError }>();

/**
 * Records how a try at some essential work ended. An outage or an overload is no refusal: a restart cannot mend it,
 * and would only add to it.
 */
export function noteOutcome(work: object, error?: unknown): void {
  if (error instanceof ApiError && error.status < 500 && error.status !== 429) {
    refusals.set(work, { since: refusals.get(work)?.since ?? performance.now(), error });
  } else {
    refusals.delete(work);
  }
}

/** Why this process cannot work, if it cannot. The probe's port is open to all, so this quotes no message. */
export function whyStuck(now = performance.now()): string | undefined {
  const stuck = [...refusals.values()].find(({ since }) => now - since >= PATIENCE_MS);
  return stuck && `the API server keeps answering with status ${stuck.error.status}; see the log`;
}
