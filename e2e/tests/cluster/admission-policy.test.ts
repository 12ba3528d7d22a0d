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
    await eventually(() => expect(daemon.patch(Nodes, 'other', annotate())).rejects.toMatchObject(byPolicy));
  });
  afterAll(() => {
    daemon?.close();
    unbound?.close();
  });

  it('include the annotations that report and ask, and none that grants, answers or belongs to another', async () => {
    const writable = [];
    for (const name of [...Object.keys(NodeAnnotation), 'k8s.ovn.org/node-subnets']) {
      await plane.admin.patch(Nodes, 'own', annotate(name));
      const write = (patch, verb) =>
        daemon.patch(Nodes, 'own', patch).then(
          () => writable.push(`${verb} ${name}`),
          (error) => expect(error).toMatchObject(byPolicy),
        );
      await write(annotate(name), 'change');
      await write(annotate(name, null), 'remove');
      await plane.admin.patch(Nodes, 'own', annotate(name, null));
      await write(annotate(name), 'add');
    }
    const own = ['currentConfig', 'state', 'reason', 'desiredDrain', 'postConfigAction', 'firstPivotConfig'];
    own.push('updateProgress', 'disruptionRequested', 'automaticRepairs', 'leftOut');
    const expected = own.flatMap((name) => ['add', 'change', 'remove'].map((verb) => `${verb} ${name}`));
    expected.push('add desiredConfig', 'add currentImage', 'remove repairRequested');
    expect(writable.sort()).toEqual(expected.sort());
  });

  it.each([
    ['a new label', { metadata: { labels: { 'node-role.kubernetes.io/master': '' } } }],
    ['the removal of all labels', { metadata: { labels: null } }],
    ['a cordon', { spec: { unschedulable: true } }],
    ['a taint', { spec: { taints: [{ key: 'a', effect: 'NoSchedule' }] } }],
    ['a finalizer', { metadata: { finalizers: ['example.com/hold'] } }],
    ['an owner', { metadata: { ownerReferences: [{ apiVersion: 'v1', kind: 'Node', name: 'gone', uid: '1' }] } }],
  ])('exclude %s on its own Node', async (_, patch) => {
    await expect(daemon.patch(Nodes, 'own', patch)).rejects.toMatchObject(byPolicy);
  });

  it("include the status of its own MachineConfigNode, and not another's", async () => {
    const patch = { status: { configVersion: { current: 'rendered-worker-1', desired: 'rendered-worker-1' } } };
    const write = (name) => daemon.patch(MachineConfigNodes, name, patch, { subresource: 'status' });
    expect(await write('own')).toMatchObject(patch);
    await expect(write('other')).rejects.toMatchObject(byPolicy);
  });

  it('exclude every Node when its token names none', async () => {
    await expect(unbound.patch(Nodes, 'own', annotate())).rejects.toThrow('needs a token that is bound to its node');
  });

  it('exclude Secrets, pods, and listing or writing configs', async () => {
    for (const kind of [Secrets, Pods, MachineConfigs]) await expect(daemon.list(kind)).rejects.toMatchObject(byRbac);
    await expect(daemon.create(MachineConfigs, { metadata: { name: 'x' } })).rejects.toMatchObject(byRbac);
  });

  it('do not grow when someone grants it nodes/status', async () => {
    const throughStatus = (name, patch) => daemon.patch(Nodes, name, patch, { subresource: 'status' });
    await expect(throughStatus('own', annotate())).rejects.toMatchObject(byRbac);

    const metadata = { name: 'too-generous' };
    const rules = [{ apiGroups: [''], resources: ['nodes/status'], verbs: ['patch'] }];
    await plane.admin.create(resource(`${RBAC}/v1`, 'ClusterRole'), { metadata, rules });
    await plane.admin.create(resource(`${RBAC}/v1`, 'ClusterRoleBinding'), {
      metadata,
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: metadata.name },
      subjects: [{ kind: 'ServiceAccount', name: 'machine-config-daemon', namespace: NAMESPACE }],
    });
    await eventually(() => throughStatus('own', annotate()));

    await expect(throughStatus('other', annotate())).rejects.toMatchObject(byPolicy);
    await expect(throughStatus('own', { metadata: { labels: { zone: 'b' } } })).rejects.toMatchObject(byPolicy);
    const ready = { status: { conditions: [{ type: 'Ready', status: 'True' }] } };
    await expect(throughStatus('own', ready)).rejects.toMatchObject(byPolicy);
  });

  it('do not limit anyone else', async () => {
    const patch = { spec: { unschedulable: true } };
    expect(await plane.admin.patch(Nodes, 'other', patch)).toMatchObject(patch);
  });
});
