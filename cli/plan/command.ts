import { existsSync, readdirSync } from 'node:fs';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { redact } from '../../shared/secrets.js';
import { loadDump } from '../input/dump.js';
import { isDirectory, STDIN } from '../input/files.js';
import { type Input, placeOf } from '../input/input.js';
import { readBase, readInput } from '../input/load.js';
import { hasInput, type InputOptions } from '../input/options.js';
import { locateAll } from '../input/report.js';
import { printDiagnostics } from '../output/diagnostics.js';
import { colour, printJson, printLines } from '../output/print.js';
import { planMarkdown } from './markdown.js';
import type { Plan } from './model.js';
import { type PlanOptions, planChange } from './plan.js';
import type { Inputs } from './unknown.js';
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

function noPlan(diagnostics: Diagnostic[]): Plan {
  return { digest: '', unknown: [], pools: [], countsNodes: false, reboots: 0, waves: 0, notes: [], diagnostics };
}

/** An overlay that is new, or deleted, has nothing on one side. */
function isAbsent(path: string): boolean {
  return path !== STDIN && (!existsSync(path) || (isDirectory(path) && readdirSync(path).length === 0));
}

/** A base that is broken was never applied, so what the cluster has is not known. The change may be what mends it. */
async function readBaseFor(
  change: Input,
  paths: string[],
  options: Options,
): Promise<Pick<Inputs, 'base' | 'baseFault'>> {
  const what = 'The base';
  try {
    const base = await readBase(paths, options);
    const error = base.diagnostics.find(isError);
    return { base, baseFault: error && { what, why: `${placeOf(error)} has errors, so what it held is not known` } };
  } catch (error) {
    if (!(error instanceof UserError) || paths.some((path) => !isDirectory(path))) throw error;
    return { base: change, baseFault: { what, why: redact(error.message) } };
  }
}

/** With no pools if the input cannot be read. */
export async function readPlan(options: Options): Promise<Plan> {
  checkFlags(options);
  const { base: bases, filename = [], kustomize = [] } = options;
  const given = [...(bases ?? []), ...filename, ...kustomize];
  const missing =
    bases && given.some((path) => existsSync(path)) ? given.filter((path) => path !== STDIN && !existsSync(path)) : [];
  const isThere = (path: string): boolean => !missing.includes(path);
  const present = {
    filename: filename.filter(isThere),
    kustomize: kustomize.filter((path) => isThere(path) && !(bases && isAbsent(path))),
  };
  const change = await readInput({ ...options, ...present }, { mayBeEmpty: bases !== undefined });
  const errors = locateAll(change, change.diagnostics.filter(isError));
  if (errors.length > 0) return noPlan(errors);
  const cluster = await readClusterFor(change, options);
  const { base, baseFault } = bases ? await readBaseFor(change, bases.filter(isThere), options) : {};
  // With a cluster, the base tells only what is deleted, so a mistake in its path would hide deletions for ever.
  const lost = cluster && bases?.find((path) => !isThere(path));
  const fault = lost
    ? { what: 'The base', why: `${lost} does not exist, so nothing is planned as deleted` }
    : baseFault;
  const result = planChange({ cluster, change, base, baseFault: fault }, options);
  const notes = missing.map(
    (path) => `${path} does not exist, so it is taken to be ${bases?.includes(path) ? 'new' : 'deleted'}`,
  );
  return { ...result, notes: [...notes, ...result.notes] };
}

export function isFinding({ overLimit, diagnostics, pools }: Plan, { strict }: Options): boolean {
  if (strict && pools.some(({ blockedDrains }) => blockedDrains.length > 0)) return true;
  return overLimit !== undefined || diagnostics.some((diagnostic) => strict || isError(diagnostic));
}

export async function plan(options: Options): Promise<void> {
  const result = await readPlan(options).catch((error: unknown) => {
    const hint = error instanceof UserError ? error.hint : undefined;
    const failure = noPlan([{ severity: 'error', code: 'no-plan', message: messageOf(error), hint }]);
    if (options.output === 'markdown') printLines(planMarkdown(failure));
    throw error;
  });
  if (isFinding(result, options)) process.exitCode = Exit.finding;
  printDiagnostics(result.diagnostics);
  // A comment must say that there is no plan. A program would take an empty plan for no change, so it gets none.
  if (options.output === 'markdown') printLines(planMarkdown(result));
  else if (result.pools.length === 0) return;
  else if (options.output === 'json') printJson(result);
  else printLines(planLines(result, colour));
}
