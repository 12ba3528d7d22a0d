import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { GRANT_TAINT } from '../api/names.js';
import { annotationOf, hasTaint } from '../api/node-state.js';
import { admit, mayDrain } from './gate.js';
import { applyChange } from './node-change.js';
import { member, members, snapshotWith, staticPod } from './testing/fleet.js';
import { NOW, pool, SEEDED } from './testing/objects.js';

const asking = { desiredConfig: 'B', asks: 'Reboot' };
const draining = { ...asking, taken: 'Reboot' };
const drained = { ...draining, told: true };
const rebooting = { ...draining, started: true };
const repairing = { asks: 'Reboot' };
const restarting = { desiredConfig: 'B', asks: 'Restart' };
const shut = { maintenanceWindows: [{ start: '22:00', end: '23:00' }] };
const halt = { config: 'B', node: 'n9', check: 'no CNI', since: NOW.toISOString() };

/** Each node that asks, in order of name, as the gate leaves it. */
function admitted(thePool, fleet, { otherPools = [], pods } = {}) {
  const snapshot = snapshotWith([thePool ?? [], otherPools].flat(), fleet, pods);
  const changes = admit(snapshot, thePool, NOW);
  return snapshot.nodes
    .members(thePool?.metadata.name)
    .filter(({ asks }) => asks)
    .map(({ name }) =>
      applyChange(snapshot.nodes.objects(name), changes.find(({ node }) => node.name === name)?.change),
    );
}

/** `go`, or the rule that holds the node. */
const verdicts = (...args) =>
  admitted(...args).map(({ node, machine }) => machine.spec.hold?.rule ?? (hasTaint(node, GRANT_TAINT) && 'go'));

it('cordons and taints a node that passes, and leaves the answer to its drain', () => {
  const [{ node, machine }] = admitted(pool(), [member('n0', asking)]);
  expect([node.spec.unschedulable, hasTaint(node, GRANT_TAINT), machine.spec.grant]).toEqual([true, true, undefined]);
  expect(annotationOf(node, 'desiredDrain')).toBe('drain-B');
});

it.each([
  ['a reboot on a one-node cluster', { ...asking, spec: { singleNode: true } }],
  ['a restart', restarting],
])('answers %s at once, with no cordon', (_, options) => {
  const [{ node, machine }] = admitted(pool(), [member('n0', options)]);
  expect([machine.spec.grant.id, node.spec.unschedulable]).toEqual([machine.status.request.id, undefined]);
  expect(hasTaint(node, GRANT_TAINT)).toBe(true);
});

describe.each([
  ['an update', asking],
  ['a repair', repairing],
  ['a reboot after a restart was granted', { ...asking, taken: 'Restart' }],
  ['the same on a node that an admin cordoned', { ...asking, taken: 'Restart', cordoned: true }],
  [
    'a node that an admin cordoned, and whose mark says a drain did',
    { ...asking, cordoned: true, cordonedBy: 'controller' },
  ],
  ['a node that is short of disk', { ...asking, pressure: true }],
])('%s', (_, options) => {
  it.each([
    ['go', {}, {}],
    ['pause', { paused: true }, {}],
    ['window', { rollout: shut }, {}],
    ['budget', {}, { ready: false }],
    ['budget', {}, rebooting],
  ])('gets %s in a pool with %j beside %j', (expected, spec, other) => {
    expect(verdicts(pool(spec), [member('n0', options), member('n1', other)])).toEqual([expected]);
  });

  it('keeps no grant when it is refused', () => {
    const [{ node, machine }] = admitted(pool({ paused: true }), [member('n0', options)]);
    expect([machine.spec.grant, hasTaint(node, GRANT_TAINT)]).toEqual([undefined, false]);
    expect(JSON.parse(annotationOf(node, 'disruptionHeldBy'))).toMatchObject({ version: 1, rule: 'pause' });
  });
});

it.each([
  ['pause', { paused: true }],
  ['halt', { status: { halt } }],
  ['go', { rollout: shut }],
])('gives a restart %s in a pool with %j', (expected, spec) => {
  expect(verdicts(pool(spec), [member('n0', restarting)])).toEqual([expected]);
});

it('passes nothing for a node whose daemon speaks another protocol', () => {
  const { node, machine } = member('n0', asking);
  const other = { node, machine: { ...machine, status: { ...machine.status, protocol: 2 } } };
  expect(admit(snapshotWith([pool()], [other]), pool(), NOW)).toEqual([]);
});

it('takes back an answer that has not been used, before the marks', () => {
  const halted = pool({ status: { halt } });
  for (const options of [drained, { ...restarting, taken: 'Restart', told: true }]) {
    const [{ change }] = admit(snapshotWith([halted], [member('n0', options)]), halted, NOW);
    expect(change).toMatchObject({ revokes: true, spec: { grant: null } });
  }
  expect(admit(snapshotWith([halted], [member('n0', rebooting)]), halted, NOW)).toEqual([]);
});

