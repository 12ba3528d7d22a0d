/** What `apply` and `verify` print. */
import { join } from 'node:path';
import type { PreparedUpdate, RunResult, Validation } from '../../daemon/contract.js';
import type { Change, UpdatePlan } from '../../shared/update/model.js';
import { changeLines } from '../output/changes.js';
import { colour } from '../output/print.js';
import { count, printable } from '../output/text.js';

export interface ApplyReport
  extends Omit<UpdatePlan, 'actions'>,
    Pick<PreparedUpdate, 'from' | 'repairs' | 'keptCopies' | 'warnings'> {
  result: RunResult | 'dry-run';
  to: string;
  /** The types of the actions, and the actions in words. */
  actions: string[];
  steps: string[];
  /** The OS settings and actions that a root which is not running cannot take. */
  onlyReported: string[];
}

const nameOf = (config: string): string => printable(config) || 'the config';

export const warningLines = (warnings: string[]): string[] => warnings.map((each) => `warning: ${printable(each)}`);

export function verifyLines({
  config,
  specVersion,
  findings,
  managedPaths,
}: Validation & { config: string }): string[] {
  const subject = `${nameOf(config)} (spec ${specVersion})`;
  if (findings.length === 0) return [`The disk matches ${subject}: ${count(managedPaths, 'managed path')}.`];
  return [
    `unexpected on-disk state validating against ${subject}:`,
    ...findings.map(({ message }) => `  ${printable(message)}`),
    `${count(findings.length, 'difference')}. mcfg apply puts the config back, and keeps a copy of each edited file.`,
  ];
}

function lineOf(change: Change): string[] {
  return changeLines({ ...change, details: [] }, colour, change.fields ? ` (${change.fields.join(', ')})` : '');
}

function summaryOf({ result, to, changes }: ApplyReport): string {
  const amount = changes.length > 0 ? count(changes.length, 'change') : 'no changes';
  if (result === 'dry-run') return `Applying ${nameOf(to)} would make ${amount}.`;
  if (result === 'rebooting') return `Wrote ${nameOf(to)}: ${amount}. Run this again after the reboot, to finish.`;
  return `Applied ${nameOf(to)}: ${amount}.`;
}

export function applyLines(report: ApplyReport, root: string): string[] {
  const { result, changes, steps, causes, repairs, keptCopies, onlyReported } = report;
  const isDry = result === 'dry-run';
  const notes = [
    ...repairs.map(({ message }) => `${isDry ? 'Drift' : 'Repaired drift'}: ${message}`),
    ...(isDry ? [] : keptCopies).map(({ path, copy }) => `Kept the edited ${path} as ${join(root, copy)}`),
    ...(causes.length > 0 ? [`Action: ${steps.join(', ')} (${causes[0]})`] : []),
    ...(onlyReported.length > 0 ? [`Only reported, as this root is not running: ${onlyReported.join(', ')}`] : []),
  ];
  return [...changes.flatMap(lineOf), ...notes.map(printable), summaryOf(report)];
}
