import type { MachineConfigPool } from '../../shared/api/pool.js';
import { Pools } from '../../shared/api/resources.js';
import { withRecord } from '../../shared/pool/record.js';
import { printResult } from '../cluster/print-result.js';
import {
  describeSources,
  type History,
  type HistoryEntry,
  historyOf,
  lastGoodRevision,
  pinAdvice,
} from '../cluster/revisions.js';
import { readState, type SourceOptions, shortConfig } from '../cluster/state.js';
import { findRequired, parseSubject } from '../cluster/subject.js';
import { type Suggest, suggestFor } from '../cluster/suggest.js';
import { count, someOf, table } from '../output/text.js';

export interface HistoryOptions extends SourceOptions {
  output: string;
}

function changesText({ sources, changes, paths, release }: HistoryEntry, above: HistoryEntry | undefined): string {
  const parts = describeSources(changes);
  if (above?.release && release && release !== above.release) parts.unshift(`release ${above.release} to ${release}`);
  if (paths) parts.push(paths.length > 0 ? someOf(paths) : 'nothing on the nodes');
  if (parts.length > 0) return parts.join('; ');
  if (changes) return 'the same sources, rendered differently';
  return sources ? count(sources.length, 'source') : 'not recorded';
}

function advice({ pinned, revisions }: History, pool: MachineConfigPool, suggest: Suggest): string[] {
  if (pinned) return [`Pinned to ${pinned}: changes to the sources do not roll out. ${pinAdvice(pool, suggest)}`];
  if (revisions.some(({ halted }) => halted)) {
    const undo = suggest.mcfg('rollout', 'undo', `mcp/${pool.metadata.name}`);
    return [
      'The rollout is halted until the change that failed is corrected.',
      ...(lastGoodRevision(pool) ? [`To go back: ${undo}`] : []),
    ];
  }
  const lastTwo = revisions.slice(-2).map(({ name }) => shortConfig(name));
  return lastTwo.length === 2
    ? [`What the last change does to a node, and why: ${suggest.offline('diff', ...lastTwo)}`]
    : [];
}

function view(history: History, pool: MachineConfigPool, suggest: Suggest): string[] {
  const { pinned, revisions } = history;
  if (revisions.length === 0) return [`mcp/${history.pool} has no rendered config yet.`];
  const marks = ({ name, target, halted, failed, ran }: HistoryEntry): string =>
    [
      target && 'target',
      name === pinned && 'pinned',
      halted && 'halted',
      failed ? 'failed' : ran === false && 'no node ran it',
    ]
      .filter(Boolean)
      .join(', ');
  const ifReleases = (text = ''): string[] => (revisions.some(({ release }) => release) ? [text] : []);
  const rows = revisions.map((entry, index) => [
    `${entry.revision}`,
    entry.name,
    ...ifReleases(entry.release),
    entry.since.replace(/\.\d+Z$/, 'Z'),
    `${entry.nodes}`,
    marks(entry),
    changesText(entry, revisions[index - 1]),
  ]);
  const beneath = [
    ...revisions.flatMap(({ revision, failed }) =>
      failed ? `Revision ${revision} failed on node ${failed.node}: ${failed.check}` : [],
    ),
    ...advice(history, pool, suggest),
  ];
  const lines = table([['REVISION', 'CONFIG', ...ifReleases('RELEASE'), 'SINCE', 'NODES', 'STATE', 'CHANGE'], ...rows]);
  return beneath.length > 0 ? [...lines, '', ...beneath] : lines;
}

export async function history(subject: string, options: HistoryOptions): Promise<void> {
  const { name } = parseSubject(subject, ['mcp']);
  const state = await readState(options, { renderedSpecs: true });
  const pool = withRecord(findRequired(state.pools, Pools.kind, name), state.rollouts);
  printResult(options.output, historyOf(pool, state), (safe) => view(safe, pool, suggestFor(options)));
}
