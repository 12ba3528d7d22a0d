import { type Agent, type IncomingMessage, request as plainRequest } from 'node:http';
import { type RequestOptions, request as tlsRequest } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { errorCode } from '../errors.js';
import { ApiError, type ApiStatus, ConnectionError } from './api-error.js';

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
}

/** The cause of a ConnectionError when the server began to answer, and then sent nothing more. */
export class FellSilent extends Error {}

/** HTTP to one API server. It is plain `node:https`, which costs a tenth of the CPU of the generated client. */
export class Transport {
  /** The address in use. */
  server: string;
  private readonly endpoint: Endpoint;
  private closed = false;

  constructor(endpoint: Endpoint) {
    this.endpoint = endpoint;
    this.server = endpoint.preferredServer ?? endpoint.server;
  }

  /** Hands a successful response's body to `onText` as it arrives, and resolves at its end. */
  async exchange(outgoing: Outgoing, onText: (text: string) => void): Promise<void> {
    const credentials = this.endpoint.credentials();
    const response = await this.send(outgoing, await credentials);
    const code = response.statusCode ?? 500;
    if (code < 300) return this.read(response, onText);

    if (code === 401) this.endpoint.forgetCredentials(credentials);
    let body = '';
    await this.read(response, (text) => {
      body += text;
    });
    const status = parseStatus(body);
    const retryAfterSeconds = Number(response.headers['retry-after']) || undefined;
    throw new ApiError({ ...status, code, details: { retryAfterSeconds, ...status.details } });
  }

  /** Ends every request under way, and refuses new ones. */
  close(): void {
    this.closed = true;
    this.endpoint.close();
  }

  private send(outgoing: Outgoing, credentials: RequestOptions): Promise<IncomingMessage> {
    const { method, path, body, contentType, signal, silenceMs } = outgoing;
    const headers = {
      ...credentials.headers,
      accept: 'application/json',
      'user-agent': 'mcfg',
      ...(body !== undefined && { 'content-type': contentType, 'content-length': Buffer.byteLength(body) }),
    };
    return new Promise((resolve, reject) => {
      if (this.closed) return reject(this.unreachable(new Error('the client is closed')));
      const { server } = this;
      const url = new URL(server);
      const { protocol, hostname, port } = urlToHttpOptions(url);
      const address = { protocol, hostname, port, path: url.pathname.replace(/\/$/, '') + path };
      const options = { ...address, ...credentials, method, headers, signal };
      const request = (protocol === 'http:' ? plainRequest : tlsRequest)({
        ...options,
        timeout: silenceMs,
      });
      let answer: IncomingMessage | undefined;
      request.on('response', (response) => {
        answer = response;
        // As from a proxy or a load balancer that cannot pass the request on.
        if ([401, 502, 503].includes(response.statusCode ?? 0)) this.turnAwayFrom(server);
        resolve(response);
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

  private read(response: IncomingMessage, onText: (text: string) => void): Promise<void> {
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
      response.on('close', () => response.complete || reject(this.unreachable(new Error('the connection closed'))));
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

function parseStatus(body: string): ApiStatus {
  try {
    return (JSON.parse(body) as ApiStatus | null) ?? {};
  } catch {
    // A proxy, or a path that the server does not know, answers in plain text.
    return { message: body.trim().slice(0, 200) || undefined };
  }
}
