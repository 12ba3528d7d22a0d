import fc from 'fast-check';
import { expect, it } from 'vitest';
import { unavailableLimit } from './budget.js';
import { pool, SEEDED } from './testing/objects.js';

it.each([
  [undefined, 10, 1],
  [0, 10, 1],
  [3, 10, 3],
  ['25%', 10, 2],
  ['1%', 10, 1],
  ['29%', 100, 29],
  ['lots', 10, 1],
  [-2, 10, 1],
])('reads maxUnavailable %j of %i nodes as %i', (maxUnavailable, count, expected) => {
  expect(unavailableLimit(pool({ maxUnavailable }), count)).toBe(expected);
});

it('leaves a majority of three or more masters up, whatever is asked for', () => {
  const asked = fc.oneof(
    fc.nat(20),
    fc.nat(200).map((percent) => `${percent}%`),
  );
  const keepsMajority = (maxUnavailable, count) => {
    const limit = unavailableLimit(pool({ name: 'master', maxUnavailable }), count);
    return limit >= 1 && count - limit > count / 2;
  };
  fc.assert(fc.property(asked, fc.integer({ min: 3, max: 9 }), keepsMajority), SEEDED);
});
