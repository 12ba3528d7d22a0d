/** A plan as text, and the sentences that its Markdown form shares. */

import { isError } from '../../shared/diagnostic.js';
import { groupBy } from '../../shared/lists.js';
import type { ExplainedChange } from '../../shared/update/compare.js';
import { printYaml } from '../../shared/yaml/print.js';
import { describeBlockedDrain } from '../cluster/blocked-drains.js';
import { placeOf } from '../input/input.js';
import { causeText, changeLines, stepsText } from '../output/changes.js';
import type { Colours } from '../output/print.js';
import { count, printable, someOf, table } from '../output/text.js';
import type { Plan, PoolPlan, UnknownInput } from './model.js';
import { timelineRows, timelineSentences } from './timeline.js';

export function unknownHeading({ unknown }: Plan): string {
  return `Unknown: ${count(unknown.length, 'change')} cannot be evaluated, and may reboot nodes.`;
}

export function unknownText(input: UnknownInput): string {
  const { what, change, why, pools, file } = input;
  const place = file && !what.endsWith(file) ? `, ${placeOf(input)}` : '';
  return `${what} (${change}${place}) may reach ${someOf(pools)}: ${why}`;
}

/** Its name, size, action and reason. */
export function rowOf(pool: PoolPlan, { countsNodes }: Plan): string[] {
  const { name, held, inherits, pinned, changes } = pool;
  const nodes = countsNodes ? String(pool.nodes) : '-';
  const action = held === 'invalid' ? 'Invalid' : stepsText(pool) + (held ? ` (${held})` : '');
  if (pinned && changes.length === 0) return [name, nodes, action, `pinned to ${pinned}`];
  return [name, nodes, action, inherits ? `inherits ${someOf(inherits)} from worker` : causeText(pool)];
}

/** Each change once. `scope` names its pools, unless it is in every pool that changes. */
export function distinctChanges({ pools }: Plan): { change: ExplainedChange; scope: string }[] {
  const all = pools.flatMap(({ name, changes }) => changes.map((change) => ({ name, change })));
  const changing = pools.filter(({ changes }) => changes.length > 0).length;
  return [...groupBy(all, ({ change }) => JSON.stringify(change)).values()].map((same) => ({
    change: same[0].change,
    scope: same.length < changing ? ` in ${same.map(({ name }) => name).join(', ')}` : '',
  }));
}

function adviceSentence({ pools, suggestedPolicy }: Plan): string {
  if (!suggestedPolicy) return '';
  const { restarts, onlyWritten } = suggestedPolicy;
  const policy =
    onlyWritten.length > 0
      ? `A disruption policy for ${someOf(onlyWritten)}`
      : `A Restart policy for ${someOf(restarts)}`;
  const sparesAll = pools.every(({ name, reboots }) => reboots === 0 || suggestedPolicy.pools.includes(name));
  return `${policy} would ${sparesAll ? 'need none' : `spare ${someOf(suggestedPolicy.pools)}`}.`;
}

export function policyLines({ suggestedPolicy }: Plan): string[] {
  if (!suggestedPolicy) return [];
  return ['# Apply this policy before the change.', ...printYaml(suggestedPolicy.object).trimEnd().split('\n')];
}

function rebootSentence({ pools, reboots, waves, diagnostics }: Plan): string {
  if (pools.length === 0) return 'No plan: the input has errors.';
  const waiting = pools.reduce((sum, pool) => sum + pool.waiting, 0);
  const later = waiting > 0 ? `, and ${count(waiting, 'node')} held back` : '';
  if (reboots > 0) return `${count(reboots, 'reboot')} in ${count(waves, 'wave')}${later}.`;
  const uncounted = pools.filter(({ nodes, actions }) => nodes === 0 && actions.includes('Reboot'));
  if (uncounted.length > 0) return `Any node of ${someOf(uncounted.map(({ name }) => name))} would reboot.`;
  if (pools.some(({ actions }) => actions.includes('Unknown'))) return '';
  if (pools.some(({ upstream }) => upstream)) return 'No reboots under mcfg, but the upstream operator does more.';
  if (pools.some(({ held }) => held === 'invalid')) return 'No reboots: an invalid pool stays on the config it has.';
  if (pools.some(({ held, changes }) => held && changes.length > 0)) return 'No reboots for now.';
  if (pools.some(({ changes }) => changes.length > 0)) return 'No reboots.';
  if (diagnostics.some(isError)) return 'No reboots: what has errors is not applied.';
  return pools.some(({ pace }) => pace.length > 0)
    ? 'No config changes, but the pace of rollouts does.'
    : 'No changes to any node.';
}

