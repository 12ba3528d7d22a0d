/** The history as spans and levels over time, ready to draw. */

import { findCondition } from '../../../shared/api/kubernetes.js';
import type { MaintenanceWindow } from '../../../shared/api/pool.js';
import { getOrInsert } from '../../../shared/lists.js';
import { closedUntil } from '../../../shared/rollout/windows.js';
import { nodesIn, spareMasters } from '../checker/policy.js';
import { isOutOfService, isTaken, Replay, saysDone } from '../checker/replay.js';
import { type EventOf, eventsOf, type HistoryEvent, type Phase, phaseOf, type RecordedNode } from '../history.js';
import { waitsOf } from '../scenario/timeline.js';

export type Activity = Phase | 'soaking' | 'paused' | 'window' | 'waiting';

export interface Span {
  activity: Activity;
  from: number;
  to: number;
  detail?: string;
}

/** From `at` until the next level. */
export interface Level {
  at: number;
  /** Nodes that the rollout has taken. */
  taken: number;
  /** Those, and any that are down or cordoned for another reason. */
  unavailable: number;
  budget: number;
}

export interface PoolTimeline {
  name: string;
  nodes: { name: string; spans: Span[] }[];
  /** The pool's open windows, pauses and waits. */
  pace: Span[];
  levels: Level[];
}

class TimelineBuilder {
  readonly replay = new Replay();
  readonly spans = new Map<string, Span[]>();
  readonly levels = new Map<string, Level[]>();
  private readonly poweredOff = new Set<string>();
  private readonly end: number;

  constructor(end: number) {
    this.end = end;
  }

  add(event: HistoryEvent): void {
    if (event.type === 'node' || event.type === 'pool') this.replay.advance(event);
    if (event.type === 'reboot') this.poweredOff.add(event.node);
    if (event.type === 'boot') this.poweredOff.delete(event.node);
    const node = 'node' in event ? event.node : undefined;
    const pool = event.type === 'pool' ? event.pool : this.replay.poolOf(node ?? '');
    if (!pool) return;
    const members = this.replay.members(pool);
    for (const [name, facts] of members)
      if (!node || name === node) this.enter(name, this.activity(name, facts, pool), event.at);
    this.level(pool, members, event.at);
  }

  private activity(node: string, facts: RecordedNode, poolName: string): Activity {
    const pool = this.replay.pools.get(poolName);
    const soaks =
      findCondition(pool, 'InProgress')?.reason === 'Soaking' && saysDone(facts) && facts.current === pool?.target;
    const phase = phaseOf(facts, this.poweredOff.has(node));
    return phase === 'idle' && soaks ? 'soaking' : phase;
  }

  private enter(node: string, activity: Activity, at: number): void {
    const spans = getOrInsert(this.spans, node, () => []);
    const last = spans.at(-1);
    if (last?.activity === activity) return;
    if (last) last.to = at;
    spans.push({ activity, from: at, to: this.end });
  }

  private level(pool: string, members: [string, RecordedNode][], at: number): void {
    const levels = getOrInsert(this.levels, pool, () => []);
    const taken = members.filter(([, facts]) => isTaken(facts)).length;
    const unavailable = members.filter(([, facts]) => isTaken(facts) || isOutOfService(facts)).length;
    const asked = nodesIn(this.replay.pools.get(pool)?.maxUnavailable, members.length);
    const budget = pool === 'master' ? Math.min(asked, spareMasters(members.length)) : asked;
    const last = levels.at(-1);
    if (last?.taken !== taken || last.unavailable !== unavailable || last.budget !== budget)
      levels.push({ at, taken, unavailable, budget });
  }
}

const MINUTE_MS = 60_000;

/** Windows open and close on whole minutes. */
function openWindows(windows: MaintenanceWindow[], origin: number, from: number, to: number): Span[] {
  const spans: Span[] = [];
  const opensAt = (at: number): number => (closedUntil(windows, new Date(origin + at)) ?? origin + at) - origin;
  for (let opens = opensAt(from); opens < to; ) {
    let closes = opens - ((origin + opens) % MINUTE_MS) + MINUTE_MS;
    while (closes < to && opensAt(closes) === closes) closes += MINUTE_MS;
    spans.push({ activity: 'window', detail: 'window open', from: opens, to: Math.min(closes, to) });
    opens = opensAt(closes);
  }
  return spans;
}

function paceOf(events: readonly HistoryEvent[], pool: string, origin: number, end: number): Span[] {
  const settingsOf = ({ facts }: EventOf<'pool'>): string => JSON.stringify([facts?.paused, facts?.rollout]);
  const changes = eventsOf(events, 'pool')
    .filter((event) => event.pool === pool)
    .filter((event, index, all) => index === 0 || settingsOf(event) !== settingsOf(all[index - 1] ?? event));
  const set = changes.flatMap(({ at: from, facts }, index): Span[] => {
    const [to, windows = []] = [changes[index + 1]?.at ?? end, facts?.rollout?.maintenanceWindows];
    const open = windows.length > 0 ? openWindows(windows, origin, from, to) : [];
    return facts?.paused ? [...open, { activity: 'paused', from, to }] : open;
  });
  const waits = waitsOf(events).filter(
    (wait) => wait.pool === pool && !['Paused', 'OutsideWindow'].includes(wait.reason),
  );
  const waited = waits.map(
    ({ reason, start: from, end: to = end }): Span => ({
      activity: reason === 'Soaking' ? 'soaking' : 'waiting',
      detail: reason,
      from,
      to,
    }),
  );
  return [...set, ...waited];
}

/** `origin` is when the history began, in epoch milliseconds. */
export function poolTimelines(events: readonly HistoryEvent[], origin: number, end: number): PoolTimeline[] {
  const builder = new TimelineBuilder(end);
  for (const event of events) builder.add(event);
  const { replay, spans, levels } = builder;
  return [...replay.pools.keys()]
    .sort()
    .map((name) => ({
      name,
      pace: paceOf(events, name, origin, end),
      levels: levels.get(name) ?? [],
      nodes: replay
        .members(name)
        .map(([node]) => ({ name: node, spans: spans.get(node)?.filter(({ activity }) => activity !== 'idle') ?? [] }))
        .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true })),
    }))
    .filter(({ nodes }) => nodes.length > 0);
}
