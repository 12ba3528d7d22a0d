import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../api/kubernetes.js';
import type { Resource } from '../api/resources.js';
import { messageOf } from '../errors.js';
import { reconnectDelay, sleep } from './backoff.js';
import { hasStatus, type KubeClient, type Listed, pathOf, type Selection, type WatchEvent } from './client.js';
import { noteOutcome } from './liveness.js';
import type { Logger } from './log.js';

// Just over the minute between a server's bookmarks.
const SILENCE_MS = 75_000;
const SHORT_WATCH_MS = 1000;

export interface InformerOptions<T> extends Selection {
  signal: AbortSignal;
  log: Logger;
  /** Keeps only what the reader uses. It must keep the name, namespace, uid and resourceVersion. */
  trim?: (object: T) => T;
  silenceMs?: number;
  /** How long to wait after so many failures in a row. */
  delayAfter?: (failures: number) => number;
  /** A list that the caller has just made, and which need not be made again. */
  from?: Listed<T>;
  /**
   * For a kind that a cluster need not serve (404) or let us read (403). The cache then counts as synced, and lists
   * again when this resolves.
   */
  untilServed?: (status: number) => Promise<void>;
}

/** `now` is unset when the object was deleted, and `before` when it was added. Handlers should only enqueue. */
export type ChangeHandler<T> = (now: T | undefined, before: T | undefined) => void;

const keyFor = (name: string, namespace?: string): string => (namespace ? `${namespace}/${name}` : name);
const keyOf = ({ metadata }: KubeObject): string => keyFor(metadata.name, metadata.namespace);
const versionOf = (object: KubeObject | undefined): number => Number(object?.metadata.resourceVersion ?? 0);

function withoutManagedFields<T extends KubeObject>(object: T): T {
  delete object.metadata.managedFields;
  return object;
}

/** A cache kept by list-then-watch. It starts at once, and outlives server restarts, a restored etcd and silence. */
export class Informer<T extends KubeObject> {
  /** Resolves after the first list, or when the signal aborts. It never rejects. */
  readonly synced: Promise<void>;
  /** False until a list succeeds, and while the kind is not served: an empty cache then proves nothing. */
  isListed = false;
  private readonly client: KubeClient;
  private readonly resource: Resource<T>;
  private readonly options: InformerOptions<T>;
  private readonly trim: (object: T) => T;
  private readonly objects = new Map<string, T>();
  /** Keys whose cached object came from our own write, and which the watch has not yet caught up with. */
  private readonly ahead = new Set<string>();
  private readonly handlers = new Set<ChangeHandler<T>>();
  private resourceVersion = '';

  constructor(client: KubeClient, resource: Resource<T>, { from, ...options }: InformerOptions<T>) {
    this.client = client;
    this.resource = resource;
    this.options = options;
    this.trim = options.trim ?? withoutManagedFields;
    if (from) this.replace({ ...from, items: from.items.map(this.trim) });
    this.synced = new Promise((resolve) => void this.run(resolve).then(resolve));
  }

  get(name: string, namespace?: string): T | undefined {
    return this.objects.get(keyFor(name, namespace));
  }

  list(): T[] {
    return [...this.objects.values()];
  }

  /** Returns the way to stop listening. */
  onChange(handler: ChangeHandler<T>): () => void {
    this.handlers.add(handler);
    return () => this.handlers.delete(handler);
  }

  /** Resolves with the first truthy result of `check`, which runs once synced and on each change. Rejects on abort. */
  async until<V>(check: () => V | undefined | null | false, signal?: AbortSignal): Promise<V> {
    await this.synced;
    const signals = signal ? [signal, this.options.signal] : [this.options.signal];
    let look = (): void => undefined;
    try {
      return await new Promise<V>((resolve, reject) => {
        look = (): void => {
          try {
            for (const each of signals) each.throwIfAborted();
            const value = check();
            if (value) resolve(value);
          } catch (error) {
            reject(error);
          }
        };
        this.handlers.add(look);
        for (const each of signals) each.addEventListener('abort', look);
        look();
      });
    } finally {
      this.handlers.delete(look);
      for (const each of signals) each.removeEventListener('abort', look);
    }
  }

  /** Shows the result of our own write at once, so that the next decision never rests on the state before it. */
  observe(written: T): void {
    const key = keyOf(written);
    // If the watch has passed this version, it has delivered the write, and perhaps a deletion since.
    if (versionOf(written) <= Math.max(Number(this.resourceVersion), versionOf(this.objects.get(key)))) return;
    this.ahead.add(key);
    this.store(key, this.trim(written));
  }

