/** An update from its journal to its end: write, stage, activate, and record. Any part may be run again. */
import { posix } from 'node:path';
import { FORCE_FILE } from '../../shared/disk/paths.js';
import type { UpdatePlan } from '../../shared/update/model.js';
import { isOsChange } from '../../shared/update/plan.js';
import type { NodeContext } from '../context.js';
import { type PendingUpdate, type RunOptions, type RunResult, UpdateError } from '../contract.js';
import { armGuard, disarmGuard, startGuardTimer } from '../guard/guard.js';
import { bootOf, isShuttingDown, requestReboot } from '../os/boot.js';
import { disrupts, reboots, runServiceActions } from '../os/services.js';
import { STATE_DIRECTORY } from '../paths.js';
import { linkSteps } from '../plan/units.js';
import { type KnownConfig, NO_CONFIG, readCurrent } from '../records/config.js';
import { readGuard } from '../records/guard.js';
import { type Journal, removeJournal, writeJournal } from '../records/journal.js';
import { forwards } from '../records/path-state.js';
import { activationOf, MAX_TRIES, readState, type State, TRIAL_FAILURE, writeState } from '../records/state.js';
import { isInForce } from '../validate/os.js';
import { describeDrift, inspectFiles, validateDisk } from '../validate/validate.js';
import { keepLaterEdits, writeForwards, writeSteps } from './steps.js';
import { asUpdateError, recover, undoOnFailure } from './undo.js';

function targetOf({ configs }: NodeContext, { record }: Journal): KnownConfig {
  return configs.in(record.after.kind === 'file' ? record.after.contents : Buffer.alloc(0));
}

/** Any boot since the activation will do, if it has the OS settings. It has restarted every service too. */
async function hasBooted(node: NodeContext, journal: Journal): Promise<boolean> {
  const activation = activationOf(readState(node.files), journal);
  return activation !== undefined && activation.boot !== bootOf(node.files) && (await isInForce(node, journal.os));
}

export async function describePending(node: NodeContext, journal: Journal): Promise<PendingUpdate> {
  const disruptive = node.run !== undefined && disrupts(journal.plan) && !(await hasBooted(node, journal));
  return { target: journal.target, plan: journal.plan, disruptive };
}

/** Not once the update is in force, or its reboot has begun. A boot that fell back from it leaves it free to go. */
export async function canAbandon(node: NodeContext, journal: Journal): Promise<boolean> {
  const { files, run } = node;
  if (!run) return true;
  if (journal.os && (await isInForce(node, journal.os))) return false;
  if (!activationOf(readState(files), journal)) return true;
  return reboots(journal.plan) && !(await hasBooted(node, journal)) && !(await isShuttingDown(run));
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
  // A trial that is in force by chance, after a power cut, must be set up again to outlast the coming reboot.
  if (journal.os && node.run && (node.osTool?.trial || !(await isInForce(node, journal.os))))
    await node.osTool?.stage(journal.os);
  if (journal.discardsPending) await node.osTool?.discard();
}

/** The boot is noted first, so that a restart can tell whether the reboot has come. */
async function activate(node: NodeContext, journal: Journal, { skipReboot, guard }: RunOptions): Promise<RunResult> {
  const { files, run } = node;
  const { plan, target } = journal;
  if (journal.force) files.remove(FORCE_FILE);
  if (!run) return 'complete';
  if (disrupts(plan)) {
    const state = readState(files);
    const tries = (activationOf(state, journal)?.tries ?? 0) + (skipReboot && reboots(plan) ? 0 : 1);
    const lastReboot = reboots(plan) ? { config: target, cause: plan.causes[0] ?? '' } : state.lastReboot;
    await writeState(files, { ...state, lastReboot, activation: { journal: journal.id, boot: bootOf(files), tries } });
  }
  if (reboots(plan)) {
    if (!skipReboot) await requestReboot(run, `machine-config-daemon: Node will reboot into config ${target}`);
    return 'rebooting';
  }
  await startGuardTimer(node, guard);
  await runServiceActions(files, run, plan);
  return 'complete';
}

/** Those whose file, drop-in or links change, whether a config declares them as units or as files. */
function unitsIn({ changes }: UpdatePlan): string[] {
  const inPath = (path: string): string | undefined =>
    /^\/etc\/systemd\/system\/([\w:.@\\-]+\.(?:service|socket|timer|path|mount))(?:$|\.d\/)/.exec(path)?.[1];
  return [...new Set(changes.flatMap(({ unit, path }) => unit ?? inPath(path) ?? []))];
}

/**
 * A unit that came with the new image or a package could not be enabled or disabled before this boot. Its links join the
 * journal, so that an undo covers them, and the unit is started or stopped as the boot would have left it.
 */
async function linkArrivedUnits(node: NodeContext, journal: Journal): Promise<Journal> {
  const { files, run } = node;
  const { disk } = targetOf(node, journal);
  const after = structuredClone(journal.ledger.after);
  const added = journal.os ? linkSteps(files, disk, after) : [];
  if (!run || added.length === 0) return journal;
  const earlier = new Map(journal.steps.map((step) => [step.path, step]));
  for (const step of added) earlier.set(step.path, { ...step, before: earlier.get(step.path)?.before ?? step.before });
  const amended = { ...journal, steps: [...earlier.values()], ledger: { ...journal.ledger, after } };
  await writeJournal(files, amended);
  await writeSteps(node, forwards(added));
  // Whether they run is for the health check to judge.
  await run(['systemctl', 'daemon-reload']);
  for (const unit of new Set(added.map(({ path }) => posix.basename(path)).filter((name) => disk.units.has(name)))) {
    await run(['systemctl', disk.units.get(unit)?.enabled === false ? 'stop' : 'start', '--no-block', '--', unit]);
  }
  return amended;
}

/** The state file is the point of no return. An armed guard or a trial keeps the journal, to finish an undo by. */
async function record(node: NodeContext, journal: Journal): Promise<void> {
  const { files, run, osTool } = node;
  await writeSteps(node, forwards([journal.record]));
  const { lastReboot, osOnlyReported, failures } = readState(files);
  const state: State = {
    ledger: journal.ledger.after,
    completed: journal.id,
    lastReboot,
    changedUnits: unitsIn(journal.plan),
  };
  if (journal.os && osTool?.trial) state.trial = journal.id;
  // Going back from a config that did not boot is no reason to try it again.
  if (failures?.reason === TRIAL_FAILURE && failures.config !== journal.target) state.failures = failures;
  if (!run && (osOnlyReported || journal.plan.changes.some(isOsChange))) state.osOnlyReported = true;
  await writeState(files, state);
  if (!readGuard(files) && !state.trial) await removeJournal(files);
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
    await record(node, await linkArrivedUnits(node, journal));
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

export async function keepBoot(node: NodeContext): Promise<void> {
  const { files, osTool } = node;
  await disarmGuard(node);
  if (await recover(node)) return;
  const { trial, ...state } = readState(files);
  if (!trial) return;
  const { os } = (readCurrent(files, node.configs) ?? NO_CONFIG).disk;
  await osTool?.trial?.keep(os).catch((error) => Promise.reject(asUpdateError(error)));
  await writeState(files, state);
  await recover(node);
}
