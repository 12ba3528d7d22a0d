import { INSTALLED_SELECTOR } from '../../shared/api/installation.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { Events, Nodes, Pods } from '../../shared/api/resources.js';
import { hasStatus, type KubeClient, pathOf } from '../../shared/runtime/client.js';
import type { Found } from './find.js';
import { pollUntilNone } from './poll.js';
import { releaseOf } from './release-node.js';

const CONFLICT_RETRIES = 10;

/** Does not wait for finalizers or dependents, which is what could hang. */
export async function deleteAll(client: KubeClient, found: Found[]): Promise<void> {
  for (const { resource, object } of found) {
    const { name, namespace } = object.metadata;
    await client.delete(resource, name, { namespace, propagationPolicy: 'Background' });
  }
}

/**
 * Deletes workloads, and waits for those of our pods that `selector` picks. Gives the nodes where one did not end, as
 * on a node that is down; those pods are forced out.
 */
export async function stopWorkloads(
  client: KubeClient,
  workloads: Found[],
  { namespace, selector, timeoutMs }: { namespace?: string; selector: string; timeoutMs: number },
): Promise<string[]> {
  await deleteAll(client, workloads);
  const selection = { namespace, labelSelector: `${INSTALLED_SELECTOR},${selector}` };
  const stuck = await pollUntilNone(async () => (await client.list(Pods, selection)).items, timeoutMs);
  for (const { metadata } of stuck)
    await client.delete(Pods, metadata.name, { namespace: metadata.namespace, gracePeriodSeconds: 0 });
  return stuck.flatMap((pod) => pod.spec?.nodeName ?? []);
}

export async function releaseNode(
  client: KubeClient,
  name: string,
  options: { purge?: boolean },
  machine?: MachineConfigNode,
): Promise<void> {
  for (let conflicts = 0; ; conflicts++) {
    const node = await client.get(Nodes, name);
    const release = node && releaseOf(node, options, machine);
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
