import { timerDelay } from '../../../shared/runtime/backoff.js';
import type { Clock } from '../../../shared/runtime/clock.js';

interface Deadline {
  time: number;
  callback: () => void;
}

/** Runs at the real rate, and can be moved forward. */
export class SimulatedClock implements Clock {
  private offset: number;
  private readonly deadlines = new Set<Deadline>();
  private timer: NodeJS.Timeout | undefined;

  constructor(start = Date.now()) {
    this.offset = start - performance.now();
  }

  now(): number {
    return Math.round(this.offset + performance.now());
  }

  at(time: number, callback: () => void): () => void {
    const deadline = { time, callback };
    this.deadlines.add(deadline);
    this.setTimer();
    return () => void (this.deadlines.delete(deadline) && this.setTimer());
  }

  /** The earliest time that something waits for. */
  get next(): number | undefined {
    let next: number | undefined;
    for (const { time } of this.deadlines) next = Math.min(time, next ?? time);
    return next;
  }

  skip(milliseconds: number): void {
    this.offset += Math.max(0, milliseconds);
    this.fire();
  }

  private fire(): void {
    const due = [...this.deadlines].filter(({ time }) => time <= this.now()).sort((a, b) => a.time - b.time);
    for (const deadline of due) if (this.deadlines.delete(deadline)) deadline.callback();
    this.setTimer();
  }

  private setTimer(): void {
    const { next } = this;
    clearTimeout(this.timer);
    if (next !== undefined) this.timer = setTimeout(() => this.fire(), timerDelay(next - this.now()));
  }
}

/** One user's view of a clock. It counts that user's deadlines. */
export class Timers implements Clock {
  private readonly clock: Clock;
  private readonly pending = new Set<object>();

  constructor(clock: Clock) {
    this.clock = clock;
  }

  get waiting(): boolean {
    return this.pending.size > 0;
  }

  now(): number {
    return this.clock.now();
  }

  at(time: number, callback: () => void): () => void {
    const cancel = this.clock.at(time, () => {
      this.pending.delete(cancel);
      callback();
    });
    this.pending.add(cancel);
    return () => void (this.pending.delete(cancel) && cancel());
  }

  /** Returns early when the signal aborts. */
  sleep(milliseconds: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (milliseconds <= 0 || signal.aborted) return resolve();
      const wake = (): void => {
        cancel();
        signal.removeEventListener('abort', wake);
        resolve();
      };
      const cancel = this.at(this.now() + milliseconds, wake);
      signal.addEventListener('abort', wake);
    });
  }
}
