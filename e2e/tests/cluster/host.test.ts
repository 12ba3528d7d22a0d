import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, it } from 'vitest';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { NAMESPACE as namespace } from '../../../shared/api/names.js';
import { Events, MachineConfigNodes, MachineConfigs, Nodes, Pools, Secrets } from '../../../shared/api/resources.js';
import { connect } from '../../../shared/runtime/connection.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { parseYaml } from '../../../shared/yaml/parse.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { writeKubeconfig } from '../../simulator/control-plane/credentials.js';
import { eventsOf } from '../../simulator/history.js';
import { mcfg } from '../support/cli.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';

const NODES = ['worker-0', 'worker-1', 'worker-2', 'worker-3'];
const only = (label) => ({ nodeSelector: { matchLabels: { [label]: 'true' } } });
const motd = (text, values) => ({ host: { values, files: [{ path: '/etc/motd', text }] } });
const BREAKS_KUBELET = { kernelArguments: ['sim.fault=not-ready'] };

function useHelpers(sandbox) {
  return {
    converges: async () => {
      expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
      expect(await sandbox.judge()).toEqual([]);
    },
    label: (node, labels) => sandbox.patchNode(node, { metadata: { labels } }),
    everywhere: (path) => NODES.map((name) => sandbox.node(name).read(path)),
    reboots: () => NODES.map((name) => sandbox.node(name).reboots),
  };
}

describeCluster('groups', () => {
  const sandbox = useSandbox({ nodes: 4, masters: 0, os: 'debian' });
  const { converges, label, everywhere, reboots } = useHelpers(sandbox);
  const group = (name, text = name) =>
    machineConfig(`50-${name}`, { ...only(name), files: { [`/etc/${name}`]: text } });
  const order = () => {
    const target = sandbox.pool('worker').spec.configuration.name;
    return [
      ...new Set(eventsOf(sandbox.history.events, 'node').flatMap((e) => (e.facts?.desired === target ? e.node : []))),
    ];
  };

  beforeAll(async () => {
    await label('worker-1', { gpu: 'true' });
    await label('worker-2', { gpu: 'true', storage: 'true' });
    await label('worker-3', { storage: 'true' });
  });

  it('add up, each with a canary that it reaches, and disturb no other node', async () => {
    await sandbox.apply(group('gpu'), group('storage'));
    await converges();
    expect(everywhere('/etc/gpu')).toEqual([undefined, 'gpu', 'gpu', undefined]);
    expect(everywhere('/etc/storage')).toEqual([undefined, undefined, 'storage', 'storage']);
    expect([reboots(), order()]).toEqual([
      [0, 1, 1, 1],
      ['worker-1', 'worker-2', 'worker-0', 'worker-3'],
    ]);
  });

  it('are planned node by node', async () => {
    const input = JSON.stringify(group('storage', 'new'));
    const plan = async (...args) =>
      JSON.parse(
        (await mcfg(['plan', '-f', '-', '-o', 'json', '--kubeconfig', sandbox.kubeconfig, ...args], { input })).stdout,
      );
    expect(await plan()).toMatchObject({ reboots: 2, pools: [{ changes: [{ group: '50-storage' }] }, {}] });
    expect((await plan('--node', 'worker-1')).pools).toMatchObject([{ changes: [] }]);
  });

  it('follow a label that is added or removed', async () => {
    await label('worker-0', { gpu: 'true' });
    await label('worker-2', { gpu: null });
    await converges();
    expect([everywhere('/etc/gpu'), reboots()]).toEqual([
      ['gpu', 'gpu', undefined, undefined],
      [1, 1, 2, 1],
    ]);
  });

  it('let a bad part reach one node, though a good one comes with it', async () => {
    await sandbox.patchPool('worker', { maxUnavailable: 4 });
    await sandbox.apply(group('gpu', 'good'), machineConfig('60-bad', { ...only('storage'), ...BREAKS_KUBELET }));
    await sandbox.settle();
    expect(sandbox.pool('worker').status.halt).toMatchObject({ node: 'worker-2' });
    expect(order()).toEqual(['worker-0', 'worker-2']);
    await sandbox.delete('60-bad');
    await converges();
  });
});

