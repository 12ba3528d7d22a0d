import { expect, it } from 'vitest';
import { timerDelay } from './backoff.js';

it('keeps a delay within what a timer takes, for a deadline that has passed or never comes', () => {
  expect([-0.01, 250, Number.POSITIVE_INFINITY].map(timerDelay)).toEqual([0, 250, 2 ** 31 - 1]);
});
