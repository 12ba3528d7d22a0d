import { describe, expect, it } from 'vitest';
import { healthFacts, healthProblem, judgeHealth } from './health.js';
import { member, snapshotWith, staticPod } from './testing/fleet.js';
import { check, NOW, secondsLater } from './testing/objects.js';

const pod = (ready) => ({
  metadata: { name: 'cni-x', namespace: 'net', ownerReferences: [{ kind: 'DaemonSet', name: 'cni' }] },
  status: { conditions: [{ type: 'Ready', status: ready }] },
});

it.each([
  [[pod('True')], true, undefined],
  [[pod('False')], true, 'pod cni-x of DaemonSet net/cni is not ready'],
  [[pod('False'), pod('True')], true, undefined],
  [[], true, 'DaemonSet net/cni has no pod on the node'],
  [[], false, undefined],
])('wants a ready pod of each DaemonSet that had one and still exists (%#)', (pods, exists, expected) => {
  expect(healthProblem({ pressure: [], baseline: { daemonSets: ['net/cni'] } }, pods, () => exists)).toBe(expected);
});

it('does not blame an update for a pod that was broken before it', () => {
  expect(healthProblem({ pressure: [], baseline: { daemonSets: [] } }, [pod('False')], () => true)).toBeUndefined();
});

it.each([
  ['etcd-n', [staticPod('etcd-n', 'n', 'False')], 'static pod kube-system/etcd-n is not ready'],
  ['etcd-n', [], 'static pod kube-system/etcd-n is gone'],
  ['proxy-n', [staticPod('proxy-n', 'n', 'False')], 'static pod kube-system/proxy-n is not ready'],
  ['proxy-n', [], undefined],
])('judges the static pod %s that was ready (%#)', (name, pods, expected) => {
  const baseline = { daemonSets: [], staticPods: [`kube-system/${name}`] };
  expect(healthProblem({ pressure: [], baseline }, pods, () => true)).toBe(expected);
});

it('counts pressure that the node did not have before', () => {
  const baseline = { daemonSets: [], pressure: ['PIDPressure'] };
  expect(healthProblem({ pressure: ['PIDPressure'], baseline }, [], () => true)).toBeUndefined();
  expect(healthProblem({ pressure: ['MemoryPressure'], baseline }, [], () => true)).toContain('MemoryPressure');
});

describe('the verdict', () => {
  const started = check({ startedAt: NOW.toISOString() });
  const judge = (facts) => judgeHealth({ check: started, mayRecover: false, now: NOW, ...facts });

  it('does not count the drain against the timeout', () => {
    expect(judge({ check: check(), now: secondsLater(9999) })).toEqual(check());
    expect(judge({ check: check(), stage: 'Activating' })).toEqual(started);
  });

  it('is not Healthy on the word of a kubelet from before the reboot', () => {
    expect(judge({ stage: 'Activating', now: secondsLater(59) })).toBe(started);
    expect(judge({ stage: 'Activating', now: secondsLater(60) }).verdict).toBe('Failed');
  });

  it('names the check that failed', () => {
    expect(judge({ stage: 'AwaitingHealth', problem: 'no CNI', now: secondsLater(60) }).failedCheck).toBe('no CNI');
  });

  it('passes a healthy node however late the controller looks', () => {
    expect(judge({ stage: 'AwaitingHealth', now: secondsLater(9999) }).verdict).toBe('Healthy');
  });

  it('does not believe Ready until the kubelet is heard again, but gives it time for one heartbeat', () => {
    const silent = { stage: 'AwaitingHealth', heartbeatDue: +secondsLater(70) };
    expect(judge(silent)).toBe(started);
    expect(judge({ ...silent, now: secondsLater(69) })).toBe(started);
    expect(judge({ ...silent, now: secondsLater(70) }).failedCheck).toContain('no heartbeat');
  });

  const verdictOn = (report, seconds) => {
    const { version, config, daemonSets, ...stored } = started;
    const spec = { operation: { id: 'x', cause: 'Update', check: stored } };
    const progress = { config, attempt: 'first', stage: report.stage ?? 'AwaitingHealth' };
    const snapshot = snapshotWith([], [member('n', { desiredConfig: config, spec, report: { ...report, progress } })]);
    return judgeHealth(healthFacts(snapshot, snapshot.nodes.get('n'), [], secondsLater(seconds)));
  };

  it('fails a Ready node with what its daemon sees on the host', () => {
    const hostProblem = { message: 'crio.service is starting', definite: false };
    expect(verdictOn({ hostProblem }, 59).verdict).toBeUndefined();
    expect(verdictOn({ hostProblem }, 60)).toMatchObject({ verdict: 'Failed', failedCheck: hostProblem.message });
    expect(verdictOn({}, 60).verdict).toBe('Healthy');
  });

  it.each([
    ['the guard has fired', { stage: 'Reverted' }],
    ['the host has a definite problem', { hostProblem: { message: 'no CRI', definite: true } }],
    ['a restart has failed', { stage: 'Activating', problem: { reason: 'ServiceActionFailed', message: 'x' } }],
  ])('fails at once when %s', (_, report) => {
    expect(verdictOn(report, 1).verdict).toBe('Failed');
  });

  it('lets a failed node recover only when allowed', () => {
    const failed = { check: check({ verdict: 'Failed' }), stage: 'AwaitingHealth' };
    expect(judge(failed).verdict).toBe('Failed');
    expect(judge({ ...failed, mayRecover: true }).verdict).toBe('Healthy');
  });
});
