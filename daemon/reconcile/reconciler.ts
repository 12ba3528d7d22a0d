import { truncateMessage } from '../../shared/api/conditions.js';
import { ordersOf, reportOf } from '../../shared/api/machine-config-node.js';
import { type HostProblem, isGranted, type Orders, openRequest } from '../../shared/api/node-protocol.js';
import { resolvedFor } from '../../shared/node/resolve.js';
import { ApiError, ConnectionError } from '../../shared/runtime/client.js';
import { type NodeRecord, type PreparedUpdate, type RunResult, UpdateError } from '../contract.js';
import type { Context } from './context.js';
import { AWAITING_VALUES } from './desired.js';
import { checkDisk } from './drift.js';
import { join } from './join.js';
import { Superseded } from './own-machine.js';
import { afterFailure, type Failure } from './retry.js';
import { failed, type Known, nextStep } from './step.js';
import { levelOf, makeUpdate, prepareUpdate, resumeUpdate } from './update.js';

export interface ReconcilerOptions {
  signal: AbortSignal;
  /** If this process is still alive so long after asking for a reboot, the reboot has failed. */
  rebootTimeoutMs: number;
}

// Lets an editor's several writes, or a rename, finish before the disk is read.
const DISK_EVENT_DELAY_MS = 100;
// Not failures: the guard is at work on the disk, the update must be planned again, it was made and then edited, or the
// controller has yet to answer.
const WAITS: Record<string, number | undefined> = {
  GuardRunning: 1000,
  NodeChanged: 1000,
  Drift: 0,
  [AWAITING_VALUES]: 5000,
};

/** What the reconciler remembers about one operation. The rest is on the machine or on the MachineConfigNode. */
interface Effort {
  operation?: string;
  /** Making the force file is worth a fresh try, as a new operation is. */
  forceFile?: boolean;
  failure?: Failure;
  /** The update that waits at the gate. It is not planned again once granted: `apply` does that, and refuses to do more. */
  prepared?: Pick<Known, 'disk' | 'plan'> & { update: PreparedUpdate };
  touchedNode?: boolean;
}

/** Such a node's image is not its config's, and holds some of the config. A repair would take the node off that image. */
function builtImageError({ builtImage }: Orders): UpdateError {
  const message = `the node's image ${builtImage} is an on-cluster build, which mcfg cannot manage`;
  const hint =
    "Hand the node back to upstream. Or remove its currentImage and desiredImage annotations and run `mcfg repair`, which moves it to its config's image.";
  return new UpdateError('OnClusterBuild', message, { hint });
}

/** Takes the steps of `step.ts` until one has to wait. Any pass may be the first after a crash. */
export class Reconciler {
  private readonly context: Context;
  private readonly options: ReconcilerOptions;
  private effort: Effort = {};
  private isStarting = true;
  private rebootDue = 0;
  private stopWatching: (() => void) | undefined;

  constructor(context: Context, options: ReconcilerOptions) {
    this.context = context;
    this.options = options;
  }

  async pass(): Promise<void> {
    const { own, machine, secrets, wake } = this.context;
    if (this.isTooSoon(this.rebootDue) || !(await own.introduce())) return;
    try {
      try {
        await secrets.open(own.object.spec.sealed);
        await this.takeSteps(await join(this.context, await machine.inspect()));
        this.isStarting = false;
      } catch (error) {
        // Losing the API server says nothing about the node, and the queue retries it.
        const isOfCluster = [Superseded, ApiError, ConnectionError].some((kind) => error instanceof kind);
        if (this.options.signal.aborted || isOfCluster) throw error;
        await this.reportFailure(error);
      }
    } catch (error) {
      if (!(error instanceof Superseded)) throw error;
      wake(0);
    }
  }

  /** What is wrong on the host, as one problem. */
  async hostProblem(): Promise<HostProblem | undefined> {
    const problems = await this.context.machine.health();
    const message = truncateMessage(problems.map((problem) => this.context.secrets.hide(problem.message)).join('; '));
    return problems.length > 0 ? { message, definite: problems.some(({ definite }) => definite) } : undefined;
  }

  unwatchDisk(): void {
    this.stopWatching?.();
    this.stopWatching = undefined;
  }

