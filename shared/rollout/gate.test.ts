import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { GRANT_TAINT } from '../api/names.js';
import { gateHoldOf } from '../api/node-protocol.js';
import { annotationOf, hasTaint } from '../api/node-state.js';
import { snapshotOf } from '../pool/snapshot.js';
import { outsideDrain } from './drain.js';
import { admit, mayDrain } from './gate.js';
import { applyChange } from './node-change.js';
import { drained, draining, NOW, node, nodes, pool, SEEDED } from './testing/objects.js';

const asking = { desiredConfig: 'B', state: 'Working', desiredDrain: 'drain-B' };
const repairing = { state: 'Degraded', disruptionRequested: 'token' };
const shut = { maintenanceWindows: [{ start: '22:00', end: '23:00' }] };
const halt = { config: 'B', node: 'n9', check: 'no CNI', since: NOW.toISOString() };

function admitted(thePool, fleet, otherPools = []) {
  const snapshot = snapshotOf({ pools: [thePool ?? [], otherPools].flat(), configs: [], nodes: fleet });
  return admit(snapshot, thePool, NOW).map(({ node, change }) => applyChange(snapshot.nodes.object(node.name), change));
}

/** For each node that asks, in order of name: `go`, or the rule that holds it. */
const verdicts = (...args) =>
  admitted(...args)
    .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name))
    .map((each) => gateHoldOf(each)?.rule ?? 'go');

it('cordons a node that passes, records the grant in its spec, and takes both back at the uncordon', () => {
  const [passed] = admitted(pool(), [node('n0', asking)]);
  expect([passed.spec.unschedulable, hasTaint(passed, GRANT_TAINT)]).toEqual([true, true]);
  const back = applyChange(passed, { annotations: { desiredDrain: 'uncordon-B' } });
  expect(applyChange(back, outsideDrain(back)).spec).toEqual({ unschedulable: false, taints: [] });
});

it('answers a token with no cordon, as on a one-node cluster', () => {
  const [passed] = admitted(pool(), [node('n0', { desiredConfig: 'B', disruptionRequested: 'token' })]);
  expect([annotationOf(passed, 'disruptionGranted'), passed.spec.unschedulable]).toEqual(['token', undefined]);
});

describe.each([
  ['an update', asking],
  ['a repair', repairing],
  [
    'a repair that has its token, and asks for the drain',
    { ...repairing, disruptionGranted: 'token', granted: true, desiredDrain: 'drain-A' },
  ],
  ['a new token after an old grant', { ...repairing, disruptionGranted: 'old', granted: true }],
  ['a token that the node granted itself', { ...repairing, disruptionGranted: 'token' }],
  ['a node that an admin cordoned, and that says a drain did', { ...asking, cordoned: true, cordonedBy: 'controller' }],
  ['a node that is short of disk', { ...asking, pressure: true }],
])('%s', (_, options) => {
  it.each([
    ['go', {}, {}],
    ['pause', { paused: true }, {}],
    ['window', { rollout: shut }, {}],
    ['budget', {}, { ready: false }],
    ['budget', {}, drained()],
  ])('gets %s in a pool with %j beside %j', (expected, spec, other) => {
    expect(verdicts(pool(spec), [node('n0', options), node('n1', other)])).toEqual([expected]);
  });

  it('keeps no grant when it is refused', () => {
    const [held] = admitted(pool({ paused: true }), [node('n0', options)]);
    expect([annotationOf(held, 'disruptionGranted'), hasTaint(held, GRANT_TAINT)]).toEqual(['', false]);
  });
});

describe('the budget', () => {
  it('lets as many go as it has places, however many were given the target', () => {
    expect(verdicts(pool(), nodes(3, asking))).toEqual(['go', 'budget', 'budget']);
    expect(verdicts(pool({ maxUnavailable: 2 }), nodes(3, repairing))).toEqual(['go', 'go', 'budget']);
  });

  it('lets unwell nodes go one by one, and before the healthy', () => {
    const fleet = [node('n0', asking), ...nodes(2, { ...asking, pressure: true }, 1)];
    expect(verdicts(pool(), fleet)).toEqual(['budget', 'go', 'budget']);
  });

  it('is one for the nodes in no pool, and holds one that two pools select', () => {
    expect(verdicts(undefined, [...nodes(2, asking), node('n2', { ready: false })])).toEqual(['go', 'budget']);
    const pools = [pool({ name: 'a' }), pool({ name: 'b' })];
    expect(verdicts(undefined, [node('n0', { ...asking, roles: ['a', 'b'] })], pools)).toEqual(['pause']);
  });
});

it('lets a node that has started finish, and a repair by hand skip only the pause and the window', () => {
  const closed = pool({ paused: true, rollout: shut });
  expect(verdicts(closed, [node('n0', draining()), node('n1', { ready: false })])).toEqual(['go']);
  expect(verdicts(closed, nodes(2, { ...repairing, repairRequested: 'now' }))).toEqual(['go', 'budget']);
});

it('holds the config that halted the pool, even mid-drain, but lets a revert out of the window', () => {
  expect(verdicts(pool({ status: { halt } }), [node('n0', asking), node('n1', draining())])).toEqual(['halt', 'halt']);
  const reverting = pool({ maxUnavailable: 2, rollout: shut, status: { halt: { ...halt, revertedTo: 'A' } } });
  const back = node('n0', { on: 'B', desiredConfig: 'A', desiredDrain: 'drain-A' });
  expect(verdicts(reverting, [back, node('n1', repairing)])).toEqual(['go', 'window']);
});

describe('quorum', () => {
  const masters = pool({ name: 'master', maxUnavailable: 9 });
  const master = (name, options) => node(name, { roles: ['master'], ...options });

  it('counts a master that is in no pool, or in another', () => {
    const pools = [pool({ name: 'a' }), pool({ name: 'b' })];
    for (const roles of [['master', 'a', 'b'], ['control-plane', 'a'], ['arbiter']]) {
      const fleet = [master('m0', asking), master('m1'), node('m2', { roles, ready: false })];
      expect(verdicts(masters, fleet, pools)).toEqual(['quorum']);
    }
  });

  it('is asked again until the drain ends, and never holds a master that is down', () => {
    const may = (...fleet) => {
      const snapshot = snapshotOf({ pools: [masters], configs: [], nodes: [...fleet, master('m2')] });
      return ['m0', 'm1'].filter((name) => mayDrain(snapshot, name));
    };
    expect(may(master('m0', draining()), master('m1'))).toEqual(['m0']);
    expect(may(master('m0', draining()), master('m1', { ...draining(), ready: false }))).toEqual(['m1']);
    expect(may(master('m0', draining()), master('m1', draining()))).toEqual(['m0']);
    expect(may(master('m0', draining()), master('m1', drained()))).toEqual([]);
    expect(may(master('m0', { ...asking, cordoned: true }), master('m1'))).toEqual([]);
  });

  it('lets as many masters go together as it can spare, and no more', () => {
    const options = { up: {}, down: { ready: false }, asking, pressed: { ...asking, pressure: true } };
    const holds = (states) => {
      const going = verdicts(
        masters,
        states.map((state, index) => master(`m${index}`, options[state])),
      );
      const spare = states.filter((state) => state !== 'down').length - (Math.floor(states.length / 2) + 1);
      expect(going.filter((verdict) => verdict === 'go')).toHaveLength(Math.max(0, Math.min(going.length, spare)));
    };
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...Object.keys(options)), { minLength: 3, maxLength: 7 }), holds),
      SEEDED,
    );
  });
});
