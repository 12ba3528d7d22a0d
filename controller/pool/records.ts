/** Keeps each pool's PoolRollout, and the rendered configs that it names, for as long as the pool may come back. */
import type { KubeObject, OwnerReference } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool, PoolRollout, PoolStatus } from '../../shared/api/pool.js';
import { MachineConfigs, PoolRollouts, Pools } from '../../shared/api/resources.js';
import { firstRecord, recordedPart } from '../../shared/pool/record.js';
import { type Context, timeOf, type WakeAt } from '../context.js';
import { isSameJson } from '../requests.js';

const RETENTION_MS = 30 * 24 * 3_600_000;

export async function recordOf({ client, caches }: Context, pool: MachineConfigPool): Promise<PoolRollout> {
  const known = caches.rollouts.get(pool.metadata.name);
  if (known) return known;
  const created = await client.create(PoolRollouts, firstRecord(pool));
  caches.rollouts.observe(created);
  return created;
}

async function write({ client, caches }: Context, record: PoolRollout, status: PoolRollout['status']): Promise<void> {
  caches.rollouts.observe(await client.replace(PoolRollouts, { ...record, status }));
}

/** It fails with a conflict if a request has arrived since `record` was read. A new timing alone is not worth a write. */
export async function storeRecord(context: Context, record: PoolRollout, status: PoolStatus): Promise<void> {
  const recorded = recordedPart(status);
  if (!isSameJson({ ...recorded, timing: record.status?.timing }, record.status))
    await write(context, record, recorded);
}

/** Other pools count from this time how long to leave a deleted pool's nodes alone. */
export async function noteDeletedPools(context: Context): Promise<void> {
  for (const record of context.caches.rollouts.list()) {
    if (record.status?.poolDeletedAt || context.caches.pools.get(record.metadata.name)) continue;
    await write(context, record, { ...record.status, poolDeletedAt: timeOf(context).toISOString() });
  }
}

/** Deletes the record of a pool that has been gone for long enough. */
export async function expireRecord({ client, caches, clock }: Context, name: string): Promise<WakeAt> {
  const { metadata, status } = caches.rollouts.get(name) ?? {};
  if (!metadata || !status?.poolDeletedAt) return undefined;
  const expires = Date.parse(status.poolDeletedAt) + RETENTION_MS;
  if (expires > clock.now()) return expires;
  await client.delete(PoolRollouts, name, { uid: metadata.uid, resourceVersion: metadata.resourceVersion });
  return undefined;
}

/** With the record as a second owner, the garbage collector leaves a rendered config when its pool is deleted. */
export function ownersOf(pool: KubeObject, record: KubeObject): OwnerReference[] {
  const { name, uid = '' } = pool.metadata;
  return [
    { apiVersion: Pools.apiVersion, kind: Pools.kind, name, uid, controller: true, blockOwnerDeletion: true },
    { apiVersion: PoolRollouts.apiVersion, kind: PoolRollouts.kind, name, uid: record.metadata.uid ?? '' },
  ];
}

/**
 * Gives a pool that was created again its configs back. Those from before the record are not written to, unless the pool
 * is pinned to one.
 */
export async function adoptHistory(
  { client, caches }: Context,
  pool: MachineConfigPool,
  record: PoolRollout,
): Promise<void> {
  if (pool.metadata.deletionTimestamp) return;
  const owners = ownersOf(pool, record);
  const isOurs = ({ kind, name }: OwnerReference): boolean =>
    owners.some((each) => each.kind === kind && each.name === name);
  for (const { name } of pool.status?.revisions ?? []) {
    const config = caches.configs.get(name);
    const present = config?.metadata.ownerReferences ?? [];
    const isKept = present.some(
      (each) => isOurs(each) && (each.kind === PoolRollouts.kind || name === record.spec?.pin),
    );
    if (!config || !isKept || owners.every(({ uid }) => present.some((each) => each.uid === uid))) continue;
    const ownerReferences = [...owners, ...present.filter((each) => !isOurs(each))];
    const patch = { metadata: { resourceVersion: config.metadata.resourceVersion, ownerReferences } };
    caches.configs.observe(await client.patch(MachineConfigs, name, patch));
  }
}
