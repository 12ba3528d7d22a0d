import { timerDelay } from './backoff.js';

/**
 * The time by which soaks, windows and health checks are measured. Retries, leases and pods' grace periods do not use
 * it, since they wait for other programs. Times are in epoch milliseconds.
 */
export interface Clock {
  now(): number;
  /** Calls back once `time` has come, or earlier if it is over 24 days away. Returns the way to cancel that. */
  at(time: number, callback: () => void): () => void;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  at(time, callback) {
    const timer = setTimeout(callback, timerDelay(Math.ceil(time - Date.now())));
    return () => clearTimeout(timer);
  },
};
