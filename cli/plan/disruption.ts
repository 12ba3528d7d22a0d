import type { Move } from './model.js';

/** The values of `--max-disruption`, mildest first. */
export const DISRUPTION_LEVELS = ['None', 'Reload', 'Restart', 'Drain', 'Reboot'];

const LEVEL_OF_ACTION: Record<string, string> = { DaemonReload: 'Reload', Special: 'Reload', Unknown: 'Reboot' };

/** An index into DISRUPTION_LEVELS. What is unknown counts as the worst. */
export function disruptionOf({ actions, drain }: Pick<Move, 'actions' | 'drain'>): number {
  const names = drain ? [...actions, 'Drain'] : actions;
  return Math.max(0, ...names.map((name) => DISRUPTION_LEVELS.indexOf(LEVEL_OF_ACTION[name] ?? name)));
}
