import { expect, it, onTestFinished } from 'vitest';
import { runController } from '../../../controller/controller.js';
import { NodeAnnotation } from '../../../shared/api/names.js';
import { MachineConfigs, Nodes, Pods } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { eventsOf } from '../../simulator/history.js';
import { startSandbox } from '../../simulator/sandbox.js';
import { runScenario } from '../../simulator/scenario/run.js';
import { describeCluster, useSandbox } from '../support/cluster.js';

describeCluster('a sandbox with no kube-controller-manager', () => {
  const sandbox = useSandbox({
    nodes: 3,
    pools: { worker: { maxUnavailable: 2 } },
    workloads: [{ name: 'web', replicas: 3, minAvailable: 2 }],
    daemonSets: ['network'],
  });

  it('drains under a budget that it keeps itself, and replaces the evicted pods', async () => {
    await sandbox.apply(machineConfig('50-motd', { files: { '/etc/motd': 'hello\n' } }));
    expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
    expect(sandbox.nodes.map((node) => [node.read('/etc/motd'), node.reboots])).toEqual(Array(3).fill(['hello\n', 1]));
    const pods = (await sandbox.admin.list(Pods)).items.map(({ metadata, status }) => [
      metadata.labels.app,
      status.conditions[0].status,
    ]);
    expect(pods).toEqual([...Array(3).fill(['network', 'True']), ...Array(3).fill(['web', 'True'])]);
    expect(await sandbox.judge()).toEqual([]);
  });

  it('says what blocks a drain, and goes on once it is lifted', async () => {
    const lift = await sandbox.blockDrain('worker-0');
    await sandbox.delete('50-motd');
    expect(await sandbox.settle()).toEqual({
      converged: false,
      problems: [expect.stringContaining('the drain of worker-0 is blocked')],
    });
    await lift();
    expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
    expect(sandbox.node('worker-0').read('/etc/motd')).toBeUndefined();
  });

  it('holds a power cut against nobody', async () => {
    const node = sandbox.node('worker-1');
    const before = node.object.status.nodeInfo.bootID;
    await node.cutPower();
    await sandbox.settle();
    expect(node.object.status.nodeInfo.bootID).not.toBe(before);
    expect(eventsOf(sandbox.history.events, 'reboot').at(-1)).toMatchObject({ by: 'power-cut', cordoned: false });
    expect(await sandbox.judge()).toEqual([]);
  });

  const run = (...steps) =>
    runScenario(sandbox, { name: 'test', cluster: {}, steps }, {}, sandbox.history.events.length);
  const pause = (paused) => ({ patchPool: { name: 'worker', spec: { paused } } });
  const apply = (fields) => ({ apply: [{ name: '50-a', ...fields }] });

  it.each([
    ['cannot be rendered', [apply({ files: { 'not/absolute': 'x' } })], [{ delete: '50-a' }]],
    [
      'pool worker is paused',
      [pause(true), apply({ kernelArguments: ['a'] })],
      [{ delete: '50-a' }, { settle: true }, pause(false)],
    ],
    ['the API server refused MachineConfig Not_A_Name', [apply({ name: 'Not_A_Name' })], []],
    [
      'worker-0 cannot reach the API server',
      [{ fault: { type: 'partition', node: 'worker-0' } }],
      [{ endFaults: true }],
    ],
  ])('ends a run with "%s"', async (reason, steps, undo) => {
    const { checkpoints, violations } = await run(...steps, { expect: { converged: false } }, ...undo);
    expect(checkpoints[0]).toMatchObject({
      converged: false,
      problems: expect.arrayContaining([expect.stringContaining(reason)]),
    });
    expect(violations).toEqual([]);
    expect(checkpoints.at(-1)).toMatchObject({
      converged: undo.length > 0,
      unmet: undo.length > 0 ? [] : ['a change was refused'],
    });
  });

  it.each([
    [{ expect: { reboots: 1 } }, 'reboots: expected 1, found 0'],
    [{ when: { phase: 'draining' }, fault: { type: 'powerCut' } }, 'no node ever reached the phase draining'],
  ])('fails a scenario at %j', async (step, unmet) => {
    expect(await run(step)).toMatchObject({ passed: false, checkpoints: [{ unmet: [unmet] }] });
  });

  it('adds a node on the config of its pool, and removes it', async () => {
    const added = { expect: { reboots: 0, pools: { worker: { updated: 4 } }, nodes: { late: { config: 'target' } } } };
    const removed = { expect: { pools: { worker: { updated: 3 } } } };
    expect(await run({ addNode: { name: 'late' } }, added, { removeNode: 'late' }, removed)).toMatchObject({
      passed: true,
    });
  });

  it('notices a write to a source', async () => {
    await sandbox.admin.patch(MachineConfigs, '00-worker', { metadata: { annotations: { touched: 'yes' } } });
    expect(await sandbox.judge()).toEqual([
      { rule: 'sources', message: expect.stringContaining('00-worker went from') },
    ]);
  });
});

describeCluster('the checker', () => {
  it('catches a controller that breaks the budget', async () => {
    // The real controller, except that whenever it gives one node a config, it lets every node drain for it.
    const reckless = (options) => {
      const patch = options.client.patch.bind(options.client);
      options.client.patch = async (resource, name, body, rest) => {
        const written = await patch(resource, name, body, rest);
        const target = resource === Nodes && body.metadata?.annotations?.[NodeAnnotation.desiredConfig];
        const annotations = {
          [NodeAnnotation.desiredConfig]: target,
          [NodeAnnotation.desiredDrain]: `drain-${target}`,
          [NodeAnnotation.cordonedBy]: 'controller',
        };
        const change = { metadata: { annotations }, spec: { unschedulable: true } };
        if (target) await Promise.all([0, 1, 2].map((index) => patch(Nodes, `worker-${index}`, change)));
        return written;
      };
      return runController(options);
    };
    const sandbox = await startSandbox({ nodes: 3, bootMs: 500, controller: reckless, controllerManager: false });
    onTestFinished(() => sandbox.stop());
    await sandbox.apply(machineConfig('50-x', { kernelArguments: ['x'] }));
    expect((await sandbox.settle()).converged).toBe(true);
    expect(await sandbox.judge()).toContainEqual(
      expect.objectContaining({
        rule: 'budget',
        message: expect.stringContaining('nodes out of service, and its budget is 1'),
      }),
    );
  });
});
