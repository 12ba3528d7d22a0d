import { setMaxListeners } from 'node:events';
import { Agent } from 'node:https';
import { createSecureContext } from 'node:tls';
import pLimit, { type LimitFunction } from 'p-limit';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { Resource } from '../../shared/api/resources.js';
import { ConnectionError, KubeClient, type WatchEvent, type WatchOptions } from '../../shared/runtime/client.js';
import type { Endpoint } from '../../shared/runtime/transport.js';

export type Role = 'controller' | 'daemons';
/** By HTTP method, with WATCH apart. */
export type RequestCounts = Record<Role, Record<string, number>>;

/**
 * Each request under way takes a connection. Without a limit, a fleet that falls behind opens thousands, and their
 * handshakes put it further behind.
 */
const REQUESTS_AT_ONCE = 128;

/** One process's client, which can be cut off from the API server. */
export class Link extends KubeClient {
  private readonly inFlight = new Set<AbortController>();
  private connected = true;
  private readonly inTurn: LimitFunction;

  constructor(endpoint: Endpoint, inTurn: LimitFunction) {
    super(endpoint);
    this.inTurn = inTurn;
  }

  /** Cutting the link also ends what is under way. A write that the server already has may still be made. */
  setConnected(connected: boolean): void {
    this.connected = connected;
    if (!connected) for (const exchange of this.inFlight) exchange.abort();
  }

  override request<T = unknown>(
    method: string,
    path: string,
    options: Parameters<KubeClient['request']>[2] = {},
  ): Promise<T> {
    return this.send(options.signal, (signal) =>
      this.inTurn(() => super.request<T>(method, path, { ...options, signal })),
    );
  }

  override watch<T extends KubeObject>(
    resource: Resource<T>,
    options: WatchOptions,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    return this.send(options.signal, (signal) => super.watch(resource, { ...options, signal }, onEvent));
  }

  override close(): void {
    super.close();
    this.setConnected(false);
  }

  private async send<T>(outer: AbortSignal | undefined, run: (signal: AbortSignal) => Promise<T>): Promise<T> {
    if (!this.connected || outer?.aborted)
      throw new ConnectionError(this.server, new Error('the network is unreachable'));
    const exchange = new AbortController();
    const abort = (): void => exchange.abort();
    setMaxListeners(0, exchange.signal);
    outer?.addEventListener('abort', abort);
    this.inFlight.add(exchange);
    try {
      return await run(exchange.signal);
    } finally {
      this.inFlight.delete(exchange);
      outer?.removeEventListener('abort', abort);
    }
  }
}

/** Links share one pool of connections, so that a reboot costs few TLS handshakes. Each sends its own token. */
export class Network {
  private readonly server: string;
  private readonly agent: Agent;
  private readonly limits = { controller: pLimit(REQUESTS_AT_ONCE), daemons: pLimit(REQUESTS_AT_ONCE) };
  private readonly counts: Record<Role, Record<string, number>[]> = { controller: [], daemons: [] };

  constructor(server: string, ca: Buffer) {
    this.server = server;
    this.agent = new Agent({ keepAlive: true, secureContext: createSecureContext({ ca }) });
  }

  link(role: Role, token: string): Link {
    const credentials = { agent: this.agent, headers: { authorization: `Bearer ${token}` } };
    const nothing = (): void => undefined;
    const endpoint = {
      server: this.server,
      credentials: async () => credentials,
      forgetCredentials: nothing,
      close: nothing,
    };
    const link = new Link(endpoint, this.limits[role]);
    this.counts[role].push(link.requestCounts);
    return link;
  }

  /** Every request sent so far, or since an earlier answer. */
  requests(since?: RequestCounts): RequestCounts {
    const total = (role: Role): Record<string, number> => {
      const sum: Record<string, number> = {};
      for (const [verb, count] of this.counts[role].flatMap(Object.entries<number>)) {
        sum[verb] = (sum[verb] ?? -(since?.[role][verb] ?? 0)) + count;
      }
      return sum;
    };
    return { controller: total('controller'), daemons: total('daemons') };
  }

  close(): void {
    this.agent.destroy();
  }
}
