import { expect, it } from 'vitest';
import { API_VERSION } from '../../../shared/api/names.js';
import { runScenario } from '../../simulator/scenario/run.js';
import { describeCluster, useSandbox } from '../support/cluster.js';

const HOUR = 3_600_000;
const kubeletConfig = (name, settings, pool = 'worker') => ({
  apiVersion: API_VERSION,
  kind: 'KubeletConfig',
  metadata: { name },
  spec: {
    machineConfigPoolSelector: { matchLabels: { [`pools.operator.machineconfiguration.openshift.io/${pool}`]: '' } },
    kubeletConfig: settings,
  },
});

describeCluster('a sandbox of CoreOS nodes', () => {
  const sandbox = useSandbox({ os: 'coreos', nodes: 2, start: Date.parse('2027-03-05T17:00:00Z'), bootMs: HOUR / 4 });
  const run = (...steps) =>
    runScenario(sandbox, { name: 'test', cluster: {}, steps }, {}, sandbox.history.events.length);
  const get = (path) => sandbox.admin.request('GET', path).catch(() => undefined);

  it('waits for a weekend window and a long soak, and records when each node went', async () => {
    const maintenanceWindows = [{ days: ['Sat', 'Sun'], start: '02:00', end: '03:00' }];
    const { timeline, violations, checkpoints } = await run(
      { patchPool: { name: 'worker', spec: { rollout: { steps: [1], soak: '30h', maintenanceWindows } } } },
      { apply: [{ name: '50-a', kernelArguments: ['a'] }] },
      { expect: { converged: false, problem: 'maintenance window', reboots: 0 } },
      { expect: { reboots: 2 } },
    );
    expect([violations, checkpoints.flatMap(({ unmet }) => unmet)]).toEqual([[], []]);
    const minutes = ({ start, end, ...rest }) => [rest.name ?? rest.reason, start.slice(8, 16), end.slice(8, 16)];
    expect(timeline.nodes.map(minutes)).toEqual([
      ['worker-0', '06T02:00', '06T02:15'],
      ['worker-1', '13T02:00', '13T02:15'],
    ]);
    expect(timeline.waits.at(0)).toMatchObject({ reason: 'OutsideWindow', end: expect.stringContaining('06T02:00') });
    expect(timeline.end).toBe(timeline.nodes[1].end);
    await sandbox.patchPool('worker', { rollout: null });
  });

  it('takes a KubeletConfig as OpenShift does, and a field that a later apply lacks is gone', async () => {
    const conf = () => sandbox.node('worker-1').read('/etc/kubernetes/kubelet.conf');
    expect(await run({ apply: [kubeletConfig('a', { maxPods: 77, podPidsLimit: 4321 })] })).toMatchObject({
      passed: true,
    });
    expect(conf()).toMatch(/maxPods: 77.*podPidsLimit: 4321/s);
    await run({ apply: [kubeletConfig('a', { maxPods: 78 })] });
    expect(conf()).not.toContain('4321');
    expect(await run({ delete: 'kubeletconfig/a' })).toMatchObject({ passed: true, reboots: 2 });
  });

  it.each([
    ['containerLogMaxFiles', kubeletConfig('bad', { containerLogMaxFiles: 1 })],
    ['bad is not in force', kubeletConfig('bad', { maxPods: 50 }, 'nowhere')],
  ])('fails a run whose object generates nothing: %s', async (words, object) => {
    expect(await run({ apply: [object] })).toMatchObject({ passed: false, problems: [expect.stringContaining(words)] });
    await sandbox.delete('KubeletConfig/bad');
  });

  it('reports an OS and a kubelet version, which follow the release', async () => {
    const info = () => sandbox.node('worker-0').object.status.nodeInfo;
    expect(info()).toMatchObject({ osImage: 'Modelled CoreOS 4.20.0', kubeletVersion: 'v1.33.0' });
    const annotations = { 'machineconfiguration.openshift.io/release-image-version': '4.21.3' };
    const metadata = { name: 'machine-config-controller', annotations };
    const spec = { baseOSContainerImage: 'registry.example/os:next' };
    await run({ apply: [{ apiVersion: API_VERSION, kind: 'ControllerConfig', metadata, spec }] });
    expect(info()).toMatchObject({ osImage: 'Modelled CoreOS 4.21.3', kubeletVersion: 'v1.34.0' });
  });

  it('applies and deletes any kind, in any namespace', async () => {
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const definition = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'mice.acme.example' },
      spec: {
        group: 'acme.example',
        names: { kind: 'Mouse', plural: 'mice' },
        scope: 'Namespaced',
        versions: [{ name: 'v1', served: true, storage: true, schema }],
      },
    };
    const mouse = { apiVersion: 'acme.example/v1', kind: 'Mouse', metadata: { name: 'x', namespace: 'lab' } };
    await sandbox.apply(definition, mouse, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'x' }, data: {} });
    const paths = ['/apis/acme.example/v1/namespaces/lab/mice/x', '/api/v1/namespaces/default/configmaps/x'];
    expect(await Promise.all(paths.map(get))).toMatchObject([{ kind: 'Mouse' }, { kind: 'ConfigMap' }]);
    await sandbox.delete('Mouse/lab/x');
    await sandbox.delete('cm/x');
    expect(await Promise.all(paths.map(get))).toEqual([undefined, undefined]);
    await expect(sandbox.delete('ConfigMap/x')).rejects.toThrow('there is no ConfigMap named x');
    await expect(sandbox.delete('Moose/x')).rejects.toThrow('no kind named Moose');
  });

  it('resumes a paused pool, as the CLI does', async () => {
    const steps = [{ pause: 'worker' }, { delete: '50-a' }, { expect: { converged: false, problem: 'paused' } }];
    expect(await run(...steps, { resume: 'worker' })).toMatchObject({ passed: true, reboots: 2 });
  });
});
