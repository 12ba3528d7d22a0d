import type { MachineConfigPool, PoolStatus } from '../../shared/api/pool.js';
import { Pools } from '../../shared/api/resources.js';
import { recordedPart } from '../../shared/pool/record.js';
import { describeHalt } from '../../shared/status/pool-progress.js';
import type { Context, WakeAt } from '../context.js';
import { isSameJson } from '../requests.js';

/** A large pool's counts change hundreds of times a second, and nobody reads that fast. */
const progressInterval = ({ machineCount = 0 }: PoolStatus): number => Math.min(1000, 10 * machineCount);

/** What must not wait: all that a restart would lose, and all that a client might be waiting for. */
function milestones(status: PoolStatus = {}): unknown {
  const { observedGeneration, observedSources, observedRelease, newNodeConfig, requests, rollout, conditions } = status;
  const verdicts = conditions?.map(({ type, status, reason, severity }) => ({ type, status, reason, severity }));
  const recorded = { ...recordedPart(status), timing: undefined };
  return { recorded, observedGeneration, observedSources, observedRelease, newNodeConfig, requests, rollout, verdicts };
}

/** Writes a pool's status when it has changed: a milestone at once, and mere progress in batches. */
export class StatusWriter {
  private readonly context: Context;
  private readonly lastWrites = new Map<string, number>();

  constructor(context: Context) {
    this.context = context;
  }

  /** Returns when to come back, if the write was put off. */
  async write(pool: MachineConfigPool, status: PoolStatus): Promise<WakeAt> {
    if (isSameJson(status, pool.status)) return undefined;
    const due = (this.lastWrites.get(pool.metadata.name) ?? 0) + progressInterval(status);
    if (this.context.clock.now() < due && isSameJson(milestones(status), milestones(pool.status))) return due;
    await this.writeNow(pool, status);
    return undefined;
  }

  async writeNow(pool: MachineConfigPool, status: PoolStatus): Promise<MachineConfigPool> {
    const { client, caches } = this.context;
    const written = await client.replace(Pools, { ...pool, status }, { subresource: 'status' });
    caches.pools.observe(written);
    this.lastWrites.set(pool.metadata.name, this.context.clock.now());
    this.announce(pool, status);
    return written;
  }

  private announce(pool: MachineConfigPool, { configuration, halt }: PoolStatus): void {
    const { events } = this.context;
    const { name } = pool.metadata;
    const before = pool.status;
    if (configuration?.name && configuration.name !== before?.configuration?.name) {
      events.emit(
        pool,
        'Normal',
        'Completed',
        `Pool ${name} has completed update to MachineConfig ${configuration.name}`,
      );
    }
    if (halt && halt.since !== before?.halt?.since)
      events.emit(pool, 'Warning', 'RolloutHalted', describeHalt(halt, name));
    if (before?.halt && !halt)
      events.emit(pool, 'Normal', 'RolloutResumed', `The halt on ${before.halt.config} is over`);
  }
}
