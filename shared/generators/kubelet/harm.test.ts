import { expect, it } from 'vitest';
import { ALLOW_ANNOTATION } from '../../api/allow.js';
import { render } from '../../render/testing/configs.js';
import { generateConfigs } from '../generate.js';
import { Cluster } from '../testing/cluster.js';
import { bases, kubeletConfig, pool, selecting, singleton } from '../testing/objects.js';

const openShift = () => new Cluster([pool('worker')], bases('worker'));
const kubeadm = () => new Cluster([pool('worker')], []);
const outcome = (cluster, name = 'a') => [
  cluster.result(name).state,
  ...cluster.result(name).diagnostics.map(({ code }) => code),
];
const DROP_IN = ['99-worker-generated-kubelet', '/etc/kubernetes/kubelet.conf.d/50-worker-generated.conf'];
const SOFT = { evictionSoft: { 'memory.available': '1Gi' } };

it.each([openShift, kubeadm])('refuses what stops the kubelet, unless it is allowed or the nodes run it', (make) => {
  const cluster = make().apply(kubeletConfig('a', SOFT));
  expect(outcome(cluster)).toEqual(['Refused', 'stops-kubelet']);
  const allowed = kubeletConfig('a', SOFT);
  allowed.metadata.annotations = { [ALLOW_ANNOTATION]: 'stops-kubelet' };
  expect(outcome(cluster.apply(allowed))).toEqual(['Generated', 'stops-kubelet']);
  const { rendered, harms } = render(cluster.configs);
  expect(harms).toMatchObject([{ code: 'stops-kubelet', isAllowed: true }]);

  const running = make();
  running.configs = [...running.configs, rendered];
  running.pools[0].status = { configuration: { name: rendered.metadata.name } };
  expect(outcome(running.apply(kubeletConfig('a', { ...SOFT, maxPods: 9 })))).toEqual(['Generated', 'stops-kubelet']);
  expect(running.apply(kubeletConfig('a', { ...SOFT, containerLogMaxFiles: 1 })).result('a').state).toBe('Refused');
});

it('judges a drop-in together with the others of its pool', () => {
  const first = kubeletConfig('a', {
    shutdownGracePeriod: '60s',
    shutdownGracePeriodCriticalPods: '20s',
    imageGCHighThresholdPercent: 95,
  });
  const cluster = kubeadm().apply(first, kubeletConfig('b', { imageGCLowThresholdPercent: 90 }));
  expect(outcome(cluster, 'b')).toEqual(['Generated']);
  expect(cluster.apply(kubeletConfig('b', { shutdownGracePeriod: '10s' })).result('b').reason).toMatchObject({
    code: 'stops-kubelet',
    path: 'spec.kubeletConfig.shutdownGracePeriod',
  });
  expect(outcome(cluster)).toEqual(['Generated']);
});

it('writes what a setting needs beside it on kubeadm nodes', () => {
  const cluster = kubeadm().apply(kubeletConfig('a', { maxParallelImagePulls: 4, protectKernelDefaults: true }));
  expect(cluster.text(...DROP_IN)).toContain('serializeImagePulls: false');
  expect(cluster.text(DROP_IN[0], '/etc/sysctl.d/90-mcfg-kubelet.conf')).toContain('vm.overcommit_memory = 1\n');
  expect(render(cluster.configs).diagnostics).toEqual([]);
});

it('takes swap and feature gates on kubeadm nodes alone', () => {
  const settings = { failSwapOn: false, memorySwap: { swapBehavior: 'LimitedSwap' }, featureGates: { NodeSwap: true } };
  expect(outcome(kubeadm().apply(kubeletConfig('a', settings)))).toEqual(['Generated']);
  expect(openShift().apply(kubeletConfig('a', settings)).result('a').reason.code).toBe('cluster-wide-setting');
});

