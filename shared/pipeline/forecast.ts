/** How a rollout will go, found by stepping `evaluate` with a clock, over nodes that do all that they are told. */

import { timestamp } from '../api/conditions.js';
import { type Condition, findCondition } from '../api/kubernetes.js';
import { owesReboot } from '../api/node-protocol.js';
import type { MachineConfigPool } from '../api/pool.js';
import { hasFailed, type NodeObjects, type NodeView, protocolOf, usesBudget } from '../pool/node.js';
import type { Snapshot } from '../pool/snapshot.js';
import { earliest } from '../rollout/decide.js';
import { arrived, asking } from '../rollout/ideal-daemon.js';
import { applyChange } from '../rollout/node-change.js';
import { WAIT_REASONS } from '../status/pool-reasons.js';
import { disruptsOnWayTo, type Evaluation, evaluate } from './evaluate.js';
import { type Target, targetOf } from './target.js';
import type { Timeline } from './timeline.js';

const DEFAULT_NODE_SECONDS = 600;

export interface Update {
  node: string;
  pool: string;
  from: string;
  to: string;
}

export interface Turn extends Update {
  /** A disruption level, or `Unknown`. */
  action: string;
  /** It was asked to reboot, whatever its config does. */
  owesReboot: boolean;
  /** One more than the last wave that it waited for, in its own pool or another. Waits for the clock add none. */
  wave: number;
  /** In epoch milliseconds: when it is given its config, and when it is Done. */
  start: number;
  end: number;
}

export interface PoolForecast {
  turns: Turn[];
  /** The nodes that never reach the target. */
  left: NodeView[];
  /** The failed, drifted, cordoned or unready nodes that use its budget at the end. They hold or slow the rollout. */
  heldBy: NodeView[];
  /** Its InProgress condition at the end, which says why nodes are left. */
  progress?: Condition;
}

export interface Forecast {
  pools: Map<string, PoolForecast>;
  timeline: Timeline;
}

export interface ForecastOptions {
  targetFor?: (pool: MachineConfigPool) => Target;
  /** By default, `Reboot` for an update that drains, and `None` for any other. */
  actionOf?: (update: Update) => string;
  /** In milliseconds, for every pool. */
  nodeTime?: number;
  /** The nodes whose drain never ends. */
  blocked?: ReadonlySet<string>;
}

export interface NodeTime {
  seconds: number;
  source: 'given' | 'measured' | 'default';
}

/** How long a node's drain and reboot take. A pool that has not been measured is as slow as the slowest that has. */
export function nodeTimeOf(pool: MachineConfigPool, pools: MachineConfigPool[], given?: number): NodeTime {
  if (given !== undefined) return { seconds: given / 1000, source: 'given' };
  const measured = (pool.status?.timing ? [pool] : pools).flatMap(({ status }) => status?.timing?.seconds ?? []);
  if (measured.length === 0) return { seconds: DEFAULT_NODE_SECONDS, source: 'default' };
  return { seconds: Math.max(...measured), source: 'measured' };
}

const drains = (action: string): boolean => ['Drain', 'Reboot', 'Unknown'].includes(action);

interface PoolRun {
  name: string;
  target: Target;
  nodeTime: number;
  last?: Evaluation;
  progress?: Condition;
  /** The turns of nodes that have their config. `end` is infinite until they have passed the gate. */
  open: Map<string, Turn>;
  finished: Turn[];
  /** The last wave that has ended, of its own or of a pool that it waited for. */
  wave: number;
  wait?: Timeline['waits'][number];
}

const runningIn = ({ open }: PoolRun): Turn[] => [...open.values()].filter(({ end }) => Number.isFinite(end));

class Rehearsal {
  readonly snapshot: Snapshot;
  readonly runs: PoolRun[];
  readonly waits: Timeline['waits'] = [];
  private readonly original: Snapshot;
  private readonly options: ForecastOptions;
  private now: number;

