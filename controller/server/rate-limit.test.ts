import { expect, it } from 'vitest';
import { RateLimit } from './rate-limit.js';

const admitted = (limit, client, now) => Array.from({ length: 50 }).filter(() => limit.admits(client, now)).length;

it('admits a burst, then the steady rate, and saves up no more than a burst', () => {
  const limit = new RateLimit(2, 8);
  expect([0, 1000, 3_600_000].map((now) => admitted(limit, 'a', now))).toEqual([8, 2, 8]);
});

it('counts each client apart', () => {
  const limit = new RateLimit(2, 8);
  expect(['a', 'b', 'a'].map((client) => admitted(limit, client, 0))).toEqual([8, 8, 0]);
});

it('forgets the quietest client rather than grow, but not one that keeps asking', () => {
  const limit = new RateLimit(1, 1);
  limit.admits('quiet', 0);
  for (let other = 0; other < 20_000; other++) for (const client of [`${other}`, 'busy']) limit.admits(client, 0);
  expect([limit.admits('quiet', 0), limit.admits('busy', 0)]).toEqual([true, false]);
});
