import { expect, it } from 'vitest';
import { openRequest, podsInTheWay } from './drain.js';
import { drained, draining, NOW, node, secondsLater } from './testing/objects.js';

it.each([
  [draining(), 'drain'],
  [drained(), undefined],
  [{ ...drained(), desiredDrain: 'uncordon-B' }, 'uncordon'],
  [{ ...draining(), desiredConfig: 'A' }, undefined],
  [{ ...draining(), desiredConfig: 'C' }, 'drain'],
  [draining('A'), 'drain'],
  [{ desiredDrain: 'explode-B' }, undefined],
])('reads %j as %s', (options, expected) => {
  expect(openRequest(node('n', options))).toBe(expected);
});

it("leaves DaemonSets' and static pods where they are", () => {
  const pods = [
    { metadata: { ownerReferences: [{ kind: 'DaemonSet', name: 'cni' }] } },
    { metadata: { annotations: { 'kubernetes.io/config.mirror': 'hash' } } },
    { metadata: { name: 'bare' } },
  ];
  expect(podsInTheWay(node('n'), pods, NOW)).toEqual([pods[2]]);
});

it('gives up on a deleted pod only once its grace is over and no kubelet is there to end it', () => {
  const pods = [{ metadata: { deletionTimestamp: secondsLater(30).toISOString() } }];
  expect(podsInTheWay(node('n'), pods, secondsLater(999))).toEqual(pods);
  expect(podsInTheWay(node('n', { ready: false }), pods, secondsLater(29))).toEqual(pods);
  expect(podsInTheWay(node('n', { ready: false }), pods, secondsLater(30))).toEqual([]);
});
