/** A plan for a pull request. Names and contents are other people's text, and never become markup. */
import { describeDiagnostic } from '../../shared/diagnostic.js';
import { placeOf } from '../input/input.js';
import { changeLines } from '../output/changes.js';
import { coloursFor } from '../output/print.js';
import { count, printable } from '../output/text.js';
import type { Plan } from './model.js';
import { actionOf, distinctChanges, reasonOf, remarksOf, totalOf } from './summary.js';

/** GitHub refuses a comment of more than 65,536 characters. */
const MAX_DIFF_CHARACTERS = 50_000;
const MAX_LINES_A_CHANGE = 200;

function escaped(text: string): string {
  return printable(text).replace(/[\\`*_[\]<>|~&#@$!]/g, '\\$&');
}

function fenced(lines: string[]): string[] {
  const longestRun = (lines.join('\n').match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longestRun + 1);
  return [`${fence}diff`, ...lines, fence];
}

function changeBlocks(plan: Plan): string[] {
  const blocks: string[] = [];
  let room = MAX_DIFF_CHARACTERS;
  const changes = distinctChanges(plan);
  for (const [index, { change, scope }] of changes.entries()) {
    const [heading = '', ...body] = changeLines(change, coloursFor({}), scope);
    // A diff block is coloured by its first column.
    const shown = body.slice(0, MAX_LINES_A_CHANGE).map((line) => line.slice(2, 500));
    if (body.length > shown.length) shown.push(`... and ${count(body.length - shown.length, 'more line')}`);
    const block = [`**${escaped(heading)}**`, '', ...(shown.length > 0 ? [...fenced(shown), ''] : [])];
    room -= block.join('\n').length;
    if (room < 0) return [...blocks, `Too long to show: ${count(changes.length - index, 'more change')}.`, ''];
    blocks.push(...block);
  }
  return blocks;
}

export function planMarkdown(plan: Plan): string[] {
  const row = (cells: string[]): string => `| ${cells.map(escaped).join(' | ')} |`;
  const problems = plan.diagnostics.map((each) =>
    [each.severity, placeOf(each), describeDiagnostic(each)].filter(Boolean).join(': '),
  );
  const bullets = [...remarksOf(plan), ...problems].map((text) => `- ${escaped(text)}`);
  return [
    '### mcfg plan',
    '',
    row(['Pool', 'Nodes', 'Action', 'Why']),
    '|---|---:|---|---|',
    ...plan.pools.map((pool) => row([pool.name, String(pool.nodes), actionOf(pool), reasonOf(pool)])),
    '',
    escaped(totalOf(plan)),
    '',
    ...(bullets.length > 0 ? [...bullets, ''] : []),
    ...changeBlocks(plan),
  ];
}
