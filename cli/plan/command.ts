import { isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { loadDump } from '../input/dump.js';
import { STDIN } from '../input/files.js';
import type { Input } from '../input/input.js';
import { readBase, readInput } from '../input/load.js';
import { hasInput, type InputOptions } from '../input/options.js';
import { locateAll } from '../input/report.js';
import { printDiagnostics } from '../output/diagnostics.js';
import { colour, printJson, printLines } from '../output/print.js';
import { planMarkdown } from './markdown.js';
import type { Plan } from './model.js';
import { type PlanOptions, planChange } from './plan.js';
import { planLines } from './view.js';

type Options = InputOptions & PlanOptions & { base?: string[]; cluster: boolean; strict?: boolean };

/** Undefined where the base must stand in for it. A cluster that is configured but cannot be reached is an error. */
async function readClusterFor(change: Input, options: Options): Promise<Input | undefined> {
  const { from, base, cluster, kubeconfig, context } = options;
  if (from !== undefined) return loadDump(from);
  if (!cluster) return undefined;
  // Imported here, so that a plan from files never loads the Kubernetes client.
  const [{ withCluster }, { readCluster }, { hasDefaultCluster }] = await Promise.all([
    import('../cluster/access.js'),
    import('../input/cluster.js'),
    import('../../shared/runtime/kubeconfig.js'),
  ]);
  if (base !== undefined && !kubeconfig && !context && !hasDefaultCluster()) return undefined;
  const wanted = change.unevaluated.flatMap(({ object }) => object ?? []);
  return withCluster(options, (client) => readCluster(client, wanted));
}

function checkFlags(options: Options): void {
  const { from, base, cluster, filename = [] } = options;
  if ([from, ...new Set(base), ...new Set(filename)].filter((path) => path === STDIN).length > 1) {
    throw new UserError('only one of --from, --base and -f can be standard input');
  }
  if (base !== undefined && !hasInput(options))
    throw new UserError('--base needs -f or -k: what the repository holds now');
  if (base === undefined && !cluster) throw new UserError('--no-cluster needs --base to compare with');
}

/** With no pools if the input cannot be read. */
export async function readPlan(options: Options): Promise<Plan> {
  checkFlags(options);
  const change = await readInput(options, { mayBeEmpty: options.base !== undefined });
  const diagnostics = locateAll(change, change.diagnostics.filter(isError));
  if (diagnostics.length > 0) return { unknown: [], pools: [], reboots: 0, waves: 0, notes: [], diagnostics };
  const base = options.base === undefined ? undefined : await readBase(options.base, options);
  return planChange({ cluster: await readClusterFor(change, options), change, base }, options);
}

export function isFinding({ overLimit, diagnostics }: Plan, { strict }: Options): boolean {
  return overLimit !== undefined || diagnostics.some((diagnostic) => strict || isError(diagnostic));
}

export async function plan(options: Options): Promise<void> {
  const result = await readPlan(options);
  if (isFinding(result, options)) process.exitCode = Exit.finding;
  printDiagnostics(result.diagnostics);
  // A comment must say that there is no plan. A program would take an empty plan for no change, so it gets none.
  if (options.output === 'markdown') printLines(planMarkdown(result));
  else if (result.pools.length === 0) return;
  else if (options.output === 'json') printJson(result);
  else printLines(planLines(result, colour));
}
