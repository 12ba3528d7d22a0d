import { setMaxListeners } from 'node:events';
import type { Node } from '../shared/api/kubernetes.js';
import { annotationOf } from '../shared/api/node-state.js';
import type { KubeClient } from '../shared/runtime/client.js';
import { type Clock, systemClock } from '../shared/runtime/clock.js';
import { eventRecorder } from '../shared/runtime/events.js';
import type { Logger } from '../shared/runtime/log.js';
import { WorkQueue } from '../shared/runtime/work-queue.js';
import type { Host } from './host/host.js';
import { openNode } from './node.js';
import { awaitsDrain } from './reconcile/gate.js';
import { OwnNode } from './reconcile/own-node.js';
import { Reconciler } from './reconcile/reconciler.js';
import { type DaemonReport, Reporter } from './reconcile/reporter.js';
import { StatusWriter } from './reconcile/status-writer.js';

// An idle daemon's only request. At every check, a fleet of 5,000 would send over 80 a second.
const CHECKS_A_STATUS_READ = 10;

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

/** Whether someone has asked something of the daemon, or answered it. A request or a grant that is removed asks nothing. */
function asksForWork(now: Node, before: Node | undefined): boolean {
  if (!before || now.metadata.uid !== before.metadata.uid) return true;
  const changed = (name: Parameters<typeof annotationOf>[1]): boolean =>
    annotationOf(now, name) !== annotationOf(before, name);
  const isRepairing = annotationOf(now, 'disruptionRequested') !== '';
  return (
    (['desiredConfig', 'healthCheck', 'driftPolicy', 'currentImage', 'desiredImage'] as const).some(changed) ||
    (awaitsDrain(before) && !awaitsDrain(now)) ||
    (isRepairing && changed('disruptionHeldBy')) ||
    (['repairRequested', 'disruptionGranted'] as const).some((name) => changed(name) && annotationOf(now, name) !== '')
  );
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
  const node = new OwnNode(client, nodeName, { signal, log });
  const status = new StatusWriter(client, nodeName, { signal, log });
  const recordEvent = eventRecorder(client, { component: 'machine-config-daemon', host: nodeName, log });
  const reporter = new Reporter(node, { status, recordEvent, log, onReport });
  const queue = new WorkQueue(() => reconciler.pass(), { signal, log, name: 'node' });
  const wake = (afterMs: number): void => (afterMs > 0 ? queue.addAfter(nodeName, afterMs) : queue.add(nodeName));
  const reconciler: Reconciler = new Reconciler(
    { client, node, machine, reporter, log, wake, clock: options.clock ?? systemClock },
    { signal, rebootTimeoutMs },
  );

  node.informer.onChange((now, before) => {
    if (now && asksForWork(now, before)) wake(0);
    reporter.refreshHold();
  });
  let checks = 0;
  const driftTimer = setInterval(() => {
    if (++checks % CHECKS_A_STATUS_READ === 0) status.forgetStored();
    wake(0);
  }, driftIntervalMs);

  try {
    await node.informer.synced;
    if (!signal.aborted) options.onSynced?.();
    if (!signal.aborted && !node.exists) log.warn({ node: nodeName }, 'waiting for a Node of this name');
    await queue.stopped();
  } finally {
    clearInterval(driftTimer);
    reconciler.unwatchDisk();
    await machine.close();
  }
}
