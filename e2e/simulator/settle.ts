import { CONTROLLER_CONFIG_NAME } from '../../shared/api/controller-config.js';
import { KINDS } from '../../shared/api/kinds.js';
import { type Generation, generateConfigs } from '../../shared/generators/generate.js';
import { GENERATOR_KEYS } from '../../shared/generators/objects.js';
import { sleep } from '../../shared/runtime/backoff.js';
import { type Assessment, assess, type Subject } from './assess.js';
import type { Timers } from './harness/clock.js';
import { listIfServed, persist, type World } from './harness/world.js';
import type { Network } from './network.js';

const LOOK_MS = 50;
/**
 * What the controller and the daemons report proves that they are done, and is read after two quiet looks. But a
 * Degraded node's daemon tries again on a timer that nothing shows. Looks, unlike seconds, stretch on a loaded machine.
 */
const QUIET_LOOKS = { usual: 2, degraded: 40 };
/** Something that is under way in real time, and has been silent for this many looks, is taken to wait for the clock. */
const SILENT_LOOKS = 40;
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
  /** Waits for maintenance windows to open. Otherwise a closed one ends the wait, as a problem. */
  throughWindows?: boolean;
}

/** What a sandbox knows beyond its cluster. */
export interface Surroundings extends Subject {
  network: Network;
  /** False leaves the clock to run at the real rate. */
  skips: boolean;
  /** Whether a fault is being started or ended. */
  isBusy(): boolean;
  /** For the ends of faults, and a scenario's own waits. */
  timers: Timers;
}

/** What the generators make of the cluster's objects. */
export async function generationOf(world: World): Promise<Generation> {
  const { observer } = world;
  const served = await Promise.all(GENERATOR_KEYS.map((key) => listIfServed(world, KINDS[key])));
  return generateConfigs({
    pools: observer.pools.list(),
    configs: observer.configs.list(),
    objects: served.flatMap((objects) => objects ?? []),
    listed: GENERATOR_KEYS.filter((_, index) => served[index]).map((key) => KINDS[key].kind),
    releaseImage: observer.controllerConfigs.get(CONTROLLER_CONFIG_NAME)?.spec?.releaseImage,
  });
}

async function isGenerated(world: World): Promise<boolean> {
  const { configs: wanted } = await generationOf(world);
  const configs = world.observer.configs.list();
  return wanted.length === configs.length && wanted.every((config) => configs.includes(config));
}

const isCurrent = (world: World): Promise<boolean> => persist(world, () => world.observer.isCurrent());

/** What only the API server can tell of a cluster that seems at rest. */
async function unconfirmed(world: World): Promise<string[]> {
  if (world.usesGenerators && !(await isGenerated(world))) return ['the generated configs are out of date'];
  return (await isCurrent(world)) ? [] : ["the simulator's watches are behind"];
}

function givenUp(why: string, { problems, ...state }: Assessment): Outcome {
  const pending = [...state.pending, ...state.timed];
  const more = pending.length > SHOWN_WAITS ? ` and ${pending.length - SHOWN_WAITS} more` : '';
  return {
    converged: false,
    problems: [
      ...problems,
      `${why}, while ${pending.slice(0, SHOWN_WAITS).join('; ') || 'the cluster kept changing'}${more}`,
    ],
  };
}

/** Counts the looks in a row that found a counter unchanged. */
class Quiet {
  looks = 0;
  since = Date.now();
  private seen = -1;
  private readonly count: () => number;

  constructor(count: () => number) {
    this.count = count;
  }

  get lasts(): boolean {
    return this.count() === this.seen;
  }

  look(isBusy: boolean): void {
    if (this.lasts && !isBusy) this.looks++;
    else [this.looks, this.seen, this.since] = [0, this.count(), Date.now()];
  }
}

/** Waits until nothing more will happen without a person. Whenever only time can move things on, the clock jumps. */
export async function settle(around: Surroundings, options: SettleOptions = {}): Promise<Outcome> {
  const { world, machines, network, skips, timers } = around;
  const { observer, history, clock, signal } = world;
  const { timeoutMs = Number.POSITIVE_INFINITY, throughWindows } = options;
  const changes = (): number => observer.changes + history.events.length;
  const cluster = new Quiet(changes);
  const processes = new Quiet(() =>
    [...machines.values()].reduce((sum, { commands }) => sum + commands, changes() + network.changes),
  );
  for (const began = Date.now(); ; ) {
    await sleep(LOOK_MS, signal);
    signal.throwIfAborted();
    options.signal?.throwIfAborted();
    const isBusy = around.isBusy() || [...machines.values()].some(({ changing }) => changing);
    cluster.look(isBusy);
    processes.look(isBusy || network.busy);
    const timedOut = Date.now() - began > timeoutMs;
    if (cluster.looks < QUIET_LOOKS.usual && !timedOut) continue;

    const state = assess({ world, machines, throughWindows: throughWindows && skips });
    const { pending, timed, problems, isDegraded } = state;
    for (const machine of machines.values()) {
      if (machine.hasUnnoticedEdit()) pending.push(`${machine.name} has not noticed an edit`);
      if (machine.waiting && !machine.pool) timed.push(`${machine.name} is ${machine.phase}`);
    }
    if (timers.waiting) timed.push('a fault or a wait has yet to end');
    const mayRetry = isDegraded && cluster.looks < QUIET_LOOKS.degraded;
    if (pending.length + timed.length === 0) {
      if (mayRetry && !timedOut) continue;
      pending.push(...(await unconfirmed(world)));
      if (pending.length === 0 && cluster.lasts) return { converged: problems.length === 0, problems };
      cluster.looks = 0;
    } else if (skips && processes.looks >= (pending.length > 0 ? SILENT_LOOKS : QUIET_LOOKS.usual)) {
      // The lists also show that the API server has answered all that was asked before them.
      const isIdle = clock.next !== undefined && (await isCurrent(world)) && processes.lasts && !network.busy;
      options.signal?.throwIfAborted();
      if (isIdle) clock.skip((clock.next ?? 0) - clock.now());
      if (isIdle) processes.looks = 0;
    }
    if (timedOut) return givenUp(`timed out after ${timeoutMs / 1000} s`, state);
    const idleMs = Date.now() - cluster.since;
    const isAwaited = !skips && (timers.waiting || [...machines.values()].some(({ waiting }) => waiting));
    if (!isAwaited && idleMs > PATIENCE_MS + (skips ? 0 : state.timersMs) && pending.length + timed.length > 0)
      return givenUp(`nothing happened for ${Math.round(idleMs / 1000)} s`, state);
  }
}
