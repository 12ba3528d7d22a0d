/** An update from its journal to its end: write, stage, activate, and record. Any part may be run again. */
import { FORCE_FILE } from '../../shared/disk/paths.js';
import { isOsChange } from '../../shared/update/plan.js';
import type { NodeContext } from '../context.js';
import { type PendingUpdate, type RunOptions, type RunResult, UpdateError } from '../contract.js';
import { armGuard, startGuardTimer } from '../guard/guard.js';
import { bootOf, isShuttingDown, requestReboot } from '../os/boot.js';
import { reboots, runServiceCommand, serviceCommands } from '../os/services.js';
import { STATE_DIRECTORY } from '../paths.js';
import type { KnownConfig } from '../records/config.js';
import { readGuard } from '../records/guard.js';
import { type Journal, removeJournal, writeJournal } from '../records/journal.js';
import { forwards } from '../records/path-state.js';
import { activationOf, MAX_TRIES, readState, type State, writeState } from '../records/state.js';
import { writeAll } from '../records/write.js';
import { isInForce } from '../validate/os.js';
import { describeDrift, inspectFiles, validateDisk } from '../validate/validate.js';
import { keepLaterEdits, writeForwards } from './steps.js';
import { asUpdateError, undoOnFailure } from './undo.js';

function targetOf({ configs }: NodeContext, { record }: Journal): KnownConfig {
  return configs.in(record.after.kind === 'file' ? record.after.contents : Buffer.alloc(0));
}

const disrupts = ({ plan }: Journal): boolean => reboots(plan) || serviceCommands(plan).length > 0;

/** Any boot since the activation will do, if it has the OS settings. It has restarted every service too. */
async function hasBooted(node: NodeContext, journal: Journal): Promise<boolean> {
  const activation = activationOf(readState(node.files), journal);
  return activation !== undefined && activation.boot !== bootOf(node.files) && (await isInForce(node, journal.os));
}

export async function describePending(node: NodeContext, journal: Journal): Promise<PendingUpdate> {
  const disruptive = node.run !== undefined && disrupts(journal) && !(await hasBooted(node, journal));
  return { target: journal.target, plan: journal.plan, disruptive };
}

/** Whether nothing has read the update's files, as far as the daemon can know. */
export function isUnstarted({ files, run }: NodeContext, journal: Journal): boolean {
  if (activationOf(readState(files), journal)) return false;
  return !run || !disrupts(journal) || journal.boot === bootOf(files);
}

function refuseAnotherTry({ files }: NodeContext, journal: Journal): void {
  const activation = activationOf(readState(files), journal);
  if (!activation || activation.tries < MAX_TRIES) return;
  const [reason, what] = !reboots(journal.plan)
    ? ['ServiceActionFailed', 'the daemon did not outlive the service actions']
    : activation.boot === bootOf(files)
      ? ['RebootFailed', 'the node did not reboot']
      : ['OsChangeLost', 'the node booted without the OS change'];
  throw new UpdateError(reason, `${what}, ${MAX_TRIES} times`, { retryable: false });
}

async function writeAndStage(node: NodeContext, journal: Journal, { guard }: RunOptions): Promise<void> {
  if (guard && node.run) await armGuard(node, journal, guard);
  if (!activationOf(readState(node.files), journal)) {
    await writeForwards(node, journal);
    const state = { ledger: journal.ledger.after };
    const { findings } = inspectFiles(node, targetOf(node, journal).disk, { state });
    if (findings.length > 0) throw new UpdateError('ValidationFailed', describeDrift(journal.target, findings));
  }
  if (journal.os && node.run && !(await isInForce(node, journal.os))) await node.osTool?.stage(journal.os);
}

/** The boot is noted first, so that a restart can tell whether the reboot has come. */
async function activate(node: NodeContext, journal: Journal, { skipReboot }: RunOptions): Promise<RunResult> {
  const { files, run } = node;
  const { plan, target } = journal;
  if (journal.force) files.remove(FORCE_FILE);
  if (!run) return 'complete';
  if (disrupts(journal)) {
    const state = readState(files);
    const tries = (activationOf(state, journal)?.tries ?? 0) + (skipReboot && reboots(plan) ? 0 : 1);
    const lastReboot = reboots(plan) ? { config: target, cause: plan.causes[0] ?? '' } : state.lastReboot;
    await writeState(files, { ...state, lastReboot, activation: { journal: journal.id, boot: bootOf(files), tries } });
  }
  if (reboots(plan)) {
    if (!skipReboot) await requestReboot(run, `machine-config-daemon: Node will reboot into config ${target}`);
    return 'rebooting';
  }
  await startGuardTimer(node);
  for (const argv of serviceCommands(plan)) await runServiceCommand(run, argv);
  return 'complete';
}

/** The state file is the point of no return. An armed guard keeps the journal, to finish its undo by. */
async function record({ files, run }: NodeContext, journal: Journal): Promise<void> {
  await writeAll(files, forwards([journal.record]));
  const { lastReboot, osOnlyReported } = readState(files);
  const state: State = { ledger: journal.ledger.after, completed: journal.id, lastReboot };
  if (!run && (osOnlyReported || journal.plan.changes.some(isOsChange))) state.osOnlyReported = true;
  await writeState(files, state);
  if (!readGuard(files)) await removeJournal(files);
}

/** An edit made since the files were written is drift like any other: another reboot would not cure it. */
async function confirm(node: NodeContext, journal: Journal): Promise<RunResult> {
  const { findings } = await validateDisk(node, targetOf(node, journal).disk);
  if (findings.length > 0) throw new UpdateError('Drift', describeDrift(journal.target, findings));
  return 'complete';
}

async function carryOn(node: NodeContext, journal: Journal, options: RunOptions): Promise<RunResult> {
  await undoOnFailure(node, journal, () => writeAndStage(node, journal, options));
  await options.beforeActivation?.(journal.plan);
  const result = await undoOnFailure(node, journal, async () => {
    const outcome = await activate(node, journal, options);
    if (outcome === 'complete') await record(node, journal);
    return outcome;
  });
  return result === 'complete' ? confirm(node, journal) : result;
}

export async function beginUpdate(node: NodeContext, journal: Journal, options: RunOptions): Promise<RunResult> {
  try {
    await writeJournal(node.files, journal);
  } catch (error) {
    await removeJournal(node.files);
    throw asUpdateError(error);
  }
  return carryOn(node, journal, options);
}

export async function resumeUpdate(node: NodeContext, journal: Journal, options: RunOptions): Promise<RunResult> {
  const { files, run } = node;
  if (await hasBooted(node, journal)) {
    await record(node, journal);
    return confirm(node, journal);
  }
  if (run && (await isShuttingDown(run))) return 'rebooting';
  await undoOnFailure(node, journal, async () => {
    refuseAnotherTry(node, journal);
    // The daemon that wrote the journal may have died before its sync.
    await files.sync(STATE_DIRECTORY);
    await keepLaterEdits(node, journal);
  });
  return carryOn(node, journal, options);
}
