/** The writes behind `mcfg rollout`, which the simulator makes too. */
import { NodeAnnotation, PoolAnnotation } from '../api/names.js';
import type { MachineConfigPool, RolloutRequests } from '../api/pool.js';
import { Nodes, PoolRollouts, Pools } from '../api/resources.js';
import { UserError } from '../errors.js';
import { withRecord } from '../pool/record.js';
import { haltOf, pinOf } from '../pool/state.js';
import { hasStatus, type KubeClient, unlessStatus } from './client.js';
import { inParallel } from './parallel.js';

const PARALLEL_WRITES = 16;

export type Hold = 'pause' | 'halt' | 'pin';

/** The pool with its latest requests. Whoever may not read its record goes by the copy in its status. */
export async function joinRecord(client: KubeClient, pool: MachineConfigPool): Promise<MachineConfigPool> {
  const record = await unlessStatus(client.get(PoolRollouts, pool.metadata.name), 403);
  return withRecord(pool, record ? [record] : []);
}

async function request(
  client: KubeClient,
  pool: string,
  spec: { [K in keyof RolloutRequests]: RolloutRequests[K] | null },
): Promise<void> {
  if (await unlessStatus(client.patch(PoolRollouts, pool, { spec }), 404)) return;
  const hint = "Install this release's manifests, and let its controller start.";
  throw new UserError(`pool ${pool} has no PoolRollout`, hint);
}

/** Null lifts the pin. An annotation would overrule either, so it goes, but only once the record is right. */
export async function setPin(client: KubeClient, { metadata }: MachineConfigPool, pin: string | null): Promise<void> {
  await request(client, metadata.name, { pin });
  if (metadata.annotations?.[PoolAnnotation.pinnedConfig])
    await client.patch(Pools, metadata.name, { metadata: { annotations: { [PoolAnnotation.pinnedConfig]: null } } });
}

/** `request` must differ from each node's last. Null drops the reboots that have not begun. */
export async function requestReboots(client: KubeClient, nodes: string[], request: string | null): Promise<void> {
  const patch = { metadata: { annotations: { [NodeAnnotation.rebootRequested]: request } } };
  await inParallel(nodes, PARALLEL_WRITES, (name) =>
    client.patch(Nodes, name, patch).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    }),
  );
}

/** A pin goes only by itself, so that lifting a pause never also lets in the config that an undo kept out. */
export async function resumePool(client: KubeClient, stored: MachineConfigPool): Promise<Hold[]> {
  const pool = await joinRecord(client, stored);
  const [{ name }, { paused }, halt] = [pool.metadata, pool.spec, haltOf(pool)];
  if (halt) await request(client, name, { resume: halt.since });
  if (paused) await client.patch(Pools, name, { spec: { paused: false } });
  if (paused || halt) return [...(paused ? (['pause'] as const) : []), ...(halt ? (['halt'] as const) : [])];
  if (!pinOf(pool)) return [];
  await setPin(client, pool, null);
  return ['pin'];
}
