import type { NodeContext } from '../context.js';
import { finishFiring, guardRunning, readGuard, removeGuard } from '../guard/guard.js';
import { GUARD_FIRED_THIS_BOOT, STATE_DIRECTORY, TEMPORARY_NAME, UNDO_JOURNAL } from '../paths.js';
import { type Journal, readJournal, removeJournal } from './journal.js';
import { readState, type State } from './state.js';
import { undo, undoFailure } from './undo.js';

/** What to note about a guard that has fired. Until it has rebooted the node, the daemon keeps out of its way. */
async function guardOutcome(node: NodeContext): Promise<Pick<State, 'reverted' | 'lastReboot'> | undefined> {
  const guard = readGuard(node.files);
  if (!guard || guard.stage === 'armed') return undefined;
  if (node.run && guard.stage === 'firing') await finishFiring(node);
  if (node.run && (guard.stage === 'firing' || node.files.stat(GUARD_FIRED_THIS_BOOT))) throw guardRunning();
  const { config, attempt, previous } = guard;
  return {
    reverted: { config, attempt },
    lastReboot: { config: previous, cause: `the guard on the host undid ${config}` },
  };
}

/** Finishes whatever needs no decision: an undo, or a clearing up. Returns the update that is still pending. */
export async function recover(node: NodeContext): Promise<Journal | undefined> {
  const { files } = node;
  const temporary = `${STATE_DIRECTORY}/${TEMPORARY_NAME}`;
  if (files.stat(temporary)) files.remove(temporary);

  // The guard's script has no way to set a password or the ledger, so its undo is run once more from here.
  const reverted = await guardOutcome(node);
  const journal = readJournal(files);
  const unwanted = readJournal(files, UNDO_JOURNAL) ?? (reverted && journal);
  if (unwanted) {
    await undo(node, unwanted, reverted).catch((error) => {
      throw undoFailure(unwanted, error);
    });
    return undefined;
  }

  const isGuarded = !reverted && readGuard(files) !== undefined;
  if (!isGuarded) await removeGuard(node);
  if (!journal || readState(files).completed !== journal.id) return journal;
  if (!isGuarded) await removeJournal(files);
  return undefined;
}
