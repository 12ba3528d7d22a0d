import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { NodeAnnotation, NAMESPACE as namespace, UPDATE_TAINT } from '../../../shared/api/names.js';
import { annotationOf } from '../../../shared/api/node-state.js';
import { Events, MachineConfigs, Nodes, Pods, Pools, resource, Secrets } from '../../../shared/api/resources.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { readManifests } from '../../simulator/control-plane/manifests.js';
import { mcfg } from '../support/cli.js';
import { describeCluster, eventually, kubectl, useControlPlane } from '../support/cluster.js';
import { useServices } from '../support/services.js';

const MANIFESTS = packagePath('manifests');
const OURS = { 'app.kubernetes.io/part-of': 'mcfg' };
const DaemonSets = resource('apps/v1', 'DaemonSet');
const Namespaces = resource('v1', 'Namespace');

// One story, in order: install, run, uninstall, purge.
describeCluster('a fresh cluster', () => {
  const plane = useControlPlane({ manifests: false });
  const start = useServices();
  const uninstall = (...args) => mcfg(['uninstall', '--kubeconfig', plane.kubeconfig, ...args]);
  const names = async (kind, selection = {}) =>
    (await plane.admin.list(kind, selection)).items.map(({ metadata }) => metadata.name);
  const installed = async () =>
    (await kubectl(plane, ['get', '-k', MANIFESTS, '--ignore-not-found', '-o', 'name'])).stdout
      .split('\n')
      .filter(Boolean);
  const root = () => join(dirname(plane.kubeconfig), 'root');

  async function startDaemon() {
    const args = ['--root', root(), '--node-name', 'fresh'];
    return start(plane, 'daemon', { node: await plane.admin.get(Nodes, 'fresh'), args });
  }

  it('has nothing to uninstall, and refuses to uninstall upstream', async () => {
    expect(await uninstall('--confirm')).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('Nothing') });
    await plane.admin.create(Namespaces, { metadata: { name: namespace } });
    const [upstreams] = readManifests('daemon.yaml');
    await plane.admin.create(DaemonSets, upstreams);
    expect(await uninstall('--confirm')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining("is not mcfg's"),
    });
    expect(await plane.admin.delete(DaemonSets, upstreams.metadata.name, { namespace })).toBe(true);
  });

  it('takes the whole install from one kubectl apply -k', async () => {
    expect(await kubectl(plane, ['apply', '-k', MANIFESTS])).toMatchObject({ exitCode: 0 });
    const files = [
      'crds',
      'rbac',
      ...readdirSync(MANIFESTS).filter((name) => /^(?!kustomization|pools).*yaml$/.test(name)),
    ];
    expect(await installed()).toHaveLength(files.flatMap(readManifests).length);
  });

  it('lets the controller read one Secret, and no other', async () => {
    const account = `--as=system:serviceaccount:${namespace}:machine-config-controller`;
    const may = async (question) => (await kubectl(plane, ['auth', 'can-i', account, ...question.split(' ')])).stdout;
    await eventually(async () => expect(await may('get secret/pull-secret -n openshift-config')).toBe('yes'));
    const others = [
      'get secret/other -n openshift-config',
      'list secrets -n openshift-config',
      'get secret/pull-secret -n default',
    ];
    for (const question of others) expect(await may(question), question).toBe('no');
  });

  it("runs this version's image, and the controller within the restricted pod security standard", async () => {
    const { version } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'));
    const [controller, daemon] = ['controller.yaml', 'daemon.yaml'].map(
      (file) => readManifests(file)[0].spec.template.spec,
    );
    for (const { containers } of [controller, daemon]) expect(containers[0].image).toBe(`mcfg:${version}`);

    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await plane.admin.create(Namespaces, { metadata: { name: 'restricted', labels } });
    const admit = (spec) => plane.admin.create(Pods, { metadata: { name: 'pod', namespace: 'restricted' }, spec });
    await expect(admit(daemon)).rejects.toThrow('violates PodSecurity');
    await admit(controller);
  });

  it("names the node in the token of a daemon's pod, which the admission policy relies on", async () => {
    await plane.admin.create(Nodes, { metadata: { name: 'host' } });
    const spec = { ...readManifests('daemon.yaml')[0].spec.template.spec, nodeName: 'host' };
    await plane.admin.create(Pods, { metadata: { name: 'daemon', namespace }, spec });
    const bound = ['--bound-object-kind=Pod', '--bound-object-name=daemon', '-n', namespace];
    const { stdout: token } = await kubectl(plane, ['create', 'token', 'machine-config-daemon', ...bound]);
    const { stdout } = await kubectl(plane, ['auth', 'whoami', `--token=${token}`]);
    expect(stdout).toMatch(/node-name +\[host\]/);
    await plane.admin.delete(Pods, 'daemon', { namespace, gracePeriodSeconds: 0 });
    await plane.admin.delete(Nodes, 'host');
  });

  it('gets its default pools, and a node that was never managed joins with no file changed', async () => {
    mkdirSync(join(root(), 'etc'), { recursive: true });
    writeFileSync(join(root(), 'etc/os-release'), 'ID=scratch\nVERSION_ID="1"\n');
    await plane.admin.create(Nodes, { metadata: { name: 'fresh', labels: { 'node-role.kubernetes.io/worker': '' } } });
    const [controller, daemon] = [await start(plane, 'controller'), await startDaemon()];

    await eventually(async () => expect((await plane.admin.get(Pools, 'worker')).status.readyMachineCount).toBe(1));
    expect(await names(Pools)).toEqual(['master', 'worker']);
    const isOwnRecord = (path) => /^(etc|var|var\/lib|run)$|machine-config-daemon|mcfg/.test(path);
    expect(readdirSync(root(), { recursive: true }).filter((path) => !isOwnRecord(path))).toEqual(['etc/os-release']);
    const events = (await plane.admin.list(Events)).items.map(({ reason }) => reason);
    expect(events.filter((reason) => /Reboot|Drain|Cordon/.test(reason) && reason !== 'SkipReboot')).toEqual([]);

    for (const service of [controller, daemon]) {
      const statuses = await Promise.all(
        ['/healthz', '/readyz', '/other'].map(async (path) => (await service.get(path)).status),
      );
      expect(statuses).toEqual([200, 200, 404]);
      expect(await service.stop()).toBe(0);
    }
  });

  it('shows drift and a degraded pool in the metrics, with no path or error text in a label', async () => {
    // This root has no systemd for a guard, and upstream's default policy asks for no action on this path.
    await plane.admin.patch(Pools, 'worker', { spec: { rollout: { onFailure: 'Halt' } } });
    const [controller, daemon] = [await start(plane, 'controller'), await startDaemon()];
    const path = '/var/lib/kubelet/config.json';
    await plane.admin.create(MachineConfigs, machineConfig('50-mine', { files: { [path]: '{}' } }));
    await eventually(async () => {
      expect(readFileSync(join(root(), path), 'utf8')).toBe('{}');
      expect(annotationOf(await plane.admin.get(Nodes, 'fresh'), 'state')).toBe('Done');
    });
    expect(await daemon.metrics()).toContain('mcd_host_os_and_version{os="scratch",version="1"} 1');

    writeFileSync(join(root(), path), 'edited');
    await eventually(async () => {
      expect(await daemon.metrics()).toMatch(/^mcd_config_drift \d{10}/m);
      expect(await controller.metrics()).toContain('mco_pool_degraded{pool="worker"} 1');
    });
    expect(findCondition(await plane.admin.get(Pools, 'worker'), 'Degraded').message).toContain(path);
    expect(await daemon.metrics()).toMatch(/^mcd_state\{state="Degraded",reason="[A-Za-z]+"\}/m);
    expect((await daemon.metrics()) + (await controller.metrics())).not.toContain('config.json');
    expect([await controller.stop(), await daemon.stop()]).toEqual([0, 0]);
  });

  it('only lists what an uninstall would do until it is confirmed', async () => {
    for (const cordonedBy of ['controller', 'admin']) {
      await plane.admin.create(Nodes, {
        metadata: { name: `cordoned-by-${cordonedBy}`, annotations: { [NodeAnnotation.cordonedBy]: cordonedBy } },
        spec: {
          unschedulable: true,
          taints: [UPDATE_TAINT, 'gpu'].map((key) => ({ key, effect: 'PreferNoSchedule' })),
        },
      });
    }
    const before = await installed();
    const { stdout } = await uninstall();
    expect(stdout).toMatch(/DaemonSet +machine-config-daemon/);
    expect(stdout).toContain('Would uncordon cordoned-by-controller.');
    expect(await installed()).toEqual(before);
    expect((await plane.admin.get(Nodes, 'cordoned-by-controller')).spec.unschedulable).toBe(true);
  });

  it("uninstalls although a node is down, and keeps what is the users'", async () => {
    const stuck = { nodeName: 'fresh', containers: [{ name: 'daemon', image: 'mcfg' }] };
    await plane.admin.create(Pods, { metadata: { name: 'stuck', namespace, labels: OURS }, spec: stuck });
    await plane.admin.create(Secrets, { metadata: { name: 'upstreams-tls', namespace } });
    const configs = await names(MachineConfigs);
    expect(configs).toContain(annotationOf(await plane.admin.get(Nodes, 'fresh'), 'currentConfig'));
    await kubectl(plane, ['label', 'networkpolicy/mcfg-controller-metrics', '-n', namespace, 'team=a'], {
      reject: true,
    });

    const { exitCode, stdout } = await uninstall('--confirm', '--timeout=1s', '-o', 'json');
    expect(exitCode).toBe(0);
    expect(JSON.parse(stdout).warnings).toEqual([expect.stringContaining('a pod on fresh did not stop')]);
    expect(JSON.parse(stdout).kept).toContainEqual(expect.stringMatching(/^namespace .* holds .* and 1 more/));
    expect(JSON.parse(stdout).kept).toContain('NetworkPolicy mcfg-controller-metrics, which kubectl-label has edited');
    // With no controller manager, a deleted namespace never finishes going.
    expect((await plane.admin.get(Namespaces, 'openshift-config')).metadata.deletionTimestamp).toBeDefined();
    expect((await installed()).filter((name) => !/^customresourcedefinition|openshift-config$/.test(name))).toEqual([
      `namespace/${namespace}`,
      'networkpolicy.networking.k8s.io/mcfg-controller-metrics',
    ]);
    const left = await kubectl(plane, [
      'get',
      'mc,mcp,machineconfignodes,leases,pods,secrets',
      '-n',
      namespace,
      '-o',
      'name',
    ]);
    expect(left.stdout.match(/[^/\n]+$/gm)).toEqual([...configs, 'master', 'worker', 'upstreams-tls']);
    expect(
      (await plane.admin.list(Events)).items.filter(({ source }) => source?.component?.startsWith('machine-config')),
    ).toEqual([]);

    const taints = [{ key: 'gpu', effect: 'PreferNoSchedule' }];
    expect((await plane.admin.get(Nodes, 'cordoned-by-controller')).spec).toEqual({ taints });
    expect((await plane.admin.get(Nodes, 'cordoned-by-admin')).spec).toEqual({ taints, unschedulable: true });
    expect(readFileSync(join(root(), 'var/lib/kubelet/config.json'), 'utf8')).toBe('edited');
  });

  it('purges the CRDs, the annotations and the emptied namespace when asked', async () => {
    await plane.admin.delete(Secrets, 'upstreams-tls', { namespace });
    expect(await uninstall('--confirm', '--purge')).toMatchObject({ exitCode: 0 });
    await eventually(async () =>
      expect(await names(resource('apiextensions.k8s.io/v1', 'CustomResourceDefinition'))).toEqual([]),
    );
    expect((await plane.admin.get(Namespaces, namespace)).metadata.deletionTimestamp).toBeDefined();
    expect((await plane.admin.get(Nodes, 'fresh')).metadata.annotations).toBeUndefined();
    expect(await uninstall('--confirm', '--purge')).toMatchObject({
      stderr: '',
      stdout: expect.stringContaining('Nothing'),
    });
  });
});

it('gives the daemon no default root', async () => {
  const env = { NODE_NAME: 'a', KUBECONFIG: '/nonexistent', KUBERNETES_SERVICE_HOST: '' };
  for (const args of [[], ['--root', '']]) {
    expect(await mcfg(['daemon', ...args], { env })).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('--root'),
    });
  }
});
