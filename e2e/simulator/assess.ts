/** Tells a cluster that has converged from one that is stuck, and both from one that is still on its way. */

import { CONTROLLER_CONFIG_NAME } from '../../shared/api/controller-config.js';
import { parseDuration } from '../../shared/api/duration.js';
import { findCondition, type Node } from '../../shared/api/kubernetes.js';
import { drainBlockOf, healthCheckOf, updateProgressOf } from '../../shared/api/node-protocol.js';
import { annotationOf, isDegraded, isDone, isHealthy, kubeletProblem } from '../../shared/api/node-state.js';
import type { MachineConfigPool, SourceVersion } from '../../shared/api/pool.js';
import { selectSources } from '../../shared/render/sources.js';
import { poolOfNode } from '../../shared/rollout/membership.js';
import { releaseToRender } from '../../shared/rollout/upgrade-gate.js';
import { podsUnder } from './cluster/budgets.js';
import { isReady, isTerminating, splitKey } from './cluster/pod.js';
import type { ClusterNode } from './driver.js';
import type { Observer } from './harness/observer.js';

export interface Assessment {
  /** What is under way, and will end by itself. */
  pending: string[];
  /** What needs a person, and keeps the cluster from converging. */
  problems: string[];
  /** The longest that a pool may rightly do nothing: its settle, soak and health timeout. */
  timersMs: number;
  /** The nodes that belong to a pool. */
  members: Node[];
}

type Machines = ReadonlyMap<string, ClusterNode>;

const stamps = (sources: SourceVersion[]): string =>
  sources
    .map(({ name, uid, generation }) => `${name} ${uid} ${generation}`)
    .sort()
    .join();

function hasSeenItsInputs(pool: MachineConfigPool, members: Node[], observer: Observer): boolean {
  const { observedGeneration, observedSources, machineCount, degradedMachineCount } = pool.status ?? {};
  const sources = selectSources(pool, observer.configs.list()).map(({ metadata }) => metadata);
  return (
    observedGeneration === pool.metadata.generation &&
    observedSources !== undefined &&
    stamps(observedSources) === stamps(sources) &&
    machineCount === members.length &&
    degradedMachineCount === members.filter(isDegraded).length
  );
}

/** Judged by the pods themselves: a budget's status, and the controller's word on it, may both be behind. */
function isHeldUp(node: Node, observer: Observer): boolean {
  const block = drainBlockOf(node);
  if (!block?.budget) return block !== undefined;
  const budget = observer.budgets.get(...splitKey(block.budget));
  if (!budget) return false;
  const pods = podsUnder(budget, observer.pods.list());
  const healthy = pods.filter((pod) => isReady(pod) && !isTerminating(pod));
  return healthy.length <= (budget.status?.desiredHealthy ?? 0) || budget.status?.expectedPods === 0;
}

/** Whether the node's daemon, or the controller, still has something to do for it. */
function isInMotion(node: Node, machine: ClusterNode | undefined, observer: Observer): boolean {
  const check = healthCheckOf(node);
  const onTheClock = check !== undefined && !check.verdict && updateProgressOf(node)?.attempt === check.attempt;
  if (machine?.changing || onTheClock) return true;
  if (!machine?.online || isHeldUp(node, observer)) return false;
  const waitsForBudget = annotationOf(node, 'disruptionRequested') !== annotationOf(node, 'disruptionGranted');
  if (waitsForBudget) return false;
  const handshaking = annotationOf(node, 'desiredDrain') !== annotationOf(node, 'lastAppliedDrain');
  const atRest =
    isDegraded(node) ||
    isDone(node) ||
    (annotationOf(node, 'state') === 'Done' && !annotationOf(node, 'desiredConfig'));
  return handshaking || !atRest || annotationOf(node, 'repairRequested') !== '';
}

function nodeProblem(node: Node, machine: ClusterNode | undefined, poolIsBehind: boolean): string | undefined {
  const { name } = node.metadata;
  const block = drainBlockOf(node);
  if (isDegraded(node)) return `${name} is ${annotationOf(node, 'state')}: ${annotationOf(node, 'reason')}`;
  if (!machine) return poolIsBehind ? `${name} has no machine in this simulation` : undefined;
  if (!machine.online) return `${name} cannot reach the API server`;
  if (kubeletProblem(node)) return `${name} is not ready: ${kubeletProblem(node)}`;
  if (block) return `the drain of ${name} is blocked: ${block.message}`;
  return poolIsBehind && node.spec?.unschedulable ? `${name} is cordoned` : undefined;
}

