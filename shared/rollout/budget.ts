import type { MachineConfigPool } from '../api/pool.js';

/** A count, or a percentage of `total` rounded down. Never less than one, which is also what nonsense counts as. */
export function nodeCount(value: number | string | undefined, total: number): number {
  const percent = typeof value === 'string' ? /^(\d+)%$/.exec(value)?.[1] : undefined;
  const count = percent === undefined ? value : (Number(percent) * total) / 100;
  return typeof count === 'number' && count >= 1 ? Math.floor(count) : 1;
}

/** How many of the pool's nodes may be out of service at once. */
export function unavailableLimit(pool: MachineConfigPool, machineCount: number): number {
  if (pool.metadata.name === 'arbiter') return 1;
  const asked = nodeCount(pool.spec.maxUnavailable, machineCount);
  return pool.metadata.name === 'master' ? Math.min(asked, quorumLimit(machineCount)) : asked;
}

/** How many masters may be out at once. Fewer than three have no quorum to keep through an update. */
export function quorumLimit(masterCount: number): number {
  return masterCount >= 3 ? Math.floor((masterCount - 1) / 2) : Number.POSITIVE_INFINITY;
}

/** An arbiter votes in the masters' quorum, so the two pools never update at the same time. */
export function quorumPartner(poolName: string): string | undefined {
  if (poolName === 'master') return 'arbiter';
  return poolName === 'arbiter' ? 'master' : undefined;
}