  constructor(original: Snapshot, now: Date, options: ForecastOptions) {
    const { targetFor = (pool) => targetOf(original, pool, now), nodeTime } = options;
    const pools = [...original.pools];
    this.snapshot = { ...original, pools, nodes: original.nodes.clone(pools) };
    this.runs = pools.map((pool) => ({
      name: pool.metadata.name,
      target: targetFor(pool),
      nodeTime: nodeTimeOf(pool, pools, nodeTime).seconds * 1000,
      open: new Map(),
      finished: [],
      wave: 0,
    }));
    this.original = original;
    this.options = options;
    this.now = now.getTime();
  }

  run(): void {
    // Windows open for ever, so a pool is given up once it has had an open one and nothing has happened since.
    const stuck = new Set<PoolRun>();
    for (;;) {
      if (this.settle() || this.runs.some(({ last }) => last?.decision.holds.soakEnds)) stuck.clear();
      const live = this.runs.filter((run) => !stuck.has(run));
      for (const run of live) {
        this.recordWait(run);
        if (run.last?.wakeAt === undefined && runningIn(run).length === 0) stuck.add(run);
      }
      const deadlines = live.flatMap((run) => [run.last?.wakeAt, ...runningIn(run).map(({ end }) => end)]);
      const next = earliest(...deadlines.filter((time) => time !== undefined && time > this.now));
      if (next === undefined) return;
      this.now = next;
    }
  }

  /** Does all that takes no time. Returns whether any node or pool got further. */
  private settle(): boolean {
    for (let hasMoved = false; ; hasMoved = true) {
      const ended = this.runs.map((run) => this.finishTurns(run));
      const decided = this.runs.map((run, index) => this.control(run, index));
      const asked = this.runs.map((run) => this.beginTurns(run));
      if (![...decided, ...asked].includes(true)) return hasMoved || ended.includes(true);
    }
  }

  /** One pass of the controller. Returns whether the next pass, over this pool or another, may decide otherwise. */
  private control(run: PoolRun, index: number): boolean {
    const { pools, nodes } = this.snapshot;
    const [pool, { last, target }] = [pools[index] as MachineConfigPool, run];
    if (last && findCondition(pool, 'InProgress')?.reason === 'Idle' && !last.decision.holds.soakEnds) return false;
    const { otherPool, partner = '' } = last?.decision.holds ?? {};
    const awaited = this.runs.find(({ name }) => name === (otherPool?.pool ?? nodes.get(partner)?.pool));
    run.wave = Math.max(run.wave, awaited?.wave ?? 0);
    // The controller would make the target again, from the revisions that the last pass stored.
    const record = last ? { ...target.record, revisions: pool.status?.revisions } : target.record;
    run.last = evaluate(this.snapshot, pool, new Date(this.now), { target: { ...target, record } });
    const { decision, changes, pool: next } = run.last;
    pools[index] = next;
    for (const { node, change } of changes) this.write(node.name, (objects) => applyChange(objects, change));
    return decision.moves.length > 0 || next.status?.proven !== pool.status?.proven;
  }

  /** Returns whether a node has asked the gate, or can finish at once. */
  private beginTurns(run: PoolRun): boolean {
    let isDue = false;
    for (const node of this.snapshot.nodes.members(run.name).active.filter((each) => this.canFinish(each, run))) {
      const known = run.open.get(node.name);
      const turn = known?.to === node.desired ? known : this.turnOf(node, run);
      const { action, end } = turn;
      if (Number.isFinite(end)) continue;
      run.open.set(node.name, turn);
      const passesGate = (drains(action) || action === 'Restart') && node.drain !== 'done';
      if (passesGate && turn !== known) {
        this.write(node.name, (objects) => asking(objects, action === 'Restart' ? action : 'Reboot'));
        isDue = true;
      } else if (passesGate && (!node.granted || node.hold)) continue;
      else if (passesGate && drains(action) && this.options.blocked?.has(node.name)) {
        const drainBlock = { message: 'a pod cannot be evicted' };
        if (!node.drainBlock) this.write(node.name, (objects) => applyChange(objects, { spec: { drainBlock } }));
        isDue ||= node.drain !== undefined && !node.drainBlock;
      } else {
        turn.end = this.now + (drains(action) || node.drain ? run.nodeTime : 0);
        turn.wave = run.wave + 1;
        isDue ||= turn.end === this.now;
      }
    }
    return isDue;
  }

