import { ApiError, ConnectionError } from '../../shared/runtime/client.js';
import { type NodeRecord, type RunResult, UpdateError } from '../contract.js';
import type { Context } from './context.js';
import { callOffDrain } from './drain.js';
import { checkDrift } from './drift.js';
import { finish, reportRevert } from './finish.js';
import { join } from './join.js';
import { Superseded } from './own-node.js';
import { type Attempt, afterFailure, type State } from './state.js';
import { makeUpdate, prepareUpdate, resumeUpdate } from './update.js';

export interface ReconcilerOptions {
  signal: AbortSignal;
  /** If this process is still alive so long after asking for a reboot, the reboot has failed. */
  rebootTimeoutMs: number;
  /** Asks for another pass. */
  wake(afterMs: number): void;
}

// Lets an editor's several writes, or a rename, finish before the disk is read.
const DISK_EVENT_DELAY_MS = 100;
// Not failures: the guard is at work on the disk, or the update must be planned again.
const WAITS = new Set(['GuardRunning', 'NodeChanged']);
const WAIT_MS = 1000;

/** Each pass starts from the machine's records and the Node's annotations, so any pass may be the first after a crash. */
export class Reconciler {
  private readonly context: Context;
  private readonly options: ReconcilerOptions;
  private state: State = { name: 'Starting' };
  private stopWatching: (() => void) | undefined;

  constructor(context: Context, options: ReconcilerOptions) {
    this.context = context;
    this.options = options;
  }

  async pass(): Promise<void> {
    if (!this.context.node.exists || (this.state.name === 'Rebooting' && this.isTooSoon(this.state))) return;
    const attempt: Attempt = { goal: '', touchedNode: false };
    try {
      await this.converge(attempt);
      if (this.state.name === 'Starting') this.state = { name: 'Running' };
    } catch (error) {
      if (error instanceof Superseded) return this.options.wake(0);
      // Losing the API server says nothing about the node, and the queue retries it.
      if (this.options.signal.aborted || error instanceof ApiError || error instanceof ConnectionError) throw error;
      await this.reportFailure(attempt, error);
    }
  }

  unwatchDisk(): void {
    this.stopWatching?.();
    this.stopWatching = undefined;
  }

  private async converge(attempt: Attempt): Promise<void> {
    const { node, machine, reporter } = this.context;
    const record = await join(this.context, await machine.inspect());
    const current = record.current?.metadata.name ?? '';
    if (current && !node.read('desiredConfig')) await node.write({ desiredConfig: current }, { whileDesired: '' });
    const desired = node.read('desiredConfig');
    const check = node.healthCheckFor(desired);
    attempt.goal = JSON.stringify([desired, check?.attempt, record.forceFile]);
    this.note(record, desired);
    const { state } = this;
    const retrying = state.name === 'Failed' && state.goal === attempt.goal;
    const mustWait = (): boolean => retrying && !node.read('repairRequested') && this.isTooSoon(state);

    if (record.pending) {
      if (record.pending.target !== desired && (await machine.abandon())) return this.options.wake(0);
      const { pending } = record;
      return mustWait() ? undefined : this.change(attempt, () => resumeUpdate(this.context, pending));
    }
    // Before anything else can fail: drift found now is no reason to undo an update that has passed.
    if (record.guardArmed && check?.verdict === 'Healthy') await machine.disarmGuard();
    if (check && record.reverted?.attempt === check.attempt) return reportRevert(this.context, check);

    this.watchDisk(record);
    const force = desired !== '' && record.forceFile && this.heedsForceFile(current, desired);
    const drift = force ? 'repair' : await checkDrift(this.context, record, retrying);
    if (drift === 'reported') return;
    if (drift === 'clean' && current === desired) {
      this.state = { name: 'Running' };
      return finish(this.context, record);
    }
    if (mustWait()) return;
    if (!retrying) reporter.enter('Preparing');
    const update = await prepareUpdate(this.context, record, desired, force);
    await this.change(attempt, () => makeUpdate(this.context, record, update, retrying));
  }

  /** As upstream: the file is read at start-up and when there is work to do, and making it starts nothing. */
  private heedsForceFile(current: string, desired: string): boolean {
    const { node } = this.context;
    return (
      this.state.name === 'Starting' ||
      current !== desired ||
      node.read('state') !== 'Done' ||
      node.read('disruptionRequested') !== ''
    );
  }

  private async change(attempt: Attempt, run: () => Promise<RunResult | 'waiting'>): Promise<void> {
    const { node, machine } = this.context;
    this.unwatchDisk();
    attempt.touchedNode = true;
    const result = await run();
    if (result === 'rebooting') {
      this.state = { name: 'Rebooting', notBefore: Date.now() + this.options.rebootTimeoutMs };
      return this.options.wake(this.options.rebootTimeoutMs);
    }
    const record = await machine.inspect();
    this.watchDisk(record);
    if (result === 'waiting') return;
    this.state = { name: 'Running' };
    attempt.touchedNode = false;
    const desired = node.read('desiredConfig');
    if (record.current?.metadata.name !== desired) return this.options.wake(0);
    this.note(record, desired);
    await finish(this.context, record);
  }

  private note({ current, lastReboot, reverted }: NodeRecord, desired: string): void {
    this.context.reporter.note({
      desired,
      current: current?.metadata.name ?? '',
      lastReboot,
      reverted: reverted?.config,
    });
  }

  private watchDisk({ current }: NodeRecord): void {
    // Made afresh each time, since a watched directory may have been replaced.
    const stopEarlier = this.stopWatching;
    this.stopWatching = current && this.context.machine.watch(current, () => this.options.wake(DISK_EVENT_DELAY_MS));
    stopEarlier?.();
  }

  /** If it is, asks for a pass at that time. */
  private isTooSoon({ notBefore }: { notBefore: number }): boolean {
    const remaining = notBefore - Date.now();
    if (remaining > 0) this.options.wake(remaining);
    return remaining > 0;
  }

  private async reportFailure(attempt: Attempt, error: unknown): Promise<void> {
    const { node, reporter } = this.context;
    const requestsSpent = { repairRequested: null, disruptionRequested: null };
    if (error instanceof UpdateError && WAITS.has(error.reason)) return this.options.wake(WAIT_MS);
    if (error instanceof UpdateError && error.reason === 'Drift') {
      // The update was made, and something has edited the disk since. That is new drift, and its repair is counted.
      this.state = { name: 'Running' };
      await node.write(requestsSpent);
      return this.options.wake(0);
    }
    this.state = afterFailure(this.state, attempt, error);
    this.options.wake(this.state.retryInMs);
    await reporter.fail(this.state.problem, 'FailedToReconcile', { ...callOffDrain(node), ...requestsSpent });
  }
}
