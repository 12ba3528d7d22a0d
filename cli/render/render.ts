import { readInput } from '../input/load.js';
import { choosePools, type PoolOptions, refuseRedacted, renderIn } from '../input/pools.js';
import { passes } from '../input/report.js';
import { listOf, printObject } from '../output/objects.js';

export async function render(options: PoolOptions & { output: string }): Promise<void> {
  const input = await readInput(options);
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
