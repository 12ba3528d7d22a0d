import { isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { loadDump } from '../input/dump.js';
import { STDIN } from '../input/files.js';
import type { Input } from '../input/input.js';
import { readInput } from '../input/load.js';
import { passes } from '../input/report.js';
import type { ConnectionOptions, InputOptions } from '../options.js';
import { printDiagnostics } from '../output/diagnostics.js';
import { colour, printJson, printLines } from '../output/print.js';
import { planMarkdown } from './markdown.js';
import { type PlanOptions, planChange } from './plan.js';
import { planLines } from './view.js';

type Options = InputOptions & ConnectionOptions & PlanOptions & { from?: string; output: string };

async function readLiveCluster(options: ConnectionOptions): Promise<Input> {
  const [{ withCluster }, { readCluster }] = await Promise.all([
    import('../cluster/access.js'),
    import('../input/cluster.js'),
  ]);
  return withCluster(options, readCluster);
}

export async function plan(options: Options): Promise<void> {
  if (options.from === STDIN && options.filename?.includes(STDIN)) {
    throw new UserError('only one of --from and -f can be standard input');
  }
  const change = await readInput(options);
  if (!passes(change, change.diagnostics.filter(isError))) return;
  const cluster = await (options.from === undefined ? readLiveCluster(options) : loadDump(options.from));
  const result = planChange(cluster, change, options);

  if (result.overLimit || result.diagnostics.some(isError)) process.exitCode = Exit.finding;
  printDiagnostics(result.diagnostics);
  if (options.output === 'json') printJson(result);
  else printLines(options.output === 'markdown' ? planMarkdown(result) : planLines(result, colour));
}
