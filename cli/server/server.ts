import { runServer } from '../../controller/server/server.js';
import { connect } from '../../shared/runtime/connection.js';
import { createLogger } from '../../shared/runtime/log.js';
import { stopSignal } from '../../shared/runtime/stop-signal.js';
import type { ConnectionOptions } from '../options.js';

export interface ServerCommandOptions extends ConnectionOptions {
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

export async function serve(options: ServerCommandOptions): Promise<void> {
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
