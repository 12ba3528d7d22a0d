import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Registry } from 'prom-client';
import { messageOf, UserError } from '../errors.js';
import { whyStuck } from './liveness.js';

const CLIENT_TIMEOUT_MS = 10_000;

export interface ProbeOptions {
  port: number;
  address?: string;
  registry: Registry;
  isReady: () => boolean;
}

interface Answer {
  status: number;
  body: string;
  type?: string;
}

async function answer(path: string | undefined, { registry, isReady }: ProbeOptions): Promise<Answer> {
  switch (path) {
    case '/healthz': {
      const problem = whyStuck();
      return { status: problem ? 500 : 200, body: `${problem ?? 'ok'}\n` };
    }
    case '/readyz':
      return isReady() ? { status: 200, body: 'ok\n' } : { status: 503, body: 'not ready\n' };
    case '/metrics':
      return { status: 200, body: await registry.metrics(), type: registry.contentType };
    default:
      return { status: 404, body: 'not found: try /healthz, /readyz or /metrics\n' };
  }
}

/** Serves the kubelet's probes and Prometheus's scrapes. */
export async function serveProbes(options: ProbeOptions): Promise<{ port: number; close(): void }> {
  const server = createServer(async (request, response) => {
    const { status, body, type = 'text/plain' } = await answer(request.url?.split('?')[0], options);
    response.writeHead(status, { 'content-type': type }).end(body);
  }).setTimeout(CLIENT_TIMEOUT_MS);
  await once(server.listen(options.port, options.address), 'listening').catch((error) => {
    const hint = 'Give another --metrics-port or --metrics-address.';
    throw new UserError(`cannot serve metrics: ${messageOf(error)}`, hint);
  });
  return { port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}
