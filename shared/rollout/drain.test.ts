import { expect, it } from 'vitest';
import { podsInTheWay, podsToEvict } from './drain.js';
import { NOW, node, secondsLater } from './testing/objects.js';

it("leaves DaemonSets' and static pods where they are", () => {
  const pods = [
    { metadata: { ownerReferences: [{ kind: 'DaemonSet', name: 'cni' }] } },
    { metadata: { annotations: { 'kubernetes.io/config.mirror': 'hash' } } },
    { metadata: { name: 'bare' } },
  ];
  expect(podsInTheWay(node('n'), pods, NOW)).toEqual([pods[2]]);
});

it('evicts a pod whose DaemonSet is gone', () => {
  const pods = ['cni', 'gone'].map((name) => ({
    metadata: { namespace: 'net', ownerReferences: [{ kind: 'DaemonSet', name }] },
  }));
  expect(podsInTheWay(node('n'), pods, NOW, (key) => key === 'net/cni')).toEqual([pods[1]]);
});

it.each([
  [[{ operator: 'Exists' }], [1]],
  [[{ key: 'node.kubernetes.io/unschedulable', operator: 'Exists', effect: 'NoSchedule' }], [1]],
  [[{ operator: 'Exists', effect: 'NoExecute' }], [1, 2, 3]],
  [[{ key: 'node.kubernetes.io/not-ready', operator: 'Exists' }], [1, 2, 3]],
  [undefined, [1, 2, 3]],
])('evicts a pod that tolerates %j, and keeps coming back, in rounds %j', (tolerations, rounds) => {
  expect([1, 2, 3, 4].filter((round) => podsToEvict([{ spec: { tolerations } }], round).length > 0)).toEqual(rounds);
});

it('gives up on a deleted pod only once its grace is over and no kubelet is there to end it', () => {
  const pods = [{ metadata: { deletionTimestamp: secondsLater(30).toISOString() } }];
  expect(podsInTheWay(node('n'), pods, secondsLater(999))).toEqual(pods);
  expect(podsInTheWay(node('n', { ready: false }), pods, secondsLater(29))).toEqual(pods);
  expect(podsInTheWay(node('n', { ready: false }), pods, secondsLater(30))).toEqual([]);
});
