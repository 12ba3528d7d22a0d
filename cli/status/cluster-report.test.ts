import { expect, it } from 'vitest';
import { PoolAnnotation } from '../../shared/api/names.js';
import { failedMachine, node, pool, source } from '../../shared/status/testing/cluster-objects.js';
import { clusterReport, singleNodeReport, singlePoolReport } from './cluster-report.js';
import { clusterView } from './cluster-view.js';
import { nodeView } from './node-view.js';
import { contextOf } from './report.js';

const [base, ntp] = [source('00-base'), source('50-ntp', { path: '/etc/chrony.conf' })];
const history = { old: [base, ntp], new: [base, ntp] };

function context(nodes, { pools = [pool('worker', history)], machineConfigNodes = [], ...more } = {}) {
  return contextOf({ configs: [base, ntp], pools, nodes, machineConfigNodes, ...more }, {});
}

it('puts the worst first, and folds nodes whose messages differ only in their own name', () => {
  const failed = (name) =>
    node(name, 'old', { desiredConfig: 'new', state: 'Degraded', reason: `${name} has no space` });
  const nodes = [node('n1', 'new'), node('n10', 'old'), node('n2', 'old'), failed('n3'), failed('n4')];
  expect(clusterView(clusterReport(context(nodes)))).toEqual([
    'mcp/worker  Degraded  1 of 5 nodes on new',
    '├─ 2 nodes (n3, n4)  Failed  on old, going to new',
    '│    Degraded (Error): n3 has no space',
    '│    Next: mcfg rollout undo mcp/worker',
    '├─ 2 nodes (n2, n10)  Waiting  on old',
    '└─ node/n1  Updated',
  ]);
});

const blockedBy = (block) =>
  node('n', 'old', {
    desiredConfig: 'new',
    desiredDrain: 'drain-new',
    drainBlockedBy: JSON.stringify({ version: 1, message: 'held', ...block }),
  });

it.each([
  ['Cordoned', node('n', 'new', { spec: { unschedulable: true } }), 'kubectl uncordon n'],
  [
    'NodeNotReady',
    node('n', 'new', { status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } }),
    'kubectl describe node n',
  ],
  [
    'NoDaemon',
    node('n', '', { state: '' }),
    'kubectl get pods -n openshift-machine-config-operator --field-selector spec.nodeName=n',
  ],
  [
    'DrainBlocked',
    blockedBy({ pod: 'shop/db-0', budget: 'shop/db' }),
    'kubectl describe poddisruptionbudget db -n shop',
  ],
  ['DrainBlocked', blockedBy({ pod: 'shop/db-0' }), 'kubectl describe pod db-0 -n shop'],
  ['DrainBlocked', blockedBy({ master: 'master-2' }), 'mcfg status node/master-2'],
  ['LeftOut', node('n', 'new', { leftOut: 'there is no user core' }), 'kubectl describe machineconfignode n'],
  ['Draining', node('n', 'old', { desiredConfig: 'new', desiredDrain: 'drain-new' }), undefined],
])('knows %s from the Node alone, and what to run next', (reason, subject, next) => {
  const { problem } = singleNodeReport('n', context([subject]));
  expect([problem.reason, problem.next]).toEqual([reason, next]);
});

it("calls a node Failed on the controller's verdict, though it can no longer say so itself", () => {
  const check = {
    version: 1,
    config: 'new',
    previous: 'old',
    attempt: '1',
    timeoutSeconds: 60,
    daemonSets: [],
    verdict: 'Failed',
    failedCheck: 'Ready is Unknown',
  };
  const lost = node('n', 'old', { desiredConfig: 'new', healthCheck: JSON.stringify(check) });
  expect(singleNodeReport('n', context([lost]))).toMatchObject({
    state: 'Failed',
    problem: { message: 'Ready is Unknown' },
  });
});

