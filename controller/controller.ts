import { setMaxListeners } from 'node:events';
import type { RolloutDefaults } from '../shared/api/pool.js';
import { Memo } from '../shared/pool/memo.js';
import { NodeIndex } from '../shared/pool/snapshot.js';
import { isStaticPod } from '../shared/rollout/health.js';
import type { KubeClient } from '../shared/runtime/client.js';
import { type Clock, systemClock } from '../shared/runtime/clock.js';
import type { Logger } from '../shared/runtime/log.js';
import { fillCaches } from './cache/caches.js';
import { PodWatches } from './cache/node-pods.js';
import { SecretWatches } from './cache/secrets.js';
import type { Context } from './context.js';
import { Evictor } from './drain/evictor.js';
import { EventLog } from './events.js';
import { GeneratedConfigs } from './generators/generated-configs.js';
import { NodeWriter } from './node/writer.js';
import { type OnReconciled, startQueues } from './queues.js';
import { type ReleaseOptions, readReleaseImages } from './release/release-reader.js';
import { type ControllerReport, reportOn } from './report.js';
import { Triggers } from './triggers.js';
import { startUserData, type UserDataOptions } from './user-data/user-data.js';

export interface ControllerOptions extends ReleaseOptions {
  client: KubeClient;
  log: Logger;
  signal: AbortSignal;
  clock?: Clock;
  defaults?: RolloutDefaults;
  /** Called once the caches are filled and the work begins. */
  onSynced?: (report: ControllerReport) => void;
  onReconciled?: OnReconciled;
  /** Where the config server runs, each pool also gets a Secret that points new nodes to it. */
  userData?: UserDataOptions;
}

/** Runs until the signal aborts, and resolves once it has stopped. The caller sees to it that only one runs. */
export async function runController(options: ControllerOptions): Promise<void> {
  const { client, log, signal, onSynced, userData } = options;
  setMaxListeners(0, signal);
  const caches = await fillCaches(client, { signal, log });
  if (signal.aborted) return;

  const nodes = new NodeIndex([], []);
  const context: Context = {
    client,
    log,
    signal,
    clock: options.clock ?? systemClock,
    defaults: options.defaults ?? {},
    caches,
    nodes,
    masterPods: new PodWatches({ client, log, signal }, (_, pod) => isStaticPod(pod) && triggers.masterChanged()),
    generated: new GeneratedConfigs(client, caches),
    secrets: new SecretWatches({ client, log, signal }, () => triggers.secretChanged()),
    memo: new Memo(),
    writer: new NodeWriter(client, caches, nodes),
    events: new EventLog(client, log),
  };
  const evictor = new Evictor(context);
  const queues = startQueues(context, evictor, options.onReconciled);
  const triggers: Triggers = new Triggers(context, queues);
  triggers.start(evictor);
  log.info({ pools: caches.pools.list().length, nodes: caches.nodes.list().length }, 'controller started');
  onSynced?.(reportOn(context, queues));

  await Promise.all([
    ...Object.values(queues).map((queue) => queue.stopped()),
    readReleaseImages(context, options),
    userData && startUserData({ client, log, signal, pools: caches.pools, ...userData }),
  ]);
}