describe('the budget', () => {
  it('lets as many go as it has places, however many were given the target', () => {
    expect(verdicts(pool(), members(3, asking))).toEqual(['go', 'budget', 'budget']);
    expect(verdicts(pool({ maxUnavailable: 2 }), members(3, repairing))).toEqual(['go', 'go', 'budget']);
    expect(verdicts(pool(), members(2, restarting))).toEqual(['go', 'budget']);
  });

  it('lets unwell nodes go one by one, and before the healthy', () => {
    const fleet = [member('n0', asking), ...members(2, { ...asking, pressure: true }, 1)];
    expect(verdicts(pool(), fleet)).toEqual(['budget', 'go', 'budget']);
  });

  it('is one for the nodes in no pool, and holds one that two pools select', () => {
    expect(verdicts(undefined, [...members(2, asking), member('n2', { ready: false })])).toEqual(['go', 'budget']);
    const otherPools = [pool({ name: 'a' }), pool({ name: 'b' })];
    expect(verdicts(undefined, [member('n0', { ...asking, roles: ['a', 'b'] })], { otherPools })).toEqual(['pause']);
  });
});

it('lets a node that has started finish, and a repair by hand skip only the pause and the window', () => {
  const closed = pool({ paused: true, rollout: shut });
  expect(verdicts(closed, [member('n0', draining), member('n1', { ready: false })])).toEqual(['go']);
  expect(verdicts(closed, members(2, { ...repairing, repairRequested: 'now' }))).toEqual(['go', 'budget']);
});

it('holds the config that halted the pool, even mid-drain, but lets a revert out of the window', () => {
  expect(verdicts(pool({ status: { halt } }), [member('n0', asking), member('n1', draining)])).toEqual([
    'halt',
    'halt',
  ]);
  const reverting = pool({ maxUnavailable: 2, rollout: shut, status: { halt: { ...halt, revertedTo: 'A' } } });
  const back = member('n0', { on: 'B', desiredConfig: 'A', asks: 'Reboot' });
  expect(verdicts(reverting, [back, member('n1', repairing)])).toEqual(['go', 'window']);
});

describe('quorum', () => {
  const masters = pool({ name: 'master', maxUnavailable: 9 });
  const master = (name, options) => member(name, { roles: ['master'], created: '2026-01-01T00:00:00Z', ...options });
  const three = (second, third) => [master('m0', asking), master('m1', second), master('m2', third)];

  it('counts a master that is in no pool, or in another', () => {
    const otherPools = [pool({ name: 'a' }), pool({ name: 'b' })];
    for (const roles of [['master', 'a', 'b'], ['control-plane', 'a'], ['arbiter']])
      expect(verdicts(masters, three({}, { roles, ready: false }), { otherPools })).toEqual(['quorum']);
  });

  it('is asked again until the drain ends', () => {
    const may = (...fleet) => {
      const snapshot = snapshotWith([masters], [...fleet, master('m2')]);
      return ['m0', 'm1'].filter((name) => mayDrain(snapshot, name, NOW));
    };
    expect(may(master('m0', draining), master('m1'))).toEqual(['m0']);
    expect(may(master('m0', draining), master('m1', { ...draining, ready: false }))).toEqual(['m1']);
    expect(may(master('m0', draining), master('m1', draining))).toEqual(['m0']);
    expect(may(master('m0', draining), master('m1', drained))).toEqual([]);
    expect(may(master('m0', draining), master('m1', { cordoned: true }))).toEqual([]);
    expect(may(master('m0', { ...asking, cordoned: true }), master('m1'))).toEqual([]);
  });

  it.each([
    ['quorum', [staticPod('etcd-m1', 'm1', 'False')], {}],
    ['quorum', [staticPod('kube-apiserver-m1', 'm1', 'False')], {}],
    ['quorum', [], { spec: { baseline: { daemonSets: [], staticPods: ['kube-system/etcd-m1'] } } }],
    ['go', [staticPod('etcd-m1', 'm1'), staticPod('kube-vip-m1', 'm1', 'False')], {}],
    ['go', [staticPod('etcd-m0', 'm0', 'False')], {}],
  ])('gives %s for the static pods in row %#', (expected, pods, second) => {
    expect(verdicts(masters, three(second), { pods })).toEqual([expected]);
  });

  it('counts a master that was deleted while down, until another has joined', () => {
    const deleted = (down) => {
      const registration = { uid: 'x', master: true, deleted: { since: '2026-02-01T00:00:00Z', down } };
      return { machine: master('m2', { spec: { registration } }).machine };
    };
    const left = [master('m0', asking), master('m1')];
    const [{ machine }] = admitted(masters, [...left, deleted(true)]);
    expect(machine.spec.hold.message).toContain('kubectl delete machineconfignode m2');
    expect(verdicts(masters, [...left, deleted(false)])).toEqual(['go']);
    expect(verdicts(masters, [...left, deleted(true), master('m3', { created: '2026-02-02T00:00:00Z' })])).toEqual([
      'go',
    ]);
  });

  it('lets masters that are not Ready go one at a time, since they may vote still', () => {
    const down = { ...asking, ready: false };
    expect(verdicts(masters, [master('m0', down), master('m1', down), master('m2', down)])).toEqual([
      'go',
      'quorum',
      'quorum',
    ]);
    expect(verdicts(masters, [master('m0', down), master('m1', rebooting), master('m2')])).toEqual(['quorum']);
    expect(verdicts(masters, [master('m0', down), master('m1', { ready: false }), master('m2')])).toEqual(['go']);
  });

  it('lets as many masters go together as it can spare, and no more', () => {
    const options = { up: {}, down: { ready: false }, asking, restarting, pressed: { ...asking, pressure: true } };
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
