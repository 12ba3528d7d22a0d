import { afterEach, expect, it } from 'vitest';
import { NodeAnnotation, PoolAnnotation } from '../../../shared/api/names.js';
import { Pools } from '../../../shared/api/resources.js';
import { UNGUARDED } from '../../../shared/rollout/testing/objects.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';
import { commandsOn } from '../support/cluster-commands.js';
import { customPool, documentedPatches, eventsAbout, poolCondition, roleLabel } from '../support/pools.js';

const WORKERS = ['worker-0', 'worker-1', 'worker-2', 'worker-3'];
// Zones fix the order. Age would too, but nodes that are made together may straddle a second.
const machines = Object.fromEntries(
  [...WORKERS, 'master-0'].map((name) => [name, { labels: { 'topology.kubernetes.io/zone': name } }]),
);
const QUIET_FILE = '/var/lib/kubelet/config.json';
const change = (sketch) => machineConfig('50-change', sketch);
const fault = (name) => change({ kernelArguments: [`sim.fault=${name}`] });
const hoursFromNow = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);

describeCluster('the controller, rolling out', () => {
  const sandbox = useSandbox({ nodes: WORKERS.length, masters: 3, machines, daemonSets: ['network'] });
  const progress = (reason) => poolCondition(sandbox, 'worker', 'InProgress', { reason });
  const converges = async () => expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
  const annotatePool = (annotations) => sandbox.admin.patch(Pools, 'worker', { metadata: { annotations } });
  const cordon = (node, unschedulable) => sandbox.patchNode(node, { spec: { unschedulable } });
  const isCordoned = (node) => sandbox.node(node).object.spec.unschedulable === true;
  const holders = (path) => WORKERS.filter((node) => sandbox.node(node).read(path) !== undefined);
  /** Returns a function that gives each worker's reboots from now on. */
  function countReboots() {
    const before = WORKERS.map((node) => sandbox.node(node).reboots);
    return () => WORKERS.map((node, index) => sandbox.node(node).reboots - before[index]);
  }

  afterEach(async () => {
    await sandbox.patchPool('worker', { paused: true });
    for (const { name } of sandbox.pools.flatMap(({ status }) => status.observedSources)) {
      if (!name.startsWith('00-')) await sandbox.delete(name);
    }
    await sandbox.patchPool('worker', { paused: false, rollout: null, maxUnavailable: '100%' });
    await converges();
    await sandbox.patchPool('worker', { maxUnavailable: null });
    expect(await sandbox.judge()).toEqual([]);
    expect(WORKERS.filter(isCordoned)).toEqual([]);
  });

  it('stops at a node that cannot take the config, says why, and needs only the mistake deleted', async () => {
    const reboots = countReboots();
    sandbox.node('worker-0').edit('/etc/acme', { contents: 'a file' });
    await sandbox.apply(change({ files: { '/etc/acme/x.conf': 'under a file' } }));
    await progress('NodeFailed');
    await sandbox.settle();
    const { message } = await poolCondition(sandbox, 'worker', 'Degraded', { status: 'True', severity: 'Error' });
    expect(message).toMatch(/^Node worker-0 is reporting: .*\/etc\/acme/);
    expect(sandbox.pool('worker').status.nodes).toEqual({
      failed: ['worker-0'],
      updating: [],
      waiting: WORKERS.slice(1),
    });

    await sandbox.delete('50-change');
    await converges();
    expect(reboots()).toEqual([0, 0, 0, 0]);
  });

  it('names the pod and budget that block a drain, and calls it off when the config is deleted', async () => {
    const reboots = countReboots();
    const release = await sandbox.blockDrain('worker-0');
    await sandbox.apply(change({ kernelArguments: ['mistake'] }));
    const { message, severity } = await progress('DrainBlocked');
    expect(message).toMatch(/worker-0.*pod default\/singleton-\d+-0.*budget default\/singleton-\d+/);
    expect(severity).toBe('Warning');
    await sandbox.killController();
    await eventually(async () => expect(await eventsAbout(sandbox, 'worker-0', 'DrainBlocked')).toHaveLength(1));

    await sandbox.delete('50-change');
    await converges();
    expect([reboots(), isCordoned('worker-0')]).toEqual([[0, 0, 0, 0], false]);
    await release();
  });

  it('brings a NotReady node back when the config is deleted, with no health gate', async () => {
    const reboots = countReboots();
    await sandbox.patchPool('worker', { rollout: UNGUARDED });
    await sandbox.apply(fault('not-ready'));
    expect((await progress('NodesUnavailable')).message).toContain('worker-0 (Ready is False)');
    await sandbox.delete('50-change');
    await converges();
    expect(reboots()).toEqual([2, 0, 0, 0]);
  });

  it('passes over a node that an admin cordoned, and leaves it cordoned even if it is updated', async () => {
    await sandbox.patchPool('worker', { maxUnavailable: 2 });
    await cordon('worker-0', true);
    await poolCondition(sandbox, 'worker', 'Updated', { status: 'False' });
    await sandbox.apply(change({ files: { '/etc/cordon': 'x' } }));
    expect((await progress('NodesUnavailable')).message).toContain('worker-0 (cordoned)');
    expect(holders('/etc/cordon')).toEqual(WORKERS.slice(1));

    const annotations = { [NodeAnnotation.desiredConfig]: sandbox.pool('worker').spec.configuration.name };
    await sandbox.patchNode('worker-0', { metadata: { annotations } });
    await progress('Idle');
    await sandbox.settle();
    expect([holders('/etc/cordon'), WORKERS.filter(isCordoned)]).toEqual([WORKERS, ['worker-0']]);
    await cordon('worker-0', false);
  });

  it('takes one master of three at a time, whatever maxUnavailable says', async () => {
    await sandbox.patchPool('master', { maxUnavailable: 3 });
    const release = await sandbox.blockDrain('master-0');
    await sandbox.apply(change({ role: 'master', kernelArguments: ['quorum'] }));
    await poolCondition(sandbox, 'master', 'InProgress', { reason: 'DrainBlocked' });
    await sandbox.settle();
    expect(sandbox.pool('master').status.nodes).toMatchObject({
      updating: ['master-0'],
      waiting: ['master-1', 'master-2'],
    });
    await release();
    await converges();
  });

  it('drains one at a time the nodes that refused a config before the budget was lowered', async () => {
    const owned = change({ files: { '/etc/owned': 'x' } });
    owned.spec.config.storage.files[0].user = { name: 'nobodyhere' };
    await sandbox.patchPool('worker', { maxUnavailable: 3, rollout: UNGUARDED });
    await sandbox.apply(owned);
    await eventually(() => expect(sandbox.pool('worker').status.degradedMachineCount).toBe(3));
    const release = await sandbox.blockDrain('worker-0');
    await sandbox.patchPool('worker', { maxUnavailable: 1 });
    await sandbox.apply(change({ files: { '/etc/owned': 'x' } }));
    const isHeld = (node) =>
      sandbox.node(node).object.metadata.annotations[NodeAnnotation.disruptionHeldBy]?.includes('"budget"');
    // Those that get through before worker-0 finish; the others must wait behind it.
    await eventually(() => {
      const serving = ['worker-1', 'worker-2'].filter((node) => isHeld(node) || holders('/etc/owned').includes(node));
      expect([WORKERS.filter(isCordoned), serving]).toEqual([['worker-0'], ['worker-1', 'worker-2']]);
    });
    await release();
    await converges();
  });

  it('keeps a bad config from a pool that inherits it, and from all but one of the nodes that join a new pool', async () => {
    const reboots = countReboots();
    const rollout = { steps: [1], soak: '1m', healthTimeout: '3s', onFailure: 'Halt' };
    const label = (nodes, value) =>
      Promise.all(
        nodes.map((node) => sandbox.patchNode(node, { metadata: { labels: { [roleLabel('infra')]: value } } })),
      );
    await sandbox.apply(customPool('infra', { maxUnavailable: 3 }));
    await label(['worker-3'], '');
    await converges();
    await sandbox.patchPool('worker', { rollout });
    await sandbox.apply(fault('not-ready'));
    await poolCondition(sandbox, 'infra', 'InProgress', { reason: 'SourceHalted' });
    expect(reboots()).toEqual([1, 0, 0, 0]);
    await sandbox.delete('50-change');
    await label(['worker-3'], null);
    await converges();

    await sandbox.patchPool('infra', { rollout });
    await sandbox.apply(change({ role: 'infra', kernelArguments: ['sim.fault=not-ready'] }));
    await converges();
    await label(WORKERS.slice(1), '');
    await poolCondition(sandbox, 'infra', 'InProgress', { reason: 'Halted' });
    expect(reboots().slice(1).sort()).toEqual([0, 0, 1]);
    await sandbox.delete('50-change');
    await converges();
    await sandbox.admin.delete(Pools, 'infra');
    await eventually(() => expect(sandbox.pools).toHaveLength(2));
  });

  it('gathers a burst of changes into one reboot', async () => {
    const reboots = countReboots();
    await sandbox.patchPool('worker', { rollout: { settle: '1h' } });
    for (const index of [1, 2, 3, 4, 5]) {
      await sandbox.apply(machineConfig(`6${index}-burst`, { kernelArguments: [`burst=${index}`] }));
      await eventually(() => expect(sandbox.pool('worker').status.observedSources).toHaveLength(1 + index));
    }
    await progress('Settling');
    await sandbox.patchPool('worker', { rollout: { settle: '2s' } });
    await converges();
    expect(reboots()).toEqual([1, 1, 1, 1]);
  });

  it('holds a reboot for the maintenance window, but not a change that needs none', async () => {
    await sandbox.patchPool('worker', {
      rollout: { maintenanceWindows: [{ start: hoursFromNow(2), end: hoursFromNow(3) }] },
    });
    await sandbox.apply(machineConfig('40-quiet', { files: { [QUIET_FILE]: '{}' } }));
    await converges();
    await sandbox.apply(change({ files: { '/etc/window': 'x' } }));
    expect((await progress('OutsideWindow')).message).toContain('The next maintenance window opens at');
    await sandbox.settle();
    expect([holders(QUIET_FILE), holders('/etc/window')]).toEqual([WORKERS, []]);

    await sandbox.patchPool('worker', {
      rollout: { maintenanceWindows: [{ start: hoursFromNow(-1), end: hoursFromNow(1) }] },
    });
    await converges();
    expect(holders('/etc/window')).toEqual(WORKERS);
  });

  it("soaks the manual's canary, keeps the clock through a restart, and then goes on", async () => {
    const [{ spec }] = documentedPatches;
    await sandbox.patchPool('worker', { ...spec, rollout: { ...spec.rollout, settle: '0s' } });
    await sandbox.apply(change({ files: { '/etc/canary': 'x' } }));
    const { message } = await progress('Soaking');
    await sandbox.killController();
    await sandbox.patchPool('worker', { maxUnavailable: 4 });
    const { generation } = (await sandbox.admin.get(Pools, 'worker')).metadata;
    await poolCondition(sandbox, 'worker', 'InProgress', { message, observedGeneration: generation });
    expect(holders('/etc/canary')).toEqual(['worker-0']);

    await sandbox.patchPool('worker', { rollout: { soak: '1s' } });
    await converges();
    expect(holders('/etc/canary')).toEqual(WORKERS);
  });

  it('halts at a crashing DaemonSet pod, and halts again after a resume if it still crashes', async () => {
    const reboots = countReboots();
    await sandbox.patchPool('worker', { rollout: { healthTimeout: '3s', onFailure: 'Halt' } });
    await sandbox.apply(fault('crashing-pod'));
    const { message } = await poolCondition(sandbox, 'worker', 'Degraded', { reason: 'Halted' });
    const { spec, status } = await sandbox.admin.get(Pools, 'worker');
    expect(message).toContain(`Node worker-0 failed its health check on ${spec.configuration.name}`);
    expect(message).toContain('default/network');

    await annotatePool({ [PoolAnnotation.resumeHalt]: status.halt.since });
    await eventually(() => expect(sandbox.pool('worker').status.halt.since > status.halt.since).toBe(true));
    expect([reboots(), isCordoned('worker-0')]).toEqual([[1, 0, 0, 0], true]);
  });

  it('reverts the canary, and stays halted through a restart, a pin and its removal', async () => {
    const [reboots, good] = [countReboots(), sandbox.node('worker-0').currentConfig];
    await sandbox.patchPool('worker', {
      maxUnavailable: 3,
      rollout: { steps: [1], healthTimeout: '3s', onFailure: 'Revert' },
    });
    // Not the very config that has halted the pool before, which would reach no node.
    await sandbox.apply(change({ kernelArguments: ['sim.fault=not-ready', 'again'] }));
    await progress('Halted');
    await sandbox.killController();
    await sandbox.settle();
    expect(sandbox.pool('worker').status.halt).toMatchObject({ node: 'worker-0', revertedTo: good });
    expect([sandbox.node('worker-0').currentConfig, isCordoned('worker-0')]).toEqual([good, false]);

    await annotatePool({ [PoolAnnotation.pinnedConfig]: good });
    await progress('Pinned');
    await poolCondition(sandbox, 'worker', 'Degraded', { status: 'False' });
    await annotatePool({ [PoolAnnotation.pinnedConfig]: null });
    await poolCondition(sandbox, 'worker', 'Degraded', { reason: 'Halted' });
    await sandbox.settle();
    expect(reboots()).toEqual([2, 0, 0, 0]);
  });

  it('reboots each node once on request, keeps autoscalers off it meanwhile, and leaves no mark', async () => {
    const [{ run, json }, reboots] = [commandsOn(sandbox), countReboots()];
    const marks = (node) =>
      Object.keys(sandbox.node(node).object.metadata.annotations).filter((key) =>
        /reboot|scale-?down|disrupt$/i.test(key),
      );
    await sandbox.patchPool('worker', { rollout: { soak: '1h' } });
    expect(await json('rollout', 'reboot', 'mcp/worker')).toMatchObject({ dryRun: true, nodes: WORKERS });
    expect(WORKERS.flatMap(marks)).toEqual([]);
    await run('rollout', 'reboot', 'mcp/worker', '--confirm');
    await progress('Soaking');
    expect([reboots(), marks('worker-0')]).toEqual([
      [1, 0, 0, 0],
      expect.arrayContaining(['karpenter.sh/do-not-disrupt']),
    ]);
    expect(await json('wait', 'mcp/worker', '--timeout=0')).toMatchObject({
      result: 'timeout',
      problem: { reason: 'Soaking' },
    });
    await run('rollout', 'reboot', 'node/worker-2', '--cancel', '--confirm');
    await sandbox.killController();
    await sandbox.patchPool('worker', { rollout: null });
    expect((await run('wait', 'mcp/worker', '--timeout=90s')).exitCode).toBe(0);
    expect(reboots()).toEqual([1, 1, 0, 1]);
    await eventually(() => expect(WORKERS.flatMap(marks)).toEqual([]));
  });

  it('follows a pin whatever the sources say, and refuses one to anything else', async () => {
    const earlier = sandbox.node('worker-0').currentConfig;
    await sandbox.patchPool('worker', { maxUnavailable: 4 });
    await sandbox.apply(change({ files: { '/etc/pin': 'x' } }));
    await converges();
    await annotatePool({ [PoolAnnotation.pinnedConfig]: sandbox.pool('master').spec.configuration.name });
    await poolCondition(sandbox, 'worker', 'RenderDegraded', { reason: 'PinnedConfigMissing' });
    expect(holders('/etc/pin')).toEqual(WORKERS);

    await annotatePool({ [PoolAnnotation.pinnedConfig]: earlier });
    await progress('Pinned');
    expect(holders('/etc/pin')).toEqual([]);
    await annotatePool({ [PoolAnnotation.pinnedConfig]: null });
    await eventually(() => expect(holders('/etc/pin')).toEqual(WORKERS));
  });
});
