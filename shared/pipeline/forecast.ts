/** How a rollout will go, found by stepping `evaluate` over nodes that do at once what they are told. */
import { type Condition, findCondition } from '../api/kubernetes.js';
import type { MachineConfigPool } from '../api/pool.js';
import { compareNodes, hasFailed, type NodeObjects, type NodeView, takesOrders, usesBudget } from '../pool/node.js';
import type { Snapshot } from '../pool/snapshot.js';
import { arrived, asking } from '../rollout/ideal-daemon.js';
import { applyChange } from '../rollout/node-change.js';
import { disruptsOnWayTo, type Evaluation, evaluate } from './evaluate.js';
import { type Target, targetOf } from './target.js';

export interface Update {
  node: string;
  pool: string;
  from: string;
  to: string;
}

export interface PoolForecast {
  /** How many of the cluster's waves update a node of this pool. */
  waves: number;
  /** The nodes that never reach the target. */
  left: NodeView[];
  /** The failed, drifted, cordoned or unready nodes that use its budget at the end. They hold or slow the rollout. */
  heldBy: NodeView[];
  /** Its InProgress condition at the end, which says why nodes are left. */
  progress?: Condition;
}

export interface Forecast {
  /** The updates that run side by side, across all pools. */
  waves: Update[][];
  pools: Map<string, PoolForecast>;
}

/** Waits for the clock change how long a rollout takes, but not its waves. */
function withoutWaits(pool: MachineConfigPool): MachineConfigPool {
  const own = pool.spec.rollout;
  const waitless = { settle: '0s', soak: '0s', maintenanceWindows: undefined };
  // An empty `rollout` has a meaning of its own, so it stays empty.
  const rollout = own && Object.keys(own).length > 0 ? { ...own, ...waitless } : own;
  const defaults = { ...pool.status?.defaults, soak: '0s' };
  return { ...pool, spec: { ...pool.spec, rollout }, status: { ...pool.status, defaults } };
}

class Rehearsal {
  readonly waves: Update[][] = [];
  readonly results = new Map<string, Evaluation>();
  readonly snapshot: Snapshot;
  private readonly original: Snapshot;
  private readonly targets: Target[];
  private readonly now: Date;

  constructor(original: Snapshot, now: Date, targetFor: (pool: MachineConfigPool) => Target) {
    const pools = original.pools.map(withoutWaits);
    this.snapshot = { ...original, pools, nodes: original.nodes.clone(pools) };
    this.original = original;
    this.targets = original.pools.map(targetFor);
    this.now = now;
  }

  run(): void {
    for (;;) {
      // Twice, since a pool may wait for the status of one that comes after it.
      this.control();
      this.control();
      const needDrain = this.askForDrains();
      if (needDrain.size > 0) this.control();
      const moving = this.snapshot.nodes
        .all()
        .filter((node) => this.canFinish(node) && (!needDrain.has(node.name) || (node.granted && !node.hold)));
      if (moving.length === 0) return;
      this.finish(moving.map((node) => [node, node.desired]));
      this.repeatSteadyWave();
    }
  }

  private control(): void {
    const { pools } = this.snapshot;
    for (const [index, pool] of pools.entries()) {
      const result = evaluate(this.snapshot, pool, this.now, { target: this.targets[index] });
      pools[index] = result.pool;
      this.results.set(pool.metadata.name, result);
      for (const { node, change } of result.changes) this.write(node.name, (objects) => applyChange(objects, change));
    }
  }

  /** Returns the nodes that must pass the gate. */
  private askForDrains(): Set<string> {
    const askers = this.snapshot.nodes.all().filter((node) => {
      const result = this.canFinish(node) && this.results.get(node.pool ?? '');
      if (!result || node.drain === 'done' || node.current === node.desired) return false;
      return disruptsOnWayTo(this.snapshot, result.pool.metadata.name, result.target)(node.current);
    });
    for (const { name } of askers) this.write(name, (objects) => asking(objects, 'Reboot'));
    return new Set(askers.map(({ name }) => name));
  }

