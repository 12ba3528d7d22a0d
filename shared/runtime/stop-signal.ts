import { setMaxListeners } from 'node:events';
import { constants } from 'node:os';

/** One Ctrl-C arrives twice when npm passes it on as well. */
const ECHO_MS = 1000;

/** Aborts at the first SIGTERM or SIGINT. A later one ends the process at once. */
export function stopSignal(): AbortSignal {
  const stopping = new AbortController();
  let firstAt: number | undefined;
  const stop = (name: NodeJS.Signals): void => {
    firstAt ??= performance.now();
    if (performance.now() - firstAt > ECHO_MS) process.exit(128 + constants.signals[name]);
    stopping.abort();
  };
  // These must stay: while a command runs, execa ends the process on a signal that nobody else listens for.
  process.on('SIGTERM', stop).on('SIGINT', stop);
  setMaxListeners(0, stopping.signal);
  return stopping.signal;
}
