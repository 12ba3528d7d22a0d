/** What a run came to: its counts, its pools and its verdict. */

import { ConfigAnnotation } from '../../../shared/api/names.js';
import { groupBy } from '../../../shared/lists.js';
import type { Timeline } from '../../../shared/pipeline/timeline.js';
import type { Violation } from '../checker/violation.js';
import { eventsOf, type HistoryEvent, type RecordedNode } from '../history.js';
import type { RequestCounts } from '../network.js';
import type { AnySandbox } from '../sandbox.js';
import type { Outcome } from '../settle.js';
import { timelineOf } from './timeline.js';

export interface Tally {
  /** Nodes that were given another desired config. */
  touched: number;
  drains: number;
  /** By the daemon or the guard. */
  reboots: number;
  serviceActions: number;
}

export interface NodeChange {
  at: number;
  node: string;
  before: RecordedNode;
  now: RecordedNode;
}

/** Each change to a Node from the event at `first` on, with what the Node was before it. */
export function nodeChanges(events: readonly HistoryEvent[], first = 0): NodeChange[] {
  const last = new Map<string, RecordedNode | undefined>();
  return events.flatMap((event, index) => {
    if (event.type !== 'node') return [];
    const before = last.get(event.node);
    last.set(event.node, event.facts);
    return index >= first && before && event.facts ? { at: event.at, node: event.node, before, now: event.facts } : [];
  });
}

/** The nodes that were given another desired config. */
export function touchedNodes(events: readonly HistoryEvent[], first = 0): Set<string> {
  const changes = nodeChanges(events, first).filter(({ before, now }) => now.desired !== before.desired);
  return new Set(changes.map(({ node }) => node));
}

/** What happened to nodes from the event at `first` on. */
export function tally(events: readonly HistoryEvent[], first = 0): Tally {
  const changes = nodeChanges(events, first);
  const later = events.slice(first);
  return {
    touched: touchedNodes(events, first).size,
    drains: changes.filter(
      ({ before, now }) => now.desiredDrain.startsWith('drain-') && !before.desiredDrain.startsWith('drain-'),
    ).length,
    reboots: eventsOf(later, 'reboot').filter(({ by }) => by !== 'power-cut').length,
    serviceActions: eventsOf(later, 'service').filter(({ action }) => action !== 'daemon-reload').length,
  };
}

/** The cluster at rest, with what happened since it last was. */
export interface Checkpoint extends Outcome, Tally {
  at: number;
  /** The scenario's expectations that did not hold. */
  unmet: string[];
  /** What will hold up the nodes that are still to be updated. */
  risks: string[];
}

export interface PoolResult {
  name: string;
  /** The config that most of its nodes started on. */
  from: string;
  to: string;
  /** The releases of `from`, and of the config that most of its nodes ended on. Empty where a config names none. */
  release: { from: string; to: string };
  nodes: number;
  updated: number;
  drains: number;
  reboots: number;
  /** What its nodes were seen to do, by the names of a disruption policy's actions. */
  actions: string[];
}

/** What `mcfg simulate -o json` prints. */
export interface RunResult extends Outcome {
  scenario: string;
  description?: string;
  /** Of the steps that were taken. `at` is in milliseconds, as in checkpoints. */
  titles: { title: string; at: number }[];
  seed: number;
  /** Every expectation was met, and no promise was broken. */
  passed: boolean;
  /** Input that may change nodes, and could not be simulated. */
  leftOut: string[];
  sourcesUnchanged: boolean;
  reboots: number;
  violations: Violation[];
  /** From the last change applied to the last node Done. */
  rolloutSeconds: number;
  pools: PoolResult[];
  checkpoints: Checkpoint[];
  timeline: Timeline;
  /** Those of the last checkpoint. */
  risks: string[];
  /** Since the cluster first settled, or since its start if nothing was done to it after that. */
  requests: RequestCounts;
}

/** What went wrong, and what the cluster still waits for, gravest first. */
export function failuresOf({ violations, leftOut, problems, checkpoints }: RunResult): string[] {
  const unmet = checkpoints.flatMap((checkpoint) => checkpoint.unmet);
  return [...violations.map(({ message }) => message), ...leftOut, ...problems, ...unmet];
}

