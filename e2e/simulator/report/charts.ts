import { calendar } from '../../../shared/pipeline/timeline.js';
import { type EventOf, eventsOf, type HistoryEvent } from '../history.js';
import { type Html, html } from './html.js';
import { type Activity, type Level, type PoolTimeline, poolTimelines, type Span } from './timeline.js';

const MAX_TICKS = 9;
const DAY_MS = 86_400_000;
const TICK_MS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 43_200].map((seconds) => seconds * 1000);
/** Past this many nodes, rows are thin and named only on hover. */
const MAX_LABELLED_NODES = 40;

const ACTIVITY_NAMES: Record<Exclude<Activity, 'idle'>, string> = {
  draining: 'drain',
  blocked: 'drain blocked',
  applying: 'apply',
  rebooting: 'reboot',
  checking: 'health check',
  soaking: 'soak',
  paused: 'paused',
  window: 'window open',
  waiting: 'other wait',
  degraded: 'degraded',
  'not-ready': 'not ready',
};

/** The stretch of the history that is drawn, in milliseconds since `origin`. */
export class Scale {
  readonly origin: number;
  readonly start: number;
  readonly end: number;

  constructor(origin: number, start: number, end: number) {
    this.origin = origin;
    this.start = start;
    this.end = Math.max(end, start + 1);
  }

  percent(at: number): number {
    return Math.round((Math.max(0, at - this.start) * 1e5) / (this.end - this.start)) / 1e3;
  }

  label(at: number): string {
    const { day, time } = calendar(this.origin + Math.max(at, this.start));
    return this.end - this.start > DAY_MS ? `${day.slice(0, 10)} ${time.slice(0, 5)}` : time;
  }
}

const row = (label: string, track: Html | Html[], kind = ''): Html =>
  html`<div class="row ${kind}"><span class="label" title="${label}">${label}</span><div class="track">${track}</div></div>`;

function mark(event: EventOf<'fault' | 'change'>, scale: Scale): Html {
  return html`<i class="mark ${event.type}" style="left:${scale.percent(event.at)}%" title="${event.description}, at ${scale.label(event.at)}"></i>`;
}

function axis(scale: Scale): Html {
  const { origin, start, end } = scale;
  const least = (end - start) / MAX_TICKS;
  const step = TICK_MS.find((candidate) => candidate >= least) ?? Math.ceil(least / DAY_MS) * DAY_MS;
  const first = Math.ceil((origin + start) / step) * step - origin;
  const ticks = Array.from({ length: Math.floor((end - first) / step) + 1 }, (_, index) => {
    const at = first + index * step;
    const { day, time } = calendar(origin + at);
    const text = step >= 21_600_000 && time === '00:00:00' ? day.slice(0, 10) : time.slice(0, step < 60_000 ? 8 : 5);
    return html`<span style="left:${scale.percent(at)}%">${text}</span>`;
  });
  return row('', ticks, 'axis');
}

function bars(owner: string, spans: Span[], scale: Scale): Html[] {
  return spans
    .filter(({ to }) => to >= scale.start)
    .map(({ activity, from, to, detail = activity }) => {
      const [left, right] = [scale.percent(from), scale.percent(to)];
      const title = `${owner}: ${detail}, ${scale.label(from)} to ${scale.label(to)}`;
      return html`<i class="span ${activity}" style="left:${left}%;width:${(right - left).toFixed(3)}%" title="${title}"></i>`;
    });
}

function budgetChart(all: Level[], scale: Scale): Html {
  const first = all.findLastIndex(({ at }) => at <= scale.start);
  const levels = all.slice(Math.max(0, first));
  const most = (field: keyof Level): number => levels.reduce((highest, level) => Math.max(highest, level[field]), 0);
  const top = Math.max(most('unavailable'), most('budget')) * 1.15;
  const steps = (field: keyof Level): string =>
    `${levels.map((level) => `H${scale.percent(level.at)}V${(top - level[field]).toFixed(2)}`).join('')}H100`;
  const area = (field: keyof Level): Html => html`<path class="${field}" d="M0 ${top}${steps(field)}V${top}Z"/>`;
  const summary = `at most ${most('taken')} taken, and ${most('unavailable')} unavailable in all; budget ${most('budget')}`;
  const line = html`<path class="budget" d="M0 ${top - (levels[0]?.budget ?? 0)}${steps('budget')}"/>`;
  const chart = html`<svg viewBox="0 0 100 ${top}" preserveAspectRatio="none" role="img" aria-label="${summary}">${area('unavailable')}${area('taken')}${line}</svg>`;
  return html`${row('unavailable', chart, 'chart')}${axis(scale)}<p class="caption">${summary}</p>`;
}

function poolChart({ name, nodes, pace, levels }: PoolTimeline, faults: EventOf<'fault'>[], scale: Scale): Html {
  const rows = nodes.map((node) => {
    const marks = faults.filter((fault) => fault.node === node.name).map((fault) => mark(fault, scale));
    return row(node.name, [...bars(node.name, node.spans, scale), ...marks], 'node');
  });
  const paces = [
    ['windows', pace.filter(({ activity }) => activity === 'window')],
    ['pauses, soaks', pace.filter(({ activity }) => activity !== 'window')],
  ] as const;
  const above = paces.map(([label, spans]) => spans.length > 0 && row(label, bars(name, spans, scale), 'pace'));
  return html`<h3>Pool ${name}</h3><div class="pool ${nodes.length > MAX_LABELLED_NODES && 'crowded'}">${above}${rows}${budgetChart(levels, scale)}</div>`;
}

function legend(pools: PoolTimeline[]): Html {
  const spans = pools.flatMap(({ nodes, pace }) => [...pace, ...nodes.flatMap((node) => node.spans)]);
  const drawn = new Set<string>(spans.map(({ activity }) => activity));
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
export function timelineCharts(events: readonly HistoryEvent[], scale: Scale): Html {
  const shown = events.filter(({ at }) => at >= scale.start);
  const faults = eventsOf(shown, 'fault');
  const marks = [...eventsOf(shown, 'change'), ...faults.filter(({ node }) => !node)].map((event) =>
    mark(event, scale),
  );
  const pools = poolTimelines(events, scale.origin, scale.end);
  return html`${legend(pools)}${row('cluster', marks)}${pools.map((pool) => poolChart(pool, faults, scale))}`;
}
