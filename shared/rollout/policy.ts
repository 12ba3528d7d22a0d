import { parseDuration } from '../api/duration.js';
import type { MachineConfigPool } from '../api/pool.js';

/** One of the durations in `spec.rollout`, in milliseconds. Zero when unset. */
export function rolloutTime(pool: MachineConfigPool, field: 'settle' | 'soak' | 'healthTimeout'): number {
  return parseDuration(pool.spec.rollout?.[field] ?? '0') ?? 0;
}

/** The last config that every node of the pool reached. */
export function completedConfig(pool: MachineConfigPool): string | undefined {
  return pool.status?.configuration?.name;
}

export function isHalted({ spec, status }: MachineConfigPool): boolean {
  return status?.halt !== undefined && status.halt.config === spec.configuration?.name;
}
