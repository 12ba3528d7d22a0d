import type { HealthCheck } from '../api/node-protocol.js';
import type { MachineConfigPool } from '../api/pool.js';
import { originOf } from './node-facts.js';
import { completedConfig, rolloutTime } from './policy.js';
import type { Aim } from './schedule.js';

export interface AimDetails {
  pool: MachineConfigPool;
  /** The DaemonSets whose pods are ready on the node now. */
  readyNow: string[];
  bootId?: string;
  attempt: string;
  now: Date;
}

export interface AimAnnotations {
  desiredConfig: string;
  healthCheck: string | null;
  readyDaemonSets: string | null;
}

/** What aiming a node writes on it. Null removes an annotation. */
export function aimAnnotations(
  { node, config }: Aim,
  { pool, readyNow, bootId, attempt, now }: AimDetails,
): AimAnnotations {
  const previous = originOf(node, completedConfig(pool));
  const plain = { desiredConfig: config, healthCheck: null, readyDaemonSets: null };
  // A way back is not judged: there is nowhere further back to go.
  if (config === previous || config !== pool.spec.configuration?.name) return plain;

  // What the last try broke is not ready now, and must still come back.
  const daemonSets = [...new Set([...readyNow, ...((node.inFlight && node.daemonSets) || [])])].sort();
  const timeout = rolloutTime(pool, 'healthTimeout');
  if (timeout === 0) {
    return pool.spec.rollout?.steps?.length ? { ...plain, readyDaemonSets: daemonSets.join(',') || null } : plain;
  }
  // A node that is already on the config may be silent, so a retry's clock cannot wait for its daemon.
  const isRetryInPlace = config === node.desired && node.stage !== 'Reverted';
  const check: HealthCheck = {
    version: 1,
    config,
    previous,
    attempt,
    timeoutSeconds: Math.ceil(timeout / 1000),
    guard: pool.spec.rollout?.onFailure === 'Revert',
    daemonSets,
    bootId,
    ...(isRetryInPlace && { startedAt: now.toISOString() }),
  };
  return { ...plain, healthCheck: JSON.stringify(check) };
}
