/** What a pool's own spec and status say about its rollout. */
import { parseDuration } from '../api/duration.js';
import { PoolAnnotation } from '../api/names.js';
import type { Halt, MachineConfigPool, Revision } from '../api/pool.js';

// The CRD's limit. A pool that was stored before it had one may hold more than a date can.
const YEAR_MS = 8760 * 3_600_000;

/** One of the durations in `spec.rollout`, in milliseconds. Zero when unset. */
export function rolloutTime(pool: MachineConfigPool, field: 'settle' | 'soak' | 'healthTimeout'): number {
  return Math.min(parseDuration(pool.spec.rollout?.[field] ?? '0') ?? 0, YEAR_MS);
}

export function revisionOf(pool: MachineConfigPool, config: string | undefined): Revision | undefined {
  return pool.status?.revisions?.findLast(({ name }) => name === config);
}

/** The last config that every node of the pool reached. A pool with no nodes reaches any config, and proves none. */
export function completedConfig(pool: MachineConfigPool): string | undefined {
  const name = pool.status?.configuration?.name;
  return revisionOf(pool, name)?.ran === false ? undefined : name;
}

export function pinOf(pool: MachineConfigPool): string | undefined {
  return pool.metadata.annotations?.[PoolAnnotation.pinnedConfig] || undefined;
}

export function isResumed({ metadata, status }: MachineConfigPool): boolean {
  return status?.halt !== undefined && metadata.annotations?.[PoolAnnotation.resumeHalt] === status.halt.since;
}

/** The halt that stops the pool's rollout of `target`. One that is resumed, or is about another config, stops nothing. */
export function haltOf(
  pool: MachineConfigPool,
  target = pinOf(pool) ?? pool.spec.configuration?.name,
): Halt | undefined {
  const halt = pool.status?.halt;
  return halt?.config === target && !isResumed(pool) ? halt : undefined;
}
