/** A pool's PoolRollout keeps what must outlive the pool. The pool's status is a copy, and is what all other code reads. */
import { isDeepStrictEqual } from 'node:util';
import { PoolAnnotation } from '../api/names.js';
import type { MachineConfigPool, PoolRollout, PoolStatus } from '../api/pool.js';
import { PoolRollouts } from '../api/resources.js';

export function recordedPart(status: PoolStatus = {}): PoolStatus {
  const { configuration, revisions, proven, canary, round, halt, failures, timing } = status;
  return { configuration, revisions, proven, canary, round, halt, failures, timing };
}

/** What the status lacks: everything, if the pool was created again, or a halt, if the controller stopped between the two writes. */
function missedBy(status: PoolStatus = {}, recorded: PoolStatus = {}): PoolStatus | undefined {
  if (recorded.revisions && !status.revisions) return recordedPart(recorded);
  const { halt, failures } = recorded;
  return halt && halt.since > (status.halt?.since ?? '') ? { halt, failures } : undefined;
}

/** The pool with the latest requests, and with what only its record holds. */
export function withRecord(pool: MachineConfigPool, records: readonly PoolRollout[] = []): MachineConfigPool {
  const record = records.find(({ metadata }) => metadata.name === pool.metadata.name);
  const restored = missedBy(pool.status, record?.status);
  const requests = record?.spec ?? {};
  if (!record || (!restored && isDeepStrictEqual(requests, pool.status?.requests ?? {}))) return pool;
  return { ...pool, status: { ...pool.status, ...restored, requests } };
}

/** A pool's first record. A pool that has a history but no copy of any requests kept them in its annotations. */
export function firstRecord({ metadata: { name, annotations = {} }, status }: MachineConfigPool): PoolRollout {
  const annotated = { pin: annotations[PoolAnnotation.pinnedConfig], resume: annotations[PoolAnnotation.resumeHalt] };
  const spec = status?.requests ?? (status?.revisions && !status.rollout ? annotated : {});
  const { apiVersion, kind } = PoolRollouts;
  return { apiVersion, kind, metadata: { name }, spec, status: recordedPart(status) };
}
