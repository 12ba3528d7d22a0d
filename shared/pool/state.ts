/** What a pool's own spec and status say about its rollout. */
import { parseDuration } from '../api/duration.js';
import { PoolAnnotation } from '../api/names.js';
import type { Halt, MachineConfigPool, Revision, RolloutSettings, RolloutSpec } from '../api/pool.js';

// The CRD's limit. A pool that was stored before it had one may hold more than a date can.
const YEAR_MS = 8760 * 3_600_000;

const DEFAULTS: RolloutSettings = { steps: [1], soak: '2m', healthTimeout: '30m', onFailure: 'Revert' };

/** The pool's `spec.rollout`, with the defaults filled in. Without a health check, nothing is reverted. */
export function rolloutOf({ spec, status }: MachineConfigPool): RolloutSpec & RolloutSettings {
  const settings = { ...DEFAULTS, ...status?.defaults, ...spec.rollout };
  return parseDuration(settings.healthTimeout) === 0 ? { ...settings, onFailure: 'Halt' } : settings;
}

/** One of the pool's durations, in milliseconds. */
export function rolloutTime(pool: MachineConfigPool, field: 'settle' | 'soak' | 'healthTimeout'): number {
  return Math.min(parseDuration(rolloutOf(pool)[field] ?? '0') ?? YEAR_MS, YEAR_MS);
}

/** When a soak that began at that time ends, in epoch milliseconds. */
export const soakEndsAt = (pool: MachineConfigPool, since: string): number =>
  Date.parse(since) + rolloutTime(pool, 'soak');

export function revisionOf(pool: MachineConfigPool, config: string | undefined): Revision | undefined {
  return pool.status?.revisions?.findLast(({ name }) => name === config);
}

/** The last config that every node of the pool reached. A pool with no nodes reaches any config, and proves none. */
export function completedConfig(pool: MachineConfigPool): string | undefined {
  const name = pool.status?.configuration?.name;
  return revisionOf(pool, name)?.ran === false ? undefined : name;
}

/** Whether the config has passed the pool's canary steps or, in a pool with none, a node has run it well. */
export function isProven(pool: MachineConfigPool, config: string | undefined): boolean {
  const { proven, failed } = revisionOf(pool, config) ?? {};
  // Upstream's history, and mcfg's first, mark nothing as proven.
  return proven ?? (!!config && config === completedConfig(pool) && config !== pool.status?.canary?.config && !failed);
}

/** Whether it is a config of this pool that is not proven. */
export function isOnTrial(pool: MachineConfigPool, config: string): boolean {
  return revisionOf(pool, config) !== undefined && !isProven(pool, config);
}

/** The pool's proven configs, starting with the one that it proved last. */
export function provenConfigs(pool: MachineConfigPool): string[] {
  const history = pool.status?.revisions?.map(({ name }) => name).reverse() ?? [];
  const names = new Set([pool.status?.proven ?? '', completedConfig(pool) ?? '', ...history]);
  return [...names].filter((name) => isProven(pool, name));
}

/** From the annotation, which suits a pin that is kept in Git, or else from `mcfg rollout undo`. */
export function pinOf({ metadata, status }: MachineConfigPool): string | undefined {
  return metadata.annotations?.[PoolAnnotation.pinnedConfig] || status?.requests?.pin || undefined;
}

export function isResumed({ metadata, status }: MachineConfigPool): boolean {
  const resumed = [status?.requests?.resume, metadata.annotations?.[PoolAnnotation.resumeHalt]];
  return status?.halt !== undefined && resumed.includes(status.halt.since);
}

export function stops(halt: Halt | undefined, config = ''): boolean {
  return halt !== undefined && (halt.config === config || halt.alsoStops?.includes(config) === true);
}

/** The halt that stops the pool's rollout of `target`. One that is resumed, or is about other configs, stops nothing. */
export function haltOf(
  pool: MachineConfigPool,
  target = pinOf(pool) ?? pool.spec.configuration?.name,
): Halt | undefined {
  const halt = pool.status?.halt;
  return stops(halt, target) && !isResumed(pool) ? halt : undefined;
}
