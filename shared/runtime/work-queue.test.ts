import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { ApiError } from './api-error.js';
import { createLogger } from './log.js';
import { WorkQueue } from './work-queue.js';

let stop;
const queueFor = (work, concurrency = 1) =>
  new WorkQueue(work, { signal: stop.signal, log: createLogger({ level: 'silent' }), name: 'test', concurrency });
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

beforeEach(() => {
  vi.useFakeTimers();
  stop = new AbortController();
});
afterEach(() => {
  stop.abort();
  vi.useRealTimers();
});

it('runs a burst of one key once', async () => {
  const seen = [];
  const queue = queueFor(async (key) => void seen.push(key));
  for (const key of ['a', 'b', 'a', 'a']) queue.add(key);
  await vi.runAllTimersAsync();
  expect(seen).toEqual(['a', 'b']);
});

it('runs a key again after, and never beside, the run during which it was added', async () => {
  const steps = [];
  const queue = queueFor(async () => {
    steps.push('start');
    await pause(100);
    steps.push('end');
  }, 4);
  queue.add('a');
  await vi.advanceTimersByTimeAsync(50);
  queue.add('a');
  await vi.runAllTimersAsync();
  expect(steps).toEqual(['start', 'end', 'start', 'end']);
});

it('retries a failure with growing delays until it passes', async () => {
  const times = [];
  queueFor(async () => {
    times.push(Date.now());
    if (times.length < 4) throw new Error('not yet');
  }).add('a');
  await vi.runAllTimersAsync();
  const gaps = times.slice(1).map((time, index) => time - times[index]);
  expect(gaps).toHaveLength(3);
  expect(gaps[1]).toBeGreaterThan(gaps[0]);
  expect(gaps[2]).toBeGreaterThan(gaps[1]);
});

it('keeps the earliest of several delays, and does not fire a very long one at once', async () => {
  const seen = [];
  const queue = queueFor(async (key) => void seen.push(key));
  queue.addAfter('soon', 5000);
  queue.addAfter('soon', 100);
  queue.addAfter('never', Number.POSITIVE_INFINITY);
  await vi.advanceTimersByTimeAsync(200);
  expect(seen).toEqual(['soon']);
  await vi.advanceTimersByTimeAsync(10_000);
  expect(seen).toEqual(['soon']);
});

it('finishes the work under way when stopped, and starts no more', async () => {
  const finished = [];
  const queue = queueFor(async (key) => {
    await pause(100);
    finished.push(key);
  });
  queue.add('a');
  queue.add('b');
  await vi.advanceTimersByTimeAsync(10);
  stop.abort();
  const atStop = queue.stopped().then(() => [...finished]);
  await vi.runAllTimersAsync();
  expect(await atStop).toEqual(['a']);
  expect(finished).toEqual(['a']);
});

it('tells a conflict from an error, and counts what waits', async () => {
  const results = [];
  const failures = [new ApiError({ code: 409 }), new ApiError({ code: 500 })];
  const work = async () => {
    if (failures.length > 0) throw failures.shift();
  };
  const onResult = (result) => results.push(result);
  const queue = new WorkQueue(work, {
    signal: stop.signal,
    log: createLogger({ level: 'silent' }),
    name: 'test',
    onResult,
  });
  queue.add('a');
  expect(queue.depth).toBe(1);
  await vi.runAllTimersAsync();
  expect([results, queue.depth]).toEqual([['requeue', 'error', 'success'], 0]);
});
