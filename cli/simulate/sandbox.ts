import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { type Sandbox, startSandbox } from '../../e2e/simulator/sandbox.js';
import { FAULT_ANNOTATION, takeFaultRequests } from '../../e2e/simulator/scenario/faults.js';
import { messageOf, UserError } from '../../shared/errors.js';
import { stopSignal } from '../../shared/runtime/stop-signal.js';
import { quoted } from '../cluster/suggest.js';
import { printLines } from '../output/print.js';
import { count } from '../output/text.js';
import { clusterOfFlags, say } from './cluster-flags.js';
import type { SandboxFlags } from './flags.js';
import { showLive } from './view.js';

/** Someone is watching in real time. A health check also has to allow for the boot. */
const [SOAK_MS, HEALTH_TIMEOUT_MS] = [1000, 30_000];

async function serveMetrics(sandbox: Sandbox, port: number): Promise<void> {
  const server = createServer(async ({ url = '' }, response) => {
    const [found, node] = /^(?:\/nodes\/([^/]+))?\/metrics(?:\?|$)/.exec(url) ?? [];
    if (found && (!node || sandbox.nodes.some(({ name }) => name === node)))
      response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4' }).end(await sandbox.metrics(node));
    else response.writeHead(404).end('not found: try /metrics or /nodes/NAME/metrics\n');
  });
  sandbox.signal.addEventListener('abort', () => server.close().closeAllConnections());
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error) => {
    throw new UserError(`cannot serve metrics: ${messageOf(error)}`, 'Give another --metrics-port.');
  });
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  say(`The controller's metrics are at ${address}/metrics, and each daemon's at /nodes/NAME/metrics.`);
}

async function serve(sandbox: Sandbox, { metricsPort }: SandboxFlags): Promise<void> {
  if (metricsPort !== undefined) await serveMetrics(sandbox, metricsPort);
  const live = showLive(sandbox);
  const { problems } = await sandbox.settle().finally(live.stop);
  for (const problem of problems) say(`warning: ${problem}`);
  takeFaultRequests(sandbox, say);
  printLines([`ready: ${count(sandbox.nodes.length, 'node')}; export KUBECONFIG=${quoted(sandbox.kubeconfig)}`]);
  say(`Try: ${quoted(sandbox.kubectl)} get mcp,nodes`);
  say(`For a fault: kubectl annotate node NAME ${FAULT_ANNOTATION}=powerCut:10s`);
  say(
    `Each node's root is in ${join(sandbox.workdir, 'nodes')}, and the logs are in ${join(sandbox.workdir, 'logs')}. Ctrl-C stops it.`,
  );
  if (!sandbox.signal.aborted) await once(sandbox.signal, 'abort');
  sandbox.signal.throwIfAborted();
}

export async function sandbox(flags: SandboxFlags): Promise<void> {
  const cluster = await clusterOfFlags(flags);
  const signal = stopSignal();
  const defaults = { soakMs: SOAK_MS, healthTimeoutMs: HEALTH_TIMEOUT_MS + (flags.nodeTime ?? 0) };
  const times = `${defaults.soakMs / 1000}s, not 2m, and the health timeout ${defaults.healthTimeoutMs / 1000}s, not 30m`;
  say(`A sandbox runs in real time. So unless a pool sets them, the soak is ${times}.`);
  try {
    const options = { workdir: flags.workdir, signal, settle: false, realTime: true, defaults, onProgress: say };
    const started = await startSandbox({ ...cluster, ...options });
    await serve(started, flags).finally(() => started.stop());
  } catch (error) {
    // A signal is how a sandbox is meant to end.
    if (!signal.aborted) throw error;
  }
}
