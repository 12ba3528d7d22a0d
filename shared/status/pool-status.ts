/** A pool's status: its counts, and upstream's five conditions in upstream's words beside those of mcfg. */

import { someOf, stampConditions } from '../api/conditions.js';
import type { Condition, Severity } from '../api/kubernetes.js';
import type { MachineConfigPool, PoolStatus } from '../api/pool.js';
import { isReady, isUnsettled, type NodeView } from '../pool/node.js';
import { rolloutOf } from '../pool/state.js';
import {
  describeLost,
  failureCauses,
  type Groups,
  groupNodes,
  haltIn,
  listed,
  type PoolFacts,
  type SyncFailure,
} from './pool-facts.js';
import { describeHalt, progressCondition } from './pool-progress.js';
import type { DegradedReason } from './pool-reasons.js';

function updated({ target, failure }: PoolFacts, complete: boolean): Condition {
  // Upstream stays True here, and so tells `kubectl wait` that a config which never rendered is on every node.
  if (failure) return { type: 'Updated', status: 'False', message: 'The latest sources have not been rendered' };
  if (!complete) return { type: 'Updated', status: 'False' };
  return { type: 'Updated', status: 'True', message: `All nodes are updated with MachineConfig ${target.name}` };
}

function updating(facts: PoolFacts, complete: boolean): Condition {
  const { pool, target } = facts;
  if (complete || !target.name) return { type: 'Updating', status: 'False' };
  const stop = (pool.spec.paused && 'paused') || (haltIn(facts) && 'halted');
  if (stop) {
    return {
      type: 'Updating',
      status: 'False',
      message: `Pool is ${stop}; will not update to MachineConfig ${target.name}`,
    };
  }
  return { type: 'Updating', status: 'True', message: `All nodes are updating to MachineConfig ${target.name}` };
}

function nodeDegraded(facts: PoolFacts, { failed }: Groups): Condition {
  const causes = failureCauses(
    failed.filter(({ degraded }) => degraded),
    facts,
  );
  if (!causes[0]) return { type: 'NodeDegraded', status: 'False' };
  return {
    type: 'NodeDegraded',
    status: 'True',
    reason: `${causes.length} nodes are reporting degraded status on sync`,
    message: someOf(causes.map(({ node, message }) => `Node ${node} is reporting: ${JSON.stringify(message)}`)),
    severity: causes[0].severity,
  };
}

function renderDegraded({ pool, failure }: PoolFacts): Condition {
  if (!failure) return { type: 'RenderDegraded', status: 'False' };
  return {
    type: 'RenderDegraded',
    status: 'True',
    reason: failure.reason,
    message: `Failed to render configuration for pool ${pool.metadata.name}: ${failure.message}`,
    severity: 'Error',
  };
}

function degraded(facts: PoolFacts, nodes: Condition, render: Condition): Condition {
  const causes: { reason: DegradedReason; message?: string; severity?: Severity }[] = [];
  const halt = haltIn(facts);
  if (halt) {
    causes.push({ reason: 'Halted', message: describeHalt(halt, facts.pool.metadata.name), severity: 'Error' });
  }
  const lost = describeLost(facts);
  if (lost) causes.push({ reason: 'NodeLost', message: lost, severity: 'Error' });
  if (nodes.status === 'True') causes.push({ ...nodes, reason: 'NodeDegraded' });
  if (render.status === 'True') causes.push({ ...render, reason: 'RenderDegraded' });
  if (!causes[0]) return { type: 'Degraded', status: 'False' };
  return {
    type: 'Degraded',
    status: 'True',
    reason: causes[0].reason,
    message: causes.map(({ message }) => message).join('; '),
    severity: causes.some(({ severity }) => severity === 'Error') ? 'Error' : 'Warning',
  };
}

/** Present only while a node says that a part of its config has no effect, such as SSH keys that sshd would not read. */
function leftOut({ nodes }: PoolFacts): Condition[] {
  const each = nodes.filter((node) => node.leftOut).map((node) => `Node ${node.name}: ${node.leftOut}`);
  if (each.length === 0) return [];
  return [
    { type: 'ConfigWarning', status: 'True', reason: 'LeftOut', message: someOf(each, '; '), severity: 'Warning' },
  ];
}

/** `complete`: every node is on the target and in service. */
function poolConditions(facts: PoolFacts, groups: Groups, complete: boolean): Condition[] {
  const [nodes, render] = [nodeDegraded(facts, groups), renderDegraded(facts)];
  return [
    updated(facts, complete),
    updating(facts, complete),
    nodes,
    render,
    degraded(facts, nodes, render),
    progressCondition(facts, groups),
    ...leftOut(facts),
  ];
}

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

/** The whole status. Fields that only upstream writes are kept as they are. */
export function poolStatus(facts: PoolFacts): PoolStatus {
  const { pool, target, nodes, record, decision, now } = facts;
  const groups = groupNodes(facts);
  const readyMachineCount = groups.updated.ready;
  const complete = Boolean(target.name) && readyMachineCount === nodes.size;
  const { steps, soak, healthTimeout, onFailure } = rolloutOf(pool);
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
    machineCount: nodes.size,
    updatedMachineCount: groups.updated.count,
    readyMachineCount,
    unavailableMachineCount: nodes.count(isUnavailable),
    degradedMachineCount: groups.failed.filter(({ degraded }) => degraded).length,
    updatingMachineCount: groups.updating.length,
    waitingMachineCount: groups.waiting.count,
    failedMachineCount: groups.failed.length,
    nodes: { updating: listed(groups.updating), waiting: listed(groups.waiting.first), failed: listed(groups.failed) },
    // A pool with too few nodes to fill a step completes before the step has passed.
    canary: complete && decision.room === Number.POSITIVE_INFINITY ? undefined : decision.canary,
    round: decision.round,
    halt: decision.halt,
    rollout: { steps, soak, healthTimeout, onFailure },
    conditions: withSyncFailure(pool, conditions, facts.syncFailure, now),
  };
}