interface Run extends Pick<RunResult, 'scenario' | 'description' | 'titles' | 'leftOut' | 'seed' | 'checkpoints'> {
  actedAt?: number;
  firstEvent: number;
  outcome: Outcome;
  requestsAtRest?: RequestCounts;
}

const ACTION_NAMES = { restart: 'Restart', reload: 'Reload', 'daemon-reload': 'DaemonReload' } as const;

function commonest(names: string[]): string | undefined {
  return [...groupBy(names, (name) => name).values()].sort((a, b) => b.length - a.length)[0]?.[0];
}

function actionsSeen(events: HistoryEvent[], { reboots, drains }: Tally): string[] {
  const services = new Set(eventsOf(events, 'service').map(({ action }) => ACTION_NAMES[action]));
  const actions = [...(drains > 0 && reboots === 0 ? ['Drain'] : []), ...services, ...(reboots > 0 ? ['Reboot'] : [])];
  return actions.length > 0 ? actions : ['None'];
}

function poolResults(sandbox: AnySandbox): PoolResult[] {
  const { pools, nodes, history } = sandbox;
  const releaseOf = (config = ''): string =>
    sandbox.config(config)?.metadata.annotations?.[ConfigAnnotation.releaseVersion] ?? '';
  const poolOf = new Map(nodes.map((node) => [node.name, node.pool]));
  return pools.map((pool) => {
    const { name } = pool.metadata;
    const events = history.events.filter((event) => 'node' in event && poolOf.get(event.node ?? '') === name);
    const startedOn = new Map(
      eventsOf(events, 'node')
        .reverse()
        .map(({ node, facts }) => [node, facts?.current ?? '']),
    );
    const firstTarget = eventsOf(history.events, 'pool').find((event) => event.pool === name && event.facts?.target)
      ?.facts?.target;
    const counts = tally(events);
    const from = commonest([...startedOn.values()]) ?? firstTarget ?? '';
    const reached = commonest(nodes.filter((node) => poolOf.get(node.name) === name).map((node) => node.currentConfig));
    return {
      name,
      from,
      release: { from: releaseOf(from), to: releaseOf(reached ?? from) },
      to: pool.spec.configuration?.name ?? '',
      nodes: startedOn.size,
      updated: pool.status?.updatedMachineCount ?? 0,
      drains: counts.drains,
      reboots: counts.reboots,
      actions: actionsSeen(events, counts),
    };
  });
}

function rolloutSeconds(events: readonly HistoryEvent[]): number {
  const changedAt = eventsOf(events, 'change').at(-1)?.at ?? 0;
  const arrivals = nodeChanges(events).filter(
    ({ before, now }) => now.state === 'Done' && now.current !== before.current,
  );
  return Math.max(0, (arrivals.at(-1)?.at ?? 0) - changedAt) / 1000;
}

export async function summarize(sandbox: AnySandbox, run: Run): Promise<RunResult> {
  const { scenario, description, titles, leftOut, seed, checkpoints, outcome, firstEvent } = run;
  const { events, startedAt } = sandbox.history;
  const violations = await sandbox.judge();
  return {
    scenario,
    description,
    seed,
    passed: violations.length + leftOut.length === 0 && checkpoints.every(({ unmet }) => unmet.length === 0),
    ...outcome,
    leftOut,
    sourcesUnchanged: violations.every(({ rule }) => rule !== 'sources'),
    reboots: tally(events, run.firstEvent).reboots,
    violations,
    rolloutSeconds: rolloutSeconds(events),
    pools: poolResults(sandbox).sort((a, b) => a.name.localeCompare(b.name)),
    titles,
    checkpoints,
    timeline: timelineOf(events, startedAt, run.actedAt ?? events[firstEvent]?.at ?? 0, outcome.converged),
    risks: checkpoints.at(-1)?.risks ?? [],
    requests: sandbox.requests(run.requestsAtRest),
  };
}