  private begin(record: NodeRecord): Known {
    const { own, reporter } = this.context;
    const { current, pending, lastReboot, reverted, guardArmed, onTrial, ...flags } = record;
    const orders = ordersOf(own.object);
    const [operation, { forceFile }] = [orders.operation?.id, record];
    if (operation !== this.effort.operation) reporter.note({ shape: undefined });
    if (operation !== this.effort.operation || forceFile !== this.effort.forceFile)
      this.effort = { operation, forceFile };
    const { failure } = this.effort;
    if (!isGranted(orders, openRequest(orders, reporter.report))) this.effort.prepared = undefined;
    this.effort.touchedNode = false;
    reporter.note({ lastReboot, reverted });
    if (!pending) this.watchDisk(record);
    return {
      ...flags,
      ...this.effort.prepared,
      current: current?.metadata.name ?? '',
      inputs: resolvedFor(current),
      pending: pending && { target: pending.target, level: pending.disruptive ? levelOf(pending.plan) : undefined },
      reverted,
      isProvisional: guardArmed !== undefined || onTrial,
      isStarting: this.isStarting,
      isNodeGone: own.object.spec.registration?.deleted !== undefined,
      retry: failure && { tooSoon: this.isTooSoon(failure.notBefore) },
    };
  }

  private async takeSteps(record: NodeRecord): Promise<void> {
    const { context } = this;
    const { own, machine, reporter, clock, wake } = context;
    const known = this.begin(record);
    for (;;) {
      const object = own.object;
      const orders = ordersOf(object);
      if (orders.operation?.id !== this.effort.operation) return wake(0);
      const step = nextStep(orders, reportOf(object), known, new Date(clock.now()));
      switch (step.do) {
        case 'wait':
          return;
        case 'refuseBuiltImage':
          throw builtImageError(orders);
        case 'abandon':
          if ((await machine.abandon()) || !known.pending) return wake(0);
          known.pending.cannotAbandon = true;
          break;
        case 'keepBoot':
          await machine.keepBoot();
          known.isProvisional = false;
          break;
        case 'validate':
          known.disk = await checkDisk(context, record);
          break;
        case 'checkHealth':
          known.health = { problem: await this.hostProblem() };
          break;
        case 'prepare': {
          const update = await prepareUpdate(context, record, step);
          known.plan = { level: levelOf(update.plan) };
          this.effort.prepared = { disk: known.disk, plan: known.plan, update };
          break;
        }
        case 'report':
          if (!step.report.problem) this.effort.failure = undefined;
          return reporter.commit(step.report);
        default:
          if (step.report) await reporter.commit(step.report, object);
          return this.change(orders, record);
      }
    }
  }

  private async change(orders: Orders, { pending }: NodeRecord): Promise<void> {
    const { context, effort } = this;
    const update = effort.prepared?.update;
    this.unwatchDisk();
    effort.prepared = undefined;
    effort.touchedNode = true;
    let result: RunResult | undefined;
    if (pending) result = await resumeUpdate(context, orders, pending);
    else if (update) result = await makeUpdate(context, orders, update);
    effort.failure = undefined;
    this.rebootDue = result === 'rebooting' ? Date.now() + this.options.rebootTimeoutMs : 0;
    if (!this.isTooSoon(this.rebootDue)) context.wake(0);
  }

  private watchDisk({ current }: NodeRecord): void {
    // Made afresh each time, since a watched directory may have been replaced.
    const stopEarlier = this.stopWatching;
    this.stopWatching = current && this.context.machine.watch(current, () => this.context.wake(DISK_EVENT_DELAY_MS));
    stopEarlier?.();
  }

  /** If it is, asks for a pass at that time. */
  private isTooSoon(notBefore: number): boolean {
    const remaining = notBefore - Date.now();
    if (remaining > 0) this.context.wake(remaining);
    return remaining > 0;
  }

  private async reportFailure(error: unknown): Promise<void> {
    const { own, reporter, secrets, wake } = this.context;
    const { effort } = this;
    const pause = error instanceof UpdateError ? WAITS[error.reason] : undefined;
    if (pause !== undefined) return wake(pause);
    this.isStarting = false;
    effort.failure = afterFailure(effort.failure, error, effort.touchedNode === true);
    wake(effort.failure.retryInMs);
    const orders = ordersOf(own.object);
    // A failure says nothing about an operation that came while it was happening.
    if (effort.operation !== orders.operation?.id) {
      this.effort = { operation: orders.operation?.id };
      return wake(0);
    }
    const { problem } = effort.failure;
    await reporter.commit(failed(orders, reporter.report, { ...problem, message: secrets.hide(problem.message) }));
  }
}
