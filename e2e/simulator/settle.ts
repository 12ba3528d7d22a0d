import { CONTROLLER_CONFIG_NAME } from '../../shared/api/controller-config.js';
import { KINDS } from '../../shared/api/kinds.js';
import { findCondition, type KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import {
  Budgets,
  ControllerConfigs,
  MachineConfigNodes,
  MachineConfigs,
  Nodes,
  Pools,
  type Resource,
} from '../../shared/api/resources.js';
import { generateConfigs } from '../../shared/generators/generate.js';
import { GENERATOR_KEYS } from '../../shared/generators/objects.js';
import type { NodeView } from '../../shared/pool/node.js';
import { sleep } from '../../shared/runtime/backoff.js';
import type { Selection } from '../../shared/runtime/client.js';
import type { Informer } from '../../shared/runtime/informer.js';
import { type Assessment, assess } from './assess.js';
import type { ClusterNode } from './driver.js';
import { MODELLED_PODS, versionOf, WholePods } from './harness/observer.js';
import { listIfServed, persist, type World } from './harness/world.js';

const LOOK_MS = 100;
/**
 * What the controller and the daemons report proves that they are done, and is read after two quiet looks. But a
 * Degraded node's daemon tries again on a timer that nothing shows. Looks, unlike seconds, stretch on a loaded machine.
 */
const QUIET_LOOKS = { usual: 2, degraded: 20 };
/** Beyond the pools' own timers, how long nothing at all may happen before the run is given up. */
const PATIENCE_MS = 75_000;
const SHOWN_WAITS = 5;

export interface Outcome {
  /** Every node of every pool is Done on its pool's target, and Ready. */
  converged: boolean;
  /** Why not, such as a halt or a blocked drain. */
  problems: string[];
}

export interface SettleOptions {
  timeoutMs?: number;
  /** Ends the wait with the signal's reason. */
  signal?: AbortSignal;
}

type Machines = ReadonlyMap<string, ClusterNode>;

async function isCurrent<T extends KubeObject>(
  world: World,
  resource: Resource<T>,
  cache: Informer<T>,
  selection?: Selection,
): Promise<boolean> {
  const { items } = await persist(world, () => world.admin.list(resource, selection));
  return (
    items.length === cache.list().length &&
    items.every((item) => versionOf(item) <= versionOf(cache.get(item.metadata.name, item.metadata.namespace)))
  );
}

/** Whether the daemon has validated the disk, or failed, for the node's desired config. */
function hasReported({ desired, done, degraded }: NodeView, report: MachineConfigNode | undefined): boolean {
  if (!desired) return true;
  if (report?.status?.configVersion?.desired !== desired) return false;
  if (done) return findCondition(report, 'Ready')?.status === 'True';
  return degraded === (findCondition(report, 'NodeDegraded')?.status === 'True');
}

/** Whether the stored configs are those that the generators make of the cluster's objects. */
async function isGenerated(world: World): Promise<boolean> {
  const { observer } = world;
  const served = await Promise.all(GENERATOR_KEYS.map((key) => listIfServed(world, KINDS[key])));
  const configs = observer.configs.list();
  const wanted = generateConfigs({
    pools: observer.pools.list(),
    configs,
    objects: served.flatMap((objects) => objects ?? []),
    listed: GENERATOR_KEYS.filter((_, index) => served[index]).map((key) => KINDS[key].kind),
    releaseImage: observer.controllerConfigs.get(CONTROLLER_CONFIG_NAME)?.spec?.releaseImage,
  }).configs;
  return wanted.length === configs.length && wanted.every((config) => configs.includes(config));
}

/** Asks the API server what the shared watches cannot tell: whether they are up to date, and what the daemons report. */
async function unconfirmed(world: World, machines: Machines, members: NodeView[]): Promise<string[]> {
  const { admin, observer } = world;
  const { items } = await persist(world, () => admin.list(MachineConfigNodes));
  const reports = new Map(items.map((report) => [report.metadata.name, report]));
  const silent = members.filter(
    (node) => machines.get(node.name)?.online && !hasReported(node, reports.get(node.name)),
  );
  if (silent.length > 0) return silent.map(({ name }) => `the MachineConfigNode ${name} is out of date`);
  if (world.usesGenerators && !(await isGenerated(world))) return ['the generated configs are out of date'];
  const current = await Promise.all([
    isCurrent(world, MachineConfigs, observer.configs),
    isCurrent(world, ControllerConfigs, observer.controllerConfigs),
    isCurrent(world, Pools, observer.pools),
    isCurrent(world, Nodes, observer.nodes),
    isCurrent(world, WholePods, observer.pods, MODELLED_PODS),
    isCurrent(world, Budgets, observer.budgets),
  ]);
  return current.every(Boolean) ? [] : ["the simulator's watches are behind"];
}

function givenUp(why: string, { problems, pending }: Assessment): Outcome {
  const more = pending.length > SHOWN_WAITS ? ` and ${pending.length - SHOWN_WAITS} more` : '';
  return {
    converged: false,
    problems: [
      ...problems,
      `${why}, while ${pending.slice(0, SHOWN_WAITS).join('; ') || 'the cluster kept changing'}${more}`,
    ],
  };
}

/** Waits until nothing more will happen without a person. `isBusy` tells of a fault that is yet to end. */
export async function settle(
  world: World,
  machines: Machines,
  isBusy: () => boolean,
  options: SettleOptions = {},
): Promise<Outcome> {
  const { observer, history, signal } = world;
  const { timeoutMs = Number.POSITIVE_INFINITY } = options;
  const activity = (): number => observer.changes + history.events.length;
  const began = Date.now();
  for (let quiet = 0, seen = -1, activeAt = began; ; ) {
    await sleep(LOOK_MS, signal);
    signal.throwIfAborted();
    options.signal?.throwIfAborted();
    const active = activity() !== seen || isBusy() || [...machines.values()].some(({ changing }) => changing);
    [quiet, seen, activeAt] = active ? [0, activity(), Date.now()] : [quiet + 1, seen, activeAt];
    const timedOut = Date.now() - began > timeoutMs;
    if (quiet < QUIET_LOOKS.usual && !timedOut) continue;

    const state = assess(observer, machines);
    const converged = state.problems.length === 0;
    const unaware = [...machines.values()].filter((machine) => machine.hasUnnoticedEdit());
    state.pending.push(...unaware.map(({ name }) => `${name} has not noticed an edit`));
    const mayRetry = state.members.some(({ degraded }) => degraded);
    if (state.pending.length === 0 && (!mayRetry || quiet >= QUIET_LOOKS.degraded)) {
      state.pending.push(...(await unconfirmed(world, machines, state.members)));
      if (state.pending.length === 0 && activity() === seen) return { converged, problems: state.problems };
      quiet = 0;
    }
    if (timedOut) return givenUp(`timed out after ${timeoutMs / 1000} s`, state);
    const idleMs = Date.now() - activeAt;
    if (idleMs > PATIENCE_MS + state.timersMs && state.pending.length > 0)
      return givenUp(`nothing happened for ${Math.round(idleMs / 1000)} s`, state);
  }
}
