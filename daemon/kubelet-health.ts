import { get } from 'node:http';
import { sleep } from '../shared/runtime/backoff.js';

const PROBE_INTERVAL_MS = 30_000;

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
