import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { ControllerConfigs, MachineConfigNodes, MachineConfigs, Pools } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, kubectl, useSandbox } from '../support/cluster.js';
import { commandsOn, makeUnwritable } from '../support/cluster-commands.js';

const [CHRONY, SCRIPT] = ['/etc/chrony.conf', '/opt/acme/run.sh'];
const policy = {
  apiVersion: 'operator.openshift.io/v1',
  kind: 'MachineConfiguration',
  metadata: { name: 'cluster' },
  spec: { nodeDisruptionPolicy: { files: [CHRONY, SCRIPT].map((path) => ({ path, actions: [{ type: 'None' }] })) } },
};
const objects = [
  policy,
  machineConfig('40-ntp', { files: { [CHRONY]: 'overridden' } }),
  machineConfig('50-ntp', { files: { [CHRONY]: 'pool a' } }),
  machineConfig('60-acme', { files: { [SCRIPT]: 'true' } }),
];

describeCluster('the status of a cluster', () => {
  const sandbox = useSandbox({ nodes: 5, masters: 1, objects, driftIntervalMs: 500 });
  const { run, json, start, paste } = commandsOn(sandbox);
  const machineOf = (name) => sandbox.admin.get(MachineConfigNodes, name);
  const typesOf = async (name) => (await machineOf(name)).status.conditions.map(({ type }) => type);

  it('is one MachineConfigNode for each node, and a tree that folds nodes that are alike', async () => {
    const { items } = await sandbox.admin.list(MachineConfigNodes);
    expect(items.map((item) => [item.metadata.name, findCondition(item, 'Ready').status])).toEqual(
      sandbox.nodes.map(({ name }) => [name, 'True']).sort(),
    );
    const { exitCode, stdout } = await run('status');
    expect([exitCode, stdout.replace(/-[0-9a-f]{10}/g, '')]).toEqual([
      0,
      `mcp/master  Updated  1 of 1 node on rendered-master  release 4.20.0
└─ node/master-0  Updated
mcp/worker  Updated  5 of 5 nodes on rendered-worker  release 4.20.0
└─ 5 nodes (worker-0, worker-1, worker-2 and 2 more)  Updated
`,
    ]);
  });

  it('has only the phases that the last update went through', async () => {
    await sandbox.apply(machineConfig('50-ntp', { files: { [CHRONY]: 'pool b' } }));
    await sandbox.settle();
    const types = await typesOf('worker-0');
    expect(types).toEqual(
      expect.arrayContaining([
        'Updated',
        'UpdatePrepared',
        'UpdateExecuted',
        'UpdatePostActionComplete',
        'UpdateComplete',
      ]),
    );
    expect(types.filter((type) => ['Drained', 'RebootedNode', 'Drifted'].includes(type))).toEqual([]);
  });

  it('names the pod and budget that hold a drain, and with -w follows the rollout to its end', async () => {
    const release = await sandbox.blockDrain('worker-0');
    await sandbox.apply(machineConfig('70-kargs', { kernelArguments: ['quiet'] }));
    const watching = start('status', 'mcp/worker', '-w');
    await watching.says(
      /node\/worker-0 {2}Updating.*\n.*DrainBlocked \(Warning\).*singleton.*\n.*Next: kubectl describe poddisruptionbudget singleton-\d+ -n default/,
    );
    await eventually(async () => {
      const machine = await machineOf('worker-0');
      expect(findCondition(machine, 'Ready')).toMatchObject({
        status: 'False',
        reason: 'DrainBlocked',
        severity: 'Warning',
      });
      expect(findCondition(machine, 'Drained')).toMatchObject({ status: 'Unknown' });
    });
    expect(await run('status', 'node/worker-0')).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('4 nodes wait for this one.'),
    });

    const { problem } = await json('status', 'node/worker-0');
    expect((await paste(problem.next)).stdout).toMatch(/Allowed disruptions: +0/);

    await release();
    await sandbox.settle();
    await watching.says(/5 of 5 nodes.*\n.*Updated\n$/);
    watching.child.kill('SIGINT');
    expect((await watching.child).exitCode).toBe(0);
    expect(await typesOf('worker-0')).toEqual(
      expect.arrayContaining(['Cordoned', 'Drained', 'RebootedNode', 'Uncordoned']),
    );
  });

  it("raises a node's worst cause into the pool's message, and reads the same from a dump", async () => {
    await sandbox.apply(machineConfig('80-bad', { files: { [makeUnwritable(sandbox.nodes)]: '' } }));
    await sandbox.settle();
    const ready = findCondition(await machineOf('worker-0'), 'Ready');
    expect(ready).toMatchObject({ status: 'False', severity: 'Error', reason: expect.stringMatching(/^[A-Z]\w+$/) });
    expect(findCondition(sandbox.pool('worker'), 'InProgress').message).toBe(`Node worker-0: ${ready.message}`);
    const live = await run('status', 'mcp/worker');
    expect(live.exitCode).toBe(1);
    expect(live.stdout).toContain(
      `${ready.reason} (Error): ${ready.message}\n│    Next: mcfg rollout undo mcp/worker\n`,
    );

    expect((await paste('mcfg rollout undo mcp/worker')).stdout).toContain('removed 80-bad');

    const dump = join(sandbox.workdir, 'dump.yaml');
    writeFileSync(
      dump,
      (await kubectl(sandbox, ['get', 'mc,mcp,nodes,controllerconfig,machineconfignodes', '-o', 'yaml'])).stdout,
    );
    expect(await run('status', 'mcp/worker', '--from', dump)).toMatchObject({ exitCode: 1, stdout: live.stdout });
    await sandbox.delete('80-bad');
    expect(await sandbox.settle()).toMatchObject({ converged: true });
  });

  it('lists all drift with the config that owns each path, and repair puts it back once confirmed', async () => {
    const node = sandbox.node('worker-3');
    const { reboots } = node;
    node.edit(CHRONY, { contents: 'edited' });
    node.edit(SCRIPT, { mode: 0o600 });
    await eventually(async () => expect((await machineOf('worker-3')).status.drift.count).toBe(2));
    await sandbox.settle();
    const { exitCode, stdout } = await run('status', 'node/worker-3');
    expect([exitCode, stdout.split('\n').slice(-5).join('\n')]).toEqual([
      1,
      `2 of ${(await machineOf('worker-3')).status.drift.managedPaths} managed paths differ from ${node.currentConfig}.
  /etc/chrony.conf   content               set by 50-ntp
  /opt/acme/run.sh   mode 0600, not 0644   set by 60-acme
Next: mcfg repair node/worker-3
`,
    ]);

    expect(await json('repair', 'node/worker-3')).toMatchObject({
      dryRun: true,
      disruption: { actions: ['None'], drain: false },
    });
    await sandbox.settle();
    expect(node.read(CHRONY)).toBe('edited');
    expect(await run('repair', 'node/worker-3', '--confirm')).toMatchObject({ exitCode: 0 });
    await eventually(async () => expect(await json('status', 'node/worker-3')).toMatchObject({ state: 'Updated' }));
    expect([node.read(CHRONY), node.reboots]).toEqual(['pool b', reboots]);
    expect((await run('repair', 'node/worker-3')).stdout).toContain('nothing to repair');
  });

  it('foretells a repair that reboots', async () => {
    const node = sandbox.node('worker-4');
    const { reboots } = node;
    node.edit('/etc/sandbox-role', { remove: true });
    await sandbox.settle();
    expect(await json('repair', 'node/worker-4', '--confirm')).toMatchObject({
      disruption: { actions: ['Reboot'], drain: true },
    });
    await eventually(() => expect(node.reboots).toBe(reboots + 1));
    expect(await sandbox.settle()).toMatchObject({ converged: true });
  });

  it('is consistent with itself, and takes no writes while the cluster is settled', async () => {
    await sandbox.settle();
    expect(await sandbox.judge()).toEqual([]);
    const before = sandbox.requests();
    // Events that change nothing make the controller look again, and every daemon check its disk.
    for (const node of sandbox.nodes) if (node.read(CHRONY)) node.edit(CHRONY, { contents: node.read(CHRONY) });
    for (const { name } of sandbox.nodes) await sandbox.patchNode(name, { metadata: { labels: { looked: 'at' } } });
    await sandbox.settle();
    const made = Object.values(sandbox.requests(before)).flatMap(Object.entries);
    // Earlier writes were counted, so new ones would be.
    expect(before.daemons.PATCH).toBeGreaterThan(0);
    expect(made.filter(([verb, count]) => count > 0 && verb !== 'GET' && verb !== 'WATCH')).toEqual([]);
  });

  it('is left exactly as it is by a controller that restarts', async () => {
    const versions = async () => {
      const lists = await Promise.all(
        [Pools, MachineConfigNodes, MachineConfigs, ControllerConfigs].map((kind) => sandbox.admin.list(kind)),
      );
      return lists.flatMap(({ items }) => items.map(({ metadata }) => `${metadata.name} ${metadata.resourceVersion}`));
    };
    const before = await versions();
    await sandbox.stopController();
    const stopped = await json('status');
    expect(stopped.controller).toMatchObject({ reason: 'NoController' });
    expect(await paste(stopped.controller.next)).toMatchObject({ exitCode: 0 });
    await sandbox.startController();
    await sandbox.settle();
    expect(await versions()).toEqual(before);
  });
});
