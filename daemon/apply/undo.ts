import { errorCode, messageOf } from '../../shared/errors.js';
import type { NodeContext } from '../context.js';
import { UpdateError } from '../contract.js';
import { removeGuard } from '../guard/guard.js';
import { bootedKernelArguments, bootOf } from '../os/boot.js';
import { ourArguments } from '../os/kernel-arguments.js';
import { serviceCommands } from '../os/services.js';
import { UNDO_JOURNAL } from '../paths.js';
import { type Journal, markForUndo, removeJournal } from './journal.js';
import { activationOf, readState, type State, writeState } from './state.js';
import { keepLaterEdits, writeBackwards } from './steps.js';

/** Services that were given the new files get the old ones back. One that still fails must not hold up the undo. */
async function reactivate({ files, run, log }: NodeContext, journal: Journal, state: State): Promise<void> {
  if (!run || activationOf(state, journal)?.boot !== bootOf(files)) return;
  for (const argv of serviceCommands(journal.plan)) {
    const { exitCode } = await run(argv);
    if (exitCode !== 0) log.warn({ command: argv.join(' '), exitCode }, 'failed on the restored files too');
  }
}

/** Files can be put back at once, but a deployment that has booted takes another update. */
async function leftInBoot({ files, osTool }: NodeContext, { os }: Journal): Promise<Pick<State, 'bootedOs'>> {
  if (!os || !osTool || (await osTool.booted()).id === os.previous) return {};
  const booted = bootedKernelArguments(files) ?? [];
  const kernelArguments = os.kernelArguments ? ourArguments(booted, os.kernelArguments) : os.to.kernelArguments;
  return { bootedOs: { ...os.to, kernelArguments } };
}

/** Puts the node back as it was before the journal. Once begun, it is what a restart carries on with. */
export async function undo(node: NodeContext, journal: Journal, notes: Partial<State> = {}): Promise<void> {
  const { files, osTool } = node;
  await markForUndo(files);
  await keepLaterEdits(node, journal);
  await writeBackwards(node, journal);
  if (journal.os) await osTool?.discard();
  const state = readState(files);
  await reactivate(node, journal, state);

  const { activation: _activation, completed, ...kept } = state;
  const news = { ...notes, ...(await leftInBoot(node, journal)) };
  // On a full disk there may be no room for a state file, and then none is needed.
  if (Object.keys(news).length > 0 || completed === journal.id || activationOf(state, journal)) {
    await writeState(files, { ...kept, ...news, ledger: journal.ledger.before });
  }
  await removeGuard(node);
  await removeJournal(files, UNDO_JOURNAL);
}

export function asUpdateError(error: unknown): UpdateError {
  if (error instanceof UpdateError) return error;
  const isFull = errorCode(error) === 'ENOSPC' || errorCode(error) === 'EDQUOT';
  return new UpdateError(isFull ? 'NoSpace' : 'WriteFailed', messageOf(error));
}

export function undoFailure(journal: Journal, error: unknown, cause?: UpdateError): UpdateError {
  const after = cause ? ` after this failure: ${cause.message}. The undo` : ', and it';
  return new UpdateError(
    'UndoFailed',
    `the update to ${journal.target} is being undone${after} met: ${messageOf(error)}`,
    {
      hint: 'Mend that, and the undo carries on.',
    },
  );
}

/** Only a try that got as far as disrupting the node counts towards giving up. */
function countFailure({ files }: NodeContext, journal: Journal, { reason, message }: UpdateError): Partial<State> {
  const state = readState(files);
  const tries = activationOf(state, journal)?.tries;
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
      await undo(node, journal, countFailure(node, journal, failure));
    } catch (undoError) {
      throw undoFailure(journal, undoError, failure);
    }
    node.log.warn({ config: journal.target, reason: failure.reason }, 'undid the update');
    const { reason, message, hint, retryable } = failure;
    throw new UpdateError(reason, `${message}; the update was undone`, { hint, retryable });
  }
}
