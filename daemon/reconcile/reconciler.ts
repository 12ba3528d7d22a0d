import { ApiError, ConnectionError } from '../../shared/runtime/client.js';
import { type NodeRecord, type PendingUpdate, type PreparedUpdate, type RunResult, UpdateError } from '../contract.js';
import type { Context } from './context.js';
import { checkDrift, validateCurrent } from './drift.js';
import { finish, reportRevert } from './finish.js';
import { callOffDrain, nextRequest, REQUESTS_SPENT } from './gate.js';
import { join, refuseOnClusterBuild } from './join.js';
import { Superseded } from './own-node.js';
import { type Attempt, afterFailure, beginAttempt, type State } from './state.js';
import { makeUpdate, passesGate, prepareUpdate, resumeUpdate } from './update.js';

export interface ReconcilerOptions {
  signal: AbortSignal;
  /** If this process is still alive so long after asking for a reboot, the reboot has failed. */
  rebootTimeoutMs: number;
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
    const { node, machine, wake } = this.context;
    if (!node.exists || (this.state.name === 'Rebooting' && this.isTooSoon(this.state))) return;
    let attempt = beginAttempt(this.state, { desired: '', goal: '', isRepair: false });
    try {
      const record = await join(this.context, await machine.inspect());
      attempt = this.begin(record);
      await (record.pending ? this.resume(record, record.pending, attempt) : this.converge(record, attempt));
      if (this.state.name === 'Starting') this.state = { name: 'Running' };
    } catch (error) {
      if (error instanceof Superseded) return wake(0);
      // Losing the API server says nothing about the node, and the queue retries it.
      if (this.options.signal.aborted || error instanceof ApiError || error instanceof ConnectionError) throw error;
      await this.reportFailure(attempt, error);
    }
  }

  unwatchDisk(): void {
    this.stopWatching?.();
    this.stopWatching = undefined;
  }

  private begin(record: NodeRecord): Attempt {
    const { node } = this.context;
    const desired = node.read('desiredConfig');
    this.note(record, desired);
    return beginAttempt(this.state, {
      desired,
      goal: JSON.stringify([desired, node.healthCheckFor(desired)?.attempt, record.forceFile]),
      isRepair: record.current?.metadata.name === desired && node.read('currentConfig') === desired,
    });
  }

  private async resume(record: NodeRecord, pending: PendingUpdate, attempt: Attempt): Promise<void> {
    const { node, machine, wake } = this.context;
    if (pending.target !== attempt.desired && (await machine.abandon())) return wake(0);
    if (this.mustBackOff(attempt)) return;
    // What was granted for this update before a restart still holds, unless the controller has taken it back.
    if (pending.target === attempt.desired) attempt.token = node.read('disruptionRequested') || attempt.token;
    if (pending.disruptive && pending.plan.drain && !(await passesGate(this.context, record, attempt))) {
      this.state = { name: 'Waiting', attempt };
      return;
    }
    await this.change(attempt, () => resumeUpdate(this.context, pending));
  }

  private async converge(record: NodeRecord, attempt: Attempt): Promise<void> {
    const { node, machine } = this.context;
    const { desired } = attempt;
    const check = node.healthCheckFor(desired);
    // Before anything else can fail: drift found now is no reason to undo an update that has passed.
    if ((record.guardArmed || record.onTrial) && check?.verdict === 'Healthy') await machine.keepBoot();
    this.watchDisk(record);
    if (await reportRevert(this.context, record, desired)) return;
    refuseOnClusterBuild(node);

    const update = this.grantedUpdate(attempt) ?? (await this.plan(record, attempt));
    if (!update) return;
    if (update.plan.drain && !(await passesGate(this.context, record, attempt))) {
      this.state = { name: 'Waiting', attempt, update };
      return;
    }
    await this.change(attempt, () => makeUpdate(this.context, record, attempt, update));
  }

  /** It need not be planned again here: `apply` does that, and refuses to do more than was granted. */
  private grantedUpdate(attempt: Attempt): PreparedUpdate | undefined {
    const { state } = this;
    const isGranted = attempt.isWaiting && !nextRequest(this.context.node.object, attempt);
    return state.name === 'Waiting' && isGranted ? state.update : undefined;
  }

  /** The update or repair to make, if there is one. If not, the node's state has been reported. */
  private async plan(record: NodeRecord, attempt: Attempt): Promise<PreparedUpdate | undefined> {
    const { desired } = attempt;
    const isOnDesired = (record.current?.metadata.name ?? '') === desired;
    const force = desired !== '' && record.forceFile && this.heedsForceFile(isOnDesired);
    const drift = await checkDrift(this.context, record, { force, retrying: attempt.failure !== undefined });
    if (drift.verdict === 'reported') {
      if (this.state.name === 'Waiting') this.state = attempt.failure ?? { name: 'Running' };
      return undefined;
    }
    if (drift.verdict === 'clean' && isOnDesired && !force && !record.staleBoot) {
      this.state = { name: 'Running' };
      await finish(this.context, record);
      return undefined;
    }
    attempt.edits = drift.edits;
    return this.mustBackOff(attempt) ? undefined : prepareUpdate(this.context, record, attempt, force);
  }

  /** As upstream: the file is read at start-up and when there is work to do, and making it starts nothing. */
  private heedsForceFile(isOnDesired: boolean): boolean {
    const { node } = this.context;
    const isAtRest = isOnDesired && node.read('state') === 'Done' && !node.read('disruptionRequested');
    return this.state.name === 'Starting' || !isAtRest;
  }

  private mustBackOff({ failure }: Attempt): boolean {
    return failure !== undefined && !this.context.node.read('repairRequested') && this.isTooSoon(failure);
  }

  private async change(attempt: Attempt, run: () => Promise<RunResult>): Promise<void> {
    const { node, machine, wake } = this.context;
    const { rebootTimeoutMs } = this.options;
    this.unwatchDisk();
    attempt.touchedNode = true;
    if ((await run()) === 'rebooting') {
      this.state = { name: 'Rebooting', notBefore: Date.now() + rebootTimeoutMs };
      return wake(rebootTimeoutMs);
    }
    const record = await machine.inspect();
    this.watchDisk(record);
    this.state = { name: 'Running' };
    attempt.touchedNode = false;
    const desired = node.read('desiredConfig');
    if (record.current?.metadata.name !== desired) return wake(0);
    this.note(record, desired);
    await validateCurrent(this.context, record.current);
    await finish(this.context, record);
  }

  private note({ current, lastReboot, reverted }: NodeRecord, desired: string): void {
    this.context.reporter.note({
      desired,
      current: current?.metadata.name ?? '',
      lastReboot,
      reverted,
    });
  }

  private watchDisk({ current }: NodeRecord): void {
    // Made afresh each time, since a watched directory may have been replaced.
    const stopEarlier = this.stopWatching;
    this.stopWatching = current && this.context.machine.watch(current, () => this.context.wake(DISK_EVENT_DELAY_MS));
    stopEarlier?.();
  }

  /** If it is, asks for a pass at that time. */
  private isTooSoon({ notBefore }: { notBefore: number }): boolean {
    const remaining = notBefore - Date.now();
    if (remaining > 0) this.context.wake(remaining);
    return remaining > 0;
  }

  private async reportFailure(attempt: Attempt, error: unknown): Promise<void> {
    const { node, reporter, wake } = this.context;
    const reason = error instanceof UpdateError ? error.reason : '';
    if (WAITS.has(reason)) {
      if (this.state.name === 'Waiting') this.state = { ...this.state, update: undefined };
      return wake(WAIT_MS);
    }
    if (reason === 'Drift') {
      // The update was made, and something has edited the disk since. That is new drift, and its repair is counted.
      this.state = { name: 'Running' };
      await node.write(REQUESTS_SPENT);
      return wake(0);
    }
    this.state = afterFailure(attempt, error);
    wake(this.state.retryInMs);
    await reporter.fail(this.state.problem, 'FailedToReconcile', { ...callOffDrain(node.object), ...REQUESTS_SPENT });
  }
}
