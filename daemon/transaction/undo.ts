import { messageOf } from '../../shared/errors.js';
import { disrupts } from '../../shared/update/actions.js';
import { isOsChange } from '../../shared/update/plan.js';
import type { NodeContext } from '../context.js';
import { asUpdateError, UpdateError } from '../contract.js';
import { bootOf } from '../os/boot.js';
import { GUARD_FIRED_THIS_BOOT, STATE_DIRECTORY, TEMPORARY_NAME, UNDO_JOURNAL } from '../paths.js';
import { readGuard } from '../records/guard.js';
import { type Journal, markForUndo, readJournal, removeJournal } from '../records/journal.js';
import { activationOf, readState, type State, writeState } from '../records/state.js';
import { EFFECTS } from '../resources/index.js';
import { disarmGuard, finishFiring, guardRunning, removeGuard } from './guard/guard.js';
import { keepLaterEdits, writeBackwards } from './steps.js';

const REVERSED = { added: 'removed', removed: 'added', modified: 'modified' } as const;

/** A boot that came while the update's files were on the disk has started its services on them. */
function readByBoot({ files, run }: NodeContext, { plan, boot }: Journal): Pick<State, 'undone'> {
  const changes = plan.changes.filter((each) => !isOsChange(each));
  if (!run || boot === bootOf(files) || !disrupts(plan) || changes.length === 0) return {};
  return {
    undone: { boot: bootOf(files), changes: changes.map((each) => ({ ...each, change: REVERSED[each.change] })) },
  };
}

/** Puts the node back as it was before the journal. Once begun, it is what a restart carries on with. */
export async function undo(node: NodeContext, journal: Journal, notes: Partial<State> = {}): Promise<void> {
  const { files } = node;
  await markForUndo(files);
  await keepLaterEdits(node, journal);
  await writeBackwards(node, journal);
  // The guard puts the files back before its reboot.
  const news = { ...notes, ...(!notes.reverted && readByBoot(node, journal)) };
  for (const effect of EFFECTS) Object.assign(news, await effect.undo?.(node, journal));

  const state = readState(files);
  const { activation: _activation, completed, trial, ...rest } = state;
  const kept = trial === journal.id ? rest : { ...rest, trial };
  // On a full disk there may be no room for a state file, and then none is needed.
  if (Object.keys(news).length > 0 || completed === journal.id || activationOf(state, journal)) {
    await writeState(files, { ...kept, ...news, ledger: journal.ledger.before });
  }
  await removeGuard(node);
  await removeJournal(files, UNDO_JOURNAL);
}

export function undoFailure(journal: Journal, error: unknown, cause?: UpdateError): UpdateError {
  const after = cause ? ` after this failure: ${cause.message}. The undo` : ', and it';
  const message = `the update to ${journal.target} is being undone${after} met: ${messageOf(error)}`;
  return new UpdateError('UndoFailed', message, { hint: 'Fix that, and the undo carries on.' });
}

/** Only a try that got as far as disrupting the node, or changing its packages, counts towards giving up. */
function countFailure({ files }: NodeContext, journal: Journal, { reason, message }: UpdateError): Partial<State> {
  const state = readState(files);
  const tries = activationOf(state, journal)?.tries ?? (journal.draftLater && 1);
  if (tries === undefined) return {};
  const earlier = state.failures?.config === journal.target ? state.failures.count : 0;
  return { failures: { config: journal.target, count: earlier + tries, reason, message } };
}

export async function undoOnFailure<T>(node: NodeContext, journal: Journal, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const failure = asUpdateError(error);
    try {
      // Steps may have joined the journal since it was read.
      await undo(node, readJournal(node.files) ?? journal, countFailure(node, journal, failure));
    } catch (undoError) {
      throw undoFailure(journal, undoError, failure);
    }
    node.log.warn({ config: journal.target, reason: failure.reason }, 'undid the update');
    const { reason, message, hint, retryable } = failure;
    throw new UpdateError(reason, `${message}; the update was undone`, { hint, retryable });
  }
}

/** What to note about a guard that has fired. Until it has rebooted the node, the daemon keeps out of its way. */
async function guardOutcome(node: NodeContext): Promise<Pick<State, 'reverted' | 'lastReboot'> | undefined> {
  const guard = readGuard(node.files);
  if (!guard || guard.stage === 'armed') return undefined;
  if (node.run && (guard.stage === 'firing' || node.files.stat(GUARD_FIRED_THIS_BOOT))) {
    await finishFiring(node);
    throw guardRunning();
  }
  const { config, attempt, previous } = guard;
  return {
    reverted: { config, attempt },
    lastReboot: { config: previous, cause: `the guard on the host undid ${config}` },
  };
}

/** The failure is recorded before the undo, so that no crash can make the node try again. */
async function noteFailure(node: NodeContext, journal: Journal): Promise<boolean> {
  for (const effect of EFFECTS) {
    const notes = await effect.failure?.(node, journal);
    if (!notes) continue;
    await writeState(node.files, { ...readState(node.files), ...notes });
    await disarmGuard(node);
    return true;
  }
  return false;
}

/** Finishes whatever needs no decision: an undo, or a clearing up. Returns the update that is still pending. */
export async function recover(node: NodeContext): Promise<Journal | undefined> {
  const { files } = node;
  const temporary = `${STATE_DIRECTORY}/${TEMPORARY_NAME}`;
  if (files.stat(temporary)) files.remove(temporary);

  // The guard's script cannot undo every effect, or set the ledger, so its undo is run once more from here.
  const reverted = await guardOutcome(node);
  const journal = readJournal(files);
  const hasFailed = journal && (reverted || (await noteFailure(node, journal)));
  const unwanted = readJournal(files, UNDO_JOURNAL) ?? (hasFailed && journal);
  if (unwanted) {
    await undo(node, unwanted, reverted).catch((error) => {
      throw undoFailure(unwanted, error);
    });
    return undefined;
  }

  const isGuarded = !reverted && readGuard(files) !== undefined;
  if (!isGuarded) await removeGuard(node);
  if (!journal || readState(files).completed !== journal.id) return journal;
  if (!isGuarded && readState(files).trial !== journal.id) await removeJournal(files);
  return undefined;
}
