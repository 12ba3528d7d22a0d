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
import type { Plan } from './model.js';
import { type PlanOptions, planChange } from './plan.js';
import { planLines } from './view.js';

type Options = InputOptions & PlanOptions & { output: string };

async function readLiveCluster(options: ConnectionOptions): Promise<Input> {
  const [{ withCluster }, { readCluster }] = await Promise.all([
    import('../cluster/access.js'),
    import('../input/cluster.js'),
  ]);
  return withCluster(options, readCluster);
}

/** Undefined, and reported, if the input cannot be read. */
export async function readPlan(options: Options): Promise<Plan | undefined> {
  if (options.from === STDIN && options.filename?.includes(STDIN)) {
    throw new UserError('only one of --from and -f can be standard input');
  }
  const change = await readInput(options);
  if (!passes(change, change.diagnostics.filter(isError))) return undefined;
  const cluster = await (options.from === undefined ? readLiveCluster(options) : loadDump(options.from));
  return planChange(cluster, change, options);
}

export function isFinding({ overLimit, diagnostics }: Plan): boolean {
  return overLimit !== undefined || diagnostics.some(isError);
}

export async function plan(options: Options): Promise<void> {
  const result = await readPlan(options);
  if (!result) return;
  if (isFinding(result)) process.exitCode = Exit.finding;
  printDiagnostics(result.diagnostics);
  if (options.output === 'json') printJson(result);
  else printLines(options.output === 'markdown' ? planMarkdown(result) : planLines(result, colour));
}
