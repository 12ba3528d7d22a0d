import type { Host, Run, Tree } from '../host/host.js';
import { mustRun } from './command.js';

/** How many paths or units go on one command line. */
const BATCH = 200;

export const batchesOf = (items: string[]): string[][] =>
  Array.from({ length: Math.ceil(items.length / BATCH) }, (_, at) => items.slice(at * BATCH, (at + 1) * BATCH));

export type Properties = Record<string, string | undefined>;

/** Each unit's properties, in the order asked. With no unit, the manager's own. */
export async function show(run: Run, properties: string[], units: string[]): Promise<Properties[]> {
  const argv = ['systemctl', 'show', `--property=${properties.join(',')}`, '--', ...units];
  const shown = await mustRun(run, 'ServiceActionFailed', argv);
  return shown.split('\n\n').map((block) => Object.fromEntries(block.split('\n').map((line) => line.split('='))));
}

export async function isLoaded(run: Run, unit: string): Promise<boolean> {
  const [{ LoadState } = {}] = await show(run, ['LoadState'], [unit]);
  return LoadState !== 'not-found' && LoadState !== 'masked';
}

/** A unit that systemd keeps restarting is never `failed`. */
export function failureOf({ LoadState = '', ActiveState, SubState }: Properties): string | undefined {
  if (SubState?.includes('auto-restart')) return 'auto-restart';
  if (ActiveState === 'failed') return ActiveState;
  return ['bad-setting', 'error'].includes(LoadState) ? LoadState : undefined;
}

export const hasSelinux = (tree: Tree): boolean => tree.stat('/sys/fs/selinux/enforce') !== undefined;

/** A file that was renamed into place has its directory's SELinux label, which may not be the one for its name. */
export async function relabel({ files, run }: Host, paths: string[]): Promise<void> {
  if (!run || !hasSelinux(files)) return;
  for (const batch of batchesOf(paths)) await mustRun(run, 'WriteFailed', ['restorecon', '-i', ...batch]);
}

/** A pod shares the monotonic clock with its node, and systemd's times are on that clock, in microseconds. */
export const secondsSince = (timestamp = '0'): number =>
  (Number(process.hrtime.bigint() / 1000n) - Number(timestamp)) / 1e6;

export async function secondsSinceStartup(run: Run): Promise<number> {
  const [manager] = await show(run, ['UserspaceTimestampMonotonic'], []);
  return secondsSince(manager?.UserspaceTimestampMonotonic);
}

export async function showEach(run: Run, properties: string[], units: string[]): Promise<Map<string, Properties>> {
  const shown = new Map<string, Properties>();
  // A template has no state of its own.
  for (const batch of batchesOf([...new Set(units)].filter((unit) => !unit.includes('@.')))) {
    for (const [index, each] of (await show(run, properties, batch)).entries()) shown.set(batch[index] ?? '', each);
  }
  return shown;
}
