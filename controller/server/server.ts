import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { messageOf, UserError } from '../../shared/errors.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import type { Logger } from '../../shared/runtime/log.js';
import { type AnswerContext, answer } from './answer.js';
import { ConnectionLimit } from './connection-limit.js';
import { type CredentialFiles, readCredentials } from './credentials.js';
import { RateLimit } from './rate-limit.js';

const MAX_CONNECTIONS = 1024;
const CHUNK_BYTES = 65_536;
const BURST_SECONDS = 4;
const RELOAD_INTERVAL_MS = 1000;
const SHUTDOWN_GRACE_MS = 2000;
const MAX_LOGGED_PATH = 300;

export interface ServerOptions extends CredentialFiles {
  client: KubeClient;
  log: Logger;
  signal: AbortSignal;
  /** Every address when unset. */
  host?: string;
  port: number;
  requestsPerSecond: number;
  /** How long a client may take over its handshake or its request, or stay silent. */
  timeoutMs: number;
  maxConnections?: number;
  bootstrapDirectory?: string;
  apiServerUrl?: string;
  onListening?(port: number): void;
}

/** TLS encrypts all that it is given into memory of its own, so a body that many share goes out piece by piece. */
function* chunksOf(body: Buffer): Generator<Buffer> {
  for (let start = 0; start < body.length; start += CHUNK_BYTES) yield body.subarray(start, start + CHUNK_BYTES);
}

async function respond(
  request: IncomingMessage,
  response: ServerResponse,
  context: AnswerContext,
  log: Logger,
): Promise<void> {
  // The query is never read or logged: a client might put its token there.
  const [path = ''] = (request.url ?? '').split('?');
  const client = request.socket.remoteAddress;
  const { status, headers, body = Buffer.alloc(0), note } = await answer(request, path, context);
  response.writeHead(status, { ...headers, 'content-length': body.length });
  // A client that hangs up will ask again.
  pipeline(chunksOf(body), response).catch(() => undefined);
  const routine = note === undefined || status === 429;
  const level = routine ? 'debug' : status === 200 ? 'info' : 'warn';
  log[level]({ client, method: request.method, path: path.slice(0, MAX_LOGGED_PATH), status }, note ?? 'answered');
}

/** Takes up a renewed certificate or token before the next handshake. A bad one leaves the last good one in use. */
function reloadOnConnection(server: Server, context: AnswerContext, options: ServerOptions): void {
  let loadedAt = performance.now();
  server.prependListener('connection', () => {
    if (performance.now() - loadedAt < RELOAD_INTERVAL_MS) return;
    loadedAt = performance.now();
    try {
      const { tls, tokens } = readCredentials(options);
      server.setSecureContext(tls);
      context.tokens = tokens;
    } catch (error) {
      options.log.warn({ error: messageOf(error) }, 'keeping the credentials read earlier');
    }
  });
}

function limitConnections(server: Server, { log, maxConnections = MAX_CONNECTIONS }: ServerOptions): void {
  const limit = new ConnectionLimit(maxConnections);
  const warnings = new RateLimit(0.1, 1);
  server.on('connection', (socket: Socket) => {
    const client = limit.add(socket);
    if (client && warnings.admits('', performance.now())) {
      log.warn({ client }, 'too many connections: closing the oldest of the address that has the most');
    }
  });
}

async function listen(server: Server, { host, port }: ServerOptions): Promise<number> {
  try {
    await once(server.listen({ host, port }), 'listening');
  } catch (error) {
    throw new UserError(`cannot listen on port ${port}: ${messageOf(error)}`, 'Choose another --port or --address.');
  }
  return (server.address() as AddressInfo).port;
}

/** Serves each pool's config to new nodes. Resolves once the signal has aborted and the server has closed. */
export async function runServer(options: ServerOptions): Promise<void> {
  const { client, log, signal, timeoutMs, requestsPerSecond, bootstrapDirectory, apiServerUrl } = options;
  const { tls, tokens } = readCredentials(options);
  const limit = new RateLimit(requestsPerSecond, requestsPerSecond * BURST_SECONDS);
  const context = { client, tokens, limit, bodies: new Map(), bootstrapDirectory, apiServerUrl };
  const deadlines = { handshakeTimeout: timeoutMs, headersTimeout: timeoutMs, requestTimeout: timeoutMs };
  const server = createServer(
    { ...tls, ...deadlines, connectionsCheckingInterval: Math.ceil(timeoutMs / 4) },
    (request, response) => void respond(request, response, context, log),
  ).setTimeout(timeoutMs);
  limitConnections(server, options);
  reloadOnConnection(server, context, options);

  const port = await listen(server, options);
  server.on('error', (error) => log.warn({ error: messageOf(error) }, 'could not accept a connection'));
  log.info({ port }, 'serving');
  options.onListening?.(port);

  if (!signal.aborted) await once(signal, 'abort');
  const cutOff = setTimeout(() => server.closeAllConnections(), SHUTDOWN_GRACE_MS);
  await new Promise((resolve) => server.close(resolve));
  clearTimeout(cutOff);
}
