import { accessSync, constants, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { runOnKind } from '../../e2e/kind/driver.js';
import { reportPage } from '../../e2e/simulator/report/page.js';
import { type Sandbox, startSandbox } from '../../e2e/simulator/sandbox.js';
import { runChaos } from '../../e2e/simulator/scenario/chaos.js';
import { DEFAULT_SCENARIO, loadScenario, shippedScenarioNames } from '../../e2e/simulator/scenario/load.js';
import { rehearsalOf } from '../../e2e/simulator/scenario/rehearsal.js';
import { runScenario, sandboxOptionsOf } from '../../e2e/simulator/scenario/run.js';
import type { Scenario, Step } from '../../e2e/simulator/scenario/scenario.js';
import { failuresOf, type RunResult } from '../../e2e/simulator/scenario/summary.js';
import { runOnVms } from '../../e2e/vm/run.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { stopSignal } from '../../shared/runtime/stop-signal.js';
import { hasInput } from '../input/options.js';
import { printJson, printLines, printMessages } from '../output/print.js';
import { count, printable, someOf, table } from '../output/text.js';
import { type Change, printInputProblems, readChange } from './change.js';
import { clusterOfFlags, say } from './cluster-flags.js';
import type { SimulateFlags } from './flags.js';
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

function writeReport(file: string, sandbox: Sandbox, result: RunResult, { show, showSecrets }: SimulateFlags): void {
  const config = sandbox.config.bind(sandbox);
  writeFileSync(file, reportPage({ result, history: sandbox.history, config, showSecrets, posted: { show } }));
  say(`Wrote ${file}`);
}

function chooseScenario(name: string | undefined, flags: SimulateFlags): Scenario {
  const hasCluster = [flags.from, flags.nodes, flags.masters].some((flag) => flag !== undefined);
  if (name !== undefined || !(hasCluster || hasInput(flags))) return loadScenario(name ?? DEFAULT_SCENARIO);
  return { name: 'simulate', cluster: {}, steps: [] };
}

/** The input arrives once the cluster has settled, and the scenario's own steps follow its rollout. */
function stepsWith({ objects: apply }: Change, { steps }: Scenario): Step[] {
  const names = someOf(apply.map(({ metadata }) => metadata.name || '(no name)'));
  return steps.toSpliced(steps[0]?.expect ? 1 : 0, 0, { title: `Apply ${names || 'nothing'}`, apply }, { expect: {} });
}

async function run(
  scenario: Scenario,
  change: Change | undefined,
  flags: SimulateFlags,
  signal: AbortSignal,
): Promise<RunResult> {
  const { workdir, seed, timeout: timeoutMs, report, output, start } = flags;
  const cluster = {
    ...sandboxOptionsOf(scenario),
    ...(await clusterOfFlags(flags)),
    ...(start && { start: start.getTime() }),
  };
  if (process.stderr.isTTY) say('Starting etcd, kube-apiserver, the controller and a daemon for each node');
  const sandbox = await startSandbox({ ...cluster, workdir, signal, onProgress: say });
  const live = showLive(sandbox);
  const print = (lines: string[]): void => {
    live.clear();
    if (output === 'text') printLines(lines);
  };
  try {
    if (change) printInputProblems(change, sandbox.pools);
    const result = await runScenario(sandbox, scenario, {
      seed,
      timeoutMs,
      leftOut: change?.leftOut,
      onTitle: (title) => print([titleLine(title)]),
      onCheckpoint: (checkpoint) => print(checkpointLines(checkpoint)),
    });
    live.stop();
    if (report) writeReport(report, sandbox, result, flags);
    return result;
  } finally {
    live.stop();
    await sandbox.stop();
  }
}

async function simulateScenario(
  name: string | undefined,
  change: Change | undefined,
  flags: SimulateFlags,
): Promise<void> {
  const scenario = chooseScenario(name, flags);
  if (change) scenario.steps = stepsWith(change, scenario);
  if (flags.report) checkReportFile(flags.report);
  const result = await interruptible((signal) => run(scenario, change, flags, signal));
  if (flags.output === 'json') printJson(result);
  else printLines(resultLines(result));
  if (result.passed) return;
  process.exitCode = Exit.finding;
  say(`error: ${failuresOf(result)[0]}`);
}

async function simulateChaos(runs: number, flags: SimulateFlags): Promise<void> {
  const { seed: firstSeed, workdir, report, timeout: timeoutMs, output, goodConfigs } = flags;
  const { nodes: workers } = await clusterOfFlags(flags);
  if (report) checkReportFile(report);
  const results = await interruptible((signal) =>
    runChaos({
      firstSeed,
      runs,
      workers,
      goodConfigs,
      timeoutMs,
      sandbox: { workdir, signal, onProgress: say },
      onResult: (result, sandbox) => {
        if (output === 'text') printLines(chaosLines(result));
        if (report && (!result.passed || result.seed === firstSeed + runs - 1))
          writeReport(report, sandbox, result, flags);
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
  const shape = `${workers === undefined ? '' : ` --nodes ${workers}`}${goodConfigs ? ' --good-configs' : ''}`;
  say(
    `error: seed ${failed.seed} failed. For the same faults again: mcfg simulate --chaos 1 --seed ${failed.seed}${shape}`,
  );
}

async function simulateOnRealNodes(
  names: string | undefined,
  change: Change | undefined,
  flags: SimulateFlags,
): Promise<void> {
  const { workdir, output, timeout: timeoutMs, vm } = flags;
  if (change && names) throw new UserError('on real nodes, give either scenarios or an input');
  const { scenario: own, notShown = [] } = change ? rehearsalOf(change.objects, vm ? 'vm' : 'kind') : {};
  const leftOut = change?.leftOut ?? [];
  for (const part of notShown) say(`warning: left out: ${part}`);
  const options = { workdir, timeoutMs, own, only: names?.split(','), say: (line: string) => printMessages([line]) };
  const result = await interruptible(async (signal) =>
    vm ? { scenarios: await runOnVms({ ...options, signal }) } : runOnKind({ ...options, signal }),
  );
  const failed = result.scenarios.filter(({ passed }) => !passed).length;
  const passed = failed + leftOut.length === 0;
  const lines = [
    ...notShown.map((part) => printable(`Not shown: ${part}`)),
    `${result.scenarios.length - failed} passed, ${failed} failed`,
  ];
  if (output === 'json') printJson({ passed, ...result, notShown, leftOut });
  else printLines(lines);
  for (const reason of leftOut) say(`error: ${reason}`);
  if (!passed) process.exitCode = Exit.finding;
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
  if (flags.goodConfigs && !flags.chaos) throw new UserError('--good-configs needs --chaos');
  if (flags.list) return listScenarios(flags);
  if (flags.chaos) return simulateChaos(flags.chaos, flags);
  const change = hasInput(flags) ? await readChange(flags) : undefined;
  if (hasInput(flags) && !change) return;
  return (flags.kind || flags.vm ? simulateOnRealNodes : simulateScenario)(scenario, change, flags);
}
