import { runDaemon } from '../../daemon/daemon.js';
import { createNodeHost } from '../../daemon/host/node-host.js';
import { watchKubelet } from '../../daemon/kubelet-health.js';
import { DaemonMetrics, parseOsRelease } from '../../daemon/metrics.js';
import { runService, type ServiceOptions } from './service.js';

export interface DaemonCommandOptions extends ServiceOptions {
  root: string;
  nodeName: string;
  driftInterval: number;
  kubeletHealthz?: string;
}

export async function daemon(options: DaemonCommandOptions): Promise<void> {
  const { root, nodeName, driftInterval: driftIntervalMs, kubeletHealthz } = options;
  const host = createNodeHost(root);
  const metrics = new DaemonMetrics();
  const osRelease = host.files.read('/etc/os-release') ?? host.files.read('/usr/lib/os-release');
  metrics.os = osRelease && parseOsRelease(osRelease.toString());

  const stopped = new AbortController();
  try {
    await runService(options, metrics.list(), (service) => {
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
