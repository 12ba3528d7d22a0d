import type { IncomingHttpHeaders, IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { request as plainRequest } from 'node:http';
import { Agent, type RequestOptions, request as tlsRequest } from 'node:https';
import type { Readable } from 'node:stream';
import { urlToHttpOptions } from 'node:url';
import { errorCode } from '../errors.js';
import { parseJson } from '../ignition/json.js';
import { ApiError, type ApiStatus, ConnectionError } from './api-error.js';
import { SharedConnections } from './shared-connections.js';

/** More than the controller's caches, and than any other process has. */
const WATCHES_WITH_OWN_CONNECTION = 32;
const HEADERS = { accept: 'application/json', 'user-agent': 'mcfg' };

interface Response {
  code: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

/** A server, and how to prove who we are to it. */
export interface Endpoint {
  server: string;
  /** Another address of the same server, to try first. Whenever one fails, the other takes its turn. */
  preferredServer?: string;
  /** Headers and a keep-alive agent. */
  credentials(): Promise<RequestOptions>;
  /** The server refused these credentials, so the next request should read them afresh. */
  forgetCredentials(used: Promise<RequestOptions>): void;
  close(): void;
}

export interface Outgoing {
  method: string;
  path: string;
  body?: string;
  contentType?: string;
  signal?: AbortSignal;
  /** The exchange fails once the server has sent nothing for this long. */
  silenceMs: number;
  isWatch?: boolean;
}

/** The cause of a ConnectionError when the server began to answer, and then sent nothing more. */
export class FellSilent extends Error {}

/** HTTP to one API server. It is plain `node:https`, which costs a tenth of the CPU of the generated client. */
export class Transport {
  /** The address in use. */
  server: string;
  private readonly endpoint: Endpoint;
  private readonly shared = new SharedConnections();
  private watches = 0;
  private closed = false;

  constructor(endpoint: Endpoint) {
    this.endpoint = endpoint;
    this.server = endpoint.preferredServer ?? endpoint.server;
  }

  /** Hands a successful response's body to `onText` as it arrives, and resolves at its end. */
  async exchange(outgoing: Outgoing, onText: (text: string) => void): Promise<void> {
    const signedIn = this.endpoint.credentials();
    const credentials = await signedIn;
    const { server } = this;
    const mayShare = outgoing.isWatch && ++this.watches > WATCHES_WITH_OWN_CONNECTION;
    try {
      const shared = mayShare ? await this.sendShared(outgoing, credentials) : undefined;
      const { code, headers, body } = shared ?? (await this.send(outgoing, credentials));
      if (code < 300) return await this.read(body, onText);

      if (code === 401) this.endpoint.forgetCredentials(signedIn);
      // As from a proxy or a load balancer that cannot pass the request on.
      if ([401, 502, 503].includes(code)) this.turnAwayFrom(server);
      let answer = '';
      await this.read(body, (text) => {
        answer += text;
      });
      // A proxy, or a path that the server does not know, answers in plain text.
      const status: ApiStatus = parseJson(answer) ?? { message: answer.trim().slice(0, 200) || undefined };
      const retryAfterSeconds = Number(headers['retry-after']) || undefined;
      throw new ApiError({ ...status, code, details: { retryAfterSeconds, ...status.details } });
    } finally {
      if (outgoing.isWatch) this.watches--;
    }
  }

  /** Ends every request under way, and refuses new ones. */
  close(): void {
    this.closed = true;
    this.endpoint.close();
    this.shared.close();
  }

  /** Unset where the watch needs a connection of its own, as through a proxy, whose agent is of another class. */
  private async sendShared(
    outgoing: Outgoing,
    { agent, auth, headers }: RequestOptions,
  ): Promise<Response | undefined> {
    const { path, signal, silenceMs } = outgoing;
    const url = new URL(this.server.replace(/\/$/, '') + path);
    if (this.closed || auth || url.protocol !== 'https:' || agent?.constructor !== Agent) return undefined;
    const request = { ...headers, ...HEADERS, ':path': url.pathname + url.search } as OutgoingHttpHeaders;
    const stream = await this.shared.get(url.origin, agent as Agent, request);
    if (!stream) return undefined;
    let isAnswered = false;
    const hangUp = (): void => {
      // Node leaves a destroyed stream's timer running, and that would keep the watch's cache in memory.
      stream.setTimeout(0);
      stream.destroy(new Error('the watch was stopped'));
    };
    signal?.addEventListener('abort', hangUp);
    stream.once('close', () => signal?.removeEventListener('abort', hangUp));
    stream.setTimeout(silenceMs, () => {
      // With no answer at all, the connection is dead for the other watches too.
      if (isAnswered) stream.destroy(new FellSilent(`nothing more came for ${silenceMs / 1000} s`));
      else stream.session?.destroy(new Error(`no answer for ${silenceMs / 1000} s`));
    });
    if (signal?.aborted) hangUp();
    return new Promise((resolve, reject) => {
      stream.on('error', (error) => reject(this.unreachable(error)));
      stream.once('close', () => reject(this.unreachable(new Error('the connection closed'))));
      stream.once('response', (answer) => {
        isAnswered = true;
        resolve({ code: answer[':status'] ?? 500, headers: answer, body: stream });
      });
    });
  }

  private send(outgoing: Outgoing, credentials: RequestOptions): Promise<Response> {
    const { method, path, body, contentType, signal, silenceMs } = outgoing;
    const headers = {
      ...credentials.headers,
      ...HEADERS,
      ...(body !== undefined && { 'content-type': contentType, 'content-length': Buffer.byteLength(body) }),
    };
    return new Promise((resolve, reject) => {
      if (this.closed) return reject(this.unreachable(new Error('the client is closed')));
      const { server } = this;
      const url = new URL(server);
      const { protocol, hostname, port } = urlToHttpOptions(url);
      const address = { protocol, hostname, port, path: url.pathname.replace(/\/$/, '') + path };
      const options = { ...address, ...credentials, method, headers, signal, timeout: silenceMs };
      const request = (protocol === 'http:' ? plainRequest : tlsRequest)(options);
      let answer: IncomingMessage | undefined;
      request.on('response', (response) => {
        answer = response;
        resolve({ code: response.statusCode ?? 500, headers: response.headers, body: response });
      });
      request.on('timeout', () => {
        if (answer) return void answer.destroy(new FellSilent(`nothing more came for ${silenceMs / 1000} s`));
        request.destroy(new Error(`no answer for ${silenceMs / 1000} s`));
        // The idle connections took the same route, and each would cost another full wait.
        for (const socket of Object.values((credentials.agent as Agent).freeSockets).flat()) socket?.destroy();
      });
      request.on('error', (error) => {
        // The server may close an idle connection just as we reuse it.
        const stale = !answer && request.reusedSocket && errorCode(error) === 'ECONNRESET';
        if (stale) return resolve(this.send(outgoing, credentials));
        reject(this.unreachable(error));
        if (!answer && !signal?.aborted) this.turnAwayFrom(server);
      });
      request.end(body);
    });
  }

  private read(response: Readable, onText: (text: string) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      response.setEncoding('utf8');
      response.on('data', (text: string) => {
        try {
          onText(text);
        } catch (error) {
          reject(error);
          response.destroy();
        }
      });
      response.on('end', resolve);
      response.on('error', (error) => reject(this.unreachable(error)));
      response.on('close', () => {
        if (!response.readableEnded) reject(this.unreachable(new Error('the connection closed')));
      });
    });
  }

  private turnAwayFrom(failed: string): void {
    const { server, preferredServer = server } = this.endpoint;
    this.server = failed === server ? preferredServer : server;
  }

  private unreachable(cause: Error): ConnectionError {
    return new ConnectionError(this.server, cause);
  }
}
