import { finishText } from '../../../shared/pipeline/timeline.js';
import { RULES } from '../checker/violation.js';
import { type Checkpoint, failuresOf, type RunResult } from '../scenario/summary.js';
import { Scale, timelineCharts } from './charts.js';
import { type DiffSource, diskChanges } from './diffs.js';
import { STYLE } from './generated/style.js';
import { Html, html } from './html.js';
import { releaseText } from './words.js';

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

function verdicts({ violations, checkpoints }: RunResult, scale: Scale): Html {
  const promises = Object.entries(RULES).map(([rule, promise]) => {
    const broken = violations.filter((violation) => violation.rule === rule).map(({ message }) => message);
    return verdict(broken.length === 0, promise, broken);
  });
  const expectation = ({ at, converged, problems, unmet }: Checkpoint): Html => {
    const text = `At ${scale.label(at)} the cluster ${converged ? 'had converged' : 'had stopped'}${unmet.length === 0 ? ', as expected' : ''}`;
    return verdict(unmet.length === 0, text, [...problems, ...unmet]);
  };
  return html`<ul id="verdicts">${promises}${checkpoints.map(expectation)}</ul>`;
}

function log({ history, result }: ReportSource, scale: Scale): Html {
  const happenings = history.events.flatMap((event) => {
    const { at } = event;
    if (event.type === 'reboot' && event.by === 'guard')
      return { at, text: html`${event.node}: the guard undid the update` };
    if (event.type === 'fault') return { at, text: html`${event.node && `${event.node}: `}${event.description}` };
    return event.type === 'change' && at >= scale.start ? { at, text: html`${event.description}` } : [];
  });
  const titles = result.titles.map(({ at, title }) => ({ at, text: html`<strong>${title}</strong>` }));
  // A change is recorded when it has been stored, which can be the very millisecond of the next title.
  const lines = [...happenings, ...titles].sort((a, b) => a.at - b.at);
  return html`<ul class="log">${lines.map(({ at, text }) => html`<li><time>${scale.label(at)}</time><span>${text}</span></li>`)}</ul>`;
}

function table(header: string[], rows: (string | number)[][]): Html {
  const cells = (row: (string | number)[]): Html => html`<tr>${row.map((cell) => html`<td>${cell}</td>`)}</tr>`;
  return html`<table><tr>${header.map((name) => html`<th>${name}</th>`)}</tr>${rows.map(cells)}</table>`;
}

/** What someone who reads no further must know. */
function summary(result: RunResult, scale: Scale): Html {
  const { timeline, pools, checkpoints, risks } = result;
  const lastEnd = new Map(timeline.nodes.map(({ pool, end }) => [pool, scale.label(Date.parse(end) - scale.origin)]));
  const rows = pools
    .filter(({ nodes }) => nodes > 0)
    .map((pool) => [
      pool.name,
      releaseText(pool) || '-',
      `${pool.updated} of ${pool.nodes}`,
      pool.reboots,
      lastEnd.get(pool.name) ?? '-',
    ]);
  const lastSeen = new Map(checkpoints.flatMap(({ at, risks }) => risks.map((risk) => [risk, at] as const)));
  const passedRisks = [...lastSeen].flatMap(([risk, at]) =>
    risks.includes(risk) ? [] : `As of ${scale.label(at)}, and ended by a later step: ${risk}`,
  );
  const all = [...failuresOf(result), ...risks, ...passedRisks];
  const items = all.slice(0, SHOWN_DETAILS).map((risk) => html`<li>${risk}</li>`);
  return html`<section id="summary"><p class="finish">${timeline.nodes.length > 0 || !timeline.end ? finishText(timeline) : 'No node was updated.'}</p>
${table(['Pool', 'Release', 'Nodes updated', 'Reboots', 'Last node done'], rows)}
<h2>Risks</h2>${all.length > 0 ? html`<ul id="risks">${items}</ul>` : html`<p class="muted">None was found.</p>`}</section>`;
}

function turns({ timeline }: RunResult, scale: Scale): Html {
  const time = (text: string): string => scale.label(Date.parse(text) - scale.origin);
  const rows = timeline.nodes.map(({ name, pool, action, start, end }) => [name, pool, action, time(start), time(end)]);
  return html`<details><summary>Each node's turn</summary>${table(['Node', 'Pool', 'Action', 'Start', 'End'], rows)}</details>`;
}

/** One page with no script, which loads nothing. */
export function reportPage(source: ReportSource): string {
  const { result, history } = source;
  const { events, startedAt } = history;
  const { scenario, description, seed, passed, checkpoints, timeline } = result;
  const end = Math.max(checkpoints.at(-1)?.at ?? 0, events.at(-1)?.at ?? 0);
  const scale = new Scale(startedAt, Date.parse(timeline.start) - startedAt, end);
  const diffs = diskChanges(source);
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>mcfg: ${scenario}</title>
<style>${new Html(STYLE)}</style>
<h1>${scenario}: ${passed ? html`<span class="good">passed</span>` : html`<span class="bad">failed</span>`}</h1>
${description && html`<p>${description}</p>`}
${summary(result, scale)}
<h2>Timeline <span class="muted">in UTC</span></h2>
${timelineCharts(events, scale)}
${timeline.nodes.length > 0 && turns(result, scale)}
<div class="columns">
<section><h2>Steps and faults</h2>${log(source, scale)}</section>
<section><h2>Verdicts</h2>${verdicts(result, scale)}</section>
</div>
<section id="diffs"><h2>What changed on disk</h2>${diffs.length > 0 ? diffs : html`<p class="muted">Nothing, on any node.</p>`}</section>
<p class="muted">A real API server, controller and daemons ran this, on modelled machines and a simulated clock. Seed: ${seed}.</p>
</html>
`.text;
}
