/** An update from its journal to its end: write, stage, activate, and record. Any part may be run again. */

import { FORCE_FILE } from '../../shared/disk/paths.js';
import { disrupts, reboots } from '../../shared/update/actions.js';
import type { NodeContext } from '../context.js';
import {
  asUpdateError,
  describeDrift,
  type PendingUpdate,
  type RunOptions,
  type RunResult,
  UpdateError,
} from '../contract.js';
import { forwards, type Step } from '../disk/path-state.js';
import { bootOf, isShuttingDown, requestReboot } from '../os/boot.js';
import { STATE_DIRECTORY } from '../paths.js';
import type { KnownConfig } from '../records/config.js';
import { readGuard } from '../records/guard.js';
import { type Journal, removeJournal, writeJournal } from '../records/journal.js';
import { activationOf, MAX_TRIES, readState, type State, writeState } from '../records/state.js';
import { CLAIMS, EFFECTS } from '../resources/index.js';
import { armGuard, disarmGuard, startGuardTimer, writeUndoScript } from './guard/guard.js';
import { prepare } from './prepare.js';
import { keepLaterEdits, writeSteps } from './steps.js';
import { recover, undoOnFailure } from './undo.js';
import { inspectFiles, validateDisk } from './validate.js';

/** What the guard allows for installing packages, on top of the health timeout. */
const PROVIDE_SECONDS = 1800;

function targetOf({ configs }: NodeContext, { record }: Journal): KnownConfig {
  return configs.in(record.after.kind === 'file' ? record.after.contents : Buffer.alloc(0));
}

/** For each effect that waits for a boot, whether the running boot has it. */
async function confirmations(node: NodeContext, journal: Journal): Promise<boolean[]> {
  const answers = await Promise.all(EFFECTS.map((effect) => effect.confirm?.(node, journal)));
  return answers.filter((answer) => answer !== undefined);
}

/** Any boot since the activation will do, if it has the effects. It has restarted every service too. */
async function hasBooted(node: NodeContext, journal: Journal): Promise<boolean> {
  const activation = activationOf(readState(node.files), journal);
  if (!activation || activation.boot === bootOf(node.files)) return false;
  return !(await confirmations(node, journal)).includes(false);
}

export async function describePending(node: NodeContext, journal: Journal): Promise<PendingUpdate> {
  const disruptive = node.run !== undefined && disrupts(journal.plan) && !(await hasBooted(node, journal));
  return { target: journal.target, plan: journal.plan, disruptive };
}

/** Not once the update is in force, or its reboot has begun. A boot that fell back from it leaves it free to go. */
export async function canAbandon(node: NodeContext, journal: Journal): Promise<boolean> {
  const { files, run } = node;
  if (!run) return true;
  if ((await confirmations(node, journal)).includes(true)) return false;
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

/** Returns the journal with the steps that suit the node as it is afterwards. The plan stays the one that was granted. */
async function provide(node: NodeContext, journal: Journal, { guard }: RunOptions): Promise<Journal> {
  const { draftLater, ...rest } = journal;
  if (!draftLater) return journal;
  // A package can cut the node off as soon as it is installed.
  await startGuardTimer(node, guard && { ...guard, timeoutSeconds: guard.timeoutSeconds + PROVIDE_SECONDS });
  for (const effect of EFFECTS) await effect.provide?.(node, journal);
  const { id, force, plan, boot } = journal;
  const options = { id, force, retry: true, configuration: draftLater.configuration, provided: draftLater.ledger };
  const drafted = { ...rest, ...(await prepare(node, targetOf(node, journal), options)).journal, plan, boot };
  if (readGuard(node.files)?.stage === 'armed') await writeUndoScript(node, drafted);
  await writeJournal(node.files, drafted);
  return drafted;
}

async function writeAndStage(node: NodeContext, begun: Journal, options: RunOptions): Promise<Journal> {
  // With nothing to undo, a guard could only reboot the node for nothing.
  const isEmpty = begun.plan.changes.length === 0 && !begun.draftLater;
  if (options.guard && node.run && !isEmpty) await armGuard(node, begun, options.guard);
  const journal = await provide(node, begun, options);
  if (!activationOf(readState(node.files), journal)) {
    await writeSteps(node, forwards(journal.steps));
    const state = { ledger: journal.ledger.after };
    const { findings } = inspectFiles(node, targetOf(node, journal).disk, { state }, CLAIMS);
    if (findings.length > 0) throw new UpdateError('ValidationFailed', describeDrift(journal.target, findings));
  }
  for (const effect of EFFECTS) await effect.apply?.(node, journal);
  return journal;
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
  for (const effect of EFFECTS) await effect.activate?.(node, journal);
  return 'complete';
}

/** What could not be claimed before the activation, such as a new image's unit, joins the journal, so that an undo covers it. */
async function claimArrivals(node: NodeContext, journal: Journal): Promise<Journal> {
  const isNewOs = (await confirmations(node, journal)).length > 0;
  const after = structuredClone(journal.ledger.after);
  const steps = new Map(journal.steps.map((step) => [step.path, step]));
  let amended = journal;
  const write = async (added: Step[]): Promise<void> => {
    for (const step of added) steps.set(step.path, { ...step, before: steps.get(step.path)?.before ?? step.before });
    amended = { ...journal, steps: [...steps.values()], ledger: { ...journal.ledger, after } };
    await writeJournal(node.files, amended);
    await writeSteps(node, forwards(added));
  };
  for (const claim of CLAIMS) await claim.catchUp?.(node, targetOf(node, journal).disk, after, write, isNewOs);
  return amended;
}

/** The state file is the point of no return. An armed guard or a trial keeps the journal, to finish an undo by. */
async function record(node: NodeContext, journal: Journal): Promise<void> {
  const { files } = node;
  await writeSteps(node, forwards([journal.record]));
  const earlier = readState(files);
  const state: State = { ledger: journal.ledger.after, completed: journal.id, lastReboot: earlier.lastReboot };
  for (const effect of EFFECTS) Object.assign(state, effect.record?.(node, journal, earlier));
  await writeState(files, state);
  if (!readGuard(files) && !state.trial) await removeJournal(files);
}

/** An edit made since the files were written is drift like any other: another reboot would not cure it. */
async function confirm(node: NodeContext, journal: Journal): Promise<RunResult> {
  const { findings } = await validateDisk(node, targetOf(node, journal).disk);
  if (findings.length > 0) throw new UpdateError('Drift', describeDrift(journal.target, findings));
  return 'complete';
}

async function carryOn(node: NodeContext, begun: Journal, options: RunOptions): Promise<RunResult> {
  const journal = await undoOnFailure(node, begun, () => writeAndStage(node, begun, options));
  await options.beforeActivation?.(journal.plan);
  const result = await undoOnFailure(node, journal, async () => {
    const outcome = await activate(node, journal, options);
    if (outcome === 'complete') await record(node, await claimArrivals(node, journal));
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
    await record(node, await claimArrivals(node, journal));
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
  const { files } = node;
  await disarmGuard(node);
  if (await recover(node)) return;
  const { trial, ...state } = readState(files);
  if (!trial) return;
  for (const effect of EFFECTS) await effect.keep?.(node).catch((error) => Promise.reject(asUpdateError(error)));
  await writeState(files, state);
  await recover(node);
}
