import { describe, expect, it } from 'vitest';
import { blankMachine } from '../api/machine-config-node.js';
import { GRANT_TAINT, GROUP, STARTUP_TAINTS } from '../api/names.js';
import { annotationOf, hasTaint } from '../api/node-state.js';
import { reporting } from './ideal-daemon.js';
import { applyChange } from './node-change.js';
import { member, snapshotWith } from './testing/fleet.js';
import { NOW, node, pool } from './testing/objects.js';
import { isOfAnotherMachine, upkeepChange } from './upkeep.js';

const rebooting = { desiredConfig: 'B', asks: 'Reboot', taken: 'Reboot', started: true };
const checked = pool({ rollout: { healthTimeout: '1m' } });

const keptUp = (objects, thePool = checked) =>
  applyChange(objects, upkeepChange(snapshotWith([thePool], [objects]), objects.node.metadata.name, NOW));
const edited = (objects, change) => ({ ...objects, node: applyChange({ node: objects.node }, change).node });
const shown = ({ node: object }, ...names) => names.map((name) => annotationOf(object, name));

it("keeps upstream's annotations true through a reboot", () => {
  const names = ['state', 'currentConfig', 'desiredDrain', 'lastAppliedDrain', 'postConfigAction'];
  const during = keptUp(member('n', rebooting));
  expect(shown(during, ...names)).toEqual(['Working', 'A', 'drain-B', 'drain-B', 'Rebooting']);
  const released = keptUp(reporting(during, { phase: 'Uncordoning', request: undefined }));
  expect(shown(released, ...names)).toEqual(['Working', 'A', 'uncordon-B', 'uncordon-B', '']);
  expect([released.node.spec, released.machine.spec.grant]).toEqual([{ unschedulable: false, taints: [] }, undefined]);
  const done = keptUp(reporting(released, { phase: 'Idle', current: 'B' }));
  expect(shown(done, ...names)).toEqual(['Done', 'B', 'uncordon-B', 'uncordon-B', '']);
});

it('does not show Done while the drain of an update that was called off is still on', () => {
  const calledOff = reporting(member('n', { asks: 'Reboot', taken: 'Reboot' }), { phase: 'Idle', request: undefined });
  expect([shown(calledOff, 'state'), shown(keptUp(calledOff), 'state')]).toEqual([['Working'], ['Done']]);
});

it.each([
  ['admin', true],
  ['controller', false],
])('after a drain whose cordon is marked %s, leaves the node cordoned: %s', (cordonedBy, stays) => {
  const finished = member('n', { ...rebooting, cordonedBy, report: { request: undefined } });
  expect(keptUp(finished).node.spec.unschedulable).toBe(stays);
});

it('takes the answer back when someone lifts the cordon, and calls any later cordon theirs', () => {
  const lifted = keptUp(edited(member('n', rebooting), { unschedulable: false }));
  expect([lifted.machine.spec.grant, ...shown(lifted, 'cordonedBy')]).toEqual([undefined, 'admin']);
});

it('makes an operation, with a health check, of a desiredConfig that is set by hand', () => {
  const { spec } = keptUp(edited(member('n'), { annotations: { desiredConfig: 'B' } })).machine;
  expect(spec).toMatchObject({
    configVersion: { desired: 'B' },
    operation: { cause: 'Update', check: { previous: 'A' } },
  });
});

it('puts back a desiredConfig that is removed, and any annotation that is forged', () => {
  const forged = { desiredConfig: null, currentConfig: 'C', state: 'Degraded', desiredDrain: 'drain-C' };
  const after = keptUp(edited(member('n'), { annotations: forged }));
  expect(shown(after, ...Object.keys(forged))).toEqual(['A', 'A', 'Done', 'uncordon-A']);
  expect([after.machine.spec.grant, after.node.spec.unschedulable]).toEqual([undefined, undefined]);
});

it('makes an operation of a request for a repair, and removes the request when it is over', () => {
  const asked = keptUp(edited(member('n'), { annotations: { repairRequested: 'now' } }));
  const { id, cause } = asked.machine.spec.operation;
  expect([cause, ...shown(keptUp(asked), 'repairRequested')]).toEqual(['Repair', 'now']);
  expect(shown(keptUp(reporting(asked, { repaired: id })), 'repairRequested')).toEqual(['']);
});

