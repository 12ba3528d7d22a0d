import pLimit from 'p-limit';

/** Runs `work` on each item, at most `limit` at once. After a failure it starts no more, and throws once all have ended. */
export async function inParallel<T>(
  items: Iterable<T>,
  limit: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const failures: unknown[] = [];
  await pLimit(limit).map(items, (item) => failures.length > 0 || work(item).catch((error) => failures.push(error)));
  if (failures.length > 0) throw failures[0];
}