/** Why the pool starts no node. */
function poolProblem(pool: MachineConfigPool, isBehind: boolean): string | undefined {
  const { metadata, spec, status } = pool;
  const render = findCondition(pool, 'RenderDegraded');
  const progress = findCondition(pool, 'InProgress');
  if (render?.status === 'True') return `pool ${metadata.name} cannot be rendered: ${render.message}`;
  const halt = status?.halt?.config === spec.configuration?.name ? status?.halt : undefined;
  if (halt) return `pool ${metadata.name} is halted: ${findCondition(pool, 'Degraded')?.message}`;
  if (isBehind && spec.paused) return `pool ${metadata.name} is paused`;
  return progress?.reason === 'OutsideWindow'
    ? `pool ${metadata.name} waits for its maintenance window: ${progress.message}`
    : undefined;
}

function assessPool(
  pool: MachineConfigPool,
  members: Node[],
  observer: Observer,
  machines: Machines,
): Omit<Assessment, 'members'> {
  const { metadata, spec, status } = pool;
  const updated = members.filter(
    (node) => isDone(node) && annotationOf(node, 'currentConfig') === spec.configuration?.name,
  );
  const isBehind = updated.length < members.length;
  const moving = new Set(members.filter((node) => isInMotion(node, machines.get(node.metadata.name), observer)));
  const stop = poolProblem(pool, isBehind);
  const troubles = members.flatMap((node) =>
    moving.has(node) ? [] : (nodeProblem(node, machines.get(node.metadata.name), isBehind) ?? []),
  );
  const problems = [...(stop ? [stop] : []), ...troubles];

  const pending = [...moving].map((node) => `${node.metadata.name} is ${machines.get(node.metadata.name)?.phase}`);
  const counted =
    status?.updatedMachineCount === updated.length && status.readyMachineCount === updated.filter(isHealthy).length;
  const progress = findCondition(pool, 'InProgress');
  const onTimer = progress?.reason === 'Settling' || progress?.reason === 'Soaking';
  if (!hasSeenItsInputs(pool, members, observer) || (!stop && !counted))
    pending.push(`the status of pool ${metadata.name} is out of date`);
  else if (isBehind && (problems.length === 0 || (onTimer && !stop)))
    pending.push(`pool ${metadata.name}: ${progress?.message}`);

  const timers = [spec.rollout?.settle, spec.rollout?.soak, spec.rollout?.healthTimeout];
  return { pending, problems, timersMs: Math.max(...timers.map((text) => parseDuration(text ?? '0') ?? 0)) };
}

function isReleaseAccepted(observer: Observer): boolean {
  const config = observer.controllerConfigs.get(CONTROLLER_CONFIG_NAME);
  const { release } = releaseToRender(config, observer.pools.list());
  const accepted = config?.status?.acceptedRelease;
  return (
    !config ||
    (release.version === (accepted?.version ?? '') &&
      release.baseOSContainerImage === (accepted?.baseOSContainerImage ?? ''))
  );
}

export function assess(observer: Observer, machines: Machines): Assessment {
  const pools = observer.pools.list();
  const members = new Map(pools.map((pool): [MachineConfigPool, Node[]] => [pool, []]));
  const conflicts: string[] = [];
  for (const node of observer.nodes.list()) {
    const { pool, conflict } = poolOfNode(node, pools);
    if (pool) members.get(pool)?.push(node);
    if (conflict)
      conflicts.push(`${node.metadata.name} is left alone, since it matches the pools ${conflict.join(' and ')}`);
  }
  const parts = [...members].map(([pool, nodes]) => assessPool(pool, nodes, observer, machines));
  return {
    pending: [
      ...parts.flatMap(({ pending }) => pending),
      ...(isReleaseAccepted(observer) ? [] : ['the release is not accepted yet']),
    ],
    problems: [...parts.flatMap(({ problems }) => problems), ...conflicts],
    timersMs: Math.max(0, ...parts.map(({ timersMs }) => timersMs)),
    members: [...members.values()].flat(),
  };
}
