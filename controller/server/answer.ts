import type { IncomingMessage } from 'node:http';
import { CONTROLLER_CONFIG_NAME } from '../../shared/api/controller-config.js';
import { ControllerConfigs, MachineConfigs, Pools } from '../../shared/api/resources.js';
import { messageOf, UserError } from '../../shared/errors.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { authorizes, bootstrapKubeconfig } from './credentials.js';
import { type FirstBootInput, firstBootConfig } from './first-boot-config.js';
import { negotiateVersion } from './negotiate.js';
import type { RateLimit } from './rate-limit.js';

const CONFIG_PATH = /^\/config\/([a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?)\/?$/;
const BODY_LIFETIME_MS = 10_000;

export interface Answer {
  status: number;
  headers?: Record<string, string>;
  body?: Buffer;
  /** For the log only. A refusal has no body. */
  note?: string;
}

export interface AnswerContext {
  client: KubeClient;
  tokens: string[];
  limit: RateLimit;
  /** Recent answers, by everything that they were made from. */
  bodies: Map<string, Promise<Buffer>>;
  bootstrapDirectory?: string;
  apiServerUrl?: string;
}

/** Ignition retries a 5xx for ever, and fails the boot on any other error. */
const tryAgain = (note: string): Answer => ({ status: 503, headers: { 'retry-after': '1' }, note });

async function makeBody(client: KubeClient, name: string, input: Omit<FirstBootInput, 'rendered'>): Promise<Buffer> {
  const rendered = await client.get(MachineConfigs, name);
  if (!rendered) throw new UserError(`${name} is not in the cluster`);
  return Buffer.from(JSON.stringify(firstBootConfig({ ...input, rendered })));
}

/** Machines boot in crowds, and share one answer. A rendered config's name is a hash of its contents. */
function sharedBody(
  { client, bodies }: AnswerContext,
  name: string,
  input: Omit<FirstBootInput, 'rendered'>,
): Promise<Buffer> {
  const key = JSON.stringify([name, input.version, input.kubeconfig, input.controllerConfig?.metadata.resourceVersion]);
  const known = bodies.get(key);
  if (known) return known;
  const body = makeBody(client, name, input);
  const forget = (): boolean => bodies.delete(key);
  bodies.set(key, body);
  body.then(() => setTimeout(forget, BODY_LIFETIME_MS).unref(), forget);
  return body;
}

// The pool is read for each request, so a halt counts at once, and the server needs no right but `get`.
async function configFor(poolName: string, version: string, context: AnswerContext): Promise<Answer> {
  const { client } = context;
  const pool = await client.get(Pools, poolName);
  if (!pool) return { status: 404, note: 'there is no such pool' };
  const name = pool.status?.newNodeConfig;
  if (!name) return tryAgain('the pool has no config that a new node may take yet');
  const controllerConfig = await client.get(ControllerConfigs, CONTROLLER_CONFIG_NAME);
  const apiServer = context.apiServerUrl ?? controllerConfig?.spec?.infra?.status?.apiServerInternalURI;
  const kubeconfig = bootstrapKubeconfig(context.bootstrapDirectory, apiServer);
  return {
    status: 200,
    headers: { 'content-type': 'application/json', 'cache-control': 'no-store' },
    body: await sharedBody(context, name, { version, controllerConfig, kubeconfig }),
    note: `${name} in spec ${version}`,
  };
}

function refusal({ headers, socket }: IncomingMessage, pool: string, context: AnswerContext): Answer | undefined {
  const authorized = authorizes(headers.authorization, pool, context.tokens);
  // Counted apart: behind a load balancer all share one address, and strangers must not use up the nodes' share.
  if (!context.limit.admits(`${socket.remoteAddress} ${authorized}`, performance.now())) {
    const booting = authorized && headers['user-agent']?.startsWith('Ignition/');
    return { ...tryAgain('over the rate limit'), ...(!booting && { status: 429 }) };
  }
  if (authorized) return undefined;
  return { status: 401, headers: { 'www-authenticate': 'Bearer' }, note: 'no valid token for this pool' };
}

/** What to say to one request. It never throws. */
export async function answer(request: IncomingMessage, path: string, context: AnswerContext): Promise<Answer> {
  if (request.method !== 'GET' && request.method !== 'HEAD') return { status: 405, headers: { allow: 'GET, HEAD' } };
  if (path === '/healthz') return { status: 200 };
  const pool = CONFIG_PATH.exec(path)?.[1];
  if (!pool) return { status: 404 };
  const refused = refusal(request, pool, context);
  if (refused) return refused;
  const version = negotiateVersion(request.headers.accept);
  if (!version) return { status: 400, note: 'the client reads no Ignition version from 2.2 to 3.x' };
  try {
    return await configFor(pool, version, context);
  } catch (error) {
    if (error instanceof UserError) return { status: 500, note: `cannot serve spec ${version}: ${error.message}` };
    return tryAgain(messageOf(error));
  }
}
