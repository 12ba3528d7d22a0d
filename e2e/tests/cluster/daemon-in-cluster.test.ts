import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, it } from 'vitest';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { NodeAnnotation } from '../../../shared/api/names.js';
import { annotationOf } from '../../../shared/api/node-state.js';
import { Events, MachineConfigNodes, MachineConfigs } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';

const QUIET_FILE = '/etc/acme/quiet.conf';
const REBOOTING_FILE = '/etc/acme/rebooting.conf';
const SECRET = 'the-secret-in-the-file';

const policy = {
  apiVersion: 'operator.openshift.io/v1',
  kind: 'MachineConfiguration',
  metadata: { name: 'cluster' },
  spec: { nodeDisruptionPolicy: { files: [{ path: QUIET_FILE, actions: [{ type: 'None' }] }] } },
};
const acme = (quiet = SECRET) =>
  machineConfig('50-acme', { files: { [QUIET_FILE]: quiet, [REBOOTING_FILE]: 'right' } });

describeCluster('a daemon in a cluster', () => {
  const sandbox = useSandbox({ nodes: 2, objects: [policy, acme()] });
  const annotation = (name, node = 'worker-0') => annotationOf(sandbox.node(node).object, name);
  const machine = (node = 'worker-0') => sandbox.admin.get(MachineConfigNodes, node);
  const ready = async (node) => findCondition(await machine(node), 'Ready');
  const reboots = () => sandbox.nodes.map((node) => node.reboots);
  const askForRepair = (node) =>
    sandbox.patchNode(node, { metadata: { annotations: { [NodeAnnotation.repairRequested]: 'now' } } });
  const becomes = (state, node) => eventually(() => expect(annotation('state', node)).toBe(state));
  const holds = (path, text, node = 'worker-0') => eventually(() => expect(sandbox.node(node).read(path)).toBe(text));

  afterEach(async () => {
    await sandbox.patchPool('worker', { rollout: null });
    await eventually(async () => expect(await sandbox.settle()).toMatchObject({ converged: true }));
    expect(await sandbox.judge()).toEqual([]);
  });

  it('reports all drift at once without its contents, and clears by itself once that is put right', async () => {
    const before = reboots();
    sandbox.node('worker-0').edit(QUIET_FILE, { contents: `${SECRET} edited` });
    sandbox.node('worker-0').edit(REBOOTING_FILE, { mode: 0o600 });
    await eventually(() =>
      expect(annotation('reason')).toMatch(
        /^unexpected on-disk state validating against rendered-worker-.*content mismatch for file.*mode mismatch for file/,
      ),
    );
    expect(await ready()).toMatchObject({ status: 'False', reason: 'Drift', severity: 'Error' });
    expect((await machine()).status.drift.paths.map(({ path }) => path)).toEqual([QUIET_FILE, REBOOTING_FILE]);
    const told = [sandbox.node('worker-0').object, await machine(), await sandbox.admin.list(Events)];
    expect(JSON.stringify(told)).not.toContain(SECRET);

    sandbox.node('worker-0').edit(QUIET_FILE, { contents: SECRET });
    sandbox.node('worker-0').edit(REBOOTING_FILE, { mode: 0o644 });
    await becomes('Done');
    expect((await machine()).status.drift).toBeUndefined();
    expect(reboots()).toEqual(before);
  });

  it('has only the phases that its last update went through, and records the cause of a reboot', async () => {
    await sandbox.apply(machineConfig('60-karg', { kernelArguments: ['phases=1'] }));
    await sandbox.settle();
    const rebooted = await machine();
    expect(findCondition(rebooted, 'RebootedNode').status).toBe('True');
    expect(rebooted.status.lastReboot).toEqual({
      config: annotation('currentConfig'),
      cause: expect.stringMatching(/kernel/i),
    });
    expect(annotation('desiredDrain')).toBe(`uncordon-${annotation('currentConfig')}`);

    await sandbox.apply(acme('quietly changed'));
    await sandbox.settle();
    const quiet = await machine();
    expect(findCondition(quiet, 'UpdatePostActionComplete').status).toBe('True');
    expect([findCondition(quiet, 'RebootedNode'), findCondition(quiet, 'Drained')]).toEqual([undefined, undefined]);
    await sandbox.apply(acme());
  });

  it('repairs on request, rebooting only where the policy says so', async () => {
    const [first, second] = reboots();
    sandbox.node('worker-0').edit(QUIET_FILE, { contents: 'wrong' });
    sandbox.node('worker-1').edit(REBOOTING_FILE, { contents: 'wrong' });
    for (const node of ['worker-0', 'worker-1']) {
      await becomes('Degraded', node);
      await askForRepair(node);
    }
    await holds(QUIET_FILE, SECRET);
    await holds(REBOOTING_FILE, 'right', 'worker-1');
    await sandbox.settle();
    expect(reboots()).toEqual([first, second + 1]);
    expect(annotation('repairRequested', 'worker-1')).toBe('');
  });

  it('takes turns within the budget when every node needs a rebooting repair', async () => {
    const before = reboots();
    for (const node of sandbox.nodes) node.edit(REBOOTING_FILE, { contents: 'wrong' });
    for (const { name } of sandbox.nodes) await becomes('Degraded', name);
    await sandbox.patchPool('worker', { rollout: { drift: 'Repair' } });
    for (const { name } of sandbox.nodes) await holds(REBOOTING_FILE, 'right', name);
    await sandbox.settle();
    expect(reboots()).toEqual(before.map((count) => count + 1));
  });

  it('stops repairing, and says why, when another agent rewrites a file at every boot', async () => {
    const node = sandbox.node('worker-0');
    await sandbox.apply(machineConfig('60-karg', { kernelArguments: ['contested=1'] }));
    await sandbox.settle();
    const before = node.reboots;
    const { boot } = node.machine;
    node.machine.boot = async () => {
      await boot.call(node.machine);
      node.edit(REBOOTING_FILE, { contents: 'mine' });
    };
    await sandbox.patchPool('worker', { rollout: { drift: 'Repair' } });
    await eventually(() => expect(annotation('driftPolicy')).toBe('Repair'));
    node.edit(REBOOTING_FILE, { contents: 'mine' });
    await eventually(async () => expect(await ready()).toMatchObject({ reason: 'AnotherWriter', severity: 'Error' }));
    expect(node.reboots - before).toBe(3);

    node.machine.boot = boot;
    await askForRepair('worker-0');
    await holds(REBOOTING_FILE, 'right');
  });

  it('drains and reboots once for the force file, and removes it', async () => {
    const node = sandbox.node('worker-0');
    const before = node.reboots;
    node.edit(QUIET_FILE, { contents: 'wrong' });
    await becomes('Degraded');
    node.edit('/run/machine-config-daemon-force', { contents: '' });
    await holds(QUIET_FILE, SECRET);
    await sandbox.settle();
    expect(node.reboots).toBe(before + 1);
    expect(existsSync(join(node.root, 'run/machine-config-daemon-force'))).toBe(false);
  });

  it('refuses before any drain what cannot be written, and carries on once the obstacle is gone', async () => {
    for (const { root } of sandbox.nodes) {
      mkdirSync(join(root, 'etc'), { recursive: true });
      writeFileSync(join(root, 'etc/obstacle'), 'a file');
    }
    await sandbox.apply(machineConfig('70-blocked', { files: { '/etc/obstacle/x.conf': 'x' } }));
    const failed = await eventually(() => {
      const node = sandbox.nodes.find(({ name }) => annotation('state', name) === 'Degraded');
      expect(node).toBeDefined();
      return node;
    });
    expect(annotation('reason', failed.name)).toContain('/etc/obstacle');
    expect(annotation('desiredDrain', failed.name)).toMatch(/^uncordon-/);

    for (const { root } of sandbox.nodes) rmSync(join(root, 'etc/obstacle'));
    for (const { name } of sandbox.nodes) await holds('/etc/obstacle/x.conf', 'x', name);
  });

  it('starts from its own copy when the config it is on has left the cluster', async () => {
    const old = annotation('currentConfig');
    await sandbox.patchPool('worker', { paused: true });
    await sandbox.delete('70-blocked');
    await sandbox.apply(acme('after the loss'));
    await sandbox.settle();
    await sandbox.admin.delete(MachineConfigs, old);
    await Promise.all(sandbox.nodes.map((node) => node.killDaemon()));
    await sandbox.patchPool('worker', { paused: false });
    for (const { name } of sandbox.nodes) await holds(QUIET_FILE, 'after the loss', name);
  });
});
