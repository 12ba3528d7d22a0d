import { ApiError, ConnectionError } from '../../shared/runtime/client.js';
import { type NodeRecord, type RunResult, UpdateError } from '../contract.js';
import type { Context } from './context.js';
import { callOffDrain } from './drain.js';
import { checkDrift } from './drift.js';
import { type Failure, recordFailure } from './failure.js';
import { finish, reportRevert } from './finish.js';
import { join } from './join.js';
import { Superseded } from './own-node.js';
import { makeUpdate, prepareUpdate, resumeUpdate } from './update.js';

export interface ReconcilerOptions {
  signal: AbortSignal;
  /** How long after asking for a reboot this process takes its own survival to mean that none is coming. */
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
  private failure: Failure | undefined;
  private goal = '';
  private touchedNode = false;
  private starting = true;
  private rebootDueBy = 0;
  private stopWatching: (() => void) | undefined;

  constructor(context: Context, options: ReconcilerOptions) {
    this.context = context;
    this.options = options;
  }

  async pass(): Promise<void> {
    if (!this.context.node.exists || this.isTooSoon(this.rebootDueBy)) return;
    this.touchedNode = false;
    try {
      await this.converge();
      this.starting = false;
    } catch (error) {
      if (error instanceof Superseded) return this.options.wake(0);
      // Losing the API server says nothing about the node, and the queue retries it.
      if (this.options.signal.aborted || error instanceof ApiError || error instanceof ConnectionError) throw error;
      await this.reportFailure(error);
    }
  }

  unwatchDisk(): void {
    this.stopWatching?.();
    this.stopWatching = undefined;
  }

  private async converge(): Promise<void> {
    const { node, machine, reporter } = this.context;
    const record = await join(this.context, await machine.inspect());
    const current = record.current?.metadata.name ?? '';
    if (current && !node.read('desiredConfig')) await node.write({ desiredConfig: current }, { whileAimedAt: '' });
    const aim = node.read('desiredConfig');
    const check = node.healthCheckFor(aim);
    this.goal = JSON.stringify([aim, check?.attempt, record.forceFile]);
    this.note(record, aim);
    const retrying = this.failure?.goal === this.goal;
    const mustWait = (): boolean =>
      retrying && !node.read('repairRequested') && this.isTooSoon(this.failure?.notBefore ?? 0);

    if (record.pending) {
      if (record.pending.target !== aim && (await machine.abandon())) return this.options.wake(0);
      const { pending } = record;
      return mustWait() ? undefined : this.change(() => resumeUpdate(this.context, pending));
    }
    // Before anything else can fail: drift found now is no reason to undo an update that has passed.
    if (record.guardArmed && check?.verdict === 'Healthy') await machine.disarmGuard();
    if (check && record.reverted?.attempt === check.attempt) return reportRevert(this.context, check);

    this.watchDisk(record);
    const force = aim !== '' && record.forceFile && this.heedsForceFile(current, aim);
    const drift = force ? 'mend' : await checkDrift(this.context, record, retrying);
    if (drift === 'reported') return;
    if (drift === 'clean' && current === aim) {
      this.failure = undefined;
      return finish(this.context, record);
    }
    if (mustWait()) return;
    if (!retrying) reporter.enter('Preparing');
    const update = await prepareUpdate(this.context, record, aim, force);
    await this.change(() => makeUpdate(this.context, record, update, retrying));
  }

  /** As upstream: the file is read at start-up and when there is work to do, and making it starts nothing. */
  private heedsForceFile(current: string, aim: string): boolean {
    const { node } = this.context;
    return this.starting || current !== aim || node.read('state') !== 'Done' || node.read('disruptionRequested') !== '';
  }

  private async change(run: () => Promise<RunResult | 'waiting'>): Promise<void> {
    const { node, machine } = this.context;
    this.unwatchDisk();
    this.touchedNode = true;
    const result = await run();
    if (result === 'rebooting') {
      this.rebootDueBy = Date.now() + this.options.rebootTimeoutMs;
      return this.options.wake(this.options.rebootTimeoutMs);
    }
    const record = await machine.inspect();
    this.watchDisk(record);
    if (result === 'waiting') return;
    this.failure = undefined;
    this.touchedNode = false;
    const aim = node.read('desiredConfig');
    if (record.current?.metadata.name !== aim) return this.options.wake(0);
    this.note(record, aim);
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

  private isTooSoon(notBefore: number): boolean {
    const remaining = notBefore - Date.now();
    if (remaining > 0) this.options.wake(remaining);
    return remaining > 0;
  }

  private async reportFailure(error: unknown): Promise<void> {
    const { node, reporter } = this.context;
    const requestsSpent = { repairRequested: null, disruptionRequested: null };
    if (error instanceof UpdateError && WAITS.has(error.reason)) return this.options.wake(WAIT_MS);
    if (error instanceof UpdateError && error.reason === 'Drift') {
      // The update was made, and something has edited the disk since. Mending that is a new repair, and is counted.
      this.failure = undefined;
      await node.write(requestsSpent);
      return this.options.wake(0);
    }
    this.failure = recordFailure(error, this.goal, this.touchedNode, this.failure);
    this.options.wake(this.failure.retryInMs);
    await reporter.fail(this.failure.problem, 'FailedToReconcile', { ...callOffDrain(node), ...requestsSpent });
  }
}
