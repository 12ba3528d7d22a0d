/** `rollout pause`, `resume` and `unpin`, which set and lift what holds a pool. */
import { PoolAnnotation } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { Pools } from '../../shared/api/resources.js';
import { haltOf, pinOf } from '../../shared/pool/state.js';
import { getRequired, withCluster } from '../cluster/access.js';
import { printResult } from '../cluster/print-result.js';
import { failureOf, pinAdvice } from '../cluster/revisions.js';
import { parseSubject } from '../cluster/subject.js';
import { type Suggest, suggestFor } from '../cluster/suggest.js';
import type { ConnectionOptions } from '../options.js';
import { printMessages } from '../output/print.js';
import { printable } from '../output/text.js';
import { otherPoolsLines, otherPoolsOf } from './other-pools.js';

const UNPIN = { metadata: { annotations: { [PoolAnnotation.pinnedConfig]: null } } };

export interface PauseOptions extends ConnectionOptions {
  output: string;
}

interface Resumption {
  pool: string;
  lifted: ('pause' | 'halt' | 'pin')[];
  /** A pin that stays. */
  pinned?: string;
  /** A config whose halt the released pin was hiding. */
  halted?: string;
}

export async function pause(subject: string, options: PauseOptions): Promise<void> {
  const { name } = parseSubject(subject, ['mcp']);
  const result = await withCluster(options, async (client) => {
    const { spec } = await getRequired(client, Pools, name);
    if (!spec.paused) await client.patch(Pools, name, { spec: { paused: true } });
    return { pool: name, paused: true, changed: !spec.paused, otherPools: await otherPoolsOf(client, name) };
  });
  printResult(options.output, result, ({ changed, otherPools }) => [
    changed
      ? `mcp/${name} is paused. Nodes that are out of service finish their update.`
      : `mcp/${name} is already paused.`,
    ...otherPoolsLines(otherPools, 'pause', suggestFor(options)),
  ]);
}

function unpinning(pool: MachineConfigPool): Resumption {
  const isPinned = pinOf(pool) !== undefined;
  return {
    pool: pool.metadata.name,
    lifted: isPinned ? ['pin'] : [],
    halted: isPinned ? pool.status?.halt?.config : undefined,
  };
}

/** A pin goes only by itself, so that lifting a pause never also lets in the config that an undo kept out. */
function resumption(pool: MachineConfigPool): { result: Resumption; patch: object } {
  const { name } = pool.metadata;
  const [halt, pin] = [haltOf(pool), pinOf(pool)];
  if (pin && !halt && !pool.spec.paused) {
    return { result: unpinning(pool), patch: UNPIN };
  }
  const lifted = [...(pool.spec.paused ? (['pause'] as const) : []), ...(halt ? (['halt'] as const) : [])];
  const patch = {
    ...(halt && { metadata: { annotations: { [PoolAnnotation.resumeHalt]: halt.since } } }),
    ...(pool.spec.paused && { spec: { paused: false } }),
  };
  return { result: { pool: name, lifted, pinned: pin }, patch };
}

function liftedView(
  { pool: name, lifted, pinned, halted }: Resumption,
  pool: MachineConfigPool,
  suggest: Suggest,
): string[] {
  return [
    `mcp/${name} is resumed: its ${lifted.join(' and ')} ${lifted.length > 1 ? 'are' : 'is'} lifted.`,
    ...(pinned ? [`It is still pinned to ${pinned}. ${pinAdvice(pool, suggest)}`] : []),
    ...(halted ? [`Its sources still render to ${halted}, which stays halted until they change.`] : []),
  ];
}

async function lift(subject: string, options: PauseOptions, choose: typeof resumption, what: string): Promise<void> {
  const { name } = parseSubject(subject, ['mcp']);
  await withCluster(options, async (client) => {
    const pool = await getRequired(client, Pools, name);
    const { result, patch } = choose(pool);
    if (result.lifted.length > 0) await client.patch(Pools, name, patch);
    printResult(options.output, result, (safe) =>
      safe.lifted.length > 0 ? liftedView(safe, pool, suggestFor(options)) : [`mcp/${name} is not ${what}.`],
    );
    const latest = pool.status?.revisions?.at(-1)?.name;
    const failure = result.lifted.includes('pin') && !result.halted && failureOf(pool, latest);
    if (failure)
      printMessages([
        printable(`warning: ${latest} rolls out again, and failed on node ${failure.node}: ${failure.check}`),
      ]);
  });
}

export function resume(subject: string, options: PauseOptions): Promise<void> {
  return lift(subject, options, resumption, 'paused, halted or pinned');
}

export function unpin(subject: string, options: PauseOptions): Promise<void> {
  return lift(subject, options, (pool) => ({ result: unpinning(pool), patch: UNPIN }), 'pinned');
}
