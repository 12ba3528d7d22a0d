import fc from 'fast-check';
import { expect, it } from 'vitest';
import { viewOf } from '../pool/node.js';
import { quorumBlocker, unavailableLimit } from './budget.js';
import { node, pool, SEEDED } from './testing/objects.js';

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

it('lets as many masters drain together as quorum can spare, and no more', () => {
  const holds = (states) => {
    const options = { up: {}, down: { ready: false }, asking: { desiredDrain: 'drain-B' } };
    const masters = states.map((state, index) => viewOf(node(`m${index}`, options[state]), []));
    const asking = masters.filter(({ drain }) => drain);
    const going = asking.filter(({ name }) => quorumBlocker(name, masters) === undefined);
    const spare = states.filter((state) => state !== 'down').length - (Math.floor(states.length / 2) + 1);
    expect(going).toHaveLength(Math.max(0, Math.min(asking.length, spare)));
  };
  fc.assert(
    fc.property(fc.array(fc.constantFrom('up', 'down', 'asking'), { minLength: 3, maxLength: 7 }), holds),
    SEEDED,
  );
});
