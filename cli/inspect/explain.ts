import { isError } from '../../shared/diagnostic.js';
import { Exit } from '../../shared/exit.js';
import { hideSetting } from '../../shared/update/describe.js';
import { readInput } from '../input/load.js';
import { choosePool, type PoolOptions, renderIn } from '../input/pools.js';
import { passes } from '../input/report.js';
import { colour } from '../output/colour.js';
import { printJson, printLines, printMessages } from '../output/print.js';
import { printable } from '../output/text.js';
import { type Explained, explanationLines } from './explain-view.js';

export async function explain(
  target: string,
  options: PoolOptions & { showSecrets?: boolean; output: string },
): Promise<void> {
  const input = await readInput(options, { mayBeRedacted: true });
  if (!passes(input, input.diagnostics)) return;
  const pool = choosePool(input, options.pool);
  const { provenance, diagnostics } = renderIn(input, pool, options.osImage);
  if (!passes(input, diagnostics.filter(isError))) return;

  const found = provenance.explain(target);
  const fields = (found?.fields ?? []).map((origin) => {
    const { file, line } = input.locate({
      severity: 'warning',
      code: '',
      message: '',
      config: origin.setBy,
      path: origin.path,
    });
    const value = origin.value && !options.showSecrets ? hideSetting(origin.value) : origin.value;
    return { ...origin, value, file, line };
  });
  const explained: Explained = { pool: pool.metadata.name, target, configs: [], ...found, fields };
  if (options.output === 'json') printJson(explained);
  else if (found) printLines(explanationLines(explained, colour));
  if (found) return;
  process.exitCode = Exit.finding;
  const caveat = input.redacted.size > 0 ? ', as far as the redacted input shows' : '';
  printMessages([
    printable(`No config of pool ${explained.pool} sets ${target}${caveat}.`),
    '  Give an absolute path, a unit, UNIT/DROP-IN, a kernel argument, an extension, a user, or a field such as osImageURL.',
  ]);
}
