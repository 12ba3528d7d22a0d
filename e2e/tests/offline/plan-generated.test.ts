/** `plan` and `explain` on the objects that MachineConfigs are generated from. */
import { expect, it } from 'vitest';
import { BUILT_IN_LABEL } from '../../../shared/generators/objects.js';
import { baseConfigs } from '../../../shared/generators/testing/cluster.js';
import { mcfg } from '../support/cli.js';
import { mcfgJson, written } from '../support/offline.js';
import { planInProcess as plan } from '../support/plan.js';

const API = 'machineconfiguration.openshift.io/v1';
const CONFIG_API = 'config.openshift.io/v1';
const KUBELET_CONF = '/etc/kubernetes/kubelet.conf';
const object = (apiVersion, kind, name, fields, labels?) => ({
  apiVersion,
  kind,
  metadata: { name, labels },
  ...fields,
});
const kubeletConfig = (name, kubeletConfig) =>
  object(API, 'KubeletConfig', name, {
    spec: { machineConfigPoolSelector: { matchLabels: { pool: 'worker' } }, kubeletConfig },
  });
const mirrorSet = (name) =>
  object(CONFIG_API, 'ImageDigestMirrorSet', name, {
    spec: { imageDigestMirrors: [{ source: `${name}.example`, mirrors: [`mirror.example/${name}`] }] },
  });

const POOL = object(
  API,
  'MachineConfigPool',
  'worker',
  {
    spec: { machineConfigSelector: { matchLabels: { 'machineconfiguration.openshift.io/role': 'worker' } } },
    status: { machineCount: 2 },
  },
  { pool: 'worker', [BUILT_IN_LABEL]: '' },
);
const BASE = baseConfigs({
  worker: {
    [KUBELET_CONF]: 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nmaxPods: 250\n',
    '/etc/containers/registries.conf': 'unqualified-search-registries = ["a.example"]\n',
    '/etc/containers/policy.json': '{"default":[{"type":"insecureAcceptAnything"}]}',
  },
});
const SETTINGS = [
  object(CONFIG_API, 'FeatureGate', 'cluster', {
    spec: {},
    status: { featureGates: [{ version: '5.0.0', enabled: [], disabled: [] }] },
  }),
  object(CONFIG_API, 'Image', 'cluster', { spec: {} }),
];
const dump = (...objects) => ['--from', written([POOL, ...BASE, ...SETTINGS, ...objects])];
const tune = kubeletConfig('tune', { maxPods: 500 });

it('shows a KubeletConfig as the settings that it changes, and its deletion as the way back', async () => {
  const added = await plan(...dump(), '-f', written(tune));
  expect(added.json).toMatchObject({ unknown: [], reboots: 2 });
  expect(added.text).toContain(`~ ${KUBELET_CONF} (99-worker-generated-kubelet)\n  maxPods: 250 -> 500\n2 reboots`);
  for (const deletion of [
    ['--delete', 'kubeletconfig/tune'],
    ['--base', written([tune, POOL]), '-f', written(POOL)],
  ]) {
    const { json, pools } = await plan(...dump(tune), ...deletion);
    expect([json.unknown, pools.worker.changes[0].settings]).toEqual([
      [],
      [{ key: 'maxPods', from: '500', to: '250' }],
    ]);
  }
});

it('finds no change in an object that the cluster has', async () => {
  expect((await plan(...dump(tune), '-f', written(tune))).pools.worker).toMatchObject({
    actions: ['None'],
    changes: [],
  });
});

it('reloads for a new digest mirror, and drains for the loss of one', async () => {
  const cluster = dump(mirrorSet('a'), mirrorSet('b'));
  expect((await plan(...cluster, '-f', written(mirrorSet('c')))).pools.worker).toMatchObject({
    actions: ['Special'],
    drain: false,
  });
  expect((await plan(...cluster, '--delete', 'imagedigestmirrorset/b')).pools.worker).toMatchObject({
    actions: ['Special'],
    drain: true,
  });
});

it('exits 1 for an object that is refused, at its line', async () => {
  const { exitCode, json } = await plan(...dump(), '-f', written(kubeletConfig('bad', { maxPods: 'many' })));
  expect([exitCode, json.diagnostics[0]]).toMatchObject([1, { config: 'KubeletConfig/bad', line: expect.any(Number) }]);
});

it('is Unknown for --delete of an object whose config cannot be worked out', async () => {
  const args = ['--from', written([POOL, mirrorSet('a')]), '--delete', 'imagedigestmirrorset/a'];
  expect((await plan(...args)).json.unknown).toMatchObject([{ change: 'removed', pools: ['worker'] }]);
});

it('explain follows a line of kubelet.conf to its object and field, and names the object that it hides', async () => {
  const change = written(tune);
  const args = [...dump(kubeletConfig('earlier', { podPidsLimit: 8192 })), '-f', change];
  const lines = (await mcfg(['cat', KUBELET_CONF, ...args])).stdout.split('\n');
  const line = lines.indexOf('maxPods: 500') + 1;
  expect((await mcfgJson(['explain', `${KUBELET_CONF}:${line}`, ...args])).json.generated).toMatchObject({
    settings: [
      {
        key: 'maxPods',
        object: 'KubeletConfig/tune',
        field: 'spec.kubeletConfig.maxPods',
        source: { file: change, line: 10 },
      },
    ],
    hides: [{ object: 'KubeletConfig/earlier', fields: ['spec.kubeletConfig.podPidsLimit'] }],
  });
  expect((await mcfg(['explain', KUBELET_CONF, ...args])).stdout).toMatch(
    /maxPods +500 +KubeletConfig\/tune.*It hides KubeletConfig\/earlier/s,
  );
});
