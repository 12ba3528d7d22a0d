import type { SettingChange } from '../../shared/generators/settings.js';
import type { Verdict } from '../../shared/update/compare.js';
import type { Colours } from './print.js';
import { printable } from './text.js';

/** What the views need of a change, in `diff` and in `plan`. */
export interface ShownChange {
  kind: string;
  path: string;
  change: 'added' | 'removed' | 'modified' | 'unknown';
  details: string[];
  diff?: string;
  /** Shown in place of the diff. */
  settings?: SettingChange[];
  hidden?: boolean;
  withheld?: boolean;
  /** The configs that set it, or for a removal, that used to. */
  setBy?: string[];
}

const UNSET = '(unset)';
const MARKS = { added: '+', removed: '-', modified: '~', unknown: '?' } as const;

function painted(line: string, mark: string, { green, red, yellow, dim }: Colours): string {
  const paint = { '+': green, '-': red, '~': yellow, '?': yellow, '@': dim }[mark];
  return paint ? paint(line) : line;
}

/** A heading such as `~ /etc/chrony.conf (50-ntp)`, then what differs, indented. */
export function changeLines(change: ShownChange, colours: Colours, scope = ''): string[] {
  const { path, setBy = [], details, diff, settings, hidden, withheld } = change;
  const mark = MARKS[change.change];
  const owners = setBy.length > 0 ? ` (${setBy.join(', ')})` : '';
  const flag = hidden ? '--show-secrets' : withheld && '--show with this path';
  const notes = flag && !diff && !settings ? [...details, `contents hidden; ${flag} shows them`] : details;
  return [
    painted(printable(`${mark} ${path}`), mark, colours) + printable(owners + scope),
    ...notes.map((note) => `  ${printable(note)}`),
    ...(settings ?? []).map(({ key, from = UNSET, to = UNSET }) => `  ${printable(`${key}: ${from} -> ${to}`)}`),
    ...(diff && !settings ? diff.split('\n') : []).map(
      (line) => `  ${painted(printable(line), line.charAt(0), colours)}`,
    ),
  ];
}

/** `Reboot`, or `Drain, Special`: a drain is named unless an action implies it. */
export function stepsText({ actions, steps, drain }: Verdict): string {
  const drainsToo = drain && !actions.includes('Reboot') && !actions.includes('Drain');
  return (drainsToo ? ['Drain', ...steps] : steps).join(', ');
}

/** The strongest cause. */
export function causeText({ causes }: Verdict): string {
  return causes.length > 1 ? `${causes[0]} (and ${causes.length - 1} more)` : (causes[0] ?? '');
}

/** `Reboot: /etc/chrony.conf has no disruption policy`. */
export function verdictText(verdict: Verdict): string {
  return [stepsText(verdict), causeText(verdict)].filter(Boolean).join(': ');
}

export function upstreamText(verdict: Verdict): string {
  return `upstream operator rendered these configs, and does more than mcfg. ${verdictText(verdict)}`;
}
