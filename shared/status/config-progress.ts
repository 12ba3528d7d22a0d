/** How far one MachineConfig, or a pool's whole target, has got on the nodes. It is worked out from the pools, and never stored. */
import { findCondition, type Severity } from '../api/kubernetes.js';
import type { MachineConfigPool } from '../api/pool.js';
import type { NodeView } from '../pool/node.js';
import { findNamed, type Snapshot, type SnapshotObjects, snapshotOf } from '../pool/snapshot.js';
import { sourcesOf } from '../pool/sources.js';
import { haltOf, isResumed, pinOf, stops } from '../pool/state.js';
import { unavailableLimit } from '../rollout/budget.js';
import { type Holding, hasObserved, hasObservedRelease, holdingOf, recordsVersions } from './config-holding.js';
import { confirmedFailure, type NodeProgress, type NodeQuestion, nodeProgress } from './config-progress-node.js';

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

interface Standing {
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
function failureOf({ pool, targetIsRight, wrongPin, nodes, inTheWay }: Standing): Obstacle | undefined {
  const render = findCondition(pool, 'RenderDegraded');
  if (!targetIsRight && render?.status === 'True') {
    return { reason: 'RenderFailed', severity: 'Error', message: render.message ?? '' };
  }
  if (wrongPin) return { reason: 'Pinned', severity: 'Error', message: `the pool is pinned to ${wrongPin}` };
  if (isResumed(pool)) return undefined;
  const halt = haltOf(pool);
  if (halt && stops(halt, pinOf(pool) ?? pool.status?.revisions?.at(-1)?.name)) {
    const message = `the rollout of ${halt.config} halted at node ${halt.node}: ${halt.check}`;
    return { reason: 'Halted', severity: 'Error', message, node: halt.node };
  }
  const { reason, message: lost = '' } = findCondition(pool, 'Degraded') ?? {};
  if (targetIsRight && reason === 'NodeLost') return { reason, severity: 'Error', message: lost };
  const failed = nodes.find((node) => node.confirmed) ?? inTheWay ?? nodes.find((node) => node.state === 'failed');
  if (!failed || !targetIsRight) return undefined;
  const message = `node ${failed.name} failed: ${failed.detail}`;
  return { reason: 'NodeFailed', severity: failed.confirmed ? 'Error' : 'Warning', message, node: failed.name };
}

function obstacleOf(facts: Standing): Obstacle | undefined {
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

function isRetryPending({ repairByHand, check, stage, problem }: NodeView): boolean {
  const isOfLastAttempt = ['HealthCheckFailed', 'Reverted', 'TrialBootFailed'].includes(problem?.reason ?? '');
  return repairByHand || (check !== undefined && !stage && isOfLastAttempt);
}

/** What is asked of a pool: that its nodes come to hold something, or with no `wanted`, that they lose it. */
interface Question extends Pick<NodeQuestion, 'wanted' | 'holding'> {
  observed: boolean;
  wrongPin?: string;
  /** Whether a node on a config whose sources are not recorded counts as holding it. */
  countUnknown?: boolean;
}

function answer(snapshot: Snapshot, pool: MachineConfigPool, question: Question): PoolProgress {
  const { wanted, holding, observed, wrongPin, countUnknown = false } = question;
  const [name, target] = [pool.metadata.name, pool.spec.configuration?.name ?? ''];
  const about = (node: NodeView): NodeQuestion => {
    const retryPending = node.degraded && isRetryPending(node);
    return { node, machine: snapshot.machineOf(node.name), retryPending, wanted, target, halt: haltOf(pool), holding };
  };
  const ask = (node: NodeView): NodeProgress | undefined => nodeProgress(about(node), countUnknown);
  const stranded = (node: NodeView): NodeProgress => {
    const detail = `it matches the pools ${node.conflict?.join(' and ')}, so neither updates it`;
    return { name: node.name, state: 'failed', detail, confirmed: true };
  };
  const members = snapshot.nodes.members(name).list();
  const lacking = snapshot.nodes.contested(name).filter((node) => (ask(node)?.state ?? 'installed') !== 'installed');
  const nodes = [...members.flatMap((node) => ask(node) ?? []), ...lacking.map(stranded)];
  const targetIsRight = holding(target) === (wanted ? 'this' : 'none') && !wrongPin;
  const stuck = members.flatMap((node) => confirmedFailure(about(node)) ?? []);
  const inTheWay = stuck.length >= unavailableLimit(pool, members.length) ? stuck[0] : undefined;
  const obstacle = obstacleOf({ pool, observed, targetIsRight, wrongPin, nodes, inTheWay });
  return { name, selects: wanted !== undefined, versionsKnown: recordsVersions(pool), nodes, obstacle };
}

function isObserved(snapshot: Snapshot, pool: MachineConfigPool, targetIsCurrent: TargetIsCurrent): boolean {
  if (recordsVersions(pool)) return hasObserved(pool, sourcesOf(snapshot, pool)) && hasObservedRelease(pool, snapshot);
  return Boolean(pool.spec.configuration?.name) && targetIsCurrent(pool);
}

function aboutConfig(name: string, snapshot: Snapshot, pool: MachineConfigPool, observed: boolean): Question {
  const sources = sourcesOf(snapshot, pool);
  const wanted = findNamed(sources, name);
  const versionsKnown = recordsVersions(pool);
  const holdings = new Map<string, Holding>();
  const holding = (rendered: string): Holding => {
    const recorded = holdings.get(rendered) ?? holdingOf(rendered, name, sources, snapshot.pools);
    holdings.set(rendered, recorded);
    const isCurrentTarget = !versionsKnown && observed && rendered === pool.spec.configuration?.name;
    return recorded === 'other' && isCurrentTarget ? 'this' : recorded;
  };
  // A pin counts from when it is set, which is before the controller moves the target.
  const pin = versionsKnown ? pinOf(pool) : undefined;
  const isWrong = pin && !['unknown', wanted ? 'this' : 'none'].includes(holding(pin));
  return { wanted, holding, observed, wrongPin: isWrong ? pin : undefined };
}

export function progressOfConfig(name: string, snapshot: Snapshot, targetIsCurrent: TargetIsCurrent): ConfigProgress {
  const config = findNamed(snapshot.configs, name);
  const questions = snapshot.pools.map((pool) => ({
    pool,
    ...aboutConfig(name, snapshot, pool, isObserved(snapshot, pool, targetIsCurrent)),
  }));
  const countUnknown = !questions.some(({ wanted }) => wanted);
  const pools = questions
    .map(({ pool, ...question }) => answer(snapshot, pool, { ...question, countUnknown }))
    .filter(({ selects, obstacle }) => selects || obstacle);
  return { name, exists: config !== undefined, generation: config?.metadata.generation, pools };
}

export function configProgress(
  name: string,
  cluster: SnapshotObjects,
  targetIsCurrent: TargetIsCurrent,
): ConfigProgress {
  return progressOfConfig(name, snapshotOf(cluster), targetIsCurrent);
}

/** A pool is there once every node is on its pin, or else on what its present sources render to. */
export function progressOfPool(
  pool: MachineConfigPool,
  snapshot: Snapshot,
  targetIsCurrent: TargetIsCurrent,
): PoolProgress {
  const { metadata, spec, status } = pool;
  const observed =
    (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0) && isObserved(snapshot, pool, targetIsCurrent);
  const rendered =
    findCondition(pool, 'RenderDegraded')?.status === 'True' ? undefined : status?.revisions?.at(-1)?.name;
  const goal = recordsVersions(pool) ? (pinOf(pool) ?? rendered) : spec.configuration?.name;
  const holding = (config: string): Holding => (observed && config === goal ? 'this' : 'none');
  return answer(snapshot, pool, { wanted: 'all', holding, observed });
}