  private async run(onListed: () => void): Promise<void> {
    const { signal, log, namespace, labelSelector, fieldSelector, silenceMs = SILENCE_MS } = this.options;
    const { delayAfter = reconnectDelay } = this.options;
    const selection = { namespace, labelSelector, fieldSelector };
    let mustList = !this.isListed;
    let failures = 0;
    while (!signal.aborted) {
      let watchedSince = Number.POSITIVE_INFINITY;
      try {
        if (mustList) await this.relist(selection);
        mustList = false;
        noteOutcome(this);
        onListed();
        watchedSince = Date.now();
        // Always from a listed version: some etcd releases cannot serve a watch that starts from none.
        const from = { ...selection, resourceVersion: this.resourceVersion, signal, silenceMs };
        await this.client.watch(this.resource, from, (event) => this.receive(event));
        mustList = await this.serverWentBack(selection, silenceMs);
      } catch (error) {
        if (signal.aborted) break;
        if (mustList && this.options.untilServed && hasStatus(error, 403, 404)) {
          this.isListed = false;
          noteOutcome(this);
          onListed();
          await this.options.untilServed(error.status);
          continue;
        }
        noteOutcome(this, hasStatus(error, 410) ? undefined : error);
        // Our version is known to hold only after throttling. Behind a broken connection, etcd may have been restored.
        mustList ||= !hasStatus(error, 429);
        if (hasStatus(error, 429)) await sleep((error.details?.retryAfterSeconds ?? 0) * 1000, signal);
        const level = hasStatus(error, 410) ? 'debug' : 'warn';
        log[level]({ kind: this.resource.kind, error: messageOf(error) }, 'watch interrupted');
      }
      failures = Date.now() - watchedSince > SHORT_WATCH_MS ? 0 : failures + 1;
      if (failures > 0) await sleep(delayAfter(failures), signal);
    }
    noteOutcome(this);
  }

  /** A restored etcd counts from an older version, and a watch from ours would wait for it in silence. */
  private async serverWentBack({ namespace, ...selectors }: Selection, timeoutMs: number): Promise<boolean> {
    const { metadata } = await this.client.request<KubeObject>('GET', pathOf(this.resource, undefined, { namespace }), {
      query: { ...selectors, limit: 1 },
      signal: AbortSignal.timeout(timeoutMs),
    });
    return Number(metadata.resourceVersion) < Number(this.resourceVersion);
  }

  private async relist(selection: Selection): Promise<void> {
    const writtenBefore = new Map([...this.ahead].map((key) => [key, this.objects.get(key)]));
    this.replace(await this.client.list(this.resource, { ...selection, trim: this.trim }), writtenBefore);
  }

  private replace({ items, resourceVersion }: Listed<T>, writtenBefore?: Map<string, T | undefined>): void {
    this.isListed = true;
    const listed = new Map(items.map((item) => [keyOf(item), item]));
    this.resourceVersion = resourceVersion;
    for (const key of new Set([...this.objects.keys(), ...listed.keys()])) {
      const cached = this.objects.get(key);
      // Only a write made during the list can be newer than it. Versions alone do not tell: a restored etcd goes back.
      const writtenSince = this.ahead.has(key) && writtenBefore?.get(key) !== cached;
      if (writtenSince && versionOf(cached) > Number(resourceVersion)) continue;
      this.ahead.delete(key);
      if (!isDeepStrictEqual(listed.get(key), cached)) this.store(key, listed.get(key));
    }
  }

  private receive({ type, object }: WatchEvent<T>): void {
    this.resourceVersion = object.metadata.resourceVersion ?? this.resourceVersion;
    if (type === 'BOOKMARK') return;
    const key = keyOf(object);
    if (this.ahead.has(key)) {
      const lead = versionOf(this.objects.get(key)) - versionOf(object);
      if (lead > 0) return;
      this.ahead.delete(key);
      if (lead === 0 && type !== 'DELETED') return;
    }
    this.store(key, type === 'DELETED' ? undefined : this.trim(object));
  }

  private store(key: string, now: T | undefined): void {
    const before = this.objects.get(key);
    if (now) this.objects.set(key, now);
    else if (!this.objects.delete(key)) return;
    for (const handler of this.handlers) {
      try {
        handler(now, before);
      } catch (error) {
        this.options.log.error({ kind: this.resource.kind, key, error: messageOf(error) }, 'change handler failed');
      }
    }
  }
}
