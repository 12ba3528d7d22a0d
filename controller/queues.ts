import { admit } from '../shared/rollout/gate.js';
import { upkeepChange } from '../shared/rollout/node-change.js';
import { WorkQueue } from '../shared/runtime/work-queue.js';
import { prune, syncDisruptionPolicy } from './cluster/sync.js';
import { type Context, takeSnapshot, type WakeAt } from './context.js';
import { ConfigChecker } from './diagnostics.js';
import type { Drainer } from './drain/drainer.js';
import { ObjectStatusWriter } from './generators/object-status.js';
import { HealthGate } from './node/health.js';
import { syncMachineConfigNode } from './node/machine-config-node.js';
import { PoolSync } from './pool/pool-sync.js';
import { buildReport, type ControllerReport } from './report.js';

/** Keys of the pools' queue that are not pools. No object's name has a space in it. */
export const UPGRADE_GATE = 'upgrade gate';
export const NO_POOL = 'no pool';
export const PRUNE = 'prune objects';
export const GENERATE = 'generate configs';

export type ClusterTask = 'policy' | 'diagnostics' | 'report';

export interface Queues {
  /** One at a time, so that no two decisions count the same node, and nothing is pruned halfway through a render. */
  pools: WorkQueue;
  drains: WorkQueue;
  health: WorkQueue;
  machines: WorkQueue;
  /** Taints and the like. No update waits for them, so few are written at once. */
  upkeep: WorkQueue;
  cluster: WorkQueue;
}

export function startQueues(
  context: Context,
  drainer: Drainer,
  { signal, onReport }: { signal: AbortSignal; onReport?: (report: ControllerReport) => void },
): Queues {
  const start = (name: string, concurrency: number, sync: (key: string) => Promise<WakeAt> | WakeAt): WorkQueue => {
    const work = async (key: string): Promise<void> => {
      const wakeAt = await sync(key);
      if (wakeAt !== undefined) queue.addAfter(key, wakeAt - Date.now());
    };
    const queue = new WorkQueue(work, { signal, log: context.log, name, concurrency });
    return queue;
  };
  const poolSync = new PoolSync(context, (pool) => queues.pools.add(pool));
  const checker = new ConfigChecker(context);
  const objectStatus = new ObjectStatusWriter(context);
  const cluster: Record<ClusterTask, () => Promise<WakeAt> | WakeAt> = {
    policy: () => syncDisruptionPolicy(context),
    diagnostics: () => checker.sync(),
    report: () => void onReport?.(buildReport(context)),
  };
  const gate = new HealthGate(context, signal, (node) => queues.health.add(node));
  const queues: Queues = {
    pools: start('pools', 1, async (key) => {
      if (key === PRUNE) return prune(context);
      if (key === GENERATE) return objectStatus.sync();
      if (key === UPGRADE_GATE) return poolSync.syncRelease();
      // The drains' queue tries again what fails here.
      await drainer.adoptCordons().catch(() => undefined);
      if (key !== NO_POOL) return poolSync.sync(key);
      await context.writer.resolveDoubts();
      await context.writer.apply(admit(takeSnapshot(context), undefined, new Date()));
      return undefined;
    }),
    drains: start('drains', 32, (node) => drainer.sync(node)),
    health: start('health', 16, (node) => gate.sync(node)),
    machines: start('machines', 16, (node) => syncMachineConfigNode(context, node)),
    upkeep: start('upkeep', 4, async (name) => {
      await context.writer.update(name, (node) => upkeepChange(takeSnapshot(context), node));
      return undefined;
    }),
    cluster: start('cluster', 1, (key) => cluster[key as ClusterTask]()),
  };
  return queues;
}
