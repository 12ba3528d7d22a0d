import { accessSync, constants, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { runOnKind } from '../../e2e/kind/driver.js';
import { reportPage } from '../../e2e/simulator/report/page.js';
import { type Sandbox, startSandbox } from '../../e2e/simulator/sandbox.js';
import { runChaos } from '../../e2e/simulator/scenario/chaos.js';
import { DEFAULT_SCENARIO, loadScenario, shippedScenarioNames } from '../../e2e/simulator/scenario/load.js';
import { runScenario, sandboxOptionsOf } from '../../e2e/simulator/scenario/run.js';
import type { Scenario, Step } from '../../e2e/simulator/scenario/scenario.js';
import type { RunResult } from '../../e2e/simulator/scenario/summary.js';
import { withBudget } from '../../e2e/simulator/setup/blueprint.js';
import { runOnVms } from '../../e2e/vm/run.js';
import { isError } from '../../shared/diagnostic.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { checkConfigSet } from '../../shared/render/check-set.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import { stopSignal } from '../../shared/runtime/stop-signal.js';
import type { Input } from '../input/input.js';
import { readInput } from '../input/load.js';
import { hasInput } from '../input/options.js';
import { printDiagnostics } from '../output/diagnostics.js';
import { printJson, printLines, printMessages } from '../output/print.js';
import { count, printable, someOf, table } from '../output/text.js';
import { clusterOfFlags, configObjects, say } from './cluster-flags.js';
import type { SimulateFlags } from './define.js';
import { chaosLines, checkpointLines, resultLines, showLive, titleLine } from './view.js';

/** Whatever an interrupted run throws on its way out, the user is told only that it was interrupted. */
async function interruptible<T>(run: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const signal = stopSignal();
  try {
    return await run(signal);
  } catch (error) {
    throw signal.aborted ? new UserError('interrupted') : error;
  }
}

/** A report that cannot be written should fail the command before a long run, not after it. */
function checkReportFile(file: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    const existing = statSync(file, { throwIfNoEntry: false });
    if (existing?.isDirectory()) throw new Error('it is a directory');
    accessSync(existing ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw new UserError(`cannot write the report to ${file}: ${messageOf(error)}`);
  }
}

function writeReport(file: string, sandbox: Sandbox, result: RunResult, showSecrets = false): void {
  writeFileSync(
    file,
    reportPage({ result, events: sandbox.history.events, config: (name) => sandbox.config(name), showSecrets }),
  );
  say(`Wrote ${file}`);
}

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

async function simulateScenario(name: string | undefined, flags: SimulateFlags): Promise<void> {
  const scenario = chooseScenario(name, flags);
  const input = hasInput(flags) ? await readInput(flags) : undefined;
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

async function simulateChaos(runs: number, flags: SimulateFlags): Promise<void> {
  const { seed: firstSeed, workdir, report, timeout: timeoutMs, output } = flags;
  const { nodes: workers } = await clusterOfFlags(flags);
  if (report) checkReportFile(report);
  const results = await interruptible((signal) =>
    runChaos({
      firstSeed,
      runs,
      workers,
      timeoutMs,
      sandbox: { workdir, signal, onProgress: say },
      onResult: (result, sandbox) => {
        if (output === 'text') printLines(chaosLines(result));
        if (report && (!result.passed || result.seed === firstSeed + runs - 1))
          writeReport(report, sandbox, result, flags.showSecrets);
      },
    }),
  );
  const failed = results.find(({ passed }) => !passed);
  const violations = results.flatMap((result) => result.violations);
  if (output === 'json')
    printJson({ passed: !failed, converged: results.every(({ converged }) => converged), violations, runs: results });
  else if (!failed) printLines([`Passed: ${count(results.length, 'seed')}, with every promise kept and no node lost.`]);
  if (!failed) return;
  process.exitCode = Exit.finding;
  const size = workers === undefined ? '' : ` --nodes ${workers}`;
  say(
    `error: seed ${failed.seed} failed. For the same faults again: mcfg simulate --chaos 1 --seed ${failed.seed}${size}`,
  );
}

async function simulateOnRealNodes(names: string | undefined, flags: SimulateFlags): Promise<void> {
  const { workdir, output, timeout: timeoutMs } = flags;
  const options = { workdir, timeoutMs, only: names?.split(','), say: (line: string) => printMessages([line]) };
  const result = await interruptible(async (signal) =>
    flags.vm ? { scenarios: await runOnVms({ ...options, signal }) } : runOnKind({ ...options, signal }),
  );
  const failed = result.scenarios.filter(({ passed }) => !passed).length;
  if (output === 'json') printJson({ passed: failed === 0, ...result });
  else printLines([`${result.scenarios.length - failed} passed, ${failed} failed`]);
  if (failed > 0) process.exitCode = Exit.finding;
}

function listScenarios({ output }: SimulateFlags): void {
  const scenarios = shippedScenarioNames().map((name) => ({ name, description: loadScenario(name).description ?? '' }));
  if (output === 'json') printJson({ scenarios });
  else
    printLines(table([['SCENARIO', 'WHAT HAPPENS'], ...scenarios.map(({ name, description }) => [name, description])]));
}

export async function simulate(scenario: string | undefined, flags: SimulateFlags): Promise<void> {
  const mode = (['list', 'chaos'] as const).find((name) => flags[name]);
  if (mode && scenario !== undefined) throw new UserError(`--${mode} cannot be used with a scenario`);
  if (flags.list) return listScenarios(flags);
  if (flags.kind || flags.vm) return simulateOnRealNodes(scenario, flags);
  return flags.chaos ? simulateChaos(flags.chaos, flags) : simulateScenario(scenario, flags);
}