describeCluster('values', () => {
  const sandbox = useSandbox({ nodes: 4, masters: 0, os: 'debian' });
  const { converges, label, everywhere, reboots } = useHelpers(sandbox);
  const values = { NAME: { node: 'Name' }, RACK: { label: 'rack', default: 'none' } };

  it('are inserted as text, and changed with the label', async () => {
    await label('worker-0', { rack: 'a' });
    await sandbox.apply(machineConfig('50-motd', motd('$(values.NAME) $(values.RACK) $$(values.X)', values)));
    await converges();
    expect(everywhere('/etc/motd').slice(0, 2)).toEqual(['worker-0 a $(values.X)', 'worker-1 none $(values.X)']);
    await label('worker-1', { rack: 'b' });
    await converges();
    expect(sandbox.node('worker-1').read('/etc/motd')).toBe('worker-1 b $(values.X)');
    await sandbox.delete('50-motd');
    await converges();
  });

  it('that a node lacks are refused before the drain', async () => {
    const before = reboots();
    await sandbox.apply(machineConfig('50-ip', motd('$(values.IP)', { IP: { node: 'ExternalIP' } })));
    expect((await sandbox.settle()).problems.join()).toContain('this node has no node ExternalIP, for the value IP');
    expect([reboots(), (await sandbox.admin.get(Nodes, 'worker-0')).spec.unschedulable]).toEqual([before, undefined]);
    await sandbox.delete('50-ip');
    await converges();
  });

  it('that break a node reach one, which goes back, and a correction lifts the halt', async () => {
    await sandbox.apply(machineConfig('50-bad', { ...only('bad'), ...BREAKS_KUBELET }));
    await converges();
    const before = reboots();
    await sandbox.patchPool('worker', { maxUnavailable: 4 });
    for (const name of NODES) await label(name, { bad: 'true' });
    await sandbox.settle();
    expect(sandbox.pool('worker').status.halt).toMatchObject({ cause: 'Inputs', node: 'worker-0' });
    expect(reboots().map((count, at) => count - before[at])).toEqual([2, 0, 0, 0]);
    expect((await sandbox.admin.get(Nodes, 'worker-0')).spec.unschedulable).toBeUndefined();
    for (const name of NODES) await label(name, { bad: null });
    await converges();
    expect(sandbox.pool('worker').status.halt).toBeUndefined();
  });
});

