import type { Condition } from '../api/kubernetes.js';
import type { PoolStatus } from '../api/pool.js';
import { isReady, isUnsettled, type NodeFacts } from '../rollout/node-facts.js';
import { stampConditions } from './conditions.js';
import { poolConditions } from './pool-conditions.js';
import { groupNodes, type PoolFacts } from './pool-facts.js';

const MAX_LISTED_NODES = 50;

const listed = (nodes: NodeFacts[]): string[] => nodes.slice(0, MAX_LISTED_NODES).map(({ name }) => name);

/** Upstream's count, in which a node that failed on its way to a config, but still serves, is available. */
function isUnavailable(node: NodeFacts): boolean {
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

/** The whole status. Fields that only upstream writes are kept as they are. `facts.nodes` are in order of name. */
export function poolStatus(facts: PoolFacts): PoolStatus {
  const { pool, target, nodes, record, decision, now } = facts;
  const groups = groupNodes(facts);
  const readyMachineCount = groups.updated.filter(isReady).length;
  const complete = Boolean(target.name) && readyMachineCount === nodes.length;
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
    canary: complete ? undefined : decision.canary,
    halt: decision.halt,
    conditions: mergeConditions(poolConditions(facts, groups, complete), pool, now),
  };
}
