import { connect } from '../../shared/runtime/connection.js';
import { createLogger } from '../../shared/runtime/log.js';
import { stopSignal } from '../../shared/runtime/stop-signal.js';
import { runServer } from './server.js';

export interface ServerServiceOptions {
  kubeconfig?: string;
  context?: string;
  tlsCert: string;
  tlsKey: string;
  tokenFile: string;
  address?: string;
  port: number;
  rateLimit: number;
  timeout: number;
  bootstrapDir?: string;
  apiserverUrl?: string;
}

/** The config server as a process. */
export async function runServerService(options: ServerServiceOptions): Promise<void> {
  const client = connect({ kubeconfig: options.kubeconfig, context: options.context });
  try {
    await runServer({
      client,
      log: createLogger(),
      signal: stopSignal(),
      certFile: options.tlsCert,
      keyFile: options.tlsKey,
      tokenFile: options.tokenFile,
      host: options.address,
      port: options.port,
      requestsPerSecond: options.rateLimit,
      timeoutMs: options.timeout,
      bootstrapDirectory: options.bootstrapDir,
      apiServerUrl: options.apiserverUrl,
    });
  } finally {
    client.close();
  }
}
