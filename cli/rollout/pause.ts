import { PoolAnnotation } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { Pools } from '../../shared/api/resources.js';
import { haltInForce, pinOf } from '../../shared/status/pool-holds.js';
import { getRequired, withCluster } from '../cluster/access.js';
import { printResult } from '../cluster/print-result.js';
import { type Suggest, suggestFor } from '../cluster/suggest.js';
import { parseTarget } from '../cluster/target.js';
import type { ConnectionOptions } from '../options.js';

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
  const { name } = parseTarget(subject, ['mcp']);
  const changed = await withCluster(options, async (client) => {
    const { spec } = await getRequired(client, Pools, name);
    if (!spec.paused) await client.patch(Pools, name, { spec: { paused: true } });
    return !spec.paused;
  });
  printResult(options.output, { pool: name, paused: true, changed }, () => [
    changed ? `mcp/${name} is paused. Nodes that have started an update finish it.` : `mcp/${name} is already paused.`,
  ]);
}

/** A pin goes only by itself, so that lifting a pause never also lets in the config that an undo kept out. */
function resumption(pool: MachineConfigPool): { result: Resumption; patch: object } {
  const { name } = pool.metadata;
  const [halt, pin] = [haltInForce(pool), pinOf(pool)];
  if (pin && !halt && !pool.spec.paused) {
    const patch = { metadata: { annotations: { [PoolAnnotation.pinnedConfig]: null } } };
    return { result: { pool: name, lifted: ['pin'], halted: pool.status?.halt?.config }, patch };
  }
  const lifted = [...(pool.spec.paused ? (['pause'] as const) : []), ...(halt ? (['halt'] as const) : [])];
  const patch = {
    ...(halt && { metadata: { annotations: { [PoolAnnotation.resumeHalt]: halt.since } } }),
    ...(pool.spec.paused && { spec: { paused: false } }),
  };
  return { result: { pool: name, lifted, pinned: pin }, patch };
}

function resumeView({ pool, lifted, pinned, halted }: Resumption, suggest: Suggest): string[] {
  if (lifted.length === 0) return [`mcp/${pool} is not paused, halted or pinned.`];
  const again = suggest.mcfg('rollout', 'resume', `mcp/${pool}`);
  return [
    `mcp/${pool} is resumed: its ${lifted.join(' and ')} ${lifted.length > 1 ? 'are' : 'is'} lifted.`,
    ...(pinned ? [`It is still pinned to ${pinned}. Release that with: ${again}`] : []),
    ...(halted ? [`Its sources still render to ${halted}, which stays halted. Try that again with: ${again}`] : []),
  ];
}

export async function resume(subject: string, options: PauseOptions): Promise<void> {
  const { name } = parseTarget(subject, ['mcp']);
  const result = await withCluster(options, async (client) => {
    const planned = resumption(await getRequired(client, Pools, name));
    if (planned.result.lifted.length > 0) await client.patch(Pools, name, planned.patch);
    return planned.result;
  });
  printResult(options.output, result, (safe) => resumeView(safe, suggestFor(options)));
}
