/** Changes to how fast a pool rolls out. They give nodes nothing new, but a reviewer must hear of them. */
import { isDeepStrictEqual } from 'node:util';
import type { MachineConfigPool } from '../../shared/api/pool.js';

function settingsOf(pool: MachineConfigPool): Map<string, unknown> {
  const { maxUnavailable = 1, rollout = {} } = pool.spec;
  return new Map([
    ['maxUnavailable', maxUnavailable],
    ...Object.entries(rollout).map(([key, value]) => [`rollout.${key}`, value] as const),
  ] as [string, unknown][]);
}

export function paceChanges(before: MachineConfigPool | undefined, after: MachineConfigPool | undefined): string[] {
  if (!before || !after) return [];
  const [was, is] = [settingsOf(before), settingsOf(after)];
  const shown = (value: unknown): string =>
    typeof value === 'string' ? value : (JSON.stringify(value) ?? 'its default');
  const pause = after.spec.paused
    ? 'it is being paused'
    : 'it is being unpaused, so its nodes get whatever the pause has held back';
  return [
    ...(Boolean(before.spec.paused) === Boolean(after.spec.paused) ? [] : [pause]),
    ...[...new Set([...was.keys(), ...is.keys()])]
      .filter((key) => !isDeepStrictEqual(was.get(key), is.get(key)))
      .map((key) => `${key} goes from ${shown(was.get(key))} to ${shown(is.get(key))}`),
  ];
}
