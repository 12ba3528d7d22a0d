import { type EventOf, eventsOf, type HistoryEvent } from '../history.js';
import { type Html, html } from './html.js';
import { type Activity, type Level, type PoolTimeline, poolTimelines } from './timeline.js';

const MAX_TICKS = 10;
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600];
/** Past this many nodes, rows are thin and named only on hover. */
const MAX_LABELLED_NODES = 40;

const ACTIVITY_NAMES: Record<Exclude<Activity, 'idle'>, string> = {
  draining: 'drain',
  blocked: 'drain blocked',
  applying: 'apply',
  rebooting: 'reboot',
  checking: 'health check',
  soaking: 'soak',
  degraded: 'degraded',
  'not-ready': 'not ready',
};

/** The stretch of the history that is drawn. */
export class Clock {
  readonly start: number;
  readonly end: number;

  constructor(start: number, end: number) {
    this.start = start;
    this.end = Math.max(end, start + 1);
  }

  percent(at: number): number {
    return Math.round((Math.max(0, at - this.start) * 1e5) / (this.end - this.start)) / 1e3;
  }

  label(at: number): string {
    return `${(Math.max(0, at - this.start) / 1000).toFixed(1)} s`;
  }
}

const row = (label: string, track: Html | Html[], kind = ''): Html =>
  html`<div class="row ${kind}"><span class="label" title="${label}">${label}</span><div class="track">${track}</div></div>`;

function mark(event: EventOf<'fault' | 'change'>, clock: Clock): Html {
  return html`<i class="mark ${event.type}" style="left:${clock.percent(event.at)}%" title="${event.description}, at ${clock.label(event.at)}"></i>`;
}

function axis(clock: Clock): Html {
  const seconds = (clock.end - clock.start) / 1000;
  const step = TICK_SECONDS.find((candidate) => seconds / candidate <= MAX_TICKS) ?? seconds / MAX_TICKS;
  const ticks = Array.from({ length: Math.floor(seconds / step) + 1 }, (_, index) => index * step);
  return row(
    '',
    ticks.map(
      (tick) =>
        html`<span style="left:${clock.percent(clock.start + tick * 1000)}%">${Number(tick.toFixed(1))} s</span>`,
    ),
    'axis',
  );
}

function budgetChart(all: Level[], clock: Clock): Html {
  const levels = all.slice(
    Math.max(
      0,
      all.findLastIndex(({ at }) => at <= clock.start),
    ),
  );
  const most = (field: keyof Level): number => levels.reduce((highest, level) => Math.max(highest, level[field]), 0);
  const top = Math.max(most('unavailable'), most('budget')) * 1.15;
  const steps = (field: keyof Level): string =>
    `${levels.map((level) => `H${clock.percent(level.at)}V${(top - level[field]).toFixed(2)}`).join('')}H100`;
  const area = (field: keyof Level): Html => html`<path class="${field}" d="M0 ${top}${steps(field)}V${top}Z"/>`;
  const summary = `at most ${most('taken')} taken, and ${most('unavailable')} unavailable in all; budget ${most('budget')}`;
  const line = html`<path class="budget" d="M0 ${top - (levels[0]?.budget ?? 0)}${steps('budget')}"/>`;
  const chart = html`<svg viewBox="0 0 100 ${top}" preserveAspectRatio="none" role="img" aria-label="${summary}">${area('unavailable')}${area('taken')}${line}</svg>`;
  return html`${row('unavailable', chart, 'chart')}${axis(clock)}<p class="caption">${summary}</p>`;
}

function poolChart({ name, nodes, levels }: PoolTimeline, faults: EventOf<'fault'>[], clock: Clock): Html {
  const rows = nodes.map((node) => {
    const spans = node.spans
      .filter(({ to }) => to >= clock.start)
      .map(({ activity, from, to }) => {
        const [left, right] = [clock.percent(from), clock.percent(to)];
        const title = `${node.name}: ${activity}, ${clock.label(from)} to ${clock.label(to)}`;
        return html`<i class="span ${activity}" style="left:${left}%;width:${(right - left).toFixed(3)}%" title="${title}"></i>`;
      });
    return row(
      node.name,
      [...spans, ...faults.filter((fault) => fault.node === node.name).map((fault) => mark(fault, clock))],
      'node',
    );
  });
  return html`<h3>Pool ${name}</h3><div class="pool ${nodes.length > MAX_LABELLED_NODES && 'crowded'}">${rows}${budgetChart(levels, clock)}</div>`;
}

function legend(pools: PoolTimeline[]): Html {
  const drawn = new Set<string>(
    pools.flatMap(({ nodes }) => nodes.flatMap(({ spans }) => spans.map(({ activity }) => activity))),
  );
  const keys = [
    ...Object.entries(ACTIVITY_NAMES).filter(([activity]) => drawn.has(activity)),
    ['change', 'change'],
    ['fault', 'fault'],
    ['taken', 'taken by the rollout'],
    ['unavailable', 'down otherwise'],
    ['budget', 'budget'],
  ];
  return html`<ul class="legend">${keys.map(([kind, name]) => html`<li><i class="${kind}"></i>${name}</li>`)}</ul>`;
}

/** A row for each node, and under each pool's rows its unavailable nodes against its budget. */
export function timelineCharts(events: readonly HistoryEvent[], clock: Clock): Html {
  const shown = events.filter(({ at }) => at >= clock.start);
  const faults = eventsOf(shown, 'fault');
  const marks = [...eventsOf(shown, 'change'), ...faults.filter(({ node }) => !node)].map((event) =>
    mark(event, clock),
  );
  const pools = poolTimelines(events, clock.end);
  return html`${legend(pools)}${row('cluster', marks)}${pools.map((pool) => poolChart(pool, faults, clock))}`;
}
