/** The cluster as the history shows it at one moment, and what the controller can be held to know of it. */
import { isDeepStrictEqual } from 'node:util';
import { type EventOf, eventsOf, type HistoryEvent, type RecordedNode, type RecordedPool } from '../history.js';
import { poolFor } from './policy.js';

/** No controller can act on what it has not heard yet, such as a node that just failed or a budget just lowered. */
export const HEARING_MS = 5000;

export type ObjectEvent = EventOf<'node' | 'pool'>;

/** A pool's settings and size, as the controller may believe them to be. */
export interface Belief {
  pool: RecordedPool;
  size: number;
}

/** Nodes and pools are watched apart, so only their versions give the order in which things happened. */
export function inStoredOrder(events: readonly HistoryEvent[]): ObjectEvent[] {
  return events
    .filter((event): event is ObjectEvent => event.type === 'node' || event.type === 'pool')
    .sort((a, b) => a.version - b.version);
}

/** The versions of Nodes that an administrator wrote, for which the product is not to blame. */
export function editedVersions(events: readonly HistoryEvent[]): Set<number> {
  return new Set(eventsOf(events, 'edit').map(({ version }) => version));
}

export const isFailed = ({ state }: RecordedNode): boolean => state === 'Degraded' || state === 'Unreconcilable';
export const isDrainOpen = ({ desiredDrain, lastAppliedDrain }: RecordedNode): boolean =>
  desiredDrain.startsWith('drain-') || lastAppliedDrain.startsWith('drain-');
export const saysDone = ({ state, current, desired }: RecordedNode): boolean =>
  state === 'Done' && current !== '' && current === desired;

/** Down or cordoned, whoever's doing it is. */
export const isOutOfService = ({ ready, cordoned }: RecordedNode): boolean => !ready || cordoned;

/** Its daemon has been told that the drain is over, and may reboot it at any moment. */
export const isDrained = ({ cordoned, desiredDrain, lastAppliedDrain }: RecordedNode): boolean =>
  cordoned && desiredDrain.startsWith('drain-') && lastAppliedDrain === desiredDrain;

/** The controller has let the node leave service, and it is not back yet. */
export function isTaken(node: RecordedNode): boolean {
  const cordonedForDrain = node.cordoned && node.cordonedBy === 'controller' && isDrainOpen(node);
  return node.granted || cordonedForDrain || isDrained(node);
}

/** The config that has halted the pool, unless a person has resumed it. */
export function haltedOn({ status: { halt }, target, resumed }: RecordedPool): string | undefined {
  return halt?.config === target && halt.since !== resumed ? target : undefined;
}

export class Replay {
  readonly nodes = new Map<string, RecordedNode>();
  readonly pools = new Map<string, RecordedPool>();
  private membership: Map<string, string | undefined> | undefined;
  /** By pool, what was true until a moment ago. */
  private readonly outdated = new Map<string, (Belief & { until: number })[]>();
  private selectorsChangedAt = Number.NEGATIVE_INFINITY;

  static of(events: readonly HistoryEvent[]): Replay {
    const replay = new Replay();
    for (const event of inStoredOrder(events)) replay.advance(event);
    return replay;
  }

  advance(event: ObjectEvent): void {
    if (event.type === 'node') this.nodeChanged(event);
    else this.poolChanged(event);
  }

  poolOf(node: string): string | undefined {
    this.membership ??= new Map([...this.nodes].map(([name, { labels }]) => [name, poolFor(labels, this.pools)]));
    return this.membership.get(node);
  }

  members(pool: string): [string, RecordedNode][] {
    return [...this.nodes].filter(([name]) => this.poolOf(name) === pool);
  }

  /** Whether the controller broke a rule, whichever of the recent states of the pool it was acting on. */
  surely(name: string, at: number, isBroken: (belief: Belief) => boolean): boolean {
    const pool = this.pools.get(name);
    if (!pool || at < this.selectorsChangedAt + HEARING_MS) return false;
    const beliefs = [{ pool, size: this.members(name).length }, ...this.recent(name, at)];
    return beliefs.every((one) => beliefs.every(({ size }) => isBroken({ pool: one.pool, size })));
  }

  private recent(name: string, at: number): (Belief & { until: number })[] {
    return this.outdated.get(name)?.filter(({ until }) => at < until) ?? [];
  }

  private outdate(name: string | undefined, at: number): void {
    const pool = this.pools.get(name ?? '');
    if (!name || !pool) return;
    this.outdated.set(name, [
      ...this.recent(name, at),
      { pool, size: this.members(name).length, until: at + HEARING_MS },
    ]);
  }

  private nodeChanged({ node, facts, at }: EventOf<'node'>): void {
    const [from, to] = [this.poolOf(node), facts && poolFor(facts.labels, this.pools)];
    // Only a pool that shrinks can have allowed more a moment ago.
    if (from !== to) this.outdate(from, at);
    if (facts) this.nodes.set(node, facts);
    else this.nodes.delete(node);
    this.membership?.set(node, to);
  }

  private poolChanged({ pool, facts, at }: EventOf<'pool'>): void {
    const before = this.pools.get(pool);
    const isHeard = (of: RecordedPool | undefined): boolean => of?.status.observedGeneration === of?.generation;
    if (before?.generation !== facts?.generation) this.outdate(pool, at);
    else if (facts && isHeard(facts) && !isHeard(before))
      for (const belief of this.recent(pool, at)) belief.pool = facts;
    if (!isDeepStrictEqual(before?.nodeSelector, facts?.nodeSelector)) {
      this.membership = undefined;
      if (this.nodes.size > 0) this.selectorsChangedAt = at;
    }
    if (facts) this.pools.set(pool, facts);
    else this.pools.delete(pool);
  }
}
