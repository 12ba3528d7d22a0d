/** With the controller's own rights. No Job controller runs, so the tests end each Job. */
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Hooks } from '../../../controller/drain/hooks.js';
import { volumesToDetach } from '../../../controller/drain/volumes.js';
import { NAMESPACE as namespace } from '../../../shared/api/names.js';
import { resource } from '../../../shared/api/resources.js';
import { connect } from '../../../shared/runtime/connection.js';
import { createLogger } from '../../../shared/runtime/log.js';
import { describeCluster, eventually, useControlPlane } from '../support/cluster.js';
import { createHook, endJob, Jobs, jobsOf } from '../support/hooks.js';

describeCluster('what a drain waits for', () => {
  const plane = useControlPlane();
  const stop = new AbortController();
  const woken = [];
  let client;
  const newLeader = () =>
    new Hooks({ client, log: createLogger({ level: 'silent' }), signal: stop.signal }, (node) => woken.push(node));
  const hooksOf = (...names) => names.map((cronJob) => ({ cronJob }));
  const LONG = 'x'.repeat(52);

  beforeAll(async () => {
    client = connect({ kubeconfig: plane.kubeconfig, token: await plane.tokenFor('machine-config-controller') });
    for (const name of ['first', LONG]) await createHook(plane.admin, name);
  });
  afterAll(() => {
    stop.abort();
    client?.close();
  });

  it('is each hook in turn, once for an operation, also after a change of leader', async () => {
    const [hooks, run] = [hooksOf('first', LONG), { node: 'a', stage: 'beforeDrain', operation: '1' }];
    const leader = newLeader();
    expect(await leader.run(hooks, run)).toEqual({ failed: false, message: expect.stringContaining('hook first') });
    await leader.run(hooks, run);
    const [job, ...others] = await jobsOf(plane.admin, 'a');
    expect(others).toEqual([]);
    const { containers, initContainers } = job.spec.template.spec;
    for (const { env } of [...containers, ...initContainers]) expect(env).toEqual([{ name: 'NODE_NAME', value: 'a' }]);
    expect(job.spec).toMatchObject({ activeDeadlineSeconds: 3600, ttlSecondsAfterFinished: 604_800 });

    woken.length = 0;
    await endJob(plane.admin, job);
    await eventually(() => expect(woken).toContain('a'));
    await eventually(async () => expect((await leader.run(hooks, run)).message).toContain(LONG));
    await endJob(plane.admin, (await jobsOf(plane.admin, 'a'))[1]);
    expect(await newLeader().run(hooks, run)).toBeUndefined();
    expect(await jobsOf(plane.admin, 'a')).toHaveLength(2);
    for (const other of [{ operation: '2' }, { stage: 'afterReturn' }, { node: 'b' }]) {
      expect(await leader.run(hooks, { ...run, ...other })).toMatchObject({ failed: false });
    }
  });

  it('is a hook that failed, until its Job is deleted and succeeds', async () => {
    const leader = newLeader();
    const run = () => leader.run(hooksOf('first'), { node: 'c', stage: 'afterReturn', operation: '1' });
    await run();
    const [job] = await jobsOf(plane.admin, 'c');
    await endJob(plane.admin, job, 'DeadlineExceeded');
    const message = `the afterReturn hook first failed (DeadlineExceeded); to run it again: kubectl delete job ${job.metadata.name} -n ${namespace}`;
    await eventually(async () => expect(await run()).toEqual({ failed: true, message }));
    await plane.admin.delete(Jobs, job.metadata.name, { namespace, propagationPolicy: 'Background' });
    await eventually(async () => expect((await run()).failed).toBe(false));
    await endJob(plane.admin, (await jobsOf(plane.admin, 'c'))[0]);
    await eventually(async () => expect(await run()).toBeUndefined());
  });

  it('is a hook whose CronJob is missing', async () => {
    expect(await newLeader().run(hooksOf('typo'), { node: 'd', stage: 'beforeDrain', operation: '1' })).toEqual({
      failed: true,
      message: `the beforeDrain hook typo cannot start: there is no CronJob ${namespace}/typo`,
    });
  });

  it('is the volumes of the pods that went, and not those of pods that stay', async () => {
    const [accessModes, size] = [['ReadWriteOnce'], { storage: '1Gi' }];
    for (const name of ['logs', 'agent-scratch']) {
      const csi = { driver: 'disk.example.test', volumeHandle: name };
      await plane.admin.create(resource('v1', 'PersistentVolume'), {
        metadata: { name },
        spec: { accessModes, capacity: size, csi },
      });
      await plane.admin.create(resource('v1', 'PersistentVolumeClaim'), {
        metadata: { name, namespace },
        spec: { accessModes, volumeName: name, resources: { requests: size } },
      });
    }
    const attached = ['db', 'logs', 'agent-scratch'].map((handle) => `kubernetes.io/csi/disk.example.test^${handle}`);
    const node = { status: { volumesAttached: attached.map((name) => ({ name })) } };
    const volumes = [
      { name: 'a', persistentVolumeClaim: { claimName: 'logs' } },
      { name: 'b', persistentVolumeClaim: { claimName: 'deleted' } },
      { name: 'scratch', ephemeral: {} },
      { name: 'tmp', emptyDir: {} },
    ];
    const agent = { metadata: { name: 'agent', namespace }, spec: { volumes } };
    expect(await volumesToDetach(client, node, [agent])).toEqual([attached[0]]);
    expect(await volumesToDetach(client, node, [])).toEqual(attached);
  });
});
