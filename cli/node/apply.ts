import { type ManagedNode, type PreparedUpdate, type RunResult, UpdateError } from '../../daemon/contract.js';
import type { Host } from '../../daemon/host/host.js';
import { createRootHost } from '../../daemon/host/node-host.js';
import { openNode, previewUpdate } from '../../daemon/node.js';
import { isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { Exit } from '../../shared/exit.js';
import { describeAction } from '../../shared/update/actions.js';
import { isOsChange } from '../../shared/update/plan.js';
import { printDiagnostics } from '../output/diagnostics.js';
import { printJson, printLines, printMessages } from '../output/print.js';
import { printable } from '../output/text.js';
import { type NodeConfig, type NodeOptions, problemsInWriting, readNodeConfig } from './config.js';
import { type ApplyReport, applyLines, warningLines } from './view.js';

interface ApplyOptions extends NodeOptions {
  dryRun?: boolean;
  skipReboot?: boolean;
}

/** These say nothing about the config or the update: the command could not run. */
const COULD_NOT_RUN = new Set(['Locked', 'StateUnreadable', 'GuardRunning']);

const say = (message: string): void => printMessages([printable(message)]);
const log = {
  warn: (details: object, message: string): void =>
    say(`warning: ${message}: ${Object.values(details).flat().join(', ')}`),
};

/** An update that was cut short ends on a whole config before another begins. */
async function settlePending(node: ManagedNode, wanted: string, { skipReboot }: ApplyOptions): Promise<void> {
  const { pending } = await node.inspect();
  if (!pending) return;
  const awaitsReboot = pending.target === wanted && pending.disruptive;
  if (!awaitsReboot && (await node.abandon())) return say(`Undid an unfinished update to ${pending.target}.`);
  const result = await node.resume({ skipReboot }).catch((error): RunResult => {
    // The update that follows repairs it.
    if (error instanceof UpdateError && error.reason === 'Drift') return 'complete';
    throw error;
  });
  if (result === 'complete') return say(`Finished the update to ${pending.target}.`);
  throw new UserError(`the update to ${pending.target} needs its reboot first`, 'Run this again after the boot.');
}

type Outcome = { update: PreparedUpdate; result: ApplyReport['result'] };

async function update(host: Host, { config, configuration }: NodeConfig, options: ApplyOptions): Promise<Outcome> {
  if (options.dryRun) return { update: await previewUpdate(host, config, { configuration }), result: 'dry-run' };
  const node = await openNode(host, { log });
  try {
    await settlePending(node, config.metadata.name, options);
    const { forceFile, reverted } = await node.inspect();
    const prepared = await node.prepare(config, { configuration, force: forceFile, retry: !reverted?.bootFailed });
    await node.fetch(prepared);
    return { update: prepared, result: await node.apply(prepared, { skipReboot: options.skipReboot }) };
  } finally {
    await node.close();
  }
}

function reportOf({ update, result }: Outcome, isRunning: boolean): ApplyReport {
  const { from, target, plan, repairs, keptCopies, warnings } = update;
  const actions = plan.actions.filter(({ type }) => type !== 'None').map(describeAction);
  return {
    result,
    from,
    to: target.metadata.name,
    ...plan,
    actions: plan.actions.map(({ type }) => type),
    steps: plan.actions.map(describeAction),
    onlyReported: isRunning ? [] : [...plan.changes.filter(isOsChange).map(({ path }) => path), ...actions],
    repairs,
    keptCopies,
    warnings,
  };
}

function reportFailure({ reason, message, hint }: UpdateError, { output }: ApplyOptions): void {
  process.exitCode = Exit.finding;
  printMessages([`error: ${printable(message)} [${reason}]`, ...(hint ? [`  ${printable(hint)}`] : [])]);
  if (output === 'json') printJson({ result: 'failed', error: { reason, message, hint }, actions: [], changes: [] });
}

export async function apply(options: ApplyOptions): Promise<void> {
  const host = createRootHost(options.root);
  const input = await readNodeConfig(options);
  if (!input) return;
  const problems = problemsInWriting(input);
  printDiagnostics(problems);
  if (problems.some(isError)) {
    process.exitCode = Exit.finding;
    return;
  }
  try {
    const report = reportOf(await update(host, input, options), host.run !== undefined);
    printMessages(warningLines(report.warnings));
    if (options.output === 'json') printJson(report);
    else printLines(applyLines(report, options.root));
  } catch (error) {
    if (!(error instanceof UpdateError) || COULD_NOT_RUN.has(error.reason)) throw error;
    reportFailure(error, options);
  }
}
