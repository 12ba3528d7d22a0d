/** What the status views share. */
import type { Severity } from '../../shared/api/kubernetes.js';
import { colour } from '../output/print.js';
import type { Branch } from '../output/text.js';
import { count, table } from '../output/text.js';
import type { Drift } from './node-report.js';
import type { Problem } from './report.js';

const SEVERITY_COLOURS: Record<string, (text: string) => string> = {
  Info: colour.cyan,
  Warning: colour.yellow,
  Error: colour.red,
};

const STATE_SEVERITIES: Record<string, Severity> = {
  degraded: 'Error',
  failed: 'Error',
  drifted: 'Error',
  unavailable: 'Warning',
  paused: 'Warning',
};

export function bySeverity(severity: Severity | undefined, text: string): string {
  return SEVERITY_COLOURS[severity ?? '']?.(text) ?? text;
}

export function stateText(state: string): string {
  if (state === 'Updated' || state === 'installed') return colour.green(state);
  return bySeverity(STATE_SEVERITIES[state.toLowerCase()] ?? 'Info', state);
}

/** Items with the same key, in the order in which each key first appears. */
export function groupBy<T>(items: T[], keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return [...groups.values()];
}

export function problemLine({ reason, severity, message }: Problem): string {
  return `${bySeverity(severity, `${reason} (${severity})`)}: ${message}`;
}

export function nextLines(problem: Problem | undefined): string[] {
  return problem?.next ? [`${colour.bold('Next:')} ${problem.next}`] : [];
}

export function problemBranch(problem: Problem): Branch {
  return { label: problemLine(problem), details: nextLines(problem) };
}

export function driftHeadline({ count: differing, managedPaths }: Drift, config: string): string {
  const from = `${differing === 1 ? 'differs' : 'differ'} from ${config}.`;
  return managedPaths === undefined
    ? `At least ${count(differing, 'path')} ${from}`
    : `${differing} of ${count(managedPaths, 'managed path')} ${from}`;
}

export function driftTable(drift: Drift, most = drift.paths.length): string[] {
  const shown = drift.paths.slice(0, most);
  const unlisted = drift.count - new Set(shown.map(({ path }) => path)).size;
  const rows = table(shown.map(({ path, detail, setBy }) => [path, detail, setBy ? `set by ${setBy}` : '']));
  return [...rows, ...(unlisted > 0 ? [`and ${unlisted} more`] : [])].map((row) => `  ${row}`);
}

export const repairWait = (waitsFor: string | undefined): string[] =>
  waitsFor ? [`The repair waits: ${waitsFor}`] : [];
