import { waitForDeletedPool } from '../shared/rollout/cross-pool.js';
import { earliest } from '../shared/rollout/decide.js';
import { admit } from '../shared/rollout/gate.js';
import { systemClock } from '../shared/runtime/clock.js';
import { WorkQueue, type WorkResult } from '../shared/runtime/work-queue.js';
import { prune, syncDisruptionPolicy } from './cluster/sync.js';
import { type Context, takeSnapshot, timeOf, type WakeAt } from './context.js';
import { ConfigChecker } from './diagnostics.js';
import { Drainer } from './drain/drainer.js';
import type { Evictor } from './drain/evictor.js';
import { ObjectStatusWriter } from './generators/object-status.js';
import { HealthGate } from './node/health.js';
import { syncUpkeep } from './node/upkeep.js';
import { PoolSync } from './pool/pool-sync.js';
import { noteDeletedPools } from './pool/records.js';

/** Keys of the pools' queue that are not pools. No object's name has a space in it. */
export const UPGRADE_GATE = 'upgrade gate';
export const NO_POOL = 'no pool';
export const PRUNE = 'prune objects';
export const GENERATE = 'generate configs';

export type ClusterTask = 'policy' | 'diagnostics';

export const QUEUE_WORKERS = {
  /** One at a time, so that no two decisions count the same node, and nothing is pruned halfway through a render. */
  pools: 1,
  drains: 32,
  health: 16,
  /** The upkeep of one node that has changed, on which its update may be waiting. */
  machines: 16,
  /** The same for every node of a pool. No update waits for it, so few are written at once. */
  upkeep: 4,
  cluster: 1,
};

export type QueueName = keyof typeof QUEUE_WORKERS;
export type Queues = Record<QueueName, WorkQueue>;
export type OnReconciled = (queue: QueueName, result: WorkResult, seconds: number) => void;

/** These wait for pods and kubelets, whatever the rollout's clock says. */
const IN_REAL_TIME: QueueName[] = ['drains', 'machines', 'upkeep'];

async function admitWithoutPool(context: Context): Promise<WakeAt> {
  await context.writer.resolveDoubts();
  await noteDeletedPools(context);
  const [snapshot, now] = [takeSnapshot(context), timeOf(context)];
  await context.writer.apply(admit(snapshot, undefined, now));
  const { active } = snapshot.nodes.members(undefined);
  return earliest(...active.map(({ desired }) => waitForDeletedPool(snapshot, desired, now)?.until));
}

export function startQueues(context: Context, evictor: Evictor, onReconciled?: OnReconciled): Queues {
  const { signal, log } = context;
  const start = (name: QueueName, sync: (key: string) => Promise<WakeAt> | WakeAt): WorkQueue => {
    const work = async (key: string): Promise<void> => {
      const wakeAt = await sync(key);
      queue.setDeadline(key, IN_REAL_TIME.includes(name) ? systemClock : context.clock, wakeAt);
    };
    const onResult = (result: WorkResult, seconds: number): void => onReconciled?.(name, result, seconds);
    const queue = new WorkQueue(work, { signal, log, name, concurrency: QUEUE_WORKERS[name], onResult });
    return queue;
  };
  const drainer = new Drainer(context, evictor, (node) => queues.drains.add(node));
  const poolSync = new PoolSync(context, (pool) => queues.pools.add(pool));
  const checker = new ConfigChecker(context);
  const objectStatus = new ObjectStatusWriter(context);
  const cluster: Record<ClusterTask, () => Promise<WakeAt> | WakeAt> = {
    policy: () => syncDisruptionPolicy(context),
    diagnostics: () => checker.sync(),
  };
  const gate = new HealthGate(context, (node) => queues.health.add(node));
  const queues: Queues = {
    pools: start('pools', async (key) => {
      if (key === PRUNE) return prune(context);
      if (key === GENERATE) return objectStatus.sync();
      if (key === UPGRADE_GATE) return poolSync.syncRelease();
      return key === NO_POOL ? admitWithoutPool(context) : poolSync.sync(key);
    }),
    drains: start('drains', (node) => drainer.sync(node)),
    health: start('health', (node) => gate.sync(node)),
    machines: start('machines', (node) => syncUpkeep(context, node)),
    upkeep: start('upkeep', (node) => syncUpkeep(context, node)),
    cluster: start('cluster', (key) => cluster[key as ClusterTask]()),
  };
  return queues;
}
