import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, it } from 'vitest';
import { ALLOW_ANNOTATION } from '../../../shared/api/allow.js';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { NodeAnnotation } from '../../../shared/api/names.js';
import { annotationOf } from '../../../shared/api/node-state.js';
import { Events, MachineConfigNodes, MachineConfigs, Nodes, Pools } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { mcfg } from '../support/cli.js';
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

  const cli = (...args) => mcfg([...args, '--kubeconfig', sandbox.kubeconfig], { all: true });
  const degradedNode = () =>
    eventually(() => {
      const node = sandbox.nodes.find(({ name }) => annotation('state', name) === 'Degraded');
      expect(node).toBeDefined();
      return node;
    });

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
    await eventually(async () => expect((await machine()).spec.repairDrift).toBe(true));
    node.edit(REBOOTING_FILE, { contents: 'mine' });
    await eventually(async () => expect(await ready()).toMatchObject({ reason: 'AnotherWriter', severity: 'Error' }));
    expect(node.reboots - before).toBe(3);

    node.machine.boot = boot;
    await askForRepair('worker-0');
    await holds(REBOOTING_FILE, 'right');
  });

  it('refuses before any drain what cannot be written, and carries on once the obstacle is gone', async () => {
    for (const { root } of sandbox.nodes) {
      mkdirSync(join(root, 'etc'), { recursive: true });
      writeFileSync(join(root, 'etc/obstacle'), 'a file');
    }
    await sandbox.apply(machineConfig('70-blocked', { files: { '/etc/obstacle/x.conf': 'x' } }));
    const failed = await degradedNode();
    expect(annotation('reason', failed.name)).toContain('/etc/obstacle');
    expect(annotation('desiredDrain', failed.name)).toMatch(/^uncordon-/);

    for (const { root } of sandbox.nodes) rmSync(join(root, 'etc/obstacle'));
    for (const { name } of sandbox.nodes) await holds('/etc/obstacle/x.conf', 'x', name);
  });

  it('pulls an image before the drain, so that a wrong name costs no downtime', async () => {
    const [before, drains] = [reboots(), sandbox.nodes.map(({ name }) => annotation('desiredDrain', name))];
    await sandbox.apply(machineConfig('70-image', { osImageURL: 'registry.invalid/os:typo' }));
    expect(await ready((await degradedNode()).name)).toMatchObject({ reason: 'OsUpdateFailed' });
    expect(sandbox.nodes.map(({ name }) => annotation('desiredDrain', name))).toEqual(drains);
    await sandbox.delete('70-image');
    await sandbox.settle();
    expect(reboots()).toEqual(before);
  });

  it('gives up an update whose boot fell back, once its config is deleted', async () => {
    const node = sandbox.node('worker-0');
    const [before, origin] = [node.reboots, annotation('currentConfig')];
    const booted = [];
    const { boot } = node.machine;
    node.spoilNextBoot({ fails: true });
    node.machine.boot = async () => {
      if (booted.length === 0) await sandbox.delete('70-bad');
      await eventually(() => expect(annotation('desiredConfig')).toBe(origin));
      await boot.call(node.machine);
      booted.push(node.machine.bootedKernelArguments());
    };
    await sandbox.apply(machineConfig('70-bad', { kernelArguments: ['bad=1'], files: { '/etc/bad.conf': 'bad' } }));
    await eventually(() => expect(booted).not.toEqual([]));
    await sandbox.settle();
    node.machine.boot = boot;
    expect(booted.flat()).not.toContain('bad=1');
    // The boot that fell back had read the file, so one more follows its removal.
    expect([node.reboots - before, node.read('/etc/bad.conf')]).toEqual([2, undefined]);
  });

  it('fails its health check when a unit that the update changed is failed', async () => {
    const contents = '[Service]\nExecStart=/bin/false\n\n[Install]\nWantedBy=multi-user.target\n';
    // A revert would replace the report within milliseconds.
    await sandbox.patchPool('worker', { rollout: { healthTimeout: '2s', onFailure: 'Halt' } });
    await sandbox.apply(machineConfig('70-unit', { units: [{ name: 'broken.service', enabled: true, contents }] }));
    const { name } = await degradedNode();
    expect(await ready(name)).toMatchObject({
      reason: 'HealthCheckFailed',
      message: expect.stringContaining('broken.service is failed'),
    });
    await sandbox.delete('70-unit');
  });

  it('keeps the secret in a kernel argument out of Events, annotations, status and logs', async () => {
    const kernelArguments = [`rd.iscsi.password=${SECRET}`, `netroot=iscsi:user:${SECRET}@192.0.2.1::::iqn.a`];
    await sandbox.apply(machineConfig('60-karg', { kernelArguments }));
    await sandbox.settle();
    const node = sandbox.node('worker-0');
    const cmdline = node.read('/proc/cmdline');
    writeFileSync(join(node.root, 'proc/cmdline'), 'root=x\n');
    await node.killDaemon();
    const logs = join(sandbox.workdir, 'logs');
    const outlets = {
      node: () => node.object,
      machine: () => machine(),
      pool: () => sandbox.pool('worker'),
      events: () => sandbox.admin.list(Events),
      status: async () => (await cli('status', 'node/worker-0')).all,
      logs: () => readdirSync(logs).map((name) => readFileSync(join(logs, name), 'utf8')),
    };
    for (const [name, read] of Object.entries(outlets)) {
      await eventually(async () => expect(JSON.stringify(await read()), name).toContain('password=(hidden)'));
      expect(JSON.stringify(await read()), name).not.toContain(SECRET);
    }
    writeFileSync(join(node.root, 'proc/cmdline'), cmdline);
    await node.killDaemon();
  });

  it('tells its pool, status and wait of SSH keys that it could not write', async () => {
    const node = sandbox.node('worker-0');
    const passwd = node.read('/etc/passwd');
    writeFileSync(join(node.root, 'etc/passwd'), passwd.replace(/^core:.*\n/m, ''));
    const keys = machineConfig('70-keys');
    keys.spec.config.passwd = { users: [{ name: 'core', sshAuthorizedKeys: ['ssh-ed25519 AAAA'] }] };
    await sandbox.apply(keys);
    await sandbox.settle();
    expect([(await machine()).status.leftOut, (await machine('worker-1')).status.leftOut]).toEqual([
      expect.stringContaining('core'),
      undefined,
    ]);
    expect(findCondition(await machine(), 'ConfigWarning')).toMatchObject({ reason: 'LeftOut', severity: 'Warning' });
    await eventually(() => expect(JSON.stringify(sandbox.pool('worker').status)).toContain('SSH keys'));
    expect((await cli('status')).all).toContain('SSH keys');
    expect((await cli('wait', 'mc/70-keys', '--for=applied', '--timeout=30s')).all).toContain('SSH keys');

    await sandbox.delete('70-keys');
    await eventually(async () => expect((await machine()).status.leftOut).toBeUndefined());
    writeFileSync(join(node.root, 'etc/passwd'), passwd);
  });

  it('refuses by name, and does not repair, a node that runs an on-cluster build', async () => {
    const node = sandbox.node('worker-0');
    const setImage = (image) =>
      sandbox.patchNode(node.name, {
        metadata: { annotations: { [NodeAnnotation.currentImage]: image, [NodeAnnotation.desiredImage]: image } },
      });
    await setImage('registry.example/built:1');
    await eventually(async () => expect(await ready()).toMatchObject({ reason: 'OnClusterBuild', severity: 'Error' }));
    node.edit(QUIET_FILE, { contents: 'wrong' });
    await askForRepair(node.name);
    await eventually(async () =>
      expect((await sandbox.admin.get(Nodes, node.name)).metadata.annotations).not.toHaveProperty([
        NodeAnnotation.repairRequested,
      ]),
    );
    expect(node.read(QUIET_FILE)).toBe('wrong');
    node.edit(QUIET_FILE, { contents: SECRET });
    await setImage(null);
  });

  it('names the config that went, when it refuses to lose its only kubelet unit', async () => {
    const kubelet = {
      name: 'kubelet.service',
      enabled: true,
      contents: '[Service]\nExecStart=/usr/bin/kubelet\n\n[Install]\nWantedBy=multi-user.target\n',
    };
    await sandbox.apply(machineConfig('01-kubelet', { units: [kubelet] }));
    await sandbox.settle();
    for (const { root } of sandbox.nodes) rmSync(join(root, 'usr/lib/systemd/system/kubelet.service'));
    const annotations = { [ALLOW_ANNOTATION]: 'sources-lost,lost-node-unit' };
    await sandbox.admin.patch(Pools, 'worker', { metadata: { annotations } });
    for (const lose of [
      () => sandbox.apply(machineConfig('01-kubelet', { role: 'wroker', units: [kubelet] })),
      () => sandbox.delete('01-kubelet'),
    ]) {
      await lose();
      const { name } = await degradedNode();
      expect(await ready(name)).toMatchObject({
        reason: 'WouldStripNode',
        message: expect.stringContaining('01-kubelet'),
      });
      await sandbox.apply(machineConfig('01-kubelet', { units: [kubelet] }));
      await becomes('Done', name);
    }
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
