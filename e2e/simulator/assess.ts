/** Tells a cluster that has converged from one that is stuck, and both from one that is still on its way. */

import { CONTROLLER_CONFIG_NAME } from '../../shared/api/controller-config.js';
import { findCondition } from '../../shared/api/kubernetes.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { MACHINE_CONFIGURATION_NAME } from '../../shared/api/machine-configuration.js';
import type { MachineConfigPool, SourceVersion } from '../../shared/api/pool.js';
import { evaluate } from '../../shared/pipeline/evaluate.js';
import { isReady, type NodeView } from '../../shared/pool/node.js';
import { type Snapshot, snapshotOf } from '../../shared/pool/snapshot.js';
import { sourcesOf } from '../../shared/pool/sources.js';
import { haltOf, rolloutTime } from '../../shared/pool/state.js';
import { changesNothing } from '../../shared/rollout/node-change.js';
import { upkeepChange } from '../../shared/rollout/upkeep.js';
import { podsUnder } from './cluster/budgets.js';
import { isReady as isPodReady, isTerminating, splitKey } from './cluster/pod.js';
import type { ClusterNode } from './driver.js';
import type { Observer } from './harness/observer.js';
import type { World } from './harness/world.js';

export interface Assessment {
  /** What is under way, and will end by itself. */
  pending: string[];
  /** What waits for the clock alone, such as a soak or a boot. */
  timed: string[];
  /** What needs a person, and keeps the cluster from converging. */
  problems: string[];
  /** The longest that a pool may rightly do nothing: its settle, soak and health timeout. */
  timersMs: number;
  /** Whether a node of a pool is Degraded. */
  isDegraded: boolean;
}

export interface Subject {
  world: World;
  machines: ReadonlyMap<string, ClusterNode>;
  /** A closed maintenance window is waited for. Otherwise it is a problem. */
  throughWindows?: boolean;
}

/** InProgress reasons that last until a person acts, or another pool moves on. */
const WAITS: Record<string, string> = {
  OutsideWindow: 'its maintenance window',
  WaitingForCanary: 'another pool',
  SourceHalted: 'another pool',
};

const stamps = (sources: SourceVersion[]): string =>
  sources
    .map(({ name, uid, generation }) => `${name} ${uid} ${generation}`)
    .sort()
    .join();

function hasSeenItsInputs(snapshot: Snapshot, pool: MachineConfigPool, members: NodeView[]): boolean {
  const { observedGeneration, observedSources, machineCount, degradedMachineCount } = pool.status ?? {};
  return (
    observedGeneration === pool.metadata.generation &&
    observedSources !== undefined &&
    stamps(observedSources) === stamps(sourcesOf(snapshot, pool).map(({ metadata }) => metadata)) &&
    machineCount === members.length &&
    degradedMachineCount === members.filter(({ degraded }) => degraded).length
  );
}

/** The proof that a pool which seems stuck is not just waiting for the controller's next pass. */
function hasNothingToWrite(snapshot: Snapshot, pool: MachineConfigPool, now: number): boolean {
  return evaluate(snapshot, pool, new Date(now)).changes.every(({ node, change }) => {
    const objects = snapshot.nodes.objects(node.name);
    return !objects || changesNothing(objects, change);
  });
}

/** Judged by the pods themselves: a budget's status, and the controller's word on it, may both be behind. */
function isHeldUp({ drainBlock: block }: NodeView, observer: Observer): boolean {
  if (!block?.budget) return block !== undefined;
  const budget = observer.budgets.get(...splitKey(block.budget));
  if (!budget) return false;
  const pods = podsUnder(budget, observer.podsIn(budget.metadata.namespace));
  const healthy = pods.filter((pod) => isPodReady(pod) && !isTerminating(pod));
  return healthy.length <= (budget.status?.desiredHealthy ?? 0) || budget.status?.expectedPods === 0;
}

/** Whether the node's daemon, or the controller, still has something to do for it. */
function isInMotion(node: NodeView, machine: ClusterNode | undefined, observer: Observer): boolean {
  const onTheClock = node.stage !== undefined && !node.check?.verdict;
  if (machine?.changing || machine?.waiting || onTheClock) return true;
  if (!machine?.online || node.hold || node.wait?.reason === 'HookFailed' || isHeldUp(node, observer)) return false;
  const atRest = node.degraded || node.done || (node.state === 'Done' && !node.desired);
  return !atRest || node.asks !== undefined || node.wait !== undefined || node.repairByHand || node.foreign;
}

/** Whether a node that is in motion can only go on when time has passed. */
function waitsForClock(machine: ClusterNode | undefined): boolean {
  return !machine?.changing && (!machine?.online || machine.phase === 'checking');
}

function nodeProblem(node: NodeView, machine: ClusterNode | undefined, poolIsBehind: boolean): string | undefined {
  const { name } = node;
  if (node.degraded) return `${name} is ${node.state}: ${node.reason}`;
  if (!machine) return poolIsBehind ? `${name} has no machine in this simulation` : undefined;
  if (!machine.online) return `${name} cannot reach the API server`;
  if (node.kubeletProblem) return `${name} is not ready: ${node.kubeletProblem}`;
  if (node.drainBlock) return `the drain of ${name} is blocked: ${node.drainBlock.message}`;
  if (node.wait) return `${name} is held: ${node.wait.message}`;
  if (node.hold) return `${name} may not leave service: ${node.hold.message}`;
  return poolIsBehind && node.cordoned ? `${name} is cordoned` : undefined;
}

