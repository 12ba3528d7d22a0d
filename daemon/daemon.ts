import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import { type MachineConfigNode, reportOf } from '../shared/api/machine-config-node.js';
import { messageOf } from '../shared/errors.js';
import type { KubeClient } from '../shared/runtime/client.js';
import { type Clock, systemClock } from '../shared/runtime/clock.js';
import { eventRecorder } from '../shared/runtime/events.js';
import type { Logger } from '../shared/runtime/log.js';
import { WorkQueue } from '../shared/runtime/work-queue.js';
import type { Host } from './host/host.js';
import { openNode } from './node.js';
import { OwnMachine } from './reconcile/own-machine.js';
import { Reconciler } from './reconcile/reconciler.js';
import { type DaemonReport, Reporter } from './reconcile/reporter.js';
import { NodeSecrets } from './reconcile/secrets.js';

// Nothing announces that a unit has failed or a runtime has recovered. Most of that happens soon after a change, so
// the host is asked at intervals of a quarter of the time since then, until the periodic check is as frequent.
const MIN_HEALTH_POLL_MS = 2000;
const HEALTH_POLLS_PER_AGE = 4;

export interface DaemonOptions {
  client: KubeClient;
  host: Host;
  nodeName: string;
  log: Logger;
  signal: AbortSignal;
  clock?: Clock;
  /** How often the disk is validated even if no file event came. */
  driftIntervalMs?: number;
  rebootTimeoutMs?: number;
  /** Called once the daemon has heard from the API server. */
  onSynced?: () => void;
  onReport?: (report: DaemonReport) => void;
}

/** The orders that call for a pass when they change. What holds a request up changes only the conditions. */
function ordersToActOn({ metadata, spec, status }: MachineConfigNode): unknown {
  const { hold, drainBlock, hooks, wait, baseline, inherited, pool, registration, operation, ...orders } = spec;
  const check = operation?.check && { ...operation.check, startedAt: undefined };
  return [metadata.uid, status?.protocol, registration?.deleted, orders, operation?.id, check];
}

/** Keeps one node on its desired config. Once the signal aborts it finishes any write to the disk, and resolves. */
export async function runDaemon(options: DaemonOptions): Promise<void> {
  const {
    client,
    host,
    nodeName,
    log,
    signal,
    onReport,
    driftIntervalMs = 60_000,
    rebootTimeoutMs = 600_000,
  } = options;
  const machine = await openNode(host, { log });
  setMaxListeners(0, signal);
  const own = new OwnMachine(client, nodeName, { signal, log });
  const recordEvent = eventRecorder(client, { component: 'machine-config-daemon', host: nodeName, log });
  const reporter = new Reporter(own, { client, recordEvent, log, signal, onReport });
  const work = { pass: () => reconciler.pass(), health: () => pollHealth() };
  const queue = new WorkQueue((key) => work[key as keyof typeof work](), { signal, log, name: 'node' });
  const wake = (afterMs: number): void => (afterMs > 0 ? queue.addAfter('pass', afterMs) : queue.add('pass'));
  const reconciler: Reconciler = new Reconciler(
    {
      client,
      own,
      machine,
      reporter,
      secrets: new NodeSecrets(host.files, nodeName),
      log,
      wake,
      clock: options.clock ?? systemClock,
    },
    { signal, rebootTimeoutMs },
  );

  let changedAt = Date.now();
  async function pollHealth(): Promise<void> {
    const object = own.informer.get(nodeName);
    const report = object?.spec.operation?.check && reportOf(object);
    if (report?.phase !== 'AwaitingHealth' && report?.phase !== 'Idle') return;
    if (!isDeepStrictEqual(await reconciler.hostProblem(), report.hostProblem)) wake(0);
    const interval = Math.max(MIN_HEALTH_POLL_MS, (Date.now() - changedAt) / HEALTH_POLLS_PER_AGE);
    if (interval < driftIntervalMs) queue.addAfter('health', interval);
  }

  own.informer.onChange((now, before) => {
    if (!now) return;
    if (now.status?.phase !== before?.status?.phase) {
      changedAt = Date.now();
      queue.addAfter('health', MIN_HEALTH_POLL_MS);
    }
    const holds = ({ spec }: MachineConfigNode): unknown => [spec.hold, spec.drainBlock, spec.wait];
    if (!before || !isDeepStrictEqual(ordersToActOn(now), ordersToActOn(before))) wake(0);
    else if (
      (now.status?.request || now.spec.wait || before.spec.wait) &&
      !isDeepStrictEqual(holds(now), holds(before))
    )
      reporter.refresh().catch((error) => log.warn({ error: messageOf(error) }, 'could not report the hold'));
  });
  const driftTimer = setInterval(() => wake(0), driftIntervalMs);

  try {
    await own.informer.synced;
    if (!signal.aborted) options.onSynced?.();
    if (!signal.aborted && !own.informer.get(nodeName))
      log.info({ node: nodeName }, 'waiting for the controller to make a MachineConfigNode of this name');
    await queue.stopped();
  } finally {
    clearInterval(driftTimer);
    reconciler.unwatchDisk();
    await machine.close();
  }
}
