import { mkdtempSync } from 'node:fs';
import { request } from 'node:https';
import { dirname, join } from 'node:path';
import { runServer } from '../../../controller/server/server.js';
import { writeCredentials } from '../../../controller/server/testing/credentials.js';
import { connect } from '../../../shared/runtime/connection.js';
import { createLogger } from '../../../shared/runtime/log.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { kubectl } from './cluster.js';

export const USER_DATA_NAMESPACE = 'openshift-machine-api';

/** Applies the overlay as docs/server.md says to. */
export async function installServerOverlay(cluster) {
  await kubectl(cluster, ['create', 'namespace', USER_DATA_NAMESPACE], { reject: true });
  await kubectl(cluster, ['apply', '-k', packagePath('manifests/server')], { reject: true });
}

/** A client with only the rights that the manifests give this service account. */
export async function clientAs(cluster, account: string) {
  const args = ['create', 'token', account, '-n', 'openshift-machine-config-operator'];
  return connect({ kubeconfig: cluster.kubeconfig, token: (await kubectl(cluster, args, { reject: true })).stdout });
}

/** A directory that goes when the cluster does. */
export const scratchIn = (cluster) => mkdtempSync(join(dirname(cluster.kubeconfig), 'scratch-'));

export function fetchFrom(port: number, ca: string, path: string, options = {}) {
  return new Promise<{ status; headers; body }>((resolve, reject) => {
    request({ host: '127.0.0.1', port, path, ca, agent: false, ...options }, async (response) => {
      const body = Buffer.concat(await response.toArray()).toString();
      resolve({ status: response.statusCode, headers: response.headers, body });
    })
      .on('error', reject)
      .end();
  });
}

/** The real server on loopback, with new credentials. */
export async function startConfigServer(client, directory: string, overrides = {}) {
  const credentials = writeCredentials(directory);
  const stop = new AbortController();
  const logged: string[] = [];
  const log = createLogger({ level: 'debug', destination: { write: (line) => logged.push(line) } });
  const defaults = { host: '127.0.0.1', port: 0, requestsPerSecond: 1000, timeoutMs: 60_000 };
  let running;
  const port = await new Promise<number>((onListening, reject) => {
    running = runServer({ ...credentials, ...defaults, ...overrides, client, log, signal: stop.signal, onListening });
    running.catch(reject);
  });
  return {
    ...credentials,
    port,
    logged,
    get(path, { token = credentials.token, version = '3.5.0', method = 'GET', headers = {} } = {}) {
      const accept = `application/vnd.coreos.ignition+json;version=${version}, */*;q=0.1`;
      const authorization = token ? { authorization: `Bearer ${token}` } : {};
      return fetchFrom(port, credentials.cert, path, { method, headers: { accept, ...authorization, ...headers } });
    },
    stop() {
      stop.abort();
      return running;
    },
  };
}
