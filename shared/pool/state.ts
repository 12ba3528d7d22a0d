/** What a pool's own spec and status say about its rollout. */
import { parseDuration } from '../api/duration.js';
import { PoolAnnotation } from '../api/names.js';
import type { Halt, MachineConfigPool, Revision } from '../api/pool.js';

/** One of the durations in `spec.rollout`, in milliseconds. Zero when unset. */
export function rolloutTime(pool: MachineConfigPool, field: 'settle' | 'soak' | 'healthTimeout'): number {
  return parseDuration(pool.spec.rollout?.[field] ?? '0') ?? 0;
}

export function revisionOf(pool: MachineConfigPool, config: string | undefined): Revision | undefined {
  return pool.status?.revisions?.findLast(({ name }) => name === config);
}

/** The last config that every node of the pool reached. */
export function completedConfig(pool: MachineConfigPool): string | undefined {
  return pool.status?.configuration?.name;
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
