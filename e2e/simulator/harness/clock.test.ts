import { expect, it } from 'vitest';
import { SimulatedClock, Timers } from './clock.js';

const HOUR = 3_600_000;

it('calls back in order of time for the deadlines that a skip passes, less those that were cancelled', () => {
  const clock = new SimulatedClock(0);
  const called = [];
  const cancels = [3, 1, 2, 9].map((hours) => clock.at(hours * HOUR, () => called.push(hours)));
  cancels[2]();
  clock.skip(4 * HOUR);
  expect(called).toEqual([1, 3]);
  expect(clock.next).toBe(9 * HOUR);
  cancels[3]();
  expect(clock.next).toBeUndefined();
});

it('runs at the real rate between skips, and tells who still waits', async () => {
  const clock = new SimulatedClock();
  const [short, long, stop] = [new Timers(clock), new Timers(clock), new AbortController()];
  const slept = long.sleep(HOUR, stop.signal);
  await short.sleep(5, stop.signal);
  expect([short.waiting, long.waiting]).toEqual([false, true]);
  stop.abort();
  await slept;
  expect([long.waiting, clock.next]).toEqual([false, undefined]);
});
