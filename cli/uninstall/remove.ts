import { NAMESPACE } from '../../shared/api/names.js';
import { Events, Nodes, Pods } from '../../shared/api/resources.js';
import { sleep } from '../../shared/runtime/backoff.js';
import { hasStatus, type KubeClient, pathOf } from '../../shared/runtime/client.js';
import { INSTALLED_SELECTOR } from '../services/installation.js';
import type { Found } from './find.js';
import { releaseOf } from './release-node.js';

const POLL_MS = 250;
const CONFLICT_RETRIES = 10;

/** Does not wait for finalizers or dependents, which is what could hang. */
export async function deleteAll(client: KubeClient, found: Found[]): Promise<void> {
  for (const { resource, object } of found) {
    const { name, namespace } = object.metadata;
    await client.delete(resource, name, { namespace, propagationPolicy: 'Background' });
  }
}

/** Waits for our pods to end. Gives the nodes where one did not, as on a node that is down; those pods are forced out. */
export async function untilPodsStop(client: KubeClient, timeoutMs: number): Promise<string[]> {
  const deadline = Date.now() + timeoutMs;
  for (; ; await sleep(POLL_MS)) {
    const { items } = await client.list(Pods, { namespace: NAMESPACE, labelSelector: INSTALLED_SELECTOR });
    if (items.length > 0 && Date.now() < deadline) continue;
    for (const { metadata } of items)
      await client.delete(Pods, metadata.name, { namespace: NAMESPACE, gracePeriodSeconds: 0 });
    return [...new Set(items.flatMap((pod) => pod.spec?.nodeName ?? []))];
  }
}

export async function releaseNode(client: KubeClient, name: string, options: { purge?: boolean }): Promise<void> {
  for (let conflicts = 0; ; conflicts++) {
    const node = await client.get(Nodes, name);
    const release = node && releaseOf(node, options);
    try {
      if (release) await client.patch(Nodes, name, release.patch);
      return;
    } catch (error) {
      if (!hasStatus(error, 404, 409) || conflicts === CONFLICT_RETRIES) throw error;
    }
  }
}

export async function deleteEvents(client: KubeClient): Promise<void> {
  for (const component of ['machine-config-controller', 'machine-config-daemon']) {
    const query = { fieldSelector: `source=${component}` };
    await client.request('DELETE', pathOf(Events, undefined, { namespace: 'default' }), { query });
  }
}