it('says how many nodes wait for a drifted one, but only while it fills the budget', () => {
  const drifted = node('n', 'old', { state: 'Degraded', reason: 'unexpected on-disk state' });
  const nodes = [drifted, node('a', 'old'), node('b', 'old')];
  const machineConfigNodes = [failedMachine('n', 'old', { reason: 'Drift', drifted: ['/etc/chrony.conf'] })];
  expect(nodeView(singleNodeReport('n', context(nodes, { machineConfigNodes }))).slice(-3)).toEqual([
    '1 of 74 managed paths differs from old. 2 nodes wait for this one.',
    '  /etc/chrony.conf   content   set by 50-ntp',
    'Next: mcfg repair node/n',
  ]);
  const pools = [pool('worker', history, { spec: { maxUnavailable: 2 } })];
  expect(singleNodeReport('n', context(nodes, { machineConfigNodes, pools })).holdsUp).toBe(0);
});

it('shows a node that two pools claim under both', () => {
  const pools = ['gpu', 'infra'].map((name) => pool(name, history));
  for (const name of ['gpu', 'infra']) {
    const report = singlePoolReport(name, context([node('n', 'old', { roles: ['gpu', 'infra'] })], { pools }));
    expect(report.nodesInNoPool).toMatchObject([
      { name: 'n', problem: { reason: 'NodeInSeveralPools', severity: 'Error' } },
    ]);
  }
});

it('does not call a pool Updated when the controller has not seen its sources', () => {
  const [worker] = clusterReport(context([node('n', 'new')], { configs: [base, ntp, source('60-unseen')] })).pools;
  expect(worker).toMatchObject({ state: 'Updating', problems: [{ reason: 'NotObserved' }] });
});

it.each([
  ['Working', 'DrainBlocked'],
  ['Degraded', 'Degraded'],
])("names the pod and budget behind upstream's drain, on a node that says %s", (state, reason) => {
  const draining = node('n', 'old', {
    desiredConfig: 'new',
    desiredDrain: 'drain-new',
    state,
    reason: 'failed to drain node: n',
  });
  const metadata = (name) => ({ name, namespace: 'shop', labels: { app: 'db' } });
  const pods = [{ metadata: metadata('db-0'), spec: { nodeName: 'n' }, status: { phase: 'Running' } }];
  const budgets = [{ metadata: metadata('db'), spec: { minAvailable: 1, selector: { matchLabels: { app: 'db' } } } }];
  expect(singleNodeReport('n', context([draining], { pods, budgets })).problem).toMatchObject({
    reason,
    message: expect.stringContaining('the budget shop/db keeps shop/db-0 from being evicted'),
    next: 'kubectl describe poddisruptionbudget db -n shop',
  });
});

it('says what the repair of a drifted node waits for', () => {
  const disruptionHeldBy = JSON.stringify({ version: 1, rule: 'window', message: 'no window is open' });
  const drifted = node('n', 'new', {
    state: 'Degraded',
    reason: 'unexpected on-disk state',
    disruptionRequested: '1',
    disruptionHeldBy,
  });
  const machineConfigNodes = [failedMachine('n', 'new', { reason: 'Drift', drifted: ['/etc/chrony.conf'] })];
  expect(clusterView(clusterReport(context([drifted], { machineConfigNodes }))).join('\n')).toMatch(
    /Degraded.*Drifted.*The repair waits: no window is open/s,
  );
});

it('suggests nothing that would let a failed config back in', () => {
  const status = { halt: { config: 'new', node: 'n', check: 'Ready is False', since: '2026-01-03T00:00:00Z' } };
  const suggestions = (options) => {
    const halted = pool('worker', history, { status, ...options });
    halted.status.revisions[1].failed = { node: 'n', check: 'Ready is False' };
    return clusterReport(context([], { pools: [halted] })).pools[0].problems.map(
      ({ reason, next }) => `${reason}: ${next}`,
    );
  };
  expect(suggestions({ spec: { paused: true } })).toEqual([
    'Halted: mcfg rollout history mcp/worker',
    'Paused: mcfg rollout history mcp/worker',
  ]);
  expect(suggestions({ annotations: { [PoolAnnotation.pinnedConfig]: 'old' } })).toEqual([
    'Pinned: mcfg rollout history mcp/worker',
  ]);
});
