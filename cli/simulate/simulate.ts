import { type Sandbox, startSandbox } from '../../e2e/simulator/sandbox.js';
import { DEFAULT_SCENARIO, loadScenario } from '../../e2e/simulator/scenario/load.js';
import { runScenario, sandboxOptionsOf } from '../../e2e/simulator/scenario/run.js';
import type { Scenario, Step } from '../../e2e/simulator/scenario/scenario.js';
import type { RunResult } from '../../e2e/simulator/scenario/summary.js';
import { withBudget } from '../../e2e/simulator/setup/blueprint.js';
import { isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { checkConfigSet } from '../../shared/render/check-set.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import type { Input } from '../input/input.js';
import { readInput } from '../input/load.js';
import { printDiagnostics } from '../output/diagnostics.js';
import { printJson, printLines, printMessages } from '../output/print.js';
import { printable, someOf } from '../output/text.js';
import { clusterOfFlags, configObjects, say } from './cluster-flags.js';
import type { SimulateFlags } from './define.js';
import { interruptible } from './interruptible.js';
import { showLive } from './live-view.js';
import { checkReportFile, writeReport } from './report-file.js';
import { checkpointLines, resultLines, titleLine } from './view.js';

function chooseScenario(name: string | undefined, { from, nodes, filename }: SimulateFlags): Scenario {
  const isBare = name === undefined && [from, nodes, filename].some((flag) => flag !== undefined);
  if (!isBare) return loadScenario(name ?? DEFAULT_SCENARIO);
  return { name: 'simulate', cluster: {}, steps: [] };
}

/** The input arrives once the cluster has settled, and the scenario's own steps follow its rollout. */
function stepsWith(input: Input, { steps }: Scenario, { maxUnavailable }: SimulateFlags): Step[] {
  const apply = configObjects(input)
    .filter((object) => !isRenderedConfig(object))
    .map((object) => withBudget(object, maxUnavailable));
  if (apply.length === 0) throw new UserError('the input holds no MachineConfig, pool or other object to apply');
  const names = someOf(apply.map(({ metadata }) => metadata.name || '(no name)'));
  const opening = steps[0]?.expect ? 1 : 0;
  return steps.toSpliced(opening, 0, { title: `Apply ${names}`, apply }, { expect: {} });
}

/** What the cluster would take in silence, or tell of only in Events and with no file or line. */
function printInputProblems(input: Input, { pools }: Sandbox): void {
  const sources = input.configs.filter((config) => !isRenderedConfig(config));
  const unselected = checkConfigSet(sources, [...pools, ...input.pools]).filter(
    ({ code }) => code === 'unselected-config',
  );
  printDiagnostics(
    [...sources.flatMap((config) => checkMachineConfig(config)), ...unselected].map((diagnostic) =>
      input.locate(diagnostic),
    ),
  );
}

async function run(
  scenario: Scenario,
  input: Input | undefined,
  flags: SimulateFlags,
  signal: AbortSignal,
): Promise<RunResult> {
  const { workdir, seed, timeout: timeoutMs, report, output } = flags;
  const cluster = { ...sandboxOptionsOf(scenario), ...(await clusterOfFlags(flags)) };
  if (process.stderr.isTTY) say('Starting etcd, kube-apiserver, the controller and a daemon for each node');
  const sandbox = await startSandbox({ ...cluster, workdir, signal, onProgress: say });
  const live = showLive(sandbox);
  const print = (lines: string[]): void => {
    live.clear();
    if (output === 'text') printLines(lines);
  };
  try {
    if (input) printInputProblems(input, sandbox);
    const result = await runScenario(sandbox, scenario, {
      seed,
      timeoutMs,
      onTitle: (title) => print([titleLine(title)]),
      onCheckpoint: (checkpoint) => print(checkpointLines(checkpoint)),
    });
    live.stop();
    if (report) writeReport(report, sandbox, result, flags.showSecrets);
    return result;
  } finally {
    live.stop();
    await sandbox.stop();
  }
}

export async function simulate(name: string | undefined, flags: SimulateFlags): Promise<void> {
  const scenario = chooseScenario(name, flags);
  const input = flags.filename && (await readInput(flags));
  if (input) {
    printDiagnostics(input.diagnostics);
    if (input.diagnostics.some(isError)) {
      process.exitCode = Exit.finding;
      return;
    }
    scenario.steps = stepsWith(input, scenario, flags);
  }
  if (flags.report) checkReportFile(flags.report);
  const result = await interruptible((signal) => run(scenario, input, flags, signal));
  if (flags.output === 'json') printJson(result);
  else printLines(resultLines(result));
  if (result.passed) return;
  process.exitCode = Exit.finding;
  const [reason] = [
    ...result.violations.map(({ message }) => message),
    ...result.problems,
    ...result.checkpoints.flatMap(({ unmet }) => unmet),
  ];
  printMessages([`error: ${printable(reason ?? '')}`]);
}
