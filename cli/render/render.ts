import { renderOf } from '../../shared/pool/target.js';
import { readInput } from '../input/load.js';
import { choosePools, type PoolOptions, refuseRedacted, snapshotOfInput } from '../input/pools.js';
import { passes } from '../input/report.js';
import { listOf, printObject } from './print.js';

export async function render(options: PoolOptions & { output: string }): Promise<void> {
  const input = await readInput(options);
  if (!passes(input, input.diagnostics)) return;
  const pools = choosePools(input, options.pool);
  const snapshot = snapshotOfInput(input, options.osImage, pools);
  const results = pools.map((pool) => renderOf(snapshot, pool));
  const sources = results.flatMap((result) => result.sources);
  refuseRedacted(input, sources);
  const diagnostics = results.flatMap((result) => result.diagnostics);
  if (!passes(input, diagnostics)) return;
  const rendered = results.flatMap((result) => result.rendered ?? []);
  printObject(options.pool === undefined || !rendered[0] ? listOf(rendered) : rendered[0], options.output);
}
