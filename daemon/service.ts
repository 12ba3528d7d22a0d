import { runService, type ServiceOptions } from '../shared/runtime/service.js';
import { runDaemon } from './daemon.js';
import { createNodeHost } from './host/node-host.js';
import { kubeletServer } from './kubelet-server.js';
import { DaemonMetrics, parseOsRelease, watchKubelet } from './metrics.js';

export interface DaemonServiceOptions extends ServiceOptions {
  root: string;
  nodeName: string;
  driftInterval: number;
  kubeletHealthz?: string;
}

/** The daemon as a process on a real node, with its probes and metrics. */
export async function runDaemonService(options: DaemonServiceOptions): Promise<void> {
  const { root, nodeName, driftInterval: driftIntervalMs, kubeletHealthz } = options;
  const host = createNodeHost(root);
  const metrics = new DaemonMetrics();
  const osRelease = host.files.read('/etc/os-release') ?? host.files.read('/usr/lib/os-release');
  metrics.os = osRelease && parseOsRelease(osRelease.toString());

  const inPod = !options.kubeconfig && process.env.KUBERNETES_SERVICE_HOST;
  const preferredServer = inPod ? kubeletServer((path) => host.files.read(path)) : undefined;
  const stopped = new AbortController();
  try {
    await runService({ ...options, preferredServer }, metrics.list(), (service) => {
      if (kubeletHealthz) {
        void watchKubelet(kubeletHealthz, { signal: stopped.signal }, (failures) => {
          metrics.kubeletFailures = failures;
        });
      }
      return runDaemon({ ...service, host, nodeName, driftIntervalMs, onReport: (report) => metrics.record(report) });
    });
  } finally {
    stopped.abort();
  }
}
