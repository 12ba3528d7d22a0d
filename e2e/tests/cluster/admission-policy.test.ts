import { afterAll, beforeAll, expect, it } from 'vitest';
import { NAMESPACE, NodeAnnotation } from '../../../shared/api/names.js';
import { MachineConfigNodes, MachineConfigs, Nodes, Pods, resource, Secrets } from '../../../shared/api/resources.js';
import { connect } from '../../../shared/runtime/connection.js';
import { describeCluster, eventually, useControlPlane } from '../support/cluster.js';

const RBAC = 'rbac.authorization.k8s.io';
const annotate = (name = 'reason', value = String(Math.random())) => ({
  metadata: { annotations: { [NodeAnnotation[name] ?? name]: value } },
});
const byPolicy = { status: 403, message: expect.stringContaining("ValidatingAdmissionPolicy 'machine-config-daemon'") };
const byRbac = { status: 403, message: expect.stringContaining('cannot') };

const report = (client, name, status = { phase: 'Idle', leftOut: String(Math.random()) }) =>
  client.patch(MachineConfigNodes, name, { status }, { subresource: 'status' });

describeCluster("a daemon's rights", () => {
  const plane = useControlPlane();
  let daemon;
  let unbound;

  beforeAll(async () => {
    for (const name of ['own', 'other']) {
      await plane.admin.create(Nodes, { metadata: { name, labels: { zone: 'a' } } });
      const spec = { node: { name }, pool: { name: 'worker' }, configVersion: { desired: 'rendered-worker-1' } };
      await plane.admin.create(MachineConfigNodes, { metadata: { name }, spec });
    }
    const clientFor = async (node) =>
      connect({ kubeconfig: plane.kubeconfig, token: await plane.tokenFor('machine-config-daemon', node) });
    daemon = await clientFor(await plane.admin.get(Nodes, 'own'));
    unbound = await clientFor(undefined);
    // A policy comes into force a moment after it is stored.
    await eventually(() => expect(report(daemon, 'other')).rejects.toMatchObject(byPolicy));
  });
  afterAll(() => {
    daemon?.close();
    unbound?.close();
  });

  it("include the status of its own MachineConfigNode, and not another's", async () => {
    expect((await report(daemon, 'own')).status.phase).toBe('Idle');
    await expect(report(daemon, 'other')).rejects.toMatchObject(byPolicy);
  });

  it.each([
    { problem: { reason: 'x', severity: 'Error', message: { toString: 1 } } },
    { phase: 'Exploding' },
    { request: { id: 'x' } },
    { configVersion: { current: 'x'.repeat(1000) } },
  ])('exclude a status of the wrong shape (%#)', async (status) => {
    await expect(report(daemon, 'own', status)).rejects.toMatchObject({ status: 422 });
  });

  it('exclude every object when its token names no node', async () => {
    await expect(report(unbound, 'own')).rejects.toThrow('needs a token that is bound to its node');
  });

  it('exclude Nodes, Secrets, pods, and listing or writing configs', async () => {
    for (const kind of [Nodes, Secrets, Pods, MachineConfigs])
      await expect(daemon.list(kind)).rejects.toMatchObject(byRbac);
    await expect(daemon.create(MachineConfigs, { metadata: { name: 'x' } })).rejects.toMatchObject(byRbac);
  });

  it('exclude its own Node and its own orders, even when someone grants it more', async () => {
    const writes = [
      () => daemon.patch(Nodes, 'own', annotate()),
      () => daemon.patch(Nodes, 'own', { spec: { unschedulable: true } }),
      () => daemon.patch(Nodes, 'own', annotate(), { subresource: 'status' }),
      () => daemon.patch(MachineConfigNodes, 'own', { spec: { grant: { id: 'mine' } } }),
      () => daemon.delete(MachineConfigNodes, 'own'),
    ];
    for (const write of writes) await expect(write()).rejects.toMatchObject(byRbac);

    const metadata = { name: 'too-generous' };
    const rules = [{ apiGroups: ['*'], resources: ['nodes', 'nodes/status', 'machineconfignodes'], verbs: ['*'] }];
    await plane.admin.create(resource(`${RBAC}/v1`, 'ClusterRole'), { metadata, rules });
    await plane.admin.create(resource(`${RBAC}/v1`, 'ClusterRoleBinding'), {
      metadata,
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: metadata.name },
      subjects: [{ kind: 'ServiceAccount', name: 'machine-config-daemon', namespace: NAMESPACE }],
    });
    await eventually(() => daemon.list(Nodes));
    for (const write of writes) await expect(write()).rejects.toMatchObject(byPolicy);
  });

  it('do not limit anyone else', async () => {
    const patch = { spec: { unschedulable: true } };
    expect(await plane.admin.patch(Nodes, 'other', patch)).toMatchObject(patch);
  });
});
