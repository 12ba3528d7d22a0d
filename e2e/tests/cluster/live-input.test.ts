import { expect, it } from 'vitest';
import { machineConfig } from '../../../shared/disk/testing/configs.js';
import { describeCluster, kubectl, useControlPlane } from '../support/cluster.js';
import { mcfgJson, written } from '../support/offline.js';

const bundle = (text) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'user-ca-bundle', namespace: 'openshift-config' },
  data: { 'ca-bundle.crt': text },
});
const TUNED = {
  apiVersion: 'tuned.openshift.io/v1',
  kind: 'Tuned',
  metadata: { name: 'a', namespace: 'a' },
  spec: { recommend: [{ machineConfigLabels: { a: 'b' } }] },
};

describeCluster('input that cannot be evaluated, beside a live cluster', () => {
  const cluster = useControlPlane();

  it("is Unknown unless it equals the cluster's copy, also where the cluster does not serve its kind", async () => {
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'openshift-config' } };
    const stored = [namespace, bundle('old'), machineConfig({ name: '50-a', role: 'worker' })];
    await kubectl(cluster, ['apply', '-f', written(stored)], { reject: true });
    const unknownIn = async (object) =>
      (await mcfgJson(['plan', '-f', written(object), '--kubeconfig', cluster.kubeconfig])).json.unknown ?? [];
    expect(await Promise.all([bundle('old'), bundle('new'), TUNED].map(unknownIn))).toMatchObject([
      [],
      [{ what: 'ConfigMap user-ca-bundle' }],
      [{ what: 'Tuned a' }],
    ]);
  });
});
