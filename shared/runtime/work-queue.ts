import { messageOf } from '../errors.js';
import { hasStatus } from './api-error.js';
import { retryDelay } from './backoff.js';
import { type Clock, systemClock } from './clock.js';
import type { Logger } from './log.js';

type Timers = Map<string, { due: number; cancel: () => void }>;

export type WorkResult = 'success' | 'requeue' | 'error';

export interface WorkQueueOptions {
  signal: AbortSignal;
  log: Logger;
  name: string;
  concurrency?: number;
  /** Told of each run. A conflict is no error: it only means that someone else wrote first. */
  onResult?: (result: WorkResult, seconds: number) => void;
}

/** Runs `work` for each key added: never twice at once for one key, once for a burst, and again after a throw. */
export class WorkQueue {
  private readonly work: (key: string) => Promise<void>;
  private readonly options: WorkQueueOptions;
  private readonly waiting = new Set<string>();
  private readonly running = new Map<string, Promise<void>>();
  private readonly failures = new Map<string, number>();
  private readonly delays: Timers = new Map();
  private readonly deadlines: Timers = new Map();
  private dispatchScheduled = false;

  constructor(work: (key: string) => Promise<void>, options: WorkQueueOptions) {
    this.work = work;
    this.options = options;
    options.signal.addEventListener('abort', () => this.clearTimers(), { once: true });
  }

  /** How many keys wait for their turn, apart from those that wait for a time. */
  get depth(): number {
    return this.waiting.size;
  }

  get activeWorkers(): number {
    return this.running.size;
  }

  add(key: string): void {
    this.waiting.add(key);
    this.scheduleDispatch();
  }

  /** In real time. Of several delays for one key, the one that ends first counts. */
  addAfter(key: string, milliseconds: number): void {
    const due = Date.now() + milliseconds;
    const earlier = this.delays.get(key);
    if (!earlier || due < earlier.due) this.setTimer(this.delays, key, systemClock, due);
  }

  /** Replaces the key's deadline. With no `due`, it has none. */
  setDeadline(key: string, clock: Clock, due: number | undefined): void {
    this.setTimer(this.deadlines, key, clock, due);
  }

  private setTimer(timers: Timers, key: string, clock: Clock, due: number | undefined): void {
    timers.get(key)?.cancel();
    timers.delete(key);
    if (due === undefined || this.options.signal.aborted) return;
    const cancel = clock.at(due, () => {
      timers.delete(key);
      this.add(key);
    });
    timers.set(key, { due, cancel });
  }

  /** Resolves once the signal has aborted and the work under way has ended. */
  async stopped(): Promise<void> {
    const { signal } = this.options;
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener('abort', resolve, { once: true }));
    await Promise.all(this.running.values());
  }

  // On the next turn of the event loop, so that events which arrived together are handled together.
  private scheduleDispatch(): void {
    if (this.dispatchScheduled) return;
    this.dispatchScheduled = true;
    setImmediate(() => {
      this.dispatchScheduled = false;
      this.dispatch();
    });
  }

  private dispatch(): void {
    const { signal, concurrency = 1 } = this.options;
    for (const key of this.waiting) {
      if (signal.aborted || this.running.size >= concurrency) return;
      if (this.running.has(key)) continue;
      this.waiting.delete(key);
      const run = this.attempt(key).finally(() => {
        this.running.delete(key);
        if (this.waiting.size > 0) this.scheduleDispatch();
      });
      this.running.set(key, run);
    }
  }

  private async attempt(key: string): Promise<void> {
    const { signal, log, name, onResult } = this.options;
    const began = performance.now();
    const report = (result: WorkResult): void => onResult?.(result, (performance.now() - began) / 1000);
    try {
      await this.work(key);
      this.failures.delete(key);
      report('success');
    } catch (error) {
      if (signal.aborted) return;
      const failures = (this.failures.get(key) ?? 0) + 1;
      this.failures.set(key, failures);
      const isConflict = hasStatus(error, 409);
      report(isConflict ? 'requeue' : 'error');
      log[isConflict ? 'debug' : 'warn']({ queue: name, key, failures, error: messageOf(error) }, 'will retry');
      this.addAfter(key, retryDelay(failures));
    }
  }

  private clearTimers(): void {
    for (const { cancel } of [...this.delays.values(), ...this.deadlines.values()]) cancel();
  }
}
