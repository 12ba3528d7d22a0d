import { setMaxListeners } from 'node:events';
import { Agent } from 'node:https';
import { createSecureContext } from 'node:tls';
import pLimit, { type LimitFunction } from 'p-limit';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { Resource } from '../../shared/api/resources.js';
import {
  ConnectionError,
  hasStatus,
  KubeClient,
  type WatchEvent,
  type WatchOptions,
} from '../../shared/runtime/client.js';
import type { Endpoint } from '../../shared/runtime/transport.js';

export type Role = 'controller' | 'daemons';
/** By HTTP method, with WATCH apart. */
export type RequestCounts = Record<Role, Record<string, number>>;

/**
 * Each request under way takes a connection. Without a limit, a fleet that falls behind opens thousands, and their
 * handshakes put it further behind.
 */
const REQUESTS_AT_ONCE = 128;

const MAX_BACKOFF_MS = 30_000;

/** Of all links together. */
interface Traffic {
  /** Answers and watch events so far. */
  changes: number;
  /** Requests under way. */
  requests: number;
}

/** One process's client, which can be cut off from the API server. */
export class Link extends KubeClient {
  private readonly inFlight = new Set<AbortController>();
  private connected = true;
  private readonly inTurn: LimitFunction;
  private readonly traffic: Traffic;
  private failingSince = 0;
  private retriesBy = 0;

  constructor(endpoint: Endpoint, inTurn: LimitFunction, traffic: Traffic) {
    super(endpoint);
    this.inTurn = inTurn;
    this.traffic = traffic;
  }

  /** Its process may be backing off in real time, and its next try can succeed. */
  get mayRetry(): boolean {
    return this.connected && performance.now() < this.retriesBy;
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
    const { traffic } = this;
    traffic.requests++;
    return this.send(options.signal, (signal) =>
      this.inTurn(() => super.request<T>(method, path, { ...options, signal })),
    ).finally(() => traffic.requests--);
  }

  override watch<T extends KubeObject>(
    resource: Resource<T>,
    options: WatchOptions,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    const counted = (event: WatchEvent<T>): void => {
      this.traffic.changes++;
      onEvent(event);
    };
    return this.send(options.signal, (signal) => super.watch(resource, { ...options, signal }, counted));
  }

  override close(): void {
    super.close();
    this.setConnected(false);
  }

  private async send<T>(outer: AbortSignal | undefined, run: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const exchange = new AbortController();
    const abort = (): void => exchange.abort();
    setMaxListeners(0, exchange.signal);
    outer?.addEventListener('abort', abort);
    this.inFlight.add(exchange);
    try {
      if (!this.connected || outer?.aborted)
        throw new ConnectionError(this.server, new Error('the network is unreachable'));
      return await run(exchange.signal);
    } catch (error) {
      if (!outer?.aborted && (error instanceof ConnectionError || hasStatus(error, 409, 500, 503, 504))) this.failed();
      throw error;
    } finally {
      if (this.connected) this.traffic.changes++;
      this.inFlight.delete(exchange);
      outer?.removeEventListener('abort', abort);
    }
  }

  /** Delays double, so the next one is about as long as all before it. */
  private failed(): void {
    const now = performance.now();
    if (now > this.retriesBy) this.failingSince = now;
    this.retriesBy = now + Math.min(MAX_BACKOFF_MS, 2 * (now - this.failingSince) + 250);
  }
}

/** Links share one pool of connections, so that a reboot costs few TLS handshakes. Each sends its own token. */
export class Network {
  private readonly traffic: Traffic = { changes: 0, requests: 0 };
  private readonly links = new Set<Link>();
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
    const endpoint = {
      server: this.server,
      credentials: async () => credentials,
      forgetCredentials: () => undefined,
      close: () => void this.links.delete(link),
    };
    const link: Link = new Link(endpoint, this.limits[role], this.traffic);
    this.links.add(link);
    this.counts[role].push(link.requestCounts);
    return link;
  }

  /** Changes with every answer and watch event. */
  get changes(): number {
    return this.traffic.changes;
  }

  /** Whether a process waits for the API server, or to try it again. */
  get busy(): boolean {
    return this.traffic.requests > 0 || [...this.links].some(({ mayRetry }) => mayRetry);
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
