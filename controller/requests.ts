import { isDeepStrictEqual } from 'node:util';

/** Each request under way has a connection of its own, so a wave of 500 nodes is not written all at once. */
export const PARALLEL_REQUESTS = 32;

/** Whether the API server would store the same for both: the order of keys and undefined fields do not count. */
export function isSameJson(a: unknown, b: unknown): boolean {
  const [first, second] = [a, b].map((value): unknown => JSON.parse(JSON.stringify(value ?? null)));
  return isDeepStrictEqual(first, second);
}

/** As Promise.all, but no request is still under way when it throws. */
export async function allEnded<T>(requests: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(requests);
  return Promise.all(requests);
}
