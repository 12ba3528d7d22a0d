import { expect, it } from 'vitest';
import { NodeAnnotation } from '../../shared/api/names.js';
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

it('warns of a guard that will fire with no daemon to disarm it', () => {
  const healthCheck = JSON.stringify(check({ guard: true }));
  const at = (stage) =>
    node({ healthCheck, updateProgress: JSON.stringify({ version: 1, config: 'b', attempt: '1', stage }) });
  expect(warningFor(at('AwaitingHealth'))).toContain('will undo b and reboot');
  expect(warningFor(at('Reverted'))).toBeUndefined();
});
