/** `rollout pause`, `resume` and `unpin`, which set and lift what holds a pool. */
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { Pools } from '../../shared/api/resources.js';
import { haltOf, pinOf } from '../../shared/pool/state.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { type Hold, joinRecord, resumePool, setPin } from '../../shared/runtime/rollout-requests.js';
import { getRequired, withCluster } from '../cluster/access.js';
import { printResult } from '../cluster/print-result.js';
import { failureOf, pinAdvice } from '../cluster/revisions.js';
import { parseSubject } from '../cluster/subject.js';
import { type Suggest, suggestFor } from '../cluster/suggest.js';
import type { ConnectionOptions } from '../options.js';
import { printMessages } from '../output/print.js';
import { printable } from '../output/text.js';
import { elsewhere, heldUpgradeLines, otherPoolsLines } from './other-pools.js';

export interface PauseOptions extends ConnectionOptions {
  output: string;
}

interface Resumption {
  pool: string;
  lifted: Hold[];
  /** A pin that stays. */
  pinned?: string;
  /** The config that halted the pool before it was pinned. */
  halted?: string;
}

export async function pause(subject: string, options: PauseOptions): Promise<void> {
  const { name } = parseSubject(subject, ['mcp']);
  const result = await withCluster(options, async (client) => {
    const { spec } = await getRequired(client, Pools, name);
    if (!spec.paused) await client.patch(Pools, name, { spec: { paused: true } });
    const { otherPools } = await elsewhere(client, name, suggestFor(options));
    return { pool: name, paused: true, changed: !spec.paused, otherPools };
  });
  printResult(options.output, result, ({ changed, otherPools }) => [
    changed
      ? `mcp/${name} is paused. Nodes that are out of service finish their update.`
      : `mcp/${name} is already paused.`,
    ...otherPoolsLines(otherPools, 'pause', suggestFor(options)),
  ]);
}

function liftedView(
  { pool: name, lifted, pinned, halted }: Resumption,
  pool: MachineConfigPool,
  suggest: Suggest,
): string[] {
  return [
    `mcp/${name} is resumed: its ${lifted.join(' and ')} ${lifted.length > 1 ? 'are' : 'is'} lifted.`,
    ...(pinned ? [`It is still pinned to ${pinned}. ${pinAdvice(pool, suggest)}`] : []),
    ...(halted
      ? [`Its sources still hold the change that failed in ${halted}, so it stays halted until they are corrected.`]
      : []),
  ];
}

async function lift(
  subject: string,
  options: PauseOptions,
  what: string,
  release: (client: KubeClient, pool: MachineConfigPool) => Promise<Hold[]>,
): Promise<void> {
  const { name } = parseSubject(subject, ['mcp']);
  await withCluster(options, async (client) => {
    const pool = await joinRecord(client, await getRequired(client, Pools, name));
    const { heldUpgrade } = haltOf(pool) ? await elsewhere(client, name, suggestFor(options)) : {};
    const lifted = await release(client, pool);
    const stays = lifted.includes('pin') ? { halted: pool.status?.halt?.config } : { pinned: pinOf(pool) };
    const result: Resumption = { pool: name, lifted, ...stays };
    printResult(options.output, result, (safe) =>
      safe.lifted.length > 0 ? liftedView(safe, pool, suggestFor(options)) : [`mcp/${name} is not ${what}.`],
    );
    if (lifted.includes('halt')) printMessages(heldUpgradeLines(heldUpgrade).map(printable));
    const latest = pool.status?.revisions?.at(-1)?.name;
    const failure = result.lifted.includes('pin') && !result.halted && failureOf(pool, latest);
    if (failure)
      printMessages([
        printable(`warning: ${latest} rolls out again, and failed on node ${failure.node}: ${failure.check}`),
      ]);
  });
}

export function resume(subject: string, options: PauseOptions): Promise<void> {
  return lift(subject, options, 'paused, halted or pinned', resumePool);
}

export function unpin(subject: string, options: PauseOptions): Promise<void> {
  return lift(subject, options, 'pinned', async (client, pool) => {
    if (!pinOf(pool)) return [];
    await setPin(client, pool, null);
    return ['pin'];
  });
}
