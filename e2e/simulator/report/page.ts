import { RULES } from '../checker/violation.js';
import { eventsOf, type HistoryEvent } from '../history.js';
import type { Checkpoint, RunResult } from '../scenario/summary.js';
import { Clock, timelineCharts } from './charts.js';
import { type DiffSource, poolDiffs } from './diffs.js';
import { type Html, html } from './html.js';
import { STYLE } from './style.js';

const SHOWN_DETAILS = 50;

export interface ReportSource extends DiffSource {
  result: RunResult;
}

function verdict(holds: boolean, text: string, details: string[]): Html {
  const sign = holds ? html`<b class="good" aria-label="passed">✓</b>` : html`<b class="bad" aria-label="failed">✗</b>`;
  const more = details.length > SHOWN_DETAILS ? [`and ${details.length - SHOWN_DETAILS} more`] : [];
  const items = [...details.slice(0, SHOWN_DETAILS), ...more].map((detail) => html`<li>${detail}</li>`);
  return html`<li>${sign}${text}${items.length > 0 && html`<ul>${items}</ul>`}</li>`;
}

function verdicts({ violations, checkpoints }: RunResult, clock: Clock): Html {
  const promises = Object.entries(RULES).map(([rule, promise]) => {
    const broken = violations.filter((violation) => violation.rule === rule).map(({ message }) => message);
    return verdict(broken.length === 0, promise, broken);
  });
  const expectation = ({ at, converged, problems, unmet }: Checkpoint): Html => {
    const text = `At ${clock.label(at)} the cluster ${converged ? 'had converged' : 'had stopped'}${unmet.length === 0 ? ', as expected' : ''}`;
    return verdict(unmet.length === 0, text, [...problems, ...unmet]);
  };
  return html`<ul id="verdicts">${promises}${checkpoints.map(expectation)}</ul>`;
}

function changesAndFaults(events: readonly HistoryEvent[], clock: Clock): Html {
  const lines = events.flatMap((event) => {
    if (event.type === 'reboot' && event.by === 'guard')
      return { at: event.at, text: `${event.node}: the guard undid the update` };
    if (event.type === 'fault')
      return { at: event.at, text: [event.node, event.description].filter(Boolean).join(': ') };
    return event.type === 'change' ? { at: event.at, text: event.description } : [];
  });
  return html`<ul class="log">${lines.map(({ at, text }) => html`<li><time>${clock.label(at)}</time>${text}</li>`)}</ul>`;
}

/** One page with no script, which loads nothing. */
export function reportPage(source: ReportSource): string {
  const { result, events } = source;
  const { scenario, seed, passed, reboots, pools, checkpoints } = result;
  const clock = new Clock(
    eventsOf(events, 'change')[0]?.at ?? 0,
    Math.max(checkpoints.at(-1)?.at ?? 0, events.at(-1)?.at ?? 0),
  );
  const nodes = pools.reduce((sum, pool) => sum + pool.nodes, 0);
  const diffs = pools.filter((pool) => pool.nodes > 0).flatMap((pool) => poolDiffs(pool, source));
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>mcfg: ${scenario}</title>
<style>${STYLE}</style>
<h1>${scenario}: ${passed ? html`<span class="good">passed</span>` : html`<span class="bad">failed</span>`}</h1>
<p class="muted">Nodes: ${nodes}. Reboots: ${reboots}. Seed: ${seed}. A real API server, controller and daemons, on modelled machines.</p>
<h2>Timeline</h2>
${timelineCharts(events, clock)}
<div class="columns">
<section><h2>Verdicts</h2>${verdicts(result, clock)}</section>
<section><h2>Changes and faults</h2>${changesAndFaults(events, clock)}</section>
</div>
<section id="diffs"><h2>What changed on disk</h2>${diffs.length > 0 ? diffs : html`<p class="muted">No pool's target moved.</p>`}</section>
</html>
`.text;
}
