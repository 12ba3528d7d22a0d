import { durationText } from '../../shared/api/duration.js';
import { findCondition } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool, PoolRollout } from '../../shared/api/pool.js';
import { Pools } from '../../shared/api/resources.js';
import { isEmptySelector } from '../../shared/api/selector.js';
import { messageOf } from '../../shared/errors.js';
import { type Evaluation, evaluate } from '../../shared/pipeline/evaluate.js';
import { type Target, targetOf } from '../../shared/pipeline/target.js';
import { withRecord } from '../../shared/pool/record.js';
import { releaseToRender } from '../../shared/pool/upgrade-gate.js';
import { earliest } from '../../shared/rollout/decide.js';
import { lostSince } from '../../shared/rollout/health.js';
import { hasStatus } from '../../shared/runtime/client.js';
import type { SyncFailure } from '../../shared/status/pool-facts.js';
import { withSyncFailure } from '../../shared/status/pool-status.js';
import { syncUpgradeGate } from '../cluster/sync.js';
import { type Context, controllerConfigOf, takeSnapshot, timeOf, type WakeAt } from '../context.js';
import { reportDiagnostics } from '../diagnostics.js';
import { isSameJson } from '../requests.js';
import { JudgedPods } from './judged-pods.js';
import { NodeTimer } from './node-timer.js';
import { adoptHistory, expireRecord, noteDeletedPools, recordOf, storeRecord } from './records.js';
import { storeRendered } from './rendered-config.js';
import { StatusWriter } from './status-writer.js';

// Whatever refused a write, such as an admission webhook, tells nobody when it would stop.
const REFUSED_WRITE_RETRY_MS = 15_000;

/** Takes a snapshot, evaluates a pool, and writes the result. A step that fails ends in the pool's status. */
export class PoolSync {
  private readonly context: Context;
  private readonly requeue: (pool: string) => void;
  private readonly status: StatusWriter;
  /** By pool. The first error stands until a pass succeeds, or each new message would be written and cause a pass. */
  private readonly failures = new Map<string, SyncFailure>();
  private readonly pods = new Map<string, JudgedPods>();
  private readonly timer = new NodeTimer();
  private releaseError: string | undefined;

  constructor(context: Context, requeue: (pool: string) => void) {
    this.context = context;
    this.requeue = requeue;
    this.status = new StatusWriter(context);
  }

  /** Records the release that pools render with. If that fails, they keep the last one, and say so. */
  async syncRelease(): Promise<undefined> {
    const before = this.releaseError;
    try {
      await syncUpgradeGate(this.context);
      this.releaseError = undefined;
    } catch (error) {
      if (!hasStatus(error, 409)) this.releaseError ??= messageOf(error);
      throw error;
    } finally {
      if (this.releaseError !== before)
        for (const { metadata } of this.context.caches.pools.list()) this.requeue(metadata.name);
    }
  }

  async sync(name: string): Promise<WakeAt> {
    // First, so that a release and a source that change together are rendered together. It has retries of its own.
    if (!this.releaseError) await this.syncRelease().catch(() => undefined);
    let stale = true;
    try {
      await this.context.writer.resolveDoubts();
      // So that the pool records the versions that its generated sources have in the cluster.
      await this.context.generated.store();
      await noteDeletedPools(this.context);
      await this.context.secrets.follow(this.context.caches.configs.list());
      const found = this.context.caches.pools.get(name);
      if (!found) return await this.forget(name);
      const record = await recordOf(this.context, found);
      const before = this.inForce(found, record);
      const target = await this.render(before);
      const pool = this.inForce(await this.setTarget(before, target), record);
      stale = false;
      const wakeAt = await this.rollOut(pool, record, target);
      await adoptHistory(this.context, pool, record);
      if (this.failures.delete(name)) this.requeue(name);
      return wakeAt;
    } catch (error) {
      // A conflict only means that someone else wrote first.
      if (!hasStatus(error, 409))
        await this.reportFailure(name, { reason: 'SyncFailed', message: messageOf(error), stale });
      throw error;
    }
  }

  /** The pool with its record and the controller's defaults. */
  private inForce(stored: MachineConfigPool, record: PoolRollout): MachineConfigPool {
    const { soakMs, healthTimeoutMs } = this.context.defaults;
    const defaults = {
      ...(soakMs !== undefined && { soak: durationText(soakMs) }),
      ...(healthTimeoutMs !== undefined && { healthTimeout: durationText(healthTimeoutMs) }),
    };
    const pool = withRecord(stored, [record]);
    return { ...pool, status: { ...pool.status, defaults } };
  }

  private forget(name: string): Promise<WakeAt> {
    this.context.memo.forget(name);
    this.pods.get(name)?.forget();
    this.pods.delete(name);
    this.failures.delete(name);
    return expireRecord(this.context, name);
  }

  private async render(pool: MachineConfigPool): Promise<Target> {
    const { context } = this;
    const target = targetOf(takeSnapshot(context), pool, timeOf(this.context));
    context.memo.get(pool.metadata.name, 'events', target.diagnostics, () =>
      reportDiagnostics(context, target.diagnostics, pool),
    );
    for (const field of ['machineConfigSelector', 'nodeSelector'] as const) {
      if (!pool.spec[field] || !isEmptySelector(pool.spec[field])) continue;
      const message = `spec.${field} is empty, so it selects nothing. A non-empty selector is required.`;
      context.events.once(pool, 'Warning', 'SelectingAll', message, field);
    }
    const refusal = target.rendered && (await storeRendered(context, pool, target.rendered));
    return refusal ? targetOf(takeSnapshot(context), pool, timeOf(this.context), { refusal }) : target;
  }