  private turnOf({ name, current, desired }: NodeView, { name: pool, target }: PoolRun): Turn {
    const { orders, report } = protocolOf(this.snapshot.nodes.objects(name) as NodeObjects);
    const [update, owes] = [{ node: name, pool, from: current, to: desired }, owesReboot(orders, report)];
    const { actionOf = () => (disruptsOnWayTo(this.snapshot, pool, target)(current) ? 'Reboot' : 'None') } =
      this.options;
    const action = owes ? 'Reboot' : current === desired ? 'None' : actionOf(update);
    return { ...update, action, owesReboot: owes, wave: 0, start: this.now, end: Number.POSITIVE_INFINITY };
  }

  /** A node that has failed tries again only for another config, and one that is down stays so, unless it is rebooting. */
  private canFinish(node: NodeView, { last }: PoolRun): boolean {
    if (node.foreign || !node.inFlight || (node.down && node.drain !== 'done')) return false;
    if (node.drifted) return last?.pool.spec.rollout?.drift === 'Repair';
    return node.desired !== this.original.nodes.get(node.name)?.desired || !hasFailed(node);
  }

  private finishTurns(run: PoolRun): boolean {
    const due = runningIn(run).filter(({ end }) => end <= this.now);
    for (const turn of due) {
      const { node, from, to, wave } = turn;
      this.write(node, (objects) => arrived(objects, to), this.snapshot.nodes.get(node)?.down);
      run.open.delete(node);
      if (from === to && !turn.owesReboot) continue;
      run.finished.push(turn);
      run.wave = Math.max(run.wave, wave);
    }
    return due.length > 0;
  }

  private recordWait(run: PoolRun): void {
    const { name: pool, target, last, wait } = run;
    run.progress = findCondition(last?.pool, 'InProgress');
    const reason = run.progress?.reason ?? '';
    const isBehind = (node: NodeView): boolean => node.inFlight || node.current !== target.configuration.name;
    const hasWork =
      WAIT_REASONS.has(reason) || reason === 'RenderFailed' || this.snapshot.nodes.members(pool).some(isBehind);
    const isWaiting = hasWork && runningIn(run).length === 0;
    if (isWaiting && wait?.reason === reason) return;
    const now = timestamp(new Date(this.now));
    if (wait) wait.end = now;
    run.wait = isWaiting ? { pool, reason, start: now, end: null } : undefined;
    if (run.wait) this.waits.push(run.wait);
  }

  private write(name: string, next: (objects: NodeObjects) => NodeObjects, recovers = false): void {
    const { nodes, pools } = this.snapshot;
    const { node, machine } = next(nodes.objects(name) as NodeObjects);
    nodes.set(name, { node: recovers ? { ...node, status: undefined } : node, machine }, pools);
  }
}

/** Every update that can start is taken to succeed, and one that does not drain to take no time. */
export function forecast(snapshot: Snapshot, now: Date, options: ForecastOptions = {}): Forecast {
  const rehearsal = new Rehearsal(snapshot, now, options);
  rehearsal.run();
  const { runs, waits } = rehearsal;
  const pools = runs.map(({ name, target, finished, progress }): [string, PoolForecast] => {
    const nodes = rehearsal.snapshot.nodes.members(name).list();
    const left = nodes.filter(({ current }) => current !== target.configuration.name);
    return [name, { turns: finished, left, heldBy: nodes.filter(usesBudget), progress }];
  });
  const turns = runs.flatMap(({ finished }) => finished).sort((a, b) => a.start - b.start);
  const time = (at: number): string => timestamp(new Date(at));
  const end = turns.reduce((latest, turn) => Math.max(latest, turn.end), now.getTime());
  const timeline = {
    start: timestamp(now),
    end: waits.every((wait) => wait.end) ? time(end) : null,
    nodes: turns.map(({ node, pool, action, start, end }) => ({
      name: node,
      pool,
      action,
      start: time(start),
      end: time(end),
    })),
    waits,
  };
  return { pools: new Map(pools), timeline };
}
