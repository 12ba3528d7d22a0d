import { get } from 'node:http';
import { sleep } from '../shared/runtime/backoff.js';
import type { Metric, Sample } from '../shared/runtime/metrics.js';
import type { DaemonReport } from './reconcile/reporter.js';
import { OS_FAILURE } from './resources/boot/os-tool.js';

const REBOOT_FAILURE = 'RebootFailed';
const PROBE_INTERVAL_MS = 30_000;

/** The daemon's metrics, from its reports. Where upstream's labels hold error text, these hold a stable reason. */
export class DaemonMetrics {
  /** Failed probes of the kubelet in a row. */
  kubeletFailures = 0;
  os: { os: string; version: string } | undefined;
  private last: DaemonReport | undefined;
  private stateSince = 0;
  private driftSince = 0;
  private rebootFailures = 0;
  private pivotFailures = 0;

  record(report: DaemonReport, now = Date.now() / 1000): void {
    const { state, reason, currentConfig, driftedPaths } = report;
    const isNewReason = reason !== this.last?.reason;
    if (isNewReason || state !== this.last?.state || currentConfig !== this.last.currentConfig) this.stateSince = now;
    if (isNewReason && reason === REBOOT_FAILURE) this.rebootFailures++;
    if (isNewReason && reason === OS_FAILURE) this.pivotFailures++;
    // Their alerts fire on any count above zero, so success has to clear them.
    if (state === 'Done') this.rebootFailures = this.pivotFailures = 0;
    this.driftSince = driftedPaths > 0 ? this.driftSince || now : 0;
    this.last = report;
  }

  list(): Metric[] {
    const gauge = (name: string, help: string, value: () => number): Metric => ({
      name,
      help,
      samples: () => [[value()]],
    });
    const since = (labels: (report: DaemonReport) => Sample[1]) => (): Sample[] =>
      this.last ? [[this.stateSince, labels(this.last)]] : [];
    return [
      {
        name: 'mcd_state',
        help: 'When the daemon entered its state, in Unix time.',
        labels: ['state', 'reason'],
        samples: since(({ state, reason }) => ({ state, reason })),
      },
      {
        name: 'mcd_update_state',
        help: 'The same time, by the config that the node is on and the reason of its failure, if any.',
        labels: ['config', 'err'],
        samples: since(({ currentConfig, reason }) => ({ config: currentConfig, err: reason })),
      },
      {
        name: 'mcd_host_os_and_version',
        help: "1 for the ID and VERSION_ID in the node's os-release.",
        labels: ['os', 'version'],
        samples: () => (this.os ? [[1, this.os]] : []),
      },
      gauge('mcd_config_drift', 'When the present drift was found, in Unix time, or 0.', () => this.driftSince),
      gauge('mcd_drifted_paths', 'Managed paths that differ from the config.', () => this.last?.driftedPaths ?? 0),
      gauge('mcd_pivot_errors_total', 'Failed OS changes since the node was last Done.', () => this.pivotFailures),
      gauge('mcd_reboots_failed_total', 'Failed reboots since the node was last Done.', () => this.rebootFailures),
      gauge('mcd_kubelet_state', 'Failed health probes of the kubelet in a row.', () => this.kubeletFailures),
    ];
  }
}

export function parseOsRelease(text: string): { os: string; version: string } {
  const field = (name: string): string => new RegExp(`^${name}=["']?([^"'\\s]*)`, 'm').exec(text)?.[1] ?? '';
  return { os: field('ID'), version: field('VERSION_ID') };
}

function isHealthy(url: string, signal: AbortSignal, timeout: number): Promise<boolean> {
  return new Promise((resolve) => {
    const request = get(url, { signal, timeout, agent: false }, (response) =>
      resolve(response.resume().statusCode === 200),
    );
    request.on('timeout', () => request.destroy(new Error('no answer'))).on('error', () => resolve(false));
  });
}

/** Probes the kubelet until the signal aborts, and tells after each probe how many have failed in a row. */
export async function watchKubelet(
  url: string,
  { signal, intervalMs = PROBE_INTERVAL_MS }: { signal: AbortSignal; intervalMs?: number },
  onProbe: (failures: number) => void,
): Promise<void> {
  for (let failures = 0; !signal.aborted; await sleep(intervalMs, signal)) {
    failures = (await isHealthy(url, signal, PROBE_INTERVAL_MS)) ? 0 : failures + 1;
    onProbe(failures);
  }
}
