import { expect, it, onTestFinished, vi } from 'vitest';
import { reconnectDelay, timerDelay } from './backoff.js';

it('keeps a delay within what a timer takes, for a deadline that has passed or never comes', () => {
  expect([-0.01, 250, Number.POSITIVE_INFINITY].map(timerDelay)).toEqual([0, 250, 2 ** 31 - 1]);
});

it.each([2, 20, 300])('spreads the return of 5,000 daemons after an outage of %i s', (seconds) => {
  let seed = 1;
  const random = vi.spyOn(Math, 'random').mockImplementation(() => {
    seed = (seed * 16_807) % 2_147_483_647;
    return seed / 2_147_483_647;
  });
  onTestFinished(() => random.mockRestore());
  const lateness = Array.from({ length: 5000 }, () => {
    let now = 0;
    random.mockClear();
    for (let failures = 1; now < seconds * 1000; failures++) now += reconnectDelay(failures);
    return now - seconds * 1000;
  });
  const aTenthOfTheOutage = Math.min(seconds, 30) * 100;
  expect(lateness.filter((ms) => ms < aTenthOfTheOutage).length).toBeLessThan(5000 / 4);
  expect(Math.max(...lateness)).toBeLessThan(31_000);
});
