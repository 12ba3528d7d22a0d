import type { MachineConfig } from '../../../shared/api/machine-config.js';
import { readDisk } from '../../../shared/disk/read.js';
import { UserError } from '../../../shared/errors.js';
import { type DescribedChange, describeChanges } from '../../../shared/update/describe.js';
import { eventsOf, type HistoryEvent } from '../history.js';
import type { PoolResult } from '../scenario/summary.js';
import { type Html, html } from './html.js';

const LINE_KINDS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'place' };

export interface DiffSource {
  events: readonly HistoryEvent[];
  config: (name: string) => MachineConfig | undefined;
  showSecrets: boolean;
}

function changeBlock({ path, change, details, diff, hidden }: DescribedChange): Html {
  const notes = [change, ...details, ...(hidden ? ['likely secrets are hidden'] : [])].join(', ');
  const lines = diff?.split('\n').map((line) => html`<span class="${LINE_KINDS[line.charAt(0)]}">${line}\n</span>`);
  return html`<div class="file"><p><code>${path}</code> <span class="muted">${notes}</span></p>${lines && html`<pre>${lines}</pre>`}</div>`;
}

function changesBetween(from: string, to: string, { config, showSecrets }: DiffSource): Html | Html[] {
  const [before, after] = [from ? config(from) : { metadata: { name: '' } }, config(to)];
  if (!before || !after) return html`<p class="muted">Unknown: ${before ? to : from} was never in the cluster.</p>`;
  try {
    const changes = describeChanges(readDisk(before), readDisk(after), { showSecrets });
    return changes.length > 0 ? changes.map(changeBlock) : html`<p class="muted">No difference on disk.</p>`;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return html`<p class="muted">Unknown: ${error.message}</p>`;
  }
}

/** Each move of the pool's target, as decoded files and settings. */
export function poolDiffs({ name, from }: PoolResult, source: DiffSource): Html[] {
  const targets = eventsOf(source.events, 'pool').flatMap(({ pool, facts }) => (pool === name && facts?.target) || []);
  const path = [from, ...targets].filter((target, index, all) => target !== all[index - 1]);
  return path.slice(1).map((to, index) => {
    const before = path[index] ?? '';
    return html`<h3>Pool ${name} <span class="muted"><code>${before || '(no config)'}</code> → <code>${to}</code></span></h3>${changesBetween(before, to, source)}`;
  });
}
