import { describe, expect, it } from 'vitest';
import { PoolAnnotation } from '../../shared/api/names.js';
import { baseConfigs, Cluster } from '../../shared/generators/testing/cluster.js';
import { failedMachine, node, pool, source } from '../../shared/status/testing/cluster-objects.js';
import { contextOf } from './report.js';
import { judgeWait } from './wait-verdict.js';

const [base, ntp] = [source('00-base'), source('50-ntp')];
const history = { old: [base], new: [base, ntp] };

/** What the wait is held by, as `reason severity`. */
function verdict(awaited, { worker = pool('worker', history), nodes = [node('n', 'new')], ...more } = {}) {
  const state = { configs: [base, ntp], pools: [worker], nodes, machineConfigNodes: [], ...more };
  const { problem } = judgeWait(awaited, contextOf(state, {}), { for: 'applied' });
  return problem && `${problem.reason} ${problem.severity}`;
}

describe('a whole pool', () => {
  const worker = { kind: 'mcp', name: 'worker' };
  const drifted = node('n', 'new', { state: 'Degraded', reason: 'unexpected on-disk state' });
  const pinned = (target) =>
    pool('worker', history, {
      annotations: { [PoolAnnotation.pinnedConfig]: 'old' },
      spec: { configuration: { name: target } },
    });
  const conditions = [{ type: 'RenderDegraded', status: 'True', message: 'no' }];

  it.each([
    ['every node on the target', {}, undefined],
    ['a node behind', { nodes: [node('n', 'old')] }, 'Updating Info'],
    ['a source that the controller has not seen', { configs: [base, ntp, source('60-new')] }, 'NotRendered Info'],
    ['a deletion that it has not seen', { configs: [base] }, 'NotRendered Info'],
    [
      'sources that do not render',
      { worker: pool('worker', history, { status: { conditions } }) },
      'RenderFailed Error',
    ],
    ['a drifted node', { nodes: [drifted], machineConfigNodes: [failedMachine('n', 'new')] }, 'NodeFailed Error'],
    ['a pin that is not yet the target', { worker: pinned('new') }, 'NotRendered Info'],
    ['every node on the pin', { worker: pinned('old'), nodes: [node('n', 'old')] }, undefined],
  ])('with %s', (_, cluster, expected) => {
    expect(verdict(worker, cluster)).toBe(expected);
  });
});

it.each([
  ['the same', ntp, undefined],
  ['with other contents', source('50-ntp', { generation: 2 }), 'NotInCluster Info'],
  ['with another role', source('50-ntp', { role: 'master' }), 'NotInCluster Info'],
  ['missing', source('60-new'), 'NotInCluster Info'],
])('waits for the very config of a file, which in the cluster is %s', (_, expected, problem) => {
  expect(verdict({ kind: 'mc', name: expected.metadata.name, expected })).toBe(problem);
});

it('compares only the fields of a pool that its file sets', () => {
  const awaited = (spec) => ({ kind: 'mcp', name: 'worker', expected: { metadata: { name: 'worker' }, spec } });
  const worker = pool('worker', history, { spec: { maxUnavailable: 2 } });
  expect([2, 3].map((maxUnavailable) => verdict(awaited({ maxUnavailable }), { worker }))).toEqual([
    undefined,
    'NotInCluster Info',
  ]);
});

it('fails for keys that a node left out, but not for the other configs of that node', () => {
  const keys = source('50-ntp');
  keys.spec.config.passwd = { users: [{ name: 'core', sshAuthorizedKeys: ['ssh-ed25519 AAAA'] }] };
  const cluster = { configs: [base, keys], nodes: [node('n', 'new', { leftOut: 'there is no user core' })] };
  expect(['50-ntp', '00-base'].map((name) => verdict({ kind: 'mc', name }, cluster))).toEqual([
    'NodeFailed Error',
    undefined,
  ]);
});

describe('a KubeletConfig', () => {
  const tune = { kind: 'kubeletconfig', name: 'tune' };
  const kubeletConfig = (maxPods) => ({
    apiVersion: 'machineconfiguration.openshift.io/v1',
    kind: 'KubeletConfig',
    metadata: { name: 'tune', uid: 'tune' },
    spec: { machineConfigPoolSelector: { matchLabels: { tuned: '' } }, kubeletConfig: { maxPods } },
  });
  const kubelet = 'kind: KubeletConfiguration\napiVersion: kubelet.config.k8s.io/v1beta1\nmaxPods: 250\n';
  const labelled = (made) => ({ ...made, metadata: { ...made.metadata, uid: 'pool', labels: { tuned: '' } } });
  const cluster = new Cluster(
    [labelled(pool('worker', history))],
    baseConfigs({ worker: { '/etc/kubernetes/kubelet.conf': kubelet } }),
  );
  const configs = cluster
    .apply(kubeletConfig(500))
    .configs.map((config) => ({ ...config, metadata: { ...config.metadata, uid: 'u', generation: 1 } }));
  const worker = labelled(pool('worker', { old: configs.slice(0, 1), new: configs }));

  it.each([
    ['on every node', 500, 'new', undefined],
    ['not yet on a node', 500, 'old', 'Updating Info'],
    ['edited since its config was made', 600, 'new', 'NotRendered Info'],
    ['refused', 'many', 'new', 'Refused Error'],
  ])('that is %s', (_, maxPods, on, expected) => {
    expect(verdict(tune, { worker, configs, nodes: [node('n', on)], others: [kubeletConfig(maxPods)] })).toBe(expected);
  });
});
