import { expect, it } from 'vitest';
import { GRANT_TAINT, NodeAnnotation, UPDATE_TAINT } from '../../shared/api/names.js';
import { check } from '../../shared/rollout/testing/objects.js';
import { releaseOf, warningFor } from './release-node.js';

function node(annotations, spec = {}) {
  const named = Object.entries(annotations).map(([name, value]) => [NodeAnnotation[name] ?? name, value]);
  return { metadata: { name: 'n', resourceVersion: '7', annotations: Object.fromEntries(named) }, spec };
}

it.each([
  ['the controller cordoned it', { cordonedBy: 'controller' }, true],
  ['upstream drained it before a takeover', { lastAppliedDrain: 'drain-a' }, true],
  ['an admin cordoned it before the drain', { cordonedBy: 'admin', lastAppliedDrain: 'drain-a' }, false],
  ['an admin cordoned it after an update', { lastAppliedDrain: 'uncordon-a' }, false],
])('decides whether to uncordon a node when %s', (_, annotations, uncordon) => {
  expect(releaseOf(node(annotations, { unschedulable: true }), {}).uncordon).toBe(uncordon);
});

it('forgets a finished drain, so that a later install cannot reboot an uncordoned node on the strength of it', () => {
  const { patch } = releaseOf(node({ currentConfig: 'a', desiredDrain: 'drain-b', lastAppliedDrain: 'drain-b' }), {});
  const annotations = { [NodeAnnotation.desiredDrain]: null, [NodeAnnotation.lastAppliedDrain]: null };
  expect(patch).toEqual({ metadata: { resourceVersion: '7', annotations }, spec: {} });
});

it("keeps what describes the disk unless purging, and never touches others' marks", () => {
  const settled = node(
    { currentConfig: 'a', 'example.com/note': 'x' },
    { taints: [{ key: 'gpu', effect: 'NoSchedule' }] },
  );
  expect(releaseOf(settled, {})).toBeUndefined();
  expect(releaseOf(settled, { purge: true }).patch.metadata.annotations).toEqual({
    [NodeAnnotation.currentConfig]: null,
  });
});

it("takes off the update's taint and the gate's", () => {
  const taints = [UPDATE_TAINT, 'gpu', GRANT_TAINT].map((key) => ({ key, effect: 'PreferNoSchedule' }));
  expect(releaseOf(node({}, { taints }), {}).patch.spec).toEqual({ taints: [taints[1]] });
});

it.each([
  ['has finished, and waits only for the uncordon', { phase: 'Uncordoning' }, 'b b Done'],
  [
    'is Done since the controller stopped',
    { phase: 'Idle', configVersion: { current: 'b', desired: 'b' } },
    'b b Done',
  ],
  ['has changed nothing yet', { phase: 'Draining', request: { id: '1' } }, 'a a Done'],
  ['is draining again, to go back', { phase: 'Draining', progress: { stage: 'AwaitingHealth' } }, 'a b Working'],
  ['is rebooting', { phase: 'Rebooting', request: { id: '1', started: true } }, 'a b Working'],
  ['has failed', { phase: 'Preparing', problem: { reason: 'Failed', message: 'x' } }, 'a b Degraded'],
])('leaves true annotations on a node that %s', (_, status, expected) => {
  const before = node({ currentConfig: 'a', desiredConfig: 'b', state: 'Working', cordonedBy: 'controller' });
  const machine = {
    spec: { protocol: 1, configVersion: { desired: 'b' } },
    status: { configVersion: { current: 'a', desired: 'b' }, ...status },
  };
  const after = { ...before.metadata.annotations, ...releaseOf(before, {}, machine).patch.metadata.annotations };
  expect(['currentConfig', 'desiredConfig', 'state'].map((key) => after[NodeAnnotation[key]]).join(' ')).toBe(expected);
  expect(warningFor(before, machine) !== undefined).toBe(expected.endsWith('Working'));
});

const at = (stage) => ({ progress: { config: 'b', attempt: '1', stage } });
const problem = { reason: 'Drift', message: 'x', severity: 'Error' };

it.each([
  ['is writing files', { phase: 'Applying' }, true],
  ['awaits its verdict', { phase: 'AwaitingHealth', ...at('AwaitingHealth') }, true],
  ['has drifted since its reboot', { phase: 'Rebooting', problem, ...at('Activating') }, true],
  ['is still draining', { phase: 'Draining' }, false],
  ['was refused the update', { phase: 'Preparing', problem }, false],
  ['has been reverted', { phase: 'Rebooting', problem, ...at('Reverted') }, false],
  ['asks to be uncordoned', { phase: 'Uncordoning', ...at('AwaitingHealth') }, false],
  ['is Done', { phase: 'Idle' }, false],
])('tells whether the guard may be armed on a node that %s', (_, status, armed) => {
  const machine = { spec: { operation: { check: check({ guard: true }) } }, status };
  const warning = warningFor(node({ currentConfig: 'a', desiredConfig: 'b' }), machine) ?? '';
  expect(warning.includes('has a guard')).toBe(armed);
});
