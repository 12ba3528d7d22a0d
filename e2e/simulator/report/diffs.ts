import type { MachineConfig } from '../../../shared/api/machine-config.js';
import { readDisk } from '../../../shared/disk/read.js';
import { orUserError, UserError } from '../../../shared/errors.js';
import { type DescribedChange, type DescribeOptions, describeChanges } from '../../../shared/update/describe.js';
import { Replay } from '../checker/replay.js';
import type { History, HistoryEvent } from '../history.js';
import { type Html, html } from './html.js';

const LINE_KINDS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'place' };

export interface DiffSource extends DescribeOptions {
  history: Pick<History, 'events' | 'startedAt'>;
  config: (name: string) => MachineConfig | undefined;
}

function changeBlock({ path, change, details, diff, hidden, withheld }: DescribedChange): Html {
  const why = [hidden && 'likely secrets are hidden', withheld && '--show with this path adds its contents'];
  const notes = [change, ...details, ...why].filter(Boolean).join(', ');
  const lines = diff?.split('\n').map((line) => html`<span class="${LINE_KINDS[line.charAt(0)]}">${line}\n</span>`);
  return html`<div class="file"><p><code>${path}</code> <span class="muted">${notes}</span></p>${lines && html`<pre>${lines}</pre>`}</div>`;
}

function changesBetween(from: string, to: string, { config, showSecrets, posted }: DiffSource): Html | Html[] {
  const [before, after] = [from ? config(from) : { metadata: { name: '' } }, config(to)];
  if (!before || !after) return html`<p class="muted">Unknown: ${before ? to : from} was never in the cluster.</p>`;
  const changes = orUserError(() => describeChanges(readDisk(before), readDisk(after), { showSecrets, posted }));
  if (changes instanceof UserError) return html`<p class="muted">Unknown: ${changes.message}</p>`;
  return changes.length > 0 ? changes.map(changeBlock) : html`<p class="muted">No difference on disk.</p>`;
}

/** Nodes of one pool that went from one config to another. `done` are those that said so. */
type Move = { pool: string; from: string; to: string; nodes: Set<string>; done: Set<string> };

/** A node has a config on its disk once it restarts a service for it, reboots for it, or is Done on it. */
function movesIn(events: readonly HistoryEvent[]): Move[] {
  const [replay, moves] = [new Replay(), new Map<string, Move>()];
  for (const event of events) {
    const node = ('node' in event && event.node) || '';
    const { current: from = '', desired } = replay.nodes.get(node) ?? {};
    if (event.type === 'node' || event.type === 'pool') replay.advance(event);
    const acts = event.type === 'service' || (event.type === 'reboot' && event.by === 'daemon');
    const to = acts ? desired : replay.nodes.get(node)?.current;
    if (!to || to === from || to !== desired) continue;
    const pool = replay.poolOf(node) ?? '';
    const key = [pool, from, to].join();
    const move = moves.get(key) ?? { pool, from, to, nodes: new Set(), done: new Set() };
    moves.set(key, move);
    move.nodes.add(node);
    if (!acts) move.done.add(node);
  }
  return [...moves.values()];
}

/** What nodes really got, as decoded files and settings. */
export function diskChanges(source: DiffSource): Html[] {
  return movesIn(source.history.events).map(({ pool, from, to, nodes, done }) => {
    const unfinished = nodes.size > done.size && `, of which ${nodes.size - done.size} did not complete it`;
    const configs = html`<code>${from || '(no config)'}</code> → <code>${to}</code>`;
    return html`<h3>Pool ${pool}, on ${nodes.size} ${nodes.size === 1 ? 'node' : 'nodes'}${unfinished} <span class="muted">${configs}</span></h3>${changesBetween(from, to, source)}`;
  });
}
