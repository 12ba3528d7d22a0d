import { Pools } from '../../shared/api/resources.js';
import { printResult } from '../cluster/print-result.js';
import { readState, type SourceOptions } from '../cluster/read-state.js';
import { findRequired } from '../cluster/state.js';
import { type Suggest, suggestFor } from '../cluster/suggest.js';
import { parseTarget } from '../cluster/target.js';
import { count, someOf, table } from '../output/text.js';
import { type History, type HistoryEntry, historyOf } from './history.js';

export interface HistoryOptions extends SourceOptions {
  output: string;
}

function changesText({ sources, changes }: HistoryEntry): string {
  if (!changes) return sources ? count(sources.length, 'source') : 'not recorded';
  const parts = Object.entries(changes).flatMap(([how, names]) => (names.length > 0 ? `${how} ${someOf(names)}` : []));
  return parts.join('; ') || 'the same sources, rendered differently';
}

function view({ pool, pinned, revisions }: History, suggest: Suggest): string[] {
  if (revisions.length === 0) return [`mcp/${pool} has no rendered config yet.`];
  const marks = ({ name, target, halted }: HistoryEntry): string =>
    [target && 'target', name === pinned && 'pinned', halted && 'halted'].filter(Boolean).join(', ');
  const rows = revisions.map((entry) => [
    `${entry.revision}`,
    entry.name,
    entry.since.replace(/\.\d+Z$/, 'Z'),
    `${entry.nodes}`,
    marks(entry),
    changesText(entry),
  ]);
  const lines = table([['REVISION', 'CONFIG', 'SINCE', 'NODES', 'STATE', 'CHANGE'], ...rows]);
  const resume = suggest.mcfg('rollout', 'resume', `mcp/${pool}`);
  if (pinned)
    return [...lines, '', `Pinned to ${pinned}: changes to the sources do not roll out. Release it with: ${resume}`];
  if (!revisions.some(({ halted }) => halted)) return lines;
  const undo = suggest.mcfg('rollout', 'undo', `mcp/${pool}`);
  return [
    ...lines,
    '',
    'The rollout is halted until its sources change.',
    `To go back: ${undo}`,
    `To try it again: ${resume}`,
  ];
}

export async function history(subject: string, options: HistoryOptions): Promise<void> {
  const { name } = parseTarget(subject, ['mcp']);
  const state = await readState(options);
  const report = historyOf(findRequired(state.pools, Pools.kind, name), state);
  printResult(options.output, report, (safe) => view(safe, suggestFor(options)));
}
