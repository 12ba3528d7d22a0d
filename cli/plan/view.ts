/** A plan as text, and the sentences that its Markdown form shares. */

import type { ExplainedChange } from '../../shared/update/compare.js';
import { causeText, changeLines, stepsText } from '../output/changes.js';
import type { Colours } from '../output/print.js';
import { count, printable, someOf, table } from '../output/text.js';
import type { Plan, PoolPlan } from './model.js';

/** Services that take up a changed file when they restart. */
const SERVICES: [RegExp, string][] = [
  [/^\/etc\/chrony\.(?:conf$|d\/)/, 'chronyd.service'],
  [/^\/etc\/ssh\/sshd_config/, 'sshd.service'],
  [/^\/etc\/crio\/crio\.conf/, 'crio.service'],
  [/^\/etc\/kubernetes\/kubelet\.conf$/, 'kubelet.service'],
  [/^\/etc\/systemd\/journald\.conf/, 'systemd-journald.service'],
];

/** Its name, size, action and reason. */
export function rowOf(pool: PoolPlan): string[] {
  const { name, nodes, held, inherits, pinned, changes } = pool;
  const action = held === 'invalid' ? 'Invalid' : stepsText(pool) + (held ? ` (${held})` : '');
  if (pinned && changes.length === 0) return [name, String(nodes), action, `pinned to ${pinned}`];
  return [name, String(nodes), action, inherits ? `inherits ${someOf(inherits)} from worker` : causeText(pool)];
}

/** Each change once. `scope` names its pools, unless it is in every pool that changes. */
export function distinctChanges({ pools }: Plan): { change: ExplainedChange; scope: string }[] {
  const found = new Map<string, { change: ExplainedChange; names: string[] }>();
  for (const { name, changes } of pools) {
    for (const change of changes) {
      const key = JSON.stringify(change);
      found.set(key, { change, names: [...(found.get(key)?.names ?? []), name] });
    }
  }
  const changing = pools.filter(({ changes }) => changes.length > 0).length;
  return [...found.values()].map(({ change, names }) => ({
    change,
    scope: names.length < changing ? ` in ${names.join(', ')}` : '',
  }));
}

function policyAdvice(pools: PoolPlan[]): string {
  const rebooting = pools.filter(({ reboots }) => reboots > 0);
  const uncovered = rebooting.flatMap(({ changes }) => changes.filter(({ lacksPolicy }) => lacksPolicy));
  const isAvoidable = rebooting.every(({ moves }) =>
    moves.every(({ rebootIsAvoidable, actions }) => rebootIsAvoidable || !actions.includes('Reboot')),
  );
  if (uncovered.length === 0 || !isAvoidable) return '';
  const serviceOf = ({ path, unit }: ExplainedChange): string | undefined =>
    unit ?? SERVICES.find(([pattern]) => pattern.test(path))?.[1];
  const named = (subject: (change: ExplainedChange) => string | undefined): string =>
    someOf([...new Set(uncovered.flatMap((change) => subject(change) ?? []))]);
  if (uncovered.every(serviceOf)) return ` A Restart policy for ${named(serviceOf)} would need none.`;
  return ` A disruption policy for ${named(({ path, unit }) => unit ?? path)} would need none.`;
}

export function totalOf({ pools, reboots, waves }: Plan): string {
  const unknown = pools.filter(({ actions }) => actions.includes('Unknown')).map(({ name }) => name);
  const doubt = unknown.length > 0 ? `Whether ${someOf(unknown)} would reboot is unknown.` : '';
  const waiting = pools.reduce((sum, pool) => sum + pool.waiting, 0);
  const later = waiting > 0 ? `, and ${count(waiting, 'node')} held back` : '';
  if (reboots > 0)
    return `${count(reboots, 'reboot')} in ${count(waves, 'wave')}${later}.${policyAdvice(pools)} ${doubt}`.trim();
  if (doubt) return doubt;
  if (pools.some(({ held }) => held === 'invalid')) return 'No reboots: an invalid pool stays on the config it has.';
  if (pools.some(({ held, changes }) => held && changes.length > 0)) return 'No reboots for now.';
  return pools.some(({ changes }) => changes.length > 0) ? 'No reboots.' : 'No changes to any node.';
}

/** What will hold the rollout up, or is otherwise worth knowing. */
export function remarksOf({ pools, heldUpgrade, notes, overLimit }: Plan): string[] {
  const ofPool = ({ name, blockedDrains, notes }: PoolPlan): string[] => [
    ...blockedDrains.map(
      ({ budget, reason, pods, nodes }) =>
        `${name}: the drain of ${someOf(nodes)} will be blocked by budget ${budget}, for pod ${someOf(pods)}: ${reason}.`,
    ),
    // A full stop would be pasted with a command.
    ...notes.map((note) => `${name}: ${note}${note.includes(': mcfg ') ? '' : '.'}`),
  ];
  return [
    ...(overLimit
      ? [`More disruption than --max-disruption=${overLimit.limit} allows, in ${someOf(overLimit.pools, 10)}.`]
      : []),
    ...(heldUpgrade
      ? [`The upgrade from ${heldUpgrade.from} to ${heldUpgrade.to} is held: ${heldUpgrade.reason}`]
      : []),
    ...pools.flatMap(ofPool),
    ...notes.map((note) => `${note}.`),
  ];
}

export function planLines(plan: Plan, colours: Colours): string[] {
  return [
    ...table([['POOL', 'NODES', 'ACTION', 'WHY'], ...plan.pools.map((pool) => rowOf(pool).map(printable))]),
    '',
    ...distinctChanges(plan).flatMap(({ change, scope }) => changeLines(change, colours, scope)),
    colours.bold(printable(totalOf(plan))),
    ...remarksOf(plan).map((remark) => colours.yellow(printable(remark))),
  ];
}