/** Why the pool starts no node. */
function poolProblem(pool: MachineConfigPool, isBehind: boolean): string | undefined {
  const { name } = pool.metadata;
  const render = findCondition(pool, 'RenderDegraded');
  const progress = findCondition(pool, 'InProgress');
  const awaited = WAITS[progress?.reason ?? ''];
  if (render?.status === 'True') return `pool ${name} cannot be rendered: ${render.message}`;
  if (haltOf(pool)) return `pool ${name} is halted: ${findCondition(pool, 'Degraded')?.message}`;
  if (isBehind && pool.spec.paused) return `pool ${name} is paused`;
  return awaited && `pool ${name} waits for ${awaited}: ${progress?.message}`;
}

function assessPool(
  snapshot: Snapshot,
  pool: MachineConfigPool,
  { world, machines, throughWindows }: Subject,
): Assessment {
  const { observer, clock } = world;
  const { metadata, spec, status } = pool;
  const members = snapshot.nodes.members(metadata.name).list();
  const updated = members.filter(({ done, current }) => done && current === spec.configuration?.name);
  const isBehind = updated.length < members.length;
  const moving = new Set(members.filter((node) => isInMotion(node, machines.get(node.name), observer)));
  const stop = poolProblem(pool, isBehind);
  const troubles = members.flatMap((node) =>
    moving.has(node) ? [] : (nodeProblem(node, machines.get(node.name), isBehind) ?? []),
  );
  const problems = [...(stop ? [stop] : []), ...troubles];

  const [pending, timed]: [string[], string[]] = [[], []];
  for (const { name } of moving)
    (waitsForClock(machines.get(name)) ? timed : pending).push(`${name} is ${machines.get(name)?.phase}`);
  for (const node of members.filter((each) => each.desired && !moving.has(each) && machines.get(each.name)?.online))
    if (!hasReported(node, observer.machines.get(node.name)))
      pending.push(`the MachineConfigNode ${node.name} is out of date`);
  const counted =
    status?.updatedMachineCount === updated.length && status.readyMachineCount === updated.filter(isReady).length;
  const progress = findCondition(pool, 'InProgress');
  const awaitsWindow = progress?.reason === 'OutsideWindow' || members.some(({ hold }) => hold?.rule === 'window');
  const onTimer = !stop && (progress?.reason === 'Settling' || progress?.reason === 'Soaking');
  if (!hasSeenItsInputs(snapshot, pool, members) || (!stop && !counted))
    pending.push(`the status of pool ${metadata.name} is out of date`);
  else if ((isBehind && onTimer) || (awaitsWindow && throughWindows))
    timed.push(`pool ${metadata.name}: ${progress?.message}`);
  else if (isBehind && problems.length === 0 && moving.size === 0)
    pending.push(`pool ${metadata.name}: ${progress?.message}`);
  else if (pending.length === 0 && (isBehind || problems.length > 0) && !hasNothingToWrite(snapshot, pool, clock.now()))
    pending.push(`the controller has yet to act on pool ${metadata.name}`);

  const timers = (['settle', 'soak', 'healthTimeout'] as const).map((field) => rolloutTime(pool, field));
  return {
    pending,
    timed,
    problems,
    timersMs: Math.max(...timers),
    isDegraded: members.some(({ degraded }) => degraded),
  };
}

/** Whether the daemon has validated the disk, or failed, for the node's desired config. */
function hasReported({ desired, done, degraded }: NodeView, report: MachineConfigNode | undefined): boolean {
  if (report?.status?.configVersion?.desired !== desired) return false;
  if (done) return findCondition(report, 'Ready')?.status === 'True';
  return degraded === (findCondition(report, 'NodeDegraded')?.status === 'True');
}

/** Whether the controller has made the node's MachineConfigNode, and has copied what it says to the Node. */
function isKeptUp(snapshot: Snapshot, name: string, { world }: Subject): boolean {
  const objects = snapshot.nodes.objects(name);
  return (
    objects?.machine !== undefined && changesNothing(objects, upkeepChange(snapshot, name, new Date(world.clock.now())))
  );
}

function isReleaseAccepted({ controllerConfig, release }: Snapshot): boolean {
  const accepted = controllerConfig?.status?.acceptedRelease;
  return (
    !controllerConfig ||
    (release.version === (accepted?.version ?? '') &&
      release.baseOSContainerImage === (accepted?.baseOSContainerImage ?? ''))
  );
}

export function assess(subject: Subject): Assessment {
  const { observer } = subject.world;
  const snapshot = snapshotOf({
    pools: observer.pools.list(),
    configs: observer.configs.list(),
    nodes: observer.nodes.list(),
    machineConfigNodes: observer.machines.list(),
    pods: observer.pods.list(),
    controllerConfig: observer.controllerConfigs.get(CONTROLLER_CONFIG_NAME),
    configuration: observer.configurations.get(MACHINE_CONFIGURATION_NAME),
  });
  const conflicts = snapshot.nodes
    .all()
    .flatMap(({ name, conflict }) =>
      conflict ? `${name} is left alone, since it matches the pools ${conflict.join(' and ')}` : [],
    );
  const parts = snapshot.pools.map((pool) => assessPool(snapshot, pool, subject));
  return {
    pending: [
      ...parts.flatMap(({ pending }) => pending),
      ...snapshot.nodes
        .all()
        .flatMap(({ name }) => (isKeptUp(snapshot, name, subject) ? [] : `the Node ${name} is out of date`)),
      ...(isReleaseAccepted(snapshot) ? [] : ['the release is not accepted yet']),
    ],
    timed: parts.flatMap(({ timed }) => timed),
    problems: [...parts.flatMap(({ problems }) => problems), ...conflicts],
    timersMs: Math.max(0, ...parts.map(({ timersMs }) => timersMs)),
    isDegraded: parts.some(({ isDegraded }) => isDegraded),
  };
}
