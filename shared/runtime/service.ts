import type { KubeClient } from './client.js';
import { connect } from './connection.js';
import { createLogger, type Logger } from './log.js';
import { type Metric, type RecordedMetric, registryOf } from './metrics.js';
import { serveProbes } from './probes.js';
import { stopSignal } from './stop-signal.js';

export interface ServiceOptions {
  kubeconfig?: string;
  context?: string;
  preferredServer?: string;
  metricsPort?: number;
  metricsAddress?: string;
  logLevel: string;
}

export interface Service {
  client: KubeClient;
  log: Logger;
  signal: AbortSignal;
  /** Turns the readiness probe on. */
  onSynced: () => void;
}

function processMetrics(): Metric[] {
  const cpuSeconds = ({ user, system } = process.cpuUsage()): number => (user + system) / 1e6;
  return [
    { name: 'process_resident_memory_bytes', help: 'Resident memory.', samples: () => [[process.memoryUsage.rss()]] },
    { name: 'process_cpu_seconds_total', help: 'CPU time used.', type: 'counter', samples: () => [[cpuSeconds()]] },
  ];
}

/** What the controller and the daemon share: a client, a log, probes, metrics, and a signal to stop on. */
export async function runService(
  { kubeconfig, context, preferredServer, logLevel, metricsPort: port, metricsAddress: address }: ServiceOptions,
  metrics: (Metric | RecordedMetric)[],
  work: (service: Service) => Promise<void>,
): Promise<void> {
  const signal = stopSignal();
  const client = connect({ kubeconfig, context, preferredServer });
  const log = createLogger({ level: logLevel });
  let synced = false;
  const isReady = (): boolean => synced && !signal.aborted;
  const onSynced = (): void => {
    synced = true;
  };
  const registry = registryOf([...metrics, ...processMetrics()]);
  const probes = port === undefined ? undefined : await serveProbes({ port, address, registry, isReady });
  log.info({ server: client.server, metricsPort: probes?.port }, 'started');
  try {
    await work({ client, log, signal, onSynced });
    log.info('stopped');
  } finally {
    probes?.close();
    client.close();
  }
}
