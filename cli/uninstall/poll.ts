import { sleep } from '../../shared/runtime/backoff.js';

const POLL_MS = 250;

/** Returns what is still found when the time is up. */
export async function pollUntilNone<T>(find: () => Promise<T[]>, timeoutMs: number): Promise<T[]> {
  const deadline = Date.now() + timeoutMs;
  for (; ; await sleep(POLL_MS)) {
    const found = await find();
    if (found.length === 0 || Date.now() >= deadline) return found;
  }
}
