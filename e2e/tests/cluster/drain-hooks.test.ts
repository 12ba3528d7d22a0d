/** No Job controller runs, so the tests end each Job. */
import { beforeAll, expect, it } from 'vitest';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { NAMESPACE as namespace } from '../../../shared/api/names.js';
import { isDone } from '../../../shared/api/node-state.js';
import { MachineConfigNodes, Nodes, Pods, Pools, resource } from '../../../shared/api/resources.js';
import { SAFE_TO_EVICT_ANNOTATION } from '../../../shared/rollout/drain.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { mcfg } from '../support/cli.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';
import { createHook, endJob, Jobs, jobsOf } from '../support/hooks.js';
import { eventsAbout } from '../support/pools.js';

describeCluster('what a drain waits for', () => {
  const sandbox = useSandbox({ nodes: 2, masters: 0 });
  const [A, B, LONG] = ['worker-0', 'worker-1', 'x'.repeat(52)];
  const containers = [{ name: 'main', image: 'none' }];
  let changes = 0;
  const change = () => sandbox.apply(machineConfig('50-change', { files: { '/etc/change': `${++changes}` } }));
  const converges = async () => expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
  const list = (names) => names?.map((cronJob) => ({ cronJob })) ?? null;
  const setHooks = (before?, after?) =>
    sandbox.patchPool('worker', { rollout: { hooks: { beforeDrain: list(before), afterReturn: list(after) } } });
  const says = (reason, text) =>
    eventually(() =>
      expect(findCondition(sandbox.pool('worker'), 'InProgress')).toMatchObject({
        reason,
        message: expect.stringContaining(text),
      }),
    );
  const running = (node, hook) =>
    eventually(async () => {
      const jobs = (await jobsOf(sandbox.admin, node)).filter(({ status }) => !status.conditions);
      expect(jobs.map(({ metadata }) => metadata.name.slice(0, -11))).toEqual([hook]);
      return jobs[0];
    });
  const passes = async (node, hook) => endJob(sandbox.admin, await running(node, hook));
  const reboots = () => [A, B].map((name) => sandbox.node(name).reboots);

  beforeAll(async () => {
    for (const name of ['first', LONG, 'back']) await createHook(sandbox.admin, name);
  });

  it('is each hook in turn, before the first eviction and before the next node, also after a restart', async () => {
    const { admin } = sandbox;
    const metadata = { name: 'db', namespace, annotations: { [SAFE_TO_EVICT_ANNOTATION]: 'true' } };
    await admin.create(Pods, { metadata, spec: { nodeName: A, containers } });
    await setHooks(['first', LONG], ['back']);
    await change();
    const job = await running(A, 'first');
    const pod = job.spec.template.spec;
    for (const { env } of [...pod.containers, ...pod.initContainers])
      expect(env).toEqual([{ name: 'NODE_NAME', value: A }]);
    expect(job.spec).toMatchObject({ activeDeadlineSeconds: 3600, ttlSecondsAfterFinished: 604_800 });
    await says('Updating', `the Job ${namespace}/${job.metadata.name}`);
    await endJob(admin, job);
    await running(A, LONG);
    await sandbox.stopController();
    await sandbox.startController();
    expect((await admin.get(Pods, 'db', { namespace })).metadata.deletionTimestamp).toBeUndefined();
    await passes(A, LONG);

    const back = await running(A, 'back');
    expect(await admin.get(Pods, 'db', { namespace })).toBeUndefined();
    await endJob(admin, back, 'DeadlineExceeded');
    const failure = `the afterReturn hook back failed (DeadlineExceeded); to run it again: kubectl delete job ${back.metadata.name} -n ${namespace}`;
    await says('HookFailed', failure);
    const status = await mcfg(['status', `node/${A}`, '-o', 'json', '--kubeconfig', sandbox.kubeconfig]);
    expect(status.stdout).toContain(failure);
    await eventually(async () =>
      expect(findCondition(await admin.get(MachineConfigNodes, A), 'Ready').reason).toBe('HookFailed'),
    );
    const node = await admin.get(Nodes, A);
    expect([node.spec.unschedulable ?? false, isDone(node), reboots()]).toEqual([false, false, [1, 0]]);
    expect(await jobsOf(admin, B)).toEqual([]);

    await admin.delete(Jobs, back.metadata.name, { namespace, propagationPolicy: 'Background' });
    await passes(A, 'back');
    for (const hook of ['first', LONG, 'back']) await passes(B, hook);
    await converges();
    expect(await jobsOf(admin, A)).toHaveLength(3);
  });

  it('is the same hooks again for the next drain, and those after it if it is called off', async () => {
    await setHooks(['first', 'typo'], ['back']);
    await change();
    await passes(A, 'first');
    await says('HookFailed', `the beforeDrain hook typo cannot start: there is no CronJob ${namespace}/typo`);
    await sandbox.apply(machineConfig('50-change', { files: { '/etc/change': `${changes - 1}` } }));
    const back = await running(A, 'back');
    await setHooks();
    await converges();
    expect(reboots()).toEqual([1, 1]);
    await endJob(sandbox.admin, back);
  });

  it('is a pool that was deleted, since its hooks come back with it', async () => {
    const { admin } = sandbox;
    const recreatePoolAround = async (job) => {
      const { metadata, spec } = sandbox.pool('worker');
      await admin.delete(Pools, 'worker');
      await eventually(async () => expect((await admin.get(MachineConfigNodes, A)).spec.pool.name).not.toBe('worker'));
      await endJob(admin, job);
      await admin.create(Pools, { metadata: { name: 'worker', labels: metadata.labels }, spec });
    };
    await setHooks(['first', LONG], ['back', 'first']);
    await change();
    await recreatePoolAround(await running(A, 'first'));
    await passes(A, LONG);
    await recreatePoolAround(await running(A, 'back'));
    await running(A, 'first');
    await setHooks();
    await converges();
  });

  it('is the volumes of the pods that went, and not those of pods that stay, for five minutes', async () => {
    const { admin } = sandbox;
    const [accessModes, size] = [['ReadWriteOnce'], { storage: '1Gi' }];
    for (const name of ['logs', 'agent-scratch']) {
      const csi = { driver: 'disk.example.test', volumeHandle: name };
      await admin.create(resource('v1', 'PersistentVolume'), {
        metadata: { name },
        spec: { accessModes, capacity: size, csi },
      });
      await admin.create(resource('v1', 'PersistentVolumeClaim'), {
        metadata: { name, namespace },
        spec: { accessModes, volumeName: name, resources: { requests: size } },
      });
    }
    const volumes = [
      { name: 'a', persistentVolumeClaim: { claimName: 'logs' } },
      { name: 'b', persistentVolumeClaim: { claimName: 'deleted' } },
      { name: 'scratch', ephemeral: { volumeClaimTemplate: { spec: { accessModes, resources: { requests: size } } } } },
    ];
    const annotations = { 'kubernetes.io/config.mirror': 'static' };
    await admin.create(Pods, {
      metadata: { name: 'agent', namespace, annotations },
      spec: { nodeName: A, containers, volumes },
    });
    const attach = (node, ...handles) => {
      const volumesAttached = handles.map((each) => ({
        name: `kubernetes.io/csi/disk.example.test^${each}`,
        devicePath: '',
      }));
      return admin.patch(Nodes, node, { status: { volumesAttached } }, { subresource: 'status' });
    };
    await attach(A, 'db', 'logs', 'agent-scratch');
    await attach(B, 'stuck');
    const before = reboots();
    await change();
    await says('Updating', `Node ${A}: waiting for volumes to detach: kubernetes.io/csi/disk.example.test^db`);
    expect(reboots()).toEqual(before);
    await attach(A, 'logs', 'agent-scratch');
    await says('Updating', '^stuck');
    const since = new Date(Date.now() - 300_000).toISOString();
    await admin.patch(MachineConfigNodes, B, { spec: { wait: { since } } });
    await converges();
    expect(await eventsAbout(sandbox, B, 'VolumesStillAttached')).toHaveLength(1);
    expect(await eventsAbout(sandbox, A, 'VolumesStillAttached')).toEqual([]);
  });
});