export function totalOf(plan: Plan): string {
  const unknown = plan.pools.filter(({ actions }) => actions.includes('Unknown'));
  const doubt = unknown.length > 0 ? `Whether ${someOf(unknown.map(({ name }) => name))} would reboot is unknown.` : '';
  return [rebootSentence(plan), adviceSentence(plan), doubt].filter(Boolean).join(' ');
}

/** Each sentence once, after the pools that it is true of. */
function perPool(pools: PoolPlan[], sentencesOf: (pool: PoolPlan) => string[]): string[] {
  const all = pools.flatMap((pool) => sentencesOf(pool).map((text) => ({ name: pool.name, text })));
  return [...groupBy(all, ({ text }) => text)].map(
    ([text, same]) => `${someOf(same.map(({ name }) => name))}: ${text}.`,
  );
}

/** What will hold the rollout up, or is otherwise worth knowing. */
export function remarksOf({ pools, heldUpgrade, notes, overLimit, accepted, digest, unknown }: Plan): string[] {
  const ofPool = ({ name, blockedDrains, pace, notes }: PoolPlan): string[] => [
    ...blockedDrains.map((each) => `${name}: ${describeBlockedDrain(each)}.`),
    // A full stop would be pasted with a command.
    ...[...pace, ...notes].map((note) => `${name}: ${note}${note.includes(': mcfg ') ? '' : '.'}`),
  ];
  const changesNodes = unknown.length > 0 || pools.some(({ changes, upstream }) => changes.length > 0 || upstream);
  return [
    ...(overLimit
      ? [`More disruption than --max-disruption=${overLimit.limit} allows, in ${someOf(overLimit.pools, 10)}.`]
      : []),
    ...(overLimit
      ? [
          `${accepted === false ? 'This is not the plan that was accepted. ' : ''}If it is meant, pass it with --accept ${digest}`,
        ]
      : []),
    ...(accepted ? [`The disruption is accepted by its digest, ${digest}.`] : []),
    ...(heldUpgrade
      ? [`The upgrade from ${heldUpgrade.from} to ${heldUpgrade.to} is held: ${heldUpgrade.reason}`]
      : []),
    ...perPool(pools, ({ release }) => (release ? [`release ${release.from.join(' and ')} to ${release.to}`] : [])),
    ...pools.flatMap(ofPool),
    ...perPool(pools, ({ beyondGuard }) => beyondGuard.map((limit) => `if a node has to go back, ${limit}`)),
    ...notes.map((note) => `${note}.`),
    ...(!overLimit && !accepted && changesNodes ? [`Digest: ${digest}`] : []),
  ];
}

export function planLines(plan: Plan, colours: Colours): string[] {
  const unknown = plan.unknown.map((each) => `? ${unknownText(each)}`);
  return [
    ...(unknown.length > 0
      ? [colours.bold(unknownHeading(plan)), ...unknown.map((line) => colours.yellow(printable(line))), '']
      : []),
    ...table([['POOL', 'NODES', 'ACTION', 'WHY'], ...plan.pools.map((pool) => rowOf(pool, plan).map(printable))]),
    '',
    ...distinctChanges(plan).flatMap(({ change, scope }) => changeLines(change, colours, scope)),
    colours.bold(printable(totalOf(plan))),
    ...remarksOf(plan).map((remark) => colours.yellow(printable(remark))),
    ...(plan.timeline ? ['', ...table(timelineRows(plan.timeline).map((row) => row.map(printable)))] : []),
    ...(plan.timeline ? timelineSentences(plan, plan.timeline).map(printable) : []),
    ...(plan.suggestedPolicy ? ['', ...policyLines(plan)] : []),
  ];
}
