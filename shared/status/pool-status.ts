import type { Condition } from '../api/kubernetes.js';
import type { MachineConfigPool, PoolStatus } from '../api/pool.js';
import { isReady, isUnsettled, type NodeView } from '../pool/node.js';
import { stampConditions } from './conditions.js';
import { poolConditions } from './pool-conditions.js';
import { groupNodes, type PoolFacts, type SyncFailure } from './pool-facts.js';

const MAX_LISTED_NODES = 50;

const listed = (nodes: NodeView[]): string[] => nodes.slice(0, MAX_LISTED_NODES).map(({ name }) => name);

/** Upstream's count, in which a node that failed on its way to a config, but still serves, is available. */
function isUnavailable(node: NodeView): boolean {
  const failing = node.degraded && node.current !== node.desired;
  return !isReady(node) || (isUnsettled(node) && !failing);
}

/** Ours, stamped, followed by those that another writer has set. */
export function mergeConditions(
  ours: Condition[],
  { metadata, status }: { metadata: { generation?: number }; status?: { conditions?: Condition[] } },
  now: Date,
): Condition[] {
  const foreign = (status?.conditions ?? []).filter(({ type }) => !ours.some((condition) => condition.type === type));
  return [...stampConditions(ours, status?.conditions, now, metadata.generation), ...foreign];
}

/** `conditions` with SyncDegraded, which is there only while a step fails. */
export function withSyncFailure(
  pool: MachineConfigPool,
  conditions: Condition[],
  failure: SyncFailure | undefined,
  now: Date,
): Condition[] {
  const others = conditions.filter(({ type }) => type !== 'SyncDegraded');
  if (!failure) return others;
  const { reason, message, stale } = failure;
  const told: Condition[] = [{ type: 'SyncDegraded', status: 'True', reason, message, severity: 'Warning' }];
  if (stale) told.unshift({ type: 'Updated', status: 'False', message: 'The target may be out of date' });
  const stamped = stampConditions(told, pool.status?.conditions, now, pool.metadata.generation);
  return [...others.filter(({ type }) => !stale || type !== 'Updated'), ...stamped];
}

/** The whole status. Fields that only upstream writes are kept as they are. `facts.nodes` are in order of name. */
export function poolStatus(facts: PoolFacts): PoolStatus {
  const { pool, target, nodes, record, decision, now } = facts;
  const groups = groupNodes(facts);
  const readyMachineCount = groups.updated.filter(isReady).length;
  const complete = Boolean(target.name) && readyMachineCount === nodes.length;
  const lasting = pool.status?.conditions?.filter(
    ({ type }) => type !== 'ConfigWarning' || nodes.some((node) => node.leftOut),
  );
  const conditions = mergeConditions(
    poolConditions(facts, groups, complete),
    { ...pool, status: { conditions: lasting } },
    now,
  );
  return {
    ...pool.status,
    ...record,
    observedGeneration: pool.metadata.generation,
    configuration: complete ? target : pool.status?.configuration,
    machineCount: nodes.length,
    updatedMachineCount: groups.updated.length,
    readyMachineCount,
    unavailableMachineCount: nodes.filter(isUnavailable).length,
    degradedMachineCount: groups.failed.filter(({ degraded }) => degraded).length,
    updatingMachineCount: groups.updating.length,
    waitingMachineCount: groups.waiting.length,
    failedMachineCount: groups.failed.length,
    nodes: { updating: listed(groups.updating), waiting: listed(groups.waiting), failed: listed(groups.failed) },
    // A pool with too few nodes to fill a step completes before the step has passed.
    canary: complete && decision.room === Number.POSITIVE_INFINITY ? undefined : decision.canary,
    halt: decision.halt,
    suspects: facts.suspects,
    conditions: withSyncFailure(pool, conditions, facts.syncFailure, now),
  };
}
