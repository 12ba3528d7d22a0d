/** How far one MachineConfig has got, on or off the nodes. It is worked out from the pools, and never stored. */
import { findCondition, type Node, type Severity } from '../api/kubernetes.js';
import type { MachineConfigPool } from '../api/pool.js';
import { selectSources } from '../render/sources.js';
import { unavailableLimit } from '../rollout/budget.js';
import { isResumed } from '../rollout/halt.js';
import { poolOfNode } from '../rollout/membership.js';
import type { ClusterObjects } from '../rollout/prune.js';
import { type Holding, hasObserved, holdingOf, recordsVersions } from './config-holding.js';
import { confirmedFailure, type NodeProgress, type NodeQuestion, nodeProgress } from './config-progress-node.js';
import { haltInForce, pinOf } from './pool-holds.js';

/** What stands between a pool and the end. With Error, waiting will not help. */
export interface Obstacle {
  reason: string;
  severity: Severity;
  message: string;
  node?: string;
}

export interface PoolProgress {
  name: string;
  /** False in a pool that the config is leaving. */
  selects: boolean;
  /** False in a pool that upstream's controller runs. */
  versionsKnown: boolean;
  nodes: NodeProgress[];
  /** Unset once the pool's target and every node are as they should be. */
  obstacle?: Obstacle;
}

export interface ConfigProgress {
  name: string;
  exists: boolean;
  generation?: number;
  /** Those that select it, and those that still have it. */
  pools: PoolProgress[];
}

/** For a pool that records no versions: whether its target was made from its sources as they are now. */
export type TargetIsCurrent = (pool: MachineConfigPool) => boolean;

interface PoolFacts {
  pool: MachineConfigPool;
  /** Whether the pool's status is about the sources as they are now. */
  observed: boolean;
  targetIsRight: boolean;
  wrongPin?: string;
  nodes: NodeProgress[];
  /** A node that has failed over something else, when such nodes use up the budget. */
  inTheWay?: NodeProgress;
}

/** These are judged here, from fresher facts than the pool's condition may have. */
const JUDGED_HERE = ['Paused', 'Pinned', 'Halted', 'RenderFailed'];

const info = (reason: string, message: string): Obstacle => ({ reason, severity: 'Info', message });

/** A failure counts only if it is about the sources as they are now: the fix may already be on its way. */
function failureOf({ pool, targetIsRight, wrongPin, nodes, inTheWay }: PoolFacts): Obstacle | undefined {
  const render = findCondition(pool, 'RenderDegraded');
  if (!targetIsRight && render?.status === 'True') {
    return { reason: 'RenderFailed', severity: 'Error', message: render.message ?? '' };
  }
  if (wrongPin) return { reason: 'Pinned', severity: 'Error', message: `the pool is pinned to ${wrongPin}` };
  if (isResumed(pool)) return undefined;
  const halt = haltInForce(pool);
  if (halt && halt.config === (pinOf(pool) ?? pool.status?.revisions?.at(-1)?.name)) {
    const message = `the rollout of ${halt.config} halted at node ${halt.node}: ${halt.check}`;
    return { reason: 'Halted', severity: 'Error', message, node: halt.node };
  }
  const failed = nodes.find((node) => node.confirmed) ?? inTheWay ?? nodes.find((node) => node.state === 'failed');
  if (!failed || !targetIsRight) return undefined;
  const message = `node ${failed.name} failed: ${failed.detail}`;
  return { reason: 'NodeFailed', severity: failed.confirmed ? 'Error' : 'Warning', message, node: failed.name };
}

function obstacleOf(facts: PoolFacts): Obstacle | undefined {
  const { pool, observed, targetIsRight, nodes } = facts;
  if (targetIsRight && nodes.every(({ state }) => state === 'installed')) return undefined;
  const failure = observed ? failureOf(facts) : undefined;
  if (failure) return failure;
  if (!targetIsRight) {
    const render = recordsVersions(pool) ? undefined : findCondition(pool, 'RenderDegraded');
    if (render?.status === 'True')
      return { reason: 'RenderFailed', severity: 'Warning', message: render.message ?? '' };
    return info('NotRendered', "the controller has not yet made the change the pool's target");
  }
  if (pool.spec.paused) return info('Paused', 'the pool is paused');
  // The pool's own verdict may be a moment old, so it is passed on as a wait, never as a failure.
  const { reason = '', severity, message = '' } = findCondition(pool, 'InProgress') ?? {};
  return severity && !JUDGED_HERE.includes(reason) ? info(reason, message) : info('Updating', 'nodes are updating');
}

