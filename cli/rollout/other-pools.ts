/** A pause, a pin or a resume is for one pool, so its command says what that means for the others. */
import { findNamed, snapshotOf } from '../../shared/pool/snapshot.js';
import { poolsThatWillTake } from '../../shared/rollout/cross-pool.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
import { clusterState } from '../cluster/live.js';
import type { Suggest } from '../cluster/suggest.js';
import { heldUpgrade } from '../status/report.js';

/** Both are unset for a user who may hold a pool, but not read the rest of the cluster. */
export interface Elsewhere {
  /** The pools that share this one's change, and will still take it. */
  otherPools?: string[];
  /** Says which upgrade waits for Degraded pools. */
  heldUpgrade?: string;
}

export async function elsewhere(client: KubeClient, name: string, suggest: Suggest): Promise<Elsewhere> {
  try {
    const state = await clusterState(client);
    const snapshot = snapshotOf(state);
    const pool = findNamed(snapshot.pools, name);
    const otherPools = pool ? poolsThatWillTake(snapshot, pool).map((other) => other.name) : [];
    return { otherPools, heldUpgrade: heldUpgrade({ state, suggest })?.message };
  } catch (error) {
    if (hasStatus(error, 403)) return {};
    throw error;
  }
}

export const heldUpgradeLines = (message: string | undefined): string[] => (message ? [`Note: ${message}.`] : []);

export function otherPoolsLines(pools: string[] | undefined, verb: 'pause' | 'undo', suggest: Suggest): string[] {
  if (!pools) return ['Other pools may still take the change: you may not read enough of the cluster to tell.'];
  return pools.map(
    (name) => `mcp/${name} will still take the change. To keep it out: ${suggest.mcfg('rollout', verb, `mcp/${name}`)}`,
  );
}
