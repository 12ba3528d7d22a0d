import { afterEach, expect, it, vi } from 'vitest';
import { StatusWriter } from './status-writer.js';

afterEach(() => vi.useRealTimers());

it.for([
  [20, 3],
  [200, 12],
  [5000, 30],
])('with answers that take %d ms, tells of a phase once it has lasted %d s', ([latencyMs, seconds]) => {
  vi.useFakeTimers();
  const writer = new StatusWriter({ latencyMs }, 'a', { signal: new AbortController().signal });
  const flush = vi.spyOn(writer, 'flush').mockResolvedValue();
  writer.set({ current: 'A', desired: 'B', phase: 'Draining' });
  vi.advanceTimersByTime(seconds * 1000 - 1);
  expect(flush).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(flush).toHaveBeenCalledOnce();
});
