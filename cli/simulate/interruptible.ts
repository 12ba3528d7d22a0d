import { UserError } from '../../shared/errors.js';
import { stopSignal } from '../../shared/runtime/stop-signal.js';

/** Whatever an interrupted run throws on its way out, the user is told only that it was interrupted. */
export async function interruptible<T>(run: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const signal = stopSignal();
  try {
    return await run(signal);
  } catch (error) {
    throw signal.aborted ? new UserError('interrupted') : error;
  }
}
