import { isInstalledByUs, LEASE_NAME } from '../../shared/api/installation.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { type Resource, resource } from '../../shared/api/resources.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';

/** What Kubernetes puts in every namespace, and our Lease. */
const EXPECTED = ['ServiceAccount/default', 'ConfigMap/kube-root-ca.crt', `Lease/${LEASE_NAME}`];

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean; verbs: string[] }[];
}

async function kindsIn(client: KubeClient, apiVersion: string): Promise<Resource[]> {
  try {
    const { resources } = await client.request<ResourceList>(
      'GET',
      apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`,
    );
    return resources
      .filter(
        ({ kind, namespaced, verbs }) =>
          namespaced && kind !== 'Event' && verbs.includes('list') && verbs.includes('delete'),
      )
      .map(({ kind, name }) => resource(apiVersion, kind, name));
  } catch (error) {
    // An aggregated API that is down, such as a metrics server, must not hold up the uninstall.
    if (hasStatus(error, 404, 503)) return [];
    throw error;
  }
}

/** What else would go with the namespace. After a takeover, that is upstream's Secrets. */
export async function othersInNamespace(client: KubeClient, namespace: string): Promise<KubeObject[]> {
  const { groups } = await client.request<{ groups: { preferredVersion: { groupVersion: string } }[] }>('GET', '/apis');
  const objects: KubeObject[] = [];
  for (const apiVersion of ['v1', ...groups.map((group) => group.preferredVersion.groupVersion)]) {
    const lists = await Promise.all(
      (await kindsIn(client, apiVersion)).map((kind) => client.list(kind, { namespace })),
    );
    objects.push(...lists.flatMap(({ items }) => items));
  }
  return objects
    .filter((object) => !isInstalledByUs(object) && !object.metadata.ownerReferences)
    .filter(({ kind, metadata }) => !EXPECTED.includes(`${kind}/${metadata.name}`));
}
