/** What docs/rollouts.md says of pools, written a second time so that a mistake in the product cannot hide itself. */
import type { LabelSelector } from '../../../shared/api/kubernetes.js';
import type { MaintenanceWindow, RolloutSpec } from '../../../shared/api/pool.js';

type Labels = Record<string, string>;
type Amount = number | string;

const DAYS = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** An empty selector selects nothing. */
export function selects({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}, labels: Labels): boolean {
  const exact = Object.entries(matchLabels).map(([key, value]) => labels[key] === value);
  const expressed = matchExpressions.map(({ key, operator, values = [] }) => {
    const found = labels[key];
    const matches = found !== undefined && (operator.endsWith('In') ? values.includes(found) : true);
    return operator === 'In' || operator === 'Exists' ? matches : !matches;
  });
  return exact.length + expressed.length > 0 && [...exact, ...expressed].every(Boolean);
}

/** `master` beats one custom pool, which beats `worker`. A node that two custom pools select is in none. */
export function poolFor(
  labels: Labels,
  pools: Iterable<[string, { nodeSelector?: LabelSelector }]>,
): string | undefined {
  if (labels['kubernetes.io/os'] === 'windows') return undefined;
  const selecting = [...pools].filter(([, pool]) => selects(pool.nodeSelector ?? {}, labels)).map(([name]) => name);
  const custom = selecting.filter((name) => name !== 'master' && name !== 'worker');
  if (custom.length > 1) return undefined;
  return selecting.includes('master') ? 'master' : (custom[0] ?? selecting[0]);
}

export const isMaster = (labels: Labels): boolean =>
  'node-role.kubernetes.io/master' in labels || 'node-role.kubernetes.io/control-plane' in labels;

/** A count, or a percentage of `size` rounded down, and at least 1. */
export function nodesIn(amount: Amount | undefined, size: number): number {
  const number = Number.parseInt(String(amount), 10) || 0;
  return Math.max(1, String(amount).endsWith('%') ? Math.floor((number * size) / 100) : number);
}

/** How many masters can be away while a majority is left. Fewer than three have no quorum to keep. */
export function spareMasters(count: number): number {
  return count < 3 ? Number.POSITIVE_INFINITY : count - (Math.floor(count / 2) + 1);
}

/** How many of a pool's `size` nodes may have a config that `proven` nodes have run well. */
export function canaryLimit(steps: Amount[] | undefined, size: number, proven: number): number {
  return steps?.map((step) => nodesIn(step, size)).find((nodes) => nodes > proven) ?? Number.POSITIVE_INFINITY;
}

export function durationMs(duration = ''): number {
  const parts = [...duration.matchAll(/([\d.]+)(ms|s|m|h)/g)];
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
}

/** A pool's settings with the documented defaults. `soak` is the controller's default, which a flag can change. */
export function settingsOf(
  rollout: RolloutSpec = {},
  soak = '2m',
): { steps: Amount[]; soakMs: number; reverts: boolean } {
  const reverts = rollout.onFailure !== 'Halt' && durationMs(rollout.healthTimeout ?? '30m') > 0;
  return { steps: rollout.steps ?? [1], soakMs: durationMs(rollout.soak ?? soak), reverts };
}

function isOpen({ days = DAYS, start, end, timeZone = 'UTC' }: MaintenanceWindow, epochMs: number): boolean {
  // Swedish dates are written as ISO's are.
  const [date, time = ''] = new Date(epochMs).toLocaleString('sv', { timeZone }).split(' ');
  const day = new Date(`${date}T00:00Z`).getUTCDay();
  const opens = (daysAgo: number): boolean => days.includes(DAYS[(day + 7 - daysAgo) % 7] ?? '');
  const [started, ended] = [time.slice(0, 5) >= start, time.slice(0, 5) >= end];
  return start < end ? opens(0) && started && !ended : (opens(0) && started) || (opens(1) && !ended);
}

export function isInWindow(windows: MaintenanceWindow[] | undefined, epochMs: number): boolean {
  return !windows?.length || windows.some((window) => isOpen(window, epochMs));
}
