/** A pool's PoolRollout keeps what must outlive the pool. The pool's status is a copy, and is what all other code reads. */
import { isDeepStrictEqual } from 'node:util';
import { PoolAnnotation } from '../api/names.js';
import type { MachineConfigPool, PoolRollout, PoolStatus } from '../api/pool.js';
import { PoolRollouts } from '../api/resources.js';

export function recordedPart(status: PoolStatus = {}): PoolStatus {
  const { configuration, revisions, proven, canary, round, halt, failures, timing } = status;
  return { configuration, revisions, proven, canary, round, halt, failures, timing };
}

/** The pool with the latest requests and, if it was created again and so has no history, with the recorded one. */
export function withRecord(pool: MachineConfigPool, records: readonly PoolRollout[] = []): MachineConfigPool {
  const record = records.find(({ metadata }) => metadata.name === pool.metadata.name);
  const restored = record?.status?.revisions && !pool.status?.revisions ? recordedPart(record.status) : undefined;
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
