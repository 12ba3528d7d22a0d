import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { LEASE_NAME } from '../shared/api/installation.js';
import { connect } from '../shared/runtime/connection.js';
import { fence, runAsLeader, type Term } from '../shared/runtime/leader-election.js';
import { ownNamespace } from '../shared/runtime/namespace.js';
import { runService, type Service, type ServiceOptions } from '../shared/runtime/service.js';
import { createDefaultPools } from './cluster/default-pools.js';
import { runController } from './controller.js';
import { controllerMetrics } from './metrics.js';
import { QueueMetrics } from './queue-metrics.js';
import type { ControllerReport } from './report.js';
import type { UserDataOptions } from './user-data/user-data.js';

export interface ControllerServiceOptions extends ServiceOptions {
  leaseDuration: number;
  defaultSoak?: number;
  defaultHealthTimeout?: number;
  userData?: UserDataOptions;
}

/** The controller as a process: it serves probes and metrics, and works only while it holds the Lease. */
export async function runControllerService(options: ControllerServiceOptions): Promise<void> {
  const { kubeconfig, context, userData } = options;
  const defaults = { soakMs: options.defaultSoak, healthTimeoutMs: options.defaultHealthTimeout };
  let report: ControllerReport | undefined;
  const queueMetrics = new QueueMetrics();
  const onReconciled = queueMetrics.record.bind(queueMetrics);

  async function lead({ log, signal: stopping }: Service, term: Term): Promise<void> {
    const client = fence(connect({ kubeconfig, context }), term);
    const signal = AbortSignal.any([stopping, term.lost]);
    const onSynced = (synced: ControllerReport): void => {
      report = synced;
    };
    report = { pools: () => [], nodes: () => [], queues: () => [], requests: () => ({}) };
    try {
      await Promise.all([
        createDefaultPools({ client, log, signal }),
        runController({ client, log, signal, defaults, userData, onSynced, onReconciled }),
      ]);
    } finally {
      report = undefined;
    }
  }

  // Upstream's Lease, so that during a takeover the two controllers never write at once.
  const lease = { namespace: ownNamespace(), name: LEASE_NAME, leaseSeconds: Math.ceil(options.leaseDuration / 1000) };
  const identity = `${hostname()}_${randomUUID()}`;
  const metrics = [...controllerMetrics(() => report), ...queueMetrics.list(() => report)];
  await runService(options, metrics, (service) =>
    runAsLeader({ ...service, ...lease, identity }, (term) => lead(service, term)),
  );
}
