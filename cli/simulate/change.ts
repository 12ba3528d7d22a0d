/** What `simulate` makes of the input that -f and -k name. */
import { declaredObjects } from '../../e2e/simulator/harness/store.js';
import { withBudget } from '../../e2e/simulator/setup/blueprint.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { UserError } from '../../shared/errors.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { checkConfigSet } from '../../shared/render/check-set.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import type { Input } from '../input/input.js';
import { readInput } from '../input/load.js';
import { passes, readingProblems } from '../input/report.js';
import { printDiagnostics } from '../output/diagnostics.js';
import { someOf } from '../output/text.js';
import { configObjects, say } from './cluster-flags.js';
import type { SimulateFlags } from './flags.js';

/** Built-in kinds that drains, hooks and configs' values depend on, each before those that need it. */
const SUPPORTING_KINDS = ['Namespace', 'Secret', 'PodDisruptionBudget', 'Pod', 'Deployment', 'DaemonSet', 'CronJob'];
const BUILT_IN = /^((apps|batch|policy)\/)?v1$/;

export interface Change {
  input: Input;
  objects: KubeObject[];
  /** What may change nodes and cannot be simulated. It fails the run. */
  leftOut: string[];
}

/** Undefined, with the reasons printed and the exit code set, if part of the input cannot be read. */
export async function readChange(flags: SimulateFlags): Promise<Change | undefined> {
  const input = await readInput(flags);
  if (!passes(input, readingProblems(input))) return undefined;
  const all = [...input.others, ...input.pods, ...input.nodes];
  const supporting = SUPPORTING_KINDS.flatMap((kind) =>
    all.filter((object) => object.kind === kind && BUILT_IN.test(object.apiVersion ?? '')),
  );
  const declared = configObjects(input).filter((object) => !isRenderedConfig(object));
  if (declared.length + input.unevaluated.length === 0)
    throw new UserError('the input holds no MachineConfig, pool or other object that configures nodes');
  const used = new Set([...supporting, ...declaredObjects(all), ...input.unevaluated.map(({ object }) => object)]);
  const ignored = all.filter((object) => !used.has(object)).map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  if (ignored.length > 0) say(`note: not applied, since no node's config comes from them: ${someOf(ignored)}`);
  return {
    input,
    objects: [...supporting, ...declared.map((object) => withBudget(object, flags.maxUnavailable))],
    leftOut: input.unevaluated.map(({ label, why }) => `${label} may change nodes, and was not simulated: ${why}`),
  };
}

/** The cluster would accept these in silence, or report them only in Events, with no file or line. */
export function printInputProblems({ input }: Change, pools: MachineConfigPool[]): void {
  const sources = input.configs.filter((config) => !isRenderedConfig(config));
  const unselected = checkConfigSet(sources, [...pools, ...input.pools]).filter(
    ({ code }) => code === 'unselected-config',
  );
  const found = [...sources.flatMap((config) => checkMachineConfig(config)), ...unselected];
  printDiagnostics(found.map((diagnostic) => input.locate(diagnostic)));
}
