import { describe, expect, it } from 'vitest';
import { snapshotOf } from '../pool/snapshot.js';
import { healthFacts, healthProblem, judgeHealth } from './health.js';
import { check, NOW, node, secondsLater } from './testing/objects.js';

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
  expect(healthProblem({ daemonSets: ['net/cni'] }, pods, () => exists)).toBe(expected);
});

it('does not blame an update for a pod that was broken before it', () => {
  expect(healthProblem({ daemonSets: [] }, [pod('False')], () => true)).toBeUndefined();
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

  it('fails a Ready node with what its daemon sees on the host', () => {
    const verdictWith = (problem) => {
      const updateProgress = { version: 1, config: 'B', attempt: 'first', stage: 'AwaitingHealth', problem };
      const subject = node('n', { desiredConfig: 'B', healthCheck: started, updateProgress });
      return judgeHealth(healthFacts(snapshotOf({ pools: [], configs: [] }), subject, [], secondsLater(60)));
    };
    expect(verdictWith('crio.service is failed')).toMatchObject({
      verdict: 'Failed',
      failedCheck: 'crio.service is failed',
    });
    expect(verdictWith(undefined).verdict).toBe('Healthy');
  });

  it('fails at once when the guard has fired', () => {
    expect(judge({ stage: 'Reverted' }).verdict).toBe('Failed');
  });

  it('lets a failed node recover only when allowed', () => {
    const failed = { check: check({ verdict: 'Failed' }), stage: 'AwaitingHealth' };
    expect(judge(failed).verdict).toBe('Failed');
    expect(judge({ ...failed, mayRecover: true }).verdict).toBe('Healthy');
  });
});
