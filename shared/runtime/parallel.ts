/** Runs `work` on each item, at most `limit` at once. After a failure it starts no more, and throws once all have ended. */
export async function inParallel<T>(
  items: Iterable<T>,
  limit: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const waiting = [...items].reverse();
  const failures: unknown[] = [];
  const worker = async (): Promise<void> => {
    while (waiting.length > 0 && failures.length === 0)
      await work(waiting.pop() as T).catch((error) => failures.push(error));
  };
  await Promise.all(Array.from({ length: Math.min(limit, waiting.length) }, worker));
  if (failures.length > 0) throw failures[0];
}