describeCluster('a Secret', () => {
  const sandbox = useSandbox({ nodes: 4, masters: 0, os: 'debian' });
  const { converges, label, everywhere } = useHelpers(sandbox);
  const store = (auth) =>
    sandbox.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'mirror', namespace }, stringData: { auth } });
  const target = () => sandbox.pool('worker').spec.configuration.name;
  const config = machineConfig('50-auth', {
    ...only('gpu'),
    ...motd('$(values.A)', { A: { secret: { name: 'mirror', key: 'auth' } } }),
  });
  const reaches = (text) =>
    eventually(async () => {
      await sandbox.settle();
      expect(everywhere('/etc/motd')).toEqual([undefined, text, text, undefined]);
    });

  it('holds the pool until it exists, and then reaches only its group, in a private file', async () => {
    for (const name of ['worker-1', 'worker-2']) await label(name, { gpu: 'true' });
    await sandbox.apply(config);
    await eventually(() =>
      expect(findCondition(sandbox.pool('worker'), 'RenderDegraded').message).toContain(
        'mirror in openshift-machine-config-operator does not exist',
      ),
    );
    await store('hunter2-first');
    await reaches('hunter2-first');
    expect(statSync(join(sandbox.node('worker-1').root, 'etc/motd')).mode & 0o777).toBe(0o600);
    await converges();
  });

  it('rolls out when its value changes, and not when its labels do', async () => {
    const before = target();
    await sandbox.admin.patch(Secrets, 'mirror', { metadata: { labels: { a: 'b' } } }, { namespace });
    await converges();
    expect(target()).toBe(before);
    await store('hunter2-second');
    await reaches('hunter2-second');
    expect(target()).not.toBe(before);
  });

  it('is in no object, log or output, even when its file drifts', async () => {
    sandbox.node('worker-1').edit('/etc/motd', { contents: 'by hand' });
    await sandbox.settle();
    const lists = await Promise.all(
      [MachineConfigs, MachineConfigNodes, Nodes, Pools, Events].map((kind) => sandbox.admin.list(kind)),
    );
    const logs = readdirSync(sandbox.workdir, { recursive: true }).filter((name) => /^(logs\/)?[^/]*\.log$/.test(name));
    expect(logs.length).toBeGreaterThan(1);
    const commands = [
      ['status', 'node/worker-1'],
      ['plan', '--delete', '50-auth', '--show-secrets'],
    ];
    const runs = await Promise.all(commands.map((args) => mcfg([...args, '--kubeconfig', sandbox.kubeconfig])));
    const all = JSON.stringify([
      lists,
      logs.map((name) => readFileSync(join(sandbox.workdir, name), 'utf8')),
      runs.map(({ stdout }) => stdout),
    ]);
    expect(all).toContain('/etc/motd');
    for (const form of ['hunter2', Buffer.from('hunter2-second').toString('base64')]) expect(all).not.toContain(form);
  });

  it("cannot be had with the credentials of another group's node", async () => {
    const { admin, controlPlane: plane, workdir } = sandbox;
    const kubeconfig = join(workdir, 'outsider');
    const token = await plane.tokenFor('machine-config-daemon', await admin.get(Nodes, 'worker-0'));
    writeKubeconfig(kubeconfig, { server: plane.server, ca: plane.ca, token });
    const outsider = connect({ kubeconfig });
    const status = (name, fields) =>
      outsider.patch(MachineConfigNodes, name, { status: fields }, { subresource: 'status' });
    const { publicKey, inputs } = (await admin.get(MachineConfigNodes, 'worker-1')).status;
    await expect(outsider.get(Secrets, 'mirror', { namespace })).rejects.toThrow('forbidden');
    await expect(outsider.patch(Nodes, 'worker-0', { metadata: { labels: { gpu: 'true' } } })).rejects.toThrow(
      'forbidden',
    );
    await expect(
      outsider.patch(MachineConfigNodes, 'worker-0', { spec: { operation: { inputs: { groups: ['50-auth'] } } } }),
    ).rejects.toThrow('forbidden');
    await expect(status('worker-1', { publicKey: 'mine' })).rejects.toThrow('its own node');
    await status('worker-0', { publicKey, inputs });
    outsider.close();
    await sandbox.pass(5000);
    expect((await admin.get(MachineConfigNodes, 'worker-0')).spec.sealed).toBeUndefined();
  });
});

describeCluster('the examples of spec.host', () => {
  const sandbox = useSandbox({ nodes: 1, masters: 0, os: 'debian' });
  const directory = packagePath('manifests/examples/host');

  it('roll out together, and come off again', async () => {
    const objects = readdirSync(directory).flatMap((name) => parseYaml(readFileSync(join(directory, name), 'utf8')));
    await sandbox.apply(
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'mirror', namespace }, stringData: { auth: 'abcd' } },
      ...objects,
    );
    expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
    const node = sandbox.node('worker-0');
    expect(node.read('/etc/default/kubelet')).toMatch(/--node-ip=\d+\.\d+/);
    expect(node.read('/var/lib/dpkg/status')).toContain('open-iscsi');
    for (const { kind, metadata } of objects) await sandbox.delete(`${kind}/${metadata.name}`);
    expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
    expect([node.read('/etc/default/kubelet'), node.read('/var/lib/dpkg/status')]).toEqual([undefined, '']);
  });
});
