/**
 * HTTP/2, for a process with hundreds of watches, as the controller has while it updates hundreds of nodes. A TLS
 * connection for each would cost it a handshake, and more memory than the pods that it watches.
 */
import { once } from 'node:events';
import type { ClientHttp2Session, ClientHttp2Stream, OutgoingHttpHeaders } from 'node:http2';
import type { Agent } from 'node:https';

/** The least that HTTP/2 recommends a server to allow, and what the API server does. */
const STREAMS_A_CONNECTION = 100;
const CONNECT_TIMEOUT_MS = 10_000;
const RETRY_MS = 60_000;

interface Connection {
  origin: string;
  agent: Agent;
  streams: number;
  /** Unset if it could not be made. */
  session: Promise<ClientHttp2Session | undefined>;
}

export class SharedConnections {
  private readonly connections = new Set<Connection>();
  private failedAt = Number.NEGATIVE_INFINITY;

  /** Sends a GET with the agent's TLS settings. Unset if HTTP/2 cannot be had, as behind some load balancers. */
  async get(origin: string, agent: Agent, headers: OutgoingHttpHeaders): Promise<ClientHttp2Stream | undefined> {
    if (performance.now() - this.failedAt < RETRY_MS) return undefined;
    const connection =
      [...this.connections].find(
        (each) => each.origin === origin && each.agent === agent && each.streams < STREAMS_A_CONNECTION,
      ) ?? this.connect(origin, agent);
    connection.streams++;
    const session = await connection.session;
    if (!session || session.closed || session.destroyed) return undefined;
    return session.request(headers).once('close', () => {
      if (--connection.streams === 0) session.destroy();
    });
  }

  close(): void {
    for (const { session } of this.connections) void session.then((each) => each?.destroy());
  }

  private connect(origin: string, agent: Agent): Connection {
    const forget = (): boolean => this.connections.delete(connection);
    const open = async (): Promise<ClientHttp2Session | undefined> => {
      const { secureContext, servername, rejectUnauthorized } = agent.options;
      const tls = {
        secureContext,
        ...(servername && { servername }),
        rejectUnauthorized: rejectUnauthorized !== false,
      };
      const session = (await import('node:http2')).connect(origin, tls);
      session.on('error', forget).on('goaway', forget).on('close', forget);
      try {
        await once(session, 'remoteSettings', { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
        return session;
      } catch {
        this.failedAt = performance.now();
        session.destroy();
        return undefined;
      }
    };
    const connection = { origin, agent, streams: 0, session: open() };
    this.connections.add(connection);
    return connection;
  }
}
