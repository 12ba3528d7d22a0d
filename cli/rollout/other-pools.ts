/** A pause or a pin holds one pool, so `pause` and `undo` name the others that share its change. */
import { findNamed, snapshotOf } from '../../shared/pool/snapshot.js';
import { poolsThatWillTake } from '../../shared/rollout/cross-pool.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
import { clusterState } from '../cluster/live.js';
import type { Suggest } from '../cluster/suggest.js';

/** Undefined for a user who may hold a pool, but not read the rest of the cluster. */
export async function otherPoolsOf(client: KubeClient, name: string): Promise<string[] | undefined> {
  try {
    const snapshot = snapshotOf(await clusterState(client));
    const pool = findNamed(snapshot.pools, name);
    return pool ? poolsThatWillTake(snapshot, pool).map((other) => other.name) : [];
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}

export function otherPoolsLines(pools: string[] | undefined, verb: 'pause' | 'undo', suggest: Suggest): string[] {
  if (!pools) return ['Other pools may still take the change: you may not read enough of the cluster to tell.'];
  return pools.map(
    (name) => `mcp/${name} will still take the change. To keep it out: ${suggest.mcfg('rollout', verb, `mcp/${name}`)}`,
  );
}