it.each([
  [openShift, [DROP_IN[0], '/etc/kubernetes/kubelet.conf']],
  [kubeadm, DROP_IN],
])('passes on a setting that is newer than the table, and drops a misspelt one', (make, where) => {
  const cluster = make().apply(
    kubeletConfig('a', { defaultPodSysctls: { 'net.ipv4.ip_local_port_range': '1024 65000' }, maxPod: 1 }),
  );
  expect(cluster.text(...where)).toContain('defaultPodSysctls:\n  net.ipv4.ip_local_port_range: 1024 65000\n');
  expect(cluster.text(...where)).not.toContain('maxPod:');
  expect(outcome(cluster)).toEqual(['Generated', 'unknown-key', 'unknown-key']);
});

it('says which default eviction thresholds a whole file turns off', () => {
  const evictionHard = { 'memory.available': '750Mi' };
  expect(openShift().apply(kubeletConfig('a', { evictionHard })).result('a').diagnostics).toMatchObject([
    { code: 'eviction-turned-off', message: expect.stringContaining('nodefs.available') },
  ]);
  expect(outcome(openShift().apply(kubeletConfig('a', { evictionHard, mergeDefaultEvictionSettings: true })))).toEqual([
    'Generated',
  ]);
  expect(outcome(kubeadm().apply(kubeletConfig('a', { evictionHard })))).toEqual(['Generated']);
});

it.each([
  ['Generated', ['2148Mi'], {}],
  ['Generated', ['1Gi', '1124Mi'], {}],
  ['Generated', ['3172Mi'], { kubeReserved: { memory: '1Gi' } }],
  ['Generated', ['1Gi'], { evictionHard: { 'memory.available': '5%' } }],
  ['Refused', ['2Gi'], {}],
  ['Refused', ['2148Mi'], { evictionHard: { 'memory.available': '500Mi' } }],
])('is %s with the Static memory policy and %j', (state, amounts, more) => {
  const reservedMemory = amounts.map((memory, numaNode) => ({ numaNode, limits: { memory } }));
  const settings = { memoryManagerPolicy: 'Static', systemReserved: { memory: '2Gi' }, reservedMemory, ...more };
  expect(openShift().apply(kubeletConfig('a', settings)).result('a').state).toBe(state);
});

it('checks a KubeletConfig that is the only object in the input', () => {
  const { results } = generateConfigs({ pools: [], configs: [], objects: [kubeletConfig('a', SOFT)] });
  expect(results).toMatchObject([{ state: 'Refused', reason: { code: 'stops-kubelet' } }]);
});

it("warns of a container's limit on processes that its pod's limit makes useless", () => {
  const runtime = (pidsLimit) => ({
    ...kubeletConfig('r'),
    kind: 'ContainerRuntimeConfig',
    spec: { machineConfigPoolSelector: selecting('worker'), containerRuntimeConfig: { pidsLimit } },
  });
  expect(outcome(openShift().apply(runtime(20_000)), 'r')).toEqual(['Generated', 'hidden-setting']);
  expect(outcome(openShift().apply(runtime(20_000), kubeletConfig('a', { podPidsLimit: 20_000 })), 'r')).toEqual([
    'Generated',
  ]);
});

it.each([
  ['containerRuntimeSearchRegistries', 'cache.example:5000', ['Generated']],
  ['containerRuntimeSearchRegistries', 'cache.example/hub', ['Refused', 'bad-scope']],
  ['containerRuntimeSearchRegistries', '*.example', ['Refused', 'bad-scope']],
  ['allowedRegistries', 'a.example/app:v1', ['Generated']],
  ['allowedRegistries', `a.example/app@sha256:${'a'.repeat(64)}`, ['Generated']],
  ['insecureRegistries', 'a.example/app:v1', ['Generated', 'bad-scope']],
])('judges %s: %s of the Image', (list, scope, expected) => {
  expect(outcome(openShift().apply(singleton('Image', { registrySources: { [list]: [scope] } })), 'cluster')).toEqual(
    expected,
  );
});

it.each([{ operator: 'NotIn' }, { operator: 'In', values: [] }, { operator: 'Exists', values: ['a'] }])(
  'refuses the selector %j',
  (expression) => {
    const machineConfigPoolSelector = { matchExpressions: [{ key: 'a', ...expression }] };
    expect(
      kubeadm()
        .apply(kubeletConfig('a', {}, { machineConfigPoolSelector }))
        .result('a').reason.code,
    ).toBe('bad-selector');
  },
);