  /** A node that has failed tries again only for another config, and one that is down stays so, unless it is rebooting. */
  private canFinish(node: NodeView): boolean {
    if (!node.pool || node.foreign || !node.inFlight || (node.down && node.drain !== 'done')) return false;
    const rollout = this.results.get(node.pool)?.pool.spec.rollout;
    if (node.drifted) return rollout?.drift === 'Repair';
    const isRedirected = node.desired !== this.original.nodes.get(node.name)?.desired;
    return isRedirected || !hasFailed(node);
  }

  private finish(arrivals: [NodeView, string][]): void {
    const updates = arrivals.map(([{ name, pool = '', current }, to]) => ({ node: name, pool, from: current, to }));
    if (updates.some(({ from, to }) => from !== to)) this.waves.push(updates.filter(({ from, to }) => from !== to));
    for (const [node, config] of arrivals) this.write(node.name, (objects) => arrived(objects, config), node.down);
  }

  /**
   * Each pass costs time in proportion to the pool, and a pool may have thousands of waves. Once two waves are alike,
   * more of the same follow, in the scheduler's order, until a step or a pool is about to end.
   */
  private repeatSteadyWave(): void {
    const [before = [], last = []] = this.waves.slice(-2);
    const shape = (wave: Update[]): string => String(wave.map(({ pool }) => pool).sort());
    if (last.length === 0 || shape(before) !== shape(last)) return;
    const queues = [...new Set(last.map(({ pool }) => pool))].map((pool) => {
      const { target, decision } = this.results.get(pool) as Evaluation;
      const to = target.configuration.name ?? '';
      const size = last.filter((update) => update.pool === pool && update.to === to).length;
      // Nodes on another config than the last wave's may be waiting for something that those were not.
      const from = new Set(last.map((update) => update.from));
      const waiting = this.snapshot.nodes
        .members(pool)
        .list()
        .filter((node) => node.desired !== to && takesOrders(node) && !usesBudget(node) && from.has(node.current));
      const repeats = size > 0 ? Math.floor(Math.min(waiting.length, decision.room ?? 0) / size) - 1 : 0;
      return { to, size, waiting: waiting.sort(compareNodes), repeats };
    });
    for (let left = Math.min(...queues.map(({ repeats }) => repeats)); left > 0; left--) {
      this.finish(
        queues.flatMap(({ to, size, waiting }) =>
          waiting.splice(0, size).map((node) => [node, to] as [NodeView, string]),
        ),
      );
    }
  }

  private write(name: string, next: (objects: NodeObjects) => NodeObjects, recovers = false): void {
    const { nodes, pools } = this.snapshot;
    const { node, machine } = next(nodes.objects(name) as NodeObjects);
    nodes.set(name, { node: recovers ? { ...node, status: undefined } : node, machine }, pools);
  }
}

/** Settle times, soaks and maintenance windows are taken to pass, and every update that can start to succeed. */
export function forecast(
  snapshot: Snapshot,
  now: Date,
  targetFor = (pool: MachineConfigPool): Target => targetOf(snapshot, pool, now),
): Forecast {
  const rehearsal = new Rehearsal(snapshot, now, targetFor);
  rehearsal.run();
  const { waves, results } = rehearsal;
  const pools = [...results].map(([name, { pool, target }]): [string, PoolForecast] => {
    const nodes = rehearsal.snapshot.nodes.members(name).list();
    const outcome = {
      waves: waves.filter((wave) => wave.some((update) => update.pool === name)).length,
      left: nodes.filter(({ current }) => current !== target.configuration.name),
      heldBy: nodes.filter(usesBudget),
      progress: findCondition(pool, 'InProgress'),
    };
    return [name, outcome];
  });
  return { waves, pools: new Map(pools) };
}
