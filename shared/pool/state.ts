/** What a pool's own spec and status say about its rollout. */
import { parseDuration } from '../api/duration.js';
import { PoolAnnotation } from '../api/names.js';
import type { Halt, MachineConfigPool, Revision, RolloutSettings, RolloutSpec } from '../api/pool.js';

// The CRD's limit. A pool that was stored before it had one may hold more than a date can.
const YEAR_MS = 8760 * 3_600_000;

const DEFAULTS: RolloutSettings = { steps: [], soak: '0s', healthTimeout: '0s', onFailure: 'Halt' };

/** The pool's `spec.rollout`, with the defaults filled in. Without a health check, nothing is reverted. */
export function rolloutOf({ spec, status }: MachineConfigPool): RolloutSpec & RolloutSettings {
  const settings = { ...DEFAULTS, ...status?.defaults, ...spec.rollout };
  return parseDuration(settings.healthTimeout) === 0 ? { ...settings, onFailure: 'Halt' } : settings;
}

/** One of the pool's durations, in milliseconds. */
export function rolloutTime(pool: MachineConfigPool, field: 'settle' | 'soak' | 'healthTimeout'): number {
  return Math.min(parseDuration(rolloutOf(pool)[field] ?? '0') ?? YEAR_MS, YEAR_MS);
}

export function revisionOf(pool: MachineConfigPool, config: string | undefined): Revision | undefined {
  return pool.status?.revisions?.findLast(({ name }) => name === config);
}

/** The last config that every node of the pool reached. A pool with no nodes reaches any config, and proves none. */
export function completedConfig(pool: MachineConfigPool): string | undefined {
  const name = pool.status?.configuration?.name;
  return revisionOf(pool, name)?.ran === false ? undefined : name;
}

/** Whether the config has passed the pool's canary steps or, in a pool with none, has reached all of its nodes. */
export function isProven(pool: MachineConfigPool, config: string | undefined): boolean {
  return Boolean(config) && config === completedConfig(pool);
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