/** Nodes that match this pool and another custom one. No pool updates them. */
function strandedNodes(pool: MachineConfigPool, cluster: ClusterObjects, has: (node: Node) => boolean): NodeProgress[] {
  return cluster.nodes.flatMap((node): NodeProgress[] => {
    const { conflict } = poolOfNode(node, cluster.pools);
    if (!conflict?.includes(pool.metadata.name) || has(node)) return [];
    const detail = `it matches the pools ${conflict.join(' and ')}, so neither updates it`;
    return [{ name: node.metadata.name, state: 'failed', detail, confirmed: true }];
  });
}

function poolProgress(
  name: string,
  pool: MachineConfigPool,
  cluster: ClusterObjects,
  { selectedAnywhere, targetIsCurrent }: { selectedAnywhere: boolean; targetIsCurrent: TargetIsCurrent },
): PoolProgress {
  const sources = selectSources(pool, cluster.configs);
  const wanted = sources.find((source) => source.metadata.name === name);
  const target = pool.spec.configuration?.name ?? '';
  const versionsKnown = recordsVersions(pool);
  const observed = versionsKnown ? hasObserved(pool, sources) : target !== '' && targetIsCurrent(pool);

  const holdings = new Map<string, Holding>();
  const holding = (rendered: string): Holding => {
    const recorded = holdings.get(rendered) ?? holdingOf(rendered, name, sources, cluster.pools);
    holdings.set(rendered, recorded);
    return recorded === 'other' && !versionsKnown && observed && rendered === target ? 'this' : recorded;
  };
  const halt = isResumed(pool) ? undefined : haltInForce(pool);
  const machines = new Map(cluster.machineConfigNodes.map((machine) => [machine.metadata.name, machine]));
  const about = (node: Node): NodeQuestion => ({
    node,
    machine: machines.get(node.metadata.name),
    wanted,
    target,
    halt,
    holding,
  });
  const ask = (node: Node): NodeProgress | undefined => nodeProgress(about(node), !selectedAnywhere);
  const members = cluster.nodes.filter((node) => poolOfNode(node, cluster.pools).pool === pool);
  const nodes = [
    ...members.flatMap((node) => ask(node) ?? []),
    ...strandedNodes(pool, cluster, (node) => (ask(node)?.state ?? 'installed') === 'installed'),
  ];
  const isRight = (rendered: string): boolean => holding(rendered) === (wanted ? 'this' : 'none');
  // A pin counts from when it is set, which is before the controller moves the target.
  const pin = versionsKnown ? pinOf(pool) : undefined;
  const wrongPin = pin && holding(pin) !== 'unknown' && !isRight(pin) ? pin : undefined;
  const targetIsRight = isRight(target) && !wrongPin;
  const stuck = members.flatMap((node) => confirmedFailure(about(node)) ?? []);
  const inTheWay = stuck.length >= unavailableLimit(pool, members.length) ? stuck[0] : undefined;
  const obstacle = obstacleOf({ pool, observed, targetIsRight, wrongPin, nodes, inTheWay });
  return { name: pool.metadata.name, selects: wanted !== undefined, versionsKnown, nodes, obstacle };
}

export function configProgress(
  name: string,
  cluster: ClusterObjects,
  targetIsCurrent: TargetIsCurrent,
): ConfigProgress {
  const config = cluster.configs.find((each) => each.metadata.name === name);
  const selectedAnywhere =
    config !== undefined && cluster.pools.some((pool) => selectSources(pool, [config]).length > 0);
  const pools = cluster.pools
    .map((pool) => poolProgress(name, pool, cluster, { selectedAnywhere, targetIsCurrent }))
    .filter(({ selects, obstacle }) => selects || obstacle);
  return { name, exists: config !== undefined, generation: config?.metadata.generation, pools };
}
