import { expect, it } from 'vitest';
import { UPDATE_TAINT } from '../../../shared/api/names.js';
import { MachineConfigNodes, MachineConfigs, Nodes, Pools } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';
import { commandsOn } from '../support/cluster-commands.js';
import { customPool } from '../support/pools.js';

const PATH = '/etc/version';
const version = (text) => machineConfig('50-version', { files: { [PATH]: text } });

describeCluster('mcfg rollout and mcfg prune', () => {
  const sandbox = useSandbox({ nodes: 2, masters: 0, objects: [version('1')] });
  const { run, json, paste } = commandsOn(sandbox);
  const names = async (resource) => (await sandbox.admin.list(resource)).items.map(({ metadata }) => metadata.name);

  async function settledOn() {
    await sandbox.settle();
    return sandbox.nodes.map((node) => node.read(PATH));
  }

  it('has nothing to undo or resume at first', async () => {
    expect(await run('rollout', 'undo', 'mcp/worker', '--confirm')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('no earlier revision'),
    });
    expect(await json('rollout', 'resume', 'mcp/worker')).toEqual({ pool: 'worker', lifted: [] });
  });

  it('pauses and resumes at once', async () => {
    await run('rollout', 'pause', 'mcp/worker');
    await sandbox.apply(version('2'));
    expect(await settledOn()).toEqual(['1', '1']);
    await run('rollout', 'resume', 'mcp/worker');
    expect(await settledOn()).toEqual(['2', '2']);
  });

  it('lists each revision with the sources that changed', async () => {
    await sandbox.apply(version('3'), machineConfig('60-extra', { files: { '/etc/extra': '' } }));
    await sandbox.settle();
    expect((await json('rollout', 'history', 'mcp/worker')).revisions).toMatchObject([
      { revision: 1, nodes: 0, target: false },
      { revision: 2, changes: { added: [], changed: ['50-version'] } },
      { revision: 3, nodes: 2, target: true, changes: { added: ['60-extra'], changed: ['50-version'], removed: [] } },
    ]);
    const [, diff] = /and why: (.*)/.exec((await run('rollout', 'history', 'mcp/worker')).stdout);
    expect((await paste(diff)).all).toMatch(/\+ \/etc\/extra.*Reboot/s);
  });

  it('shows what an undo would do, and does nothing, until it is confirmed', async () => {
    const before = await sandbox.admin.get(Pools, 'worker');
    const { stdout, stderr } = await run('rollout', 'undo', 'mcp/worker');
    expect(stdout).toMatch(
      /would be pinned to revision 2.*changed 50-version; removed 60-extra.*removed +\/etc\/extra.*modified +\/etc\/version.*Reboot, after a drain/s,
    );
    expect(stderr).toContain('--confirm');
    expect(await sandbox.admin.get(Pools, 'worker')).toEqual(before);
  });

  it('undoes by a pin that edits no source, and that a changed source does not move', async () => {
    const source = await sandbox.admin.get(MachineConfigs, '50-version');
    await run('rollout', 'undo', 'mcp/worker', '--confirm');
    expect(await settledOn()).toEqual(['2', '2']);
    expect(await sandbox.admin.get(MachineConfigs, '50-version')).toEqual(source);
    await sandbox.apply(version('4'));
    expect(await run('wait', 'mc/50-version')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('pinned'),
    });
    expect(await settledOn()).toEqual(['2', '2']);
    expect((await run('rollout', 'history', 'mcp/worker')).stdout).toMatch(
      /\n2 .*target, pinned.*release it with: mcfg rollout unpin mcp\/worker/s,
    );
    await run('rollout', 'undo', 'mcp/worker', '--to', '1', '--confirm');
    expect(await settledOn()).toEqual(['1', '1']);
  });

  it('keeps the pin when it lifts a pause, and releases it when there is nothing else to lift', async () => {
    await run('rollout', 'pause', 'mcp/worker');
    expect(await json('rollout', 'resume', 'mcp/worker')).toMatchObject({
      lifted: ['pause'],
      pinned: expect.any(String),
    });
    expect(await settledOn()).toEqual(['1', '1']);
    expect(await json('rollout', 'resume', 'mcp/worker')).toMatchObject({ lifted: ['pin'] });
    expect(await settledOn()).toEqual(['4', '4']);
  });

  it('tries a halted config again on resume, and escapes it on undo', async () => {
    await sandbox.patchPool('worker', { rollout: { healthTimeout: '2s' } });
    await sandbox.apply(machineConfig('70-bad', { kernelArguments: ['sim.fault=not-ready'] }));
    expect(await run('wait', 'mc/70-bad')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('worker-0') });
    const haltedSince = async () => (await sandbox.admin.get(Pools, 'worker')).status.halt.since;
    const first = await eventually(haltedSince);
    expect((await run('status')).stdout).toMatch(/Halted \(Error\): .* failed on node worker-0/);
    expect(await json('rollout', 'resume', 'mcp/worker')).toMatchObject({ lifted: ['halt'] });
    await eventually(async () => expect(await haltedSince()).not.toBe(first));

    await sandbox.patchPool('worker', { rollout: null });
    await run('rollout', 'undo', 'mcp/worker', '--confirm');
    expect(await sandbox.settle()).toMatchObject({ converged: true });
    expect((await run('status')).exitCode).toBe(0);
    await sandbox.delete('70-bad');
    await sandbox.settle();
    expect(await json('rollout', 'unpin', 'mcp/worker')).toEqual({ pool: 'worker', lifted: ['pin'] });
    await sandbox.settle();
    // The first revision is older than the record, which became its second owner when the pool was pinned to it.
    const oldest = sandbox.pool('worker').status.revisions.find(({ revision }) => revision === 1).name;
    expect((await sandbox.admin.get(MachineConfigs, oldest)).metadata).toMatchObject({
      generation: 1,
      ownerReferences: [{ kind: 'MachineConfigPool' }, { kind: 'PoolRollout' }],
    });
    expect((await sandbox.judge()).filter(({ message }) => !message.startsWith(`${oldest} went`))).toEqual([]);
  });

  it('never goes back to the failed config unless told to, even once its source is deleted', async () => {
    const { reboots } = sandbox.node('worker-0');
    const { revisions } = await json('rollout', 'history', 'mcp/worker');
    const bad = revisions.find(({ failed }) => failed);
    expect(bad).toMatchObject({ failed: { node: 'worker-0' }, changes: { added: ['70-bad'] } });
    expect((await run('rollout', 'undo', 'mcp/worker', '--to', `${bad.revision}`)).stderr).toMatch(
      /warning: revision \d+ failed on node worker-0/,
    );

    expect(await json('rollout', 'undo', 'mcp/worker', '--confirm')).toMatchObject({
      to: revisions.at(-1).name,
      changes: [],
    });
    expect([await settledOn(), sandbox.node('worker-0').reboots]).toEqual([['4', '4'], reboots]);
    await run('rollout', 'unpin', 'mcp/worker');
  });

  it('names a pool that still takes the change that a pause holds back', async () => {
    const release = await sandbox.blockDrain('worker-1');
    await sandbox.apply(customPool('infra'));
    await sandbox.patchNode('worker-1', { metadata: { labels: { 'node-role.kubernetes.io/infra': '' } } });
    await sandbox.settle();
    await sandbox.patchPool('worker', { paused: true });
    await sandbox.apply(version('5'));
    await sandbox.settle();
    const { stdout } = await run('rollout', 'pause', 'mcp/worker');
    await paste(/mcp\/infra will still take the change.*: (.*)/.exec(stdout)[1]);
    expect((await sandbox.admin.get(Pools, 'infra')).spec.paused).toBe(true);

    await sandbox.apply(version('4'));
    await sandbox.patchNode('worker-1', { metadata: { labels: { 'node-role.kubernetes.io/infra': null } } });
    await sandbox.admin.delete(Pools, 'infra');
    await run('rollout', 'resume', 'mcp/worker');
    expect(await settledOn()).toEqual(['4', '4']);
    await release();
  });

  it('lists what is left over, and removes it, and nothing else, once confirmed', async () => {
    await sandbox.stopController();
    const inUse = sandbox.node('worker-0').currentConfig;
    const foreign = `rendered-worker-${'0'.repeat(32)}`;
    await sandbox.admin.create(MachineConfigs, { metadata: { name: foreign }, spec: {} });
    await sandbox.patchPool('worker', { rollout: { revisionHistoryLimit: 0 } });
    const taints = [UPDATE_TAINT, 'theirs'].map((key) => ({ key, effect: 'PreferNoSchedule' }));
    await sandbox.patchNode('worker-1', {
      metadata: { labels: { 'node-role.kubernetes.io/worker': null } },
      spec: { taints },
    });

    const before = await names(MachineConfigs);
    const { items } = await json('prune');
    expect(items.map(({ kind }) => kind)).toEqual([...Array(5).fill('MachineConfig'), 'Taint']);
    expect(await names(MachineConfigs)).toEqual(before);

    expect(await json('prune', '--confirm')).toEqual({
      dryRun: false,
      items: items.map((item) => ({ ...item, removed: true })),
    });
    expect((await names(MachineConfigs)).filter((name) => name.startsWith('rendered-worker'))).toEqual([
      foreign,
      inUse,
    ]);
    expect(await names(MachineConfigNodes)).toEqual(['worker-0', 'worker-1']);
    expect((await sandbox.admin.get(Nodes, 'worker-1')).spec.taints).toEqual([taints[1]]);
    expect((await run('prune')).stdout).toBe('Nothing to prune.\n');
  });
});
