import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { writeCredentials } from '../../../controller/server/testing/credentials.js';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { NAMESPACE } from '../../../shared/api/names.js';
import { Budgets, Pods, resource } from '../../../shared/api/resources.js';
import { SAFE_TO_EVICT_ANNOTATION } from '../../../shared/rollout/drain.js';
import { pathOf } from '../../../shared/runtime/client.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';
import { testDirectory } from '../support/processes.js';

const Webhooks = resource('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration');
const inDefault = { namespace: 'default' };
const evictable = { annotations: { [SAFE_TO_EVICT_ANNOTATION]: 'true' } };

describeCluster('the pods in a drain', () => {
  const sandbox = useSandbox({ nodes: 2, masters: 0 });
  let changes = 0;
  const change = () => sandbox.apply(machineConfig('50-change', { files: { '/etc/change': `${++changes}` } }));
  const converges = async () => expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
  const isHeldBy = (text) =>
    eventually(() => expect(findCondition(sandbox.pool('worker'), 'InProgress')?.message).toMatch(text));
  const exists = async (name, where = inDefault) => (await sandbox.admin.get(Pods, name, where)) !== undefined;

  async function addPod(name, metadata = {}, nodeName = 'worker-0') {
    const spec = { nodeName, containers: [{ name: 'main', image: 'none' }] };
    const pod = await sandbox.admin.create(Pods, { metadata: { name, ...inDefault, ...metadata }, spec });
    await eventually(async () =>
      expect(findCondition(await sandbox.admin.get(Pods, name, pod.metadata), 'Ready')?.status).toBe('True'),
    );
  }

  it('keeps each pod that nothing would make again, and names it, until someone allows its eviction', async () => {
    for (const name of ['a', 'b', 'c']) await addPod(name, { labels: { app: name } });
    await change();
    await isHeldBy('will not evict pod default/a: it has no controller');
    await sandbox.admin.patch(Pods, 'a', { metadata: evictable }, inDefault);
    await isHeldBy('will not evict pod default/b');
    const spec = { minAvailable: 0, selector: { matchLabels: { app: 'b' } } };
    await sandbox.admin.create(Budgets, { metadata: { name: 'b', ...inDefault }, spec });
    await eventually(async () => expect(await exists('b')).toBe(false));
    await isHeldBy('will not evict pod default/c');
    expect([await exists('a'), await exists('c'), sandbox.node('worker-0').reboots]).toEqual([false, true, 0]);
    await sandbox.patchPool('worker', { rollout: { evictUnownedPods: true } });
    await converges();
    expect(await exists('c')).toBe(false);
  });

  it("reports a webhook's refusal, whatever its status", async () => {
    const { cert, key } = writeCredentials(testDirectory());
    const webhook = createServer({ cert, key }, async (request, response) => {
      const review = await json(request);
      const { uid, name } = review.request;
      const status = { code: Number(name.slice(3)), message: `${name} cannot migrate` };
      response.setHeader('content-type', 'application/json');
      response.end(JSON.stringify({ ...review, request: undefined, response: { uid, allowed: false, status } }));
    });
    await once(webhook.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => webhook.close().closeAllConnections());
    const names = ['vm-404', 'vm-409', 'vm-429'];
    for (const name of names) await addPod(name, evictable);
    await sandbox.admin.create(Webhooks, {
      metadata: { name: 'vms' },
      webhooks: [
        {
          name: 'vms.example.test',
          clientConfig: { url: `https://127.0.0.1:${webhook.address().port}`, caBundle: btoa(cert) },
          rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods/eviction'] }],
          sideEffects: 'None',
          admissionReviewVersions: ['v1'],
        },
      ],
    });
    const trial = {
      body: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'vm-404' } },
      query: { dryRun: 'All' },
    };
    const eviction = pathOf(Pods, 'vm-404', { ...inDefault, subresource: 'eviction' });
    await eventually(() => expect(sandbox.admin.request('POST', eviction, trial)).rejects.toThrow('cannot migrate'));

    await change();
    for (const name of names) {
      await isHeldBy(new RegExp(`cannot evict pod default/${name}: admission webhook .*${name} cannot migrate`));
      await sandbox.admin.delete(Pods, name, inDefault);
    }
    await sandbox.admin.delete(Webhooks, 'vms');
    await converges();
  });

  it('evicts a controller only while another runs on a node that is not cordoned', async () => {
    const ours = { namespace: NAMESPACE, labels: { 'k8s-app': 'machine-config-controller' }, ...evictable };
    for (const index of [0, 1]) await addPod(`controller-${index}`, ours, `worker-${index}`);
    await change();
    await converges();
    // Nothing replaces these pods, so the second node to drain has the last one.
    expect([await exists('controller-0', ours), await exists('controller-1', ours)].sort()).toEqual([false, true]);
  });
});
