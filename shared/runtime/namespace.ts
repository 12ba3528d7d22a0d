/** mcfg can be installed in any namespace. */
import { LEASE_NAME } from '../api/installation.js';
import type { Lease } from '../api/kubernetes.js';
import { NAMESPACE } from '../api/names.js';
import { Leases } from '../api/resources.js';
import { hasStatus, type KubeClient } from './client.js';

/** For the controller: where its Lease, its hooks and the Secrets that it may read are. */
export const ownNamespace = (): string => process.env.POD_NAMESPACE || NAMESPACE;

/** For the CLI: the controller's Lease. If an earlier install left one in another namespace, the latest renewed. */
export async function findLease(client: KubeClient): Promise<Lease | undefined> {
  try {
    const { items } = await client.list(Leases, { fieldSelector: `metadata.name=${LEASE_NAME}` });
    const renewal = ({ spec }: Lease): number => Date.parse(spec?.renewTime ?? '') || 0;
    return items.sort((a, b) => renewal(b) - renewal(a))[0];
  } catch (error) {
    // A user who may look only in the usual namespace learns nothing from finding none there.
    const usual = hasStatus(error, 403) && (await client.get(Leases, LEASE_NAME, { namespace: NAMESPACE }));
    if (usual) return usual;
    throw error;
  }
}
