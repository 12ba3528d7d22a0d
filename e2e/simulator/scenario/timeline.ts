/** Which node went when, and what each pool waited for, in the form that `plan --timeline` predicts. */

import { timestamp } from '../../../shared/api/conditions.js';
import { findCondition } from '../../../shared/api/kubernetes.js';
import type { Timeline } from '../../../shared/pipeline/timeline.js';
import { isTaken, Replay, saysDone } from '../checker/replay.js';
import type { HistoryEvent } from '../history.js';

/** Weakest first. */
const ACTIONS = ['None', 'Reload', 'Restart', 'Drain', 'Reboot'] as const;
type Action = (typeof ACTIONS)[number];
/** InProgress reasons. */
const WAITS = ['Settling', 'Soaking', 'OutsideWindow', 'WaitingForCanary', 'SourceHalted', 'Paused', 'Halted'];

interface Interval {
  start: number;
  /** Unset if it lasted to the end of the run. */
  end?: number;
}

export type Turn = Interval & { name: string; pool: string; action: Action };
export type Wait = Interval & { pool: string; reason: string };

function actionOf(event: HistoryEvent): Action {
  if (event.type === 'reboot') return event.by === 'power-cut' ? 'None' : 'Reboot';
  if (event.type === 'service') return event.action === 'restart' ? 'Restart' : 'Reload';
  return event.type === 'node' && event.facts?.desiredDrain.startsWith('drain-') ? 'Drain' : 'None';
}

/** A turn lasts from when a node is given a config, or is taken out of service, until it is Done and back. */
export function turnsOf(events: readonly HistoryEvent[]): Turn[] {
  const [replay, turns, open] = [new Replay(), [] as Turn[], new Map<string, Turn>()];
  for (const event of events) {
    if (event.type === 'node' || event.type === 'pool') replay.advance(event);
    const name = ('node' in event && event.node) || '';
    const facts = replay.nodes.get(name);
    let turn = open.get(name);
    if (!turn && facts && ((facts.desired && facts.desired !== facts.current) || isTaken(facts))) {
      turn = { name, pool: replay.poolOf(name) ?? '', action: 'None', start: event.at };
      open.set(name, turn);
      turns.push(turn);
    }
    if (!turn) continue;
    if (ACTIONS.indexOf(actionOf(event)) > ACTIONS.indexOf(turn.action)) turn.action = actionOf(event);
    if (facts && (!saysDone(facts) || isTaken(facts))) continue;
    turn.end = event.at;
    open.delete(name);
  }
  return turns;
}

export function waitsOf(events: readonly HistoryEvent[]): Wait[] {
  const [waits, open] = [[] as Wait[], new Map<string, Wait>()];
  for (const event of events) {
    if (event.type !== 'pool') continue;
    const { pool, facts, at } = event;
    const reason = findCondition(facts, 'InProgress')?.reason ?? '';
    const last = open.get(pool);
    if (last?.reason === reason) continue;
    if (last) last.end = at;
    open.delete(pool);
    if (!WAITS.includes(reason)) continue;
    const wait = { pool, reason, start: at };
    open.set(pool, wait);
    waits.push(wait);
  }
  return waits;
}

/** From `from`, in milliseconds into a history that began at `startedAt`. With `ended` false, its `end` is null. */
export function timelineOf(events: readonly HistoryEvent[], startedAt: number, from: number, ended: boolean): Timeline {
  const time = (at: number): string => timestamp(new Date(startedAt + Math.max(from, at)));
  const turns = turnsOf(events).flatMap(({ end = 0, ...turn }) => (end > from ? { ...turn, end } : []));
  const last = turns.reduce((latest, { end }) => Math.max(latest, end), from);
  // On its way to the next node, a pool passes through some reasons in no time.
  const waits = waitsOf(events).filter(({ start, end }) => end === undefined || end - Math.max(from, start) >= 1000);
  return {
    start: time(from),
    end: ended ? time(last) : null,
    nodes: turns.map((turn) => ({ ...turn, start: time(turn.start), end: time(turn.end) })),
    waits: waits.map((wait) => ({ ...wait, start: time(wait.start), end: wait.end ? time(wait.end) : null })),
  };
}
