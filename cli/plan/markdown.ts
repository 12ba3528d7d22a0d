/** A plan for a pull request. Names and contents are other people's text, and never become markup. */
import { describeDiagnostic, isError } from '../../shared/diagnostic.js';
import { redact } from '../../shared/secrets.js';
import { placeOf } from '../input/input.js';
import { changeLines } from '../output/changes.js';
import { coloursFor } from '../output/print.js';
import { count, printable } from '../output/text.js';
import type { Plan } from './model.js';
import { timelineRows, timelineSentences } from './timeline.js';
import { distinctChanges, policyLines, remarksOf, rowOf, totalOf, unknownHeading, unknownText } from './view.js';

/** GitHub refuses a comment of more than 65,536 characters. This leaves room for what a workflow adds. */
const MAX_BYTES = 60_000;
/** The most for any section but the changes, which come last and get what is left. */
const MAX_SECTION_BYTES = 8000;
const MAX_LINE_LENGTH = 500;

const sizeOf = (lines: string[]): number => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);

function clipped(text: string): string {
  return text.length > MAX_LINE_LENGTH ? `${text.slice(0, MAX_LINE_LENGTH).replace(/\p{Cs}$/u, '')}...` : text;
}

function escaped(text: string): string {
  return clipped(printable(text)).replace(/[\\`*_[\]<>|~&#@$!]/g, '\\$&');
}

function fenced(language: string, lines: string[]): string[] {
  const longestRun = (lines.join('\n').match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longestRun + 1);
  return [fence + language, ...lines, fence];
}

/** The first items that fit in `room`. */
function leading(items: string[][], room: number): string[][] {
  let used = 0;
  const firstOver = items.findIndex((item) => {
    used += sizeOf(item);
    return used > room;
  });
  return firstOver < 0 ? items : items.slice(0, firstOver);
}

/** As many whole items as fit, and the number of the rest. */
function section(items: string[][], noun: string, room = MAX_SECTION_BYTES): string[] {
  if (items.length === 0) return [];
  const shown = leading(items, room);
  const rest = items.length - shown.length;
  return [...shown.flat(), '', ...(rest > 0 ? [`Too long to show: ${count(rest, `more ${noun}`)}.`, ''] : [])];
}

function changeBlocks(plan: Plan): string[][] {
  return distinctChanges(plan).map(({ change, scope }) => {
    const [heading = '', ...body] = changeLines(change, coloursFor({}), scope);
    // A diff block is coloured by its first column.
    const lines = body.map((line) => [clipped(line.slice(2))]);
    const shown = leading(lines, MAX_SECTION_BYTES).flat();
    if (body.length > shown.length) shown.push('... the rest is too long to show');
    return [`**${escaped(heading)}**`, '', ...(shown.length > 0 ? [...fenced('diff', shown), ''] : [])];
  });
}

const row = (cells: string[]): string[] => [`| ${cells.map(escaped).join(' | ')} |`];
const bullet = (text: string): string[] => [`- ${escaped(text)}`];

function timelineSection(plan: Plan): string[] {
  if (!plan.timeline) return [];
  const [heading, ...rows] = timelineRows(plan.timeline).map(row);
  const table = heading ? [...heading, '|---|---|---|---|', ...section(rows, 'row')] : [];
  return [escaped(timelineSentences(plan, plan.timeline).join(' ')), '', ...table];
}

export function planMarkdown(plan: Plan): string[] {
  const problems = plan.diagnostics
    .toSorted((a, b) => Number(isError(b)) - Number(isError(a)))
    .map((each) => [each.severity, placeOf(each), redact(describeDiagnostic(each))].filter(Boolean).join(': '));
  const summary = [
    '### mcfg plan',
    '',
    ...(plan.unknown.length > 0 ? [`**${unknownHeading(plan)}**`, ''] : []),
    ...section(plan.unknown.map(unknownText).map(bullet), 'change'),
    ...(plan.pools.length > 0 ? [...row(['Pool', 'Nodes', 'Action', 'Why']), '|---|---:|---|---|'] : []),
    ...section(
      plan.pools.map((pool) => row(rowOf(pool, plan))),
      'pool',
    ),
    escaped(totalOf(plan)),
    '',
    ...section(remarksOf(plan).map(bullet), 'note'),
    ...section(problems.map(bullet), 'problem'),
    ...timelineSection(plan),
    ...section(plan.suggestedPolicy ? [fenced('yaml', policyLines(plan))] : [], 'suggested policy'),
  ];
  return [...summary, ...section(changeBlocks(plan), 'change', MAX_BYTES - sizeOf(summary))];
}
