import { setFlagsFromString } from 'node:v8';
import { MIB } from '../../shared/limits.js';
import { readInput } from '../input/load.js';
import { choosePools, type PoolOptions, refuseRedacted, renderIn } from '../input/pools.js';
import { passes } from '../input/report.js';
import { listOf, printObject } from '../output/objects.js';

const WORTH_OPTIMIZING = 4 * MIB;

/** On input of the usual size, V8's optimizing compiler finishes too late to help, and costs a third of the CPU time. */
function optimizeOnlyIfLarge(bytes: number): void {
  setFlagsFromString(bytes > WORTH_OPTIMIZING ? '--opt' : '--no-opt');
}

export async function render(options: PoolOptions & { output: string }): Promise<void> {
  const input = await readInput(options, { beforeParsing: optimizeOnlyIfLarge });
  if (!passes(input, input.diagnostics)) return;
  const results = choosePools(input, options.pool).map((pool) => renderIn(input, pool, options.osImage));
  refuseRedacted(
    input,
    results.flatMap(({ sources }) => sources),
  );
  if (
    !passes(
      input,
      results.flatMap(({ diagnostics }) => diagnostics),
    )
  )
    return;
  const rendered = results.flatMap((result) => result.rendered ?? []);
  printObject(options.pool === undefined || !rendered[0] ? listOf(rendered) : rendered[0], options.output);
}
