/** What keeps a pool from following its sources, as a reader of the pool sees it. */
import { PoolAnnotation } from '../api/names.js';
import type { Halt, MachineConfigPool } from '../api/pool.js';

export function pinOf(pool: MachineConfigPool): string | undefined {
  return pool.metadata.annotations?.[PoolAnnotation.pinnedConfig] || undefined;
}

/** A halt holds nothing up while the pool is pinned to another config. */
export function haltInForce(pool: MachineConfigPool): Halt | undefined {
  const halt = pool.status?.halt;
  return halt && halt.config === (pinOf(pool) ?? halt.config) ? halt : undefined;
}