it('gives a Node that registers again its config, its health check and its marks back', () => {
  const check = { attempt: '1', previous: 'A', timeoutSeconds: 60, guard: true };
  const { machine } = member('n', { ...rebooting, spec: { operation: { id: 'x', cause: 'Update', check } } });
  const fresh = node('n', { on: '', state: '' });
  const after = keptUp({ node: { ...fresh, metadata: { ...fresh.metadata, uid: 'new' } }, machine });
  expect([after.node.spec.unschedulable, hasTaint(after.node, GRANT_TAINT)]).toEqual([true, true]);
  expect(shown(after, 'desiredConfig', 'state')).toEqual(['B', 'Working']);
  expect(after.machine.spec).toMatchObject({
    operation: { check },
    grant: machine.spec.grant,
    registration: { uid: 'new' },
  });
});

it.each([
  ['has just been given', {}, checked, 'A'],
  ['has asked to drain for', { asks: 'Reboot' }, checked, 'A'],
  ['is rebooting into', rebooting, checked, 'B'],
  ['has been given, after its steps,', {}, pool({ status: { revisions: [{ name: 'B', proven: true }] } }), 'B'],
])(
  'a Node that registers again and %s the target keeps it only if it is proven or begun',
  (_, options, thePool, desired) => {
    const spec = { operation: { id: 'x', cause: 'Update' } };
    const { machine } = member('n', { desiredConfig: 'B', ...options, spec });
    const fresh = node('n', { on: '', state: '' });
    const after = keptUp({ node: { ...fresh, metadata: { ...fresh.metadata, uid: 'new' } }, machine }, thePool);
    expect([...shown(after, 'desiredConfig'), after.machine.spec.configVersion.desired]).toEqual([desired, desired]);
  },
);

it.each([
  ['new', 'two', true],
  ['new', 'one', false],
  ['old', 'two', false],
  ['new', undefined, false],
])('takes a Node with the uid %s and the machine id %s for another machine: %s', (uid, machineID, expected) => {
  const machine = { spec: { registration: { uid: 'old', machineID: 'one' } } };
  expect(isOfAnotherMachine(machine, { metadata: { uid }, status: { nodeInfo: { machineID } } })).toBe(expected);
});

it.each(STARTUP_TAINTS)('removes the taint %s once the node is Done on a config of its pool', (key) => {
  const has = (options) => hasTaint(keptUp(edited(member('n', options), { taints: { [key]: '' } })).node, key);
  expect([has({}), has({ desiredConfig: 'B' }), has({ on: '' }), has({ on: 'C' })]).toEqual([false, true, true, true]);
});

describe('a takeover', () => {
  const blank = (status) => {
    const machine = blankMachine('n');
    return { ...machine, spec: { ...machine.spec, registration: { uid: 'uid-n' } }, status };
  };
  const midway = { desiredConfig: 'B', state: 'Working', desiredDrain: 'drain-B', cordoned: true };

  it('waits for a daemon of this protocol, and starts nothing meanwhile', () => {
    for (const status of [undefined, { protocol: 2 }]) {
      const before = { node: node('n', midway), machine: blank(status) };
      const after = keptUp(before);
      expect([after.node, after.machine.spec.protocol]).toEqual([before.node, undefined]);
      expect(snapshotWith([checked], [after]).nodes.get('n').foreign).toBe(true);
    }
  });

  it.each([
    ["upstream's drain", midway, 'controller'],
    ["upstream's finished drain", { ...midway, lastAppliedDrain: 'drain-B' }, 'controller'],
    [
      'a node that is held at the gate',
      { ...midway, disruptionHeldBy: { version: 1, rule: 'pause', message: 'x' } },
      '',
    ],
    ['a node at rest', { cordoned: true }, ''],
  ])('marks the cordon of %s', (_, options, cordonedBy) => {
    const after = keptUp({ node: node('n', options), machine: blank({ protocol: 1 }) });
    expect(shown(after, 'cordonedBy')).toEqual([cordonedBy]);
  });

  it('removes the annotations that have moved, once the daemon has reported', () => {
    const taken = keptUp({ node: node('n', { leftOut: 'keys' }), machine: blank({ protocol: 1 }) });
    expect([taken.machine.spec.inherited.leftOut, keptUp(taken).node.metadata.annotations[`${GROUP}/leftOut`]]).toEqual(
      ['keys', 'keys'],
    );
    const { node: object, machine } = keptUp(reporting(taken, {}));
    expect([object.metadata.annotations[`${GROUP}/leftOut`], machine.spec.inherited]).toEqual([undefined, undefined]);
  });
});
