import type { MachineConfigPool } from '../../shared/api/pool.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import type { ObjectResult } from '../../shared/generators/generate.js';
import { checkRender } from '../../shared/pipeline/check.js';
import { renderOf } from '../../shared/pipeline/target.js';
import type { Snapshot } from '../../shared/pool/snapshot.js';
import { readInput } from '../input/load.js';
import { choosePools, type PoolOptions, refuseRedacted, snapshotOfInput } from '../input/pools.js';
import { passes } from '../input/report.js';
import { listOf, printObject } from './print.js';

/** Why these pools render without what an object asks for. An object that is already in a cluster gets only warnings. */
function whyLeftOut(
  { object, state, diagnostics, pools: reached }: ObjectResult,
  pools: MachineConfigPool[],
): Diagnostic[] {
  const isElsewhere = reached.length > 0 && !pools.some(({ metadata }) => reached.includes(metadata.name));
  if (isElsewhere || (state === 'Generated' && object.metadata.uid)) return [];
  return object.metadata.uid ? diagnostics.map((each) => ({ ...each, severity: 'warning' })) : diagnostics;
}

/** Harm in the very config that the pool has already is for `validate` to report. */
function problemsOf(snapshot: Snapshot, pool: MachineConfigPool): Diagnostic[] {
  const result = renderOf(snapshot, pool);
  const isCurrent = result.rendered && result.rendered.metadata.name === pool.spec.configuration?.name;
  const known = new Set(isCurrent ? result.harms.map(({ diagnostic }) => diagnostic) : []);
  return checkRender(snapshot, pool, result).filter((each) => !known.has(each));
}

export async function render(options: PoolOptions & { output: string }): Promise<void> {
  const input = await readInput(options);
  if (!passes(input, input.diagnostics)) return;
  const pools = choosePools(input, options.pool);
  const snapshot = snapshotOfInput(input, options.osImage, pools);
  const results = pools.map((pool) => renderOf(snapshot, pool));
  const sources = results.flatMap((result) => result.sources);
  refuseRedacted(input, sources);
  const diagnostics = [
    ...snapshot.generation.results.flatMap((result) => whyLeftOut(result, pools)),
    ...pools.flatMap((pool) => problemsOf(snapshot, pool)),
  ];
  if (!passes(input, diagnostics)) return;
  const rendered = results.flatMap((result) => result.rendered ?? []);
  printObject(options.pool === undefined || !rendered[0] ? listOf(rendered) : rendered[0], options.output);
}
