/** A node that reboots with an evicted pod's volume still attached keeps that pod from starting anywhere else. */
import type { KubeObject, Node, Pod } from '../../shared/api/kubernetes.js';
import { resource } from '../../shared/api/resources.js';
import type { KubeClient } from '../../shared/runtime/client.js';

/** How long a drain waits for volumes. Kubernetes itself detaches them by force after six minutes. */
export const DETACH_TIMEOUT_MS = 300_000;

const Claims = resource<KubeObject & { spec: { volumeName?: string } }>('v1', 'PersistentVolumeClaim');
const Volumes = resource<KubeObject & { spec: { csi?: { driver: string; volumeHandle: string } } }>(
  'v1',
  'PersistentVolume',
);

/** The names under which a Node's status lists the pod's volumes. */
async function volumesOf(client: KubeClient, { metadata, spec }: Pod): Promise<string[]> {
  const names: string[] = [];
  for (const { name, persistentVolumeClaim, ephemeral } of spec?.volumes ?? []) {
    const claimName = ephemeral ? `${metadata.name}-${name}` : persistentVolumeClaim?.claimName;
    const claim = claimName ? await client.get(Claims, claimName, { namespace: metadata.namespace }) : undefined;
    const csi = claim?.spec.volumeName && (await client.get(Volumes, claim.spec.volumeName))?.spec.csi;
    if (csi) names.push(`kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}`);
  }
  return names;
}

/**
 * The volumes that are still attached to a drained node, less those of the pods that stay on it, such as a DaemonSet's.
 * It sends no request if none is attached.
 */
export async function volumesToDetach(client: KubeClient, node: Node, staying: Pod[]): Promise<string[]> {
  const attached = node.status?.volumesAttached?.map(({ name }) => name) ?? [];
  if (attached.length === 0) return [];
  const running = staying.filter((pod) => !pod.metadata.deletionTimestamp);
  const kept = (await Promise.all(running.map((pod) => volumesOf(client, pod)))).flat();
  return attached.filter((name) => !kept.includes(name));
}
