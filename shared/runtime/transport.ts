import { type Agent, type IncomingMessage, request as plainRequest } from 'node:http';
import { type RequestOptions, request as tlsRequest } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { errorCode } from '../errors.js';
import { ApiError, type ApiStatus, ConnectionError } from './api-error.js';

/** A server, and how to prove who we are to it. */
export interface Endpoint {
  server: string;
  /** Headers and a keep-alive agent. */
  credentials(): Promise<RequestOptions>;
  /** The server refused the credentials, so the next request should read them afresh. */
  forgetCredentials(): void;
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
  private readonly endpoint: Endpoint;
  private readonly address: RequestOptions;
  private readonly pathPrefix: string;
  private closed = false;

  constructor(endpoint: Endpoint) {
    const url = new URL(endpoint.server);
    const { protocol, hostname, port } = urlToHttpOptions(url);
    this.endpoint = endpoint;
    this.address = { protocol, hostname, port };
    this.pathPrefix = url.pathname.replace(/\/$/, '');
  }

  /** Hands a successful response's body to `onText` as it arrives, and resolves at its end. */
  async exchange(outgoing: Outgoing, onText: (text: string) => void): Promise<void> {
    const response = await this.send(outgoing, await this.endpoint.credentials());
    const code = response.statusCode ?? 500;
    if (code < 300) return this.read(response, onText);

    if (code === 401) this.endpoint.forgetCredentials();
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
      const options = { ...this.address, ...credentials, method, path: this.pathPrefix + path, headers, signal };
      const request = (this.address.protocol === 'http:' ? plainRequest : tlsRequest)({
        ...options,
        timeout: silenceMs,
      });
      let answer: IncomingMessage | undefined;
      request.on('response', (response) => {
        answer = response;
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
        if (stale) resolve(this.send(outgoing, credentials));
        else reject(this.unreachable(error));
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

  private unreachable(cause: Error): ConnectionError {
    return new ConnectionError(this.endpoint.server, cause);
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
