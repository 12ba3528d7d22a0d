import { afterEach, expect, it } from 'vitest';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { GROUP, NodeAnnotation } from '../../../shared/api/names.js';
import { MachineConfigNodes, MachineConfigs, Nodes, PoolRollouts, Pools } from '../../../shared/api/resources.js';
import { hasUpdateTaint } from '../../../shared/rollout/prune.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';
import { customPool, eventsAbout, poolCondition, roleLabel } from '../support/pools.js';

const version = (text) => machineConfig('50-version', { files: { '/etc/version': text } });

describeCluster('the controller, keeping pools', () => {
  const sandbox = useSandbox({ nodes: 3, controllerManager: true });
  const status = async (pool = 'worker') => (await sandbox.admin.get(Pools, pool)).status;
  const converges = async () => expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
  const setRoles = (node, roles) =>
    sandbox.patchNode(node, {
      metadata: {
        labels: Object.fromEntries(Object.entries(roles).map(([role, has]) => [roleLabel(role), has ? '' : null])),
      },
    });
  async function renderedNames(pool) {
    const { items } = await sandbox.admin.list(MachineConfigs);
    return items.map(({ metadata }) => metadata.name).filter((name) => name.startsWith(`rendered-${pool}-`));
  }

  afterEach(async () => {
    await sandbox.patchPool('worker', { paused: false, rollout: null });
    await converges();
    expect(await sandbox.judge()).toEqual([]);
  });

  it('says who waits while paused, and rebuilds that status in full after a restart', async () => {
    await sandbox.patchPool('worker', { paused: true });
    await sandbox.apply(version('paused'));
    await poolCondition(sandbox, 'worker', 'Updated', { status: 'False' });
    await sandbox.settle();
    await sandbox.stopController();
    await sandbox.admin.patch(Pools, 'worker', { status: null }, { subresource: 'status' });
    await sandbox.startController();

    await poolCondition(sandbox, 'worker', 'InProgress', { status: 'False', reason: 'Paused', severity: 'Info' });
    const rebuilt = await status();
    expect(rebuilt).toMatchObject({
      machineCount: 3,
      updatedMachineCount: 0,
      waitingMachineCount: 3,
      nodes: { updating: [], waiting: ['worker-0', 'worker-1', 'worker-2'], failed: [] },
      observedSources: [{ name: '00-worker' }, { name: '50-version', generation: 1 }],
    });
    expect(findCondition({ status: rebuilt }, 'Updating').message).toMatch(/^Pool is paused; will not update to/);
    expect(sandbox.node('worker-0').read('/etc/version')).toBeUndefined();
  });

  it('is never seen Updated beside a target that its nodes are not on', async () => {
    const from = sandbox.history.events.length;
    await sandbox.apply(version('next'));
    await converges();
    const seen = sandbox.history.events.slice(from).filter(({ type, pool }) => type === 'pool' && pool === 'worker');
    const updated = seen.map(({ facts }) => facts).filter((facts) => findCondition(facts, 'Updated').status === 'True');
    expect(updated).not.toEqual([]);
    expect(updated.filter(({ target, status }) => status.configuration.name !== target)).toEqual([]);
    const reasons = (await eventsAbout(sandbox, 'worker')).map(({ reason }) => reason);
    expect(reasons).toEqual(
      expect.arrayContaining(['RenderedConfigGenerated', 'Updating', 'SetDesiredConfig', 'Completed']),
    );
  });

  it('counts every node though one has unreadable annotations', async () => {
    const annotate = (value) => {
      const names = [`${GROUP}/healthCheck`, `${GROUP}/updateProgress`, NodeAnnotation.disruptionHeldBy];
      return sandbox.patchNode('worker-1', {
        metadata: { annotations: Object.fromEntries(names.map((name) => [name, value])) },
      });
    };
    for (const nonsense of [
      '{',
      '[]',
      JSON.stringify({ version: 1, config: sandbox.node('worker-1').currentConfig, daemonSets: 7 }),
    ]) {
      await annotate(nonsense);
      await sandbox.killController();
      await converges();
      expect(await status()).toMatchObject({ machineCount: 3, updatedMachineCount: 3 });
    }
    await annotate(null);
  });

  it('writes nothing once settled, nor after a restart', async () => {
    const before = sandbox.requests();
    await sandbox.killController();
    await sandbox.admin.patch(Nodes, 'worker-0', { metadata: { annotations: { 'example.com/beat': '1' } } });
    await converges();
    const writes = Object.entries(sandbox.requests(before).controller).filter(
      ([verb]) => !['GET', 'WATCH'].includes(verb),
    );
    expect(writes.filter(([, count]) => count > 0)).toEqual([]);
  });

  it('keeps the rendered configs in use and the last few, and none that it does not own', async () => {
    const inUse = sandbox.node('worker-0').currentConfig;
    const foreign = `rendered-worker-${'f'.repeat(32)}`;
    await sandbox.admin.create(MachineConfigs, { metadata: { name: foreign }, spec: {} });
    await sandbox.patchPool('worker', { paused: true, rollout: { revisionHistoryLimit: 2 } });
    const targets = [];
    for (const text of ['a', 'b', 'c', 'd', 'e']) {
      await sandbox.apply(version(text));
      await sandbox.settle();
      targets.push(sandbox.pool('worker').spec.configuration.name);
    }
    const kept = [inUse, ...targets.slice(-3)];
    await eventually(async () => expect(await renderedNames('worker')).toEqual([...kept, foreign].sort()));
    await eventually(async () => expect((await status()).revisions.map(({ name }) => name)).toEqual(kept));
    await sandbox.admin.delete(MachineConfigs, foreign);
  });

  it('gives each node a MachineConfigNode, and takes the taint from one that leaves every pool', async () => {
    const { metadata } = sandbox.node('worker-2').object;
    expect(await sandbox.admin.get(MachineConfigNodes, 'worker-2')).toMatchObject({
      spec: {
        registration: { uid: metadata.uid },
        pool: { name: 'worker' },
        configVersion: { desired: sandbox.node('worker-2').currentConfig },
      },
    });
    await sandbox.patchPool('worker', { rollout: { settle: '1h' } });
    await sandbox.apply(version('tainted'));
    await eventually(() => expect(hasUpdateTaint(sandbox.node('worker-2').object)).toBe(true));

    await setRoles('worker-2', { worker: false });
    await eventually(async () =>
      expect((await sandbox.admin.get(MachineConfigNodes, 'worker-2')).spec.pool.name).toBe('not-yet-set'),
    );
    await eventually(() => expect(hasUpdateTaint(sandbox.node('worker-2').object)).toBe(false));
    expect(hasUpdateTaint(sandbox.node('worker-1').object)).toBe(true);
    await setRoles('worker-2', { worker: true });
  });

  it('leaves a node in two custom pools alone, and moves the nodes of a deleted pool back to worker', async () => {
    const own = (role) => machineConfig(`60-${role}`, { role, files: { '/etc/custom': role } });
    await sandbox.apply(customPool('infra'), customPool('gpu'), own('infra'), own('gpu'));
    await setRoles('worker-0', { infra: true });
    await setRoles('worker-1', { gpu: true });
    await converges();
    await setRoles('worker-2', { infra: true, gpu: true });
    for (const pool of ['infra', 'gpu']) {
      const { message } = await poolCondition(sandbox, pool, 'InProgress', {
        reason: 'NodeInSeveralPools',
        severity: 'Error',
      });
      expect(message).toContain('Node worker-2 is selected by pools gpu and infra');
      expect((await status(pool)).machineCount).toBe(1);
    }
    const customs = () =>
      sandbox.nodes.toSorted((a, b) => a.name.localeCompare(b.name)).map((node) => node.read('/etc/custom'));
    expect(customs()).toEqual(['infra', 'gpu', undefined]);

    const [gpuConfigs, gpuReboots] = [await renderedNames('gpu'), sandbox.node('worker-1').reboots];
    await sandbox.admin.delete(Pools, 'infra');
    await converges();
    expect(customs()).toEqual([undefined, 'gpu', 'gpu']);
    await sandbox.admin.delete(PoolRollouts, 'infra');
    await eventually(async () => expect(await renderedNames('infra')).toEqual([]));
    expect([await renderedNames('gpu'), sandbox.node('worker-1').reboots]).toEqual([gpuConfigs, gpuReboots]);
    expect((await sandbox.admin.get(MachineConfigNodes, 'worker-0')).spec.pool.name).toBe('worker');
  });
});
