import { setTimeout as wait } from 'node:timers/promises';

const FIRST_DELAY_MS = 100;

/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** The one retry policy: doubling, capped, and jittered so that a fleet does not return all at once. */
export function retryDelay(failures: number, capMs = 30_000): number {
  const delay = Math.min(capMs, FIRST_DELAY_MS * 2 ** (failures - 1));
  return delay * (0.75 + Math.random() / 4);
}

/**
 * Every daemon loses the API server at the same instant. Each waits a random part of the usual delay, so that they
 * return, and list, spread over about as long as the outage lasted, up to the cap.
 */
export function reconnectDelay(failures: number): number {
  return FIRST_DELAY_MS / 2 + retryDelay(failures) * Math.random();
}

/** For a delay that was worked out from a deadline. Out of range, Node puts a warning among the lines of the log. */
export function timerDelay(milliseconds: number): number {
  return Math.min(Math.max(0, milliseconds), MAX_TIMER_MS);
}

/** Waits, and returns early rather than throwing when the signal aborts. */
export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await wait(timerDelay(milliseconds), undefined, { signal }).catch(() => undefined);
}