  private async setTarget(found: MachineConfigPool, target: Target): Promise<MachineConfigPool> {
    const { client, caches, events } = this.context;
    const { name, source = [] } = target.configuration;
    const standing = found.spec.configuration ?? {};
    if (!name || (name === standing.name && isSameJson(source, standing.source ?? []))) return found;

    const pool = await this.withdrawUpdated(found, target);
    const { resourceVersion } = pool.metadata;
    const patch = { metadata: { resourceVersion }, spec: { configuration: { name, source } } };
    const written = await client.patch(Pools, pool.metadata.name, patch);
    caches.pools.observe(written);
    if (name !== standing.name) {
      events.emit(pool, 'Normal', 'Updating', `Pool ${pool.metadata.name} now targeting MachineConfig ${name}`);
    }
    return written;
  }

  /** Spec and status are two writes. This one comes before both, so that nobody sees Updated beside a new target. */
  private async withdrawUpdated(pool: MachineConfigPool, target: Target): Promise<MachineConfigPool> {
    if (findCondition(pool, 'Updated')?.status !== 'True') return pool;
    // Without the record, which promises that the target in the spec holds those sources.
    const { status = {} } = (await this.evaluate(pool, { ...target, record: {} })).pool;
    return findCondition({ status }, 'Updated')?.status === 'True' ? pool : this.status.writeNow(pool, status);
  }

  private evaluate(pool: MachineConfigPool, target: Target): Promise<Evaluation> {
    const { name } = pool.metadata;
    const syncFailure = this.failures.get(name) ?? this.releaseFailure();
    const pods = this.pods.get(name) ?? new JudgedPods(this.context, () => this.requeue(name));
    this.pods.set(name, pods);
    return pods.evaluate((snapshot) => evaluate(snapshot, pool, timeOf(this.context), { target, syncFailure }));
  }

  private releaseFailure(): SyncFailure | undefined {
    if (!this.releaseError) return undefined;
    const { pools, release } = takeSnapshot(this.context);
    const stale = !isSameJson(release, releaseToRender(controllerConfigOf(this.context), pools).release);
    const message = `The status of the ControllerConfig cannot be written, so no new release is taken up: ${this.releaseError}`;
    return { reason: 'ReleaseNotRecorded', message, stale };
  }

  private async rollOut(pool: MachineConfigPool, record: PoolRollout, target: Target): Promise<WakeAt> {
    const { caches, nodes, clock, writer, events } = this.context;
    const { pool: next, decision, changes, wakeAt } = await this.evaluate(pool, target);
    // It may have been paused or pinned while pods were being read. The change has queued another pass.
    const { name, resourceVersion } = pool.metadata;
    const stored = caches.pools.get(name);
    const isRecordCurrent = caches.rollouts.get(name)?.metadata.resourceVersion === record.metadata.resourceVersion;
    if (!stored || stored.metadata.resourceVersion !== resourceVersion || !isRecordCurrent) return undefined;
    const status = { ...next.status, timing: this.timer.measure(next, nodes.members(name), clock.now()) };
    await storeRecord(this.context, record, status);
    const statusDue = await this.status.write(stored, status);
    const written = await writer.apply(changes);

    const moved = decision.moves.filter(({ node, config }) => written.has(node) && config !== node.desired);
    for (const config of new Set(moved.map((move) => move.config))) {
      const names = moved.filter((move) => move.config === config).map(({ node }) => node.name);
      const who = names.length === 1 ? `Targeted node ${names[0]}` : `Set target for ${names.length} nodes`;
      events.emit(pool, 'Normal', 'SetDesiredConfig', `${who} to MachineConfig ${config}`);
    }
    for (const node of nodes.members(name).active) {
      const since = lostSince(node, next, timeOf(this.context));
      const message = `Node ${node.name} is lost in its update, and has not been Ready since ${since}`;
      if (since) events.once(pool, 'Warning', 'NodeLost', message, `${node.name} ${since}`);
    }
    if (decision.deferred) {
      const message = `Deferring the update of node ${decision.deferred}, which runs the controller`;
      events.once(pool, 'Normal', 'DeferringOperatorNodeUpdate', message, target.configuration.name ?? '');
    }
    const retryAt =
      target.failure?.reason === 'WriteRefused' ? this.context.clock.now() + REFUSED_WRITE_RETRY_MS : undefined;
    return earliest(statusDue, wakeAt, retryAt);
  }

  /** Also as an Event, since it may be the status that cannot be written. */
  private async reportFailure(name: string, latest: SyncFailure): Promise<void> {
    const pool = this.context.caches.pools.get(name);
    if (!pool) return;
    const failure = { ...(this.failures.get(name) ?? latest), stale: latest.stale };
    this.failures.set(name, failure);
    this.context.events.once(pool, 'Warning', failure.reason, failure.message, failure.message);
    const conditions = withSyncFailure(pool, pool.status?.conditions ?? [], failure, timeOf(this.context));
    await this.status.write(pool, { ...pool.status, conditions });
  }
}
