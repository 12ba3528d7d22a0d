import type { KubeObject } from '../api/kubernetes.js';
import type { Resource } from '../api/resources.js';
import { ApiError, type ApiStatus, ConnectionError, hasStatus, isThrottled } from './api-error.js';
import { sleep } from './backoff.js';
import { type Endpoint, FellSilent, Transport } from './transport.js';

export { ApiError, ConnectionError, hasStatus, isDeniedByWebhook, isThrottled } from './api-error.js';

const REQUEST_SILENCE_MS = 30_000;
const THROTTLED_RETRIES = 5;
const PAGE_SIZE = 100;
const WATCH_SECONDS = 900;

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  apply: 'application/apply-patch+yaml',
} as const;

type Query = Record<string, string | number | boolean | undefined>;

interface Page<T> {
  items: T[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

export interface Listed<T> {
  items: T[];
  resourceVersion: string;
}

export interface Location {
  namespace?: string;
  subresource?: string;
}

export interface Selection {
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

type ListOptions<T> = Selection & { trim?: (object: T) => T; cached?: boolean };
type Preconditions = { uid?: string; resourceVersion?: string };
type DeleteOptions = Preconditions & { namespace?: string; gracePeriodSeconds?: number; propagationPolicy?: string };
type RequestOptions = { body?: unknown; query?: Query; contentType?: string; signal?: AbortSignal };

export interface WatchEvent<T> {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK';
  object: T;
}

export interface WatchOptions extends Selection {
  resourceVersion: string;
  signal: AbortSignal;
  silenceMs: number;
}

const apiPath = (apiVersion: string): string => `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;

export function pathOf(
  { apiVersion, plural }: Resource,
  name?: string,
  { namespace, subresource }: Location = {},
): string {
  const scope = namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  const object = name === undefined ? '' : `/${encodeURIComponent(name)}`;
  return `${apiPath(apiVersion)}${scope}/${plural}${object}${subresource ? `/${subresource}` : ''}`;
}

function withQuery(path: string, query: Query | undefined): string {
  const pairs = Object.entries(query ?? {}).filter(([, value]) => value !== undefined);
  return pairs.length
    ? `${path}?${pairs.map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`).join('&')}`
    : path;
}

/** Undefined if the server answers the request with one of these statuses. */
export async function unlessStatus<T>(request: Promise<T>, ...statuses: number[]): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  }
}

export interface ServedKind extends Resource {
  namespaced: boolean;
  shortNames?: string[];
  verbs?: string[];
}

/** The kinds that the server has in a group's version, without their subresources. */
export async function servedKinds(client: KubeClient, apiVersion: string): Promise<ServedKind[]> {
  type Answer = { resources: (ServedKind & { name: string })[] };
  const { resources = [] } = (await unlessStatus(client.request<Answer>('GET', apiPath(apiVersion)), 404)) ?? {};
  return resources.flatMap(({ name, ...kind }) => (name.includes('/') ? [] : { ...kind, apiVersion, plural: name }));
}

/** The Kubernetes API as plain JSON, so that no field is dropped or turned into a Date. */
export class KubeClient {
  /** Requests sent, by HTTP method, with WATCH apart. */
  readonly requestCounts: Record<string, number> = {};
  /** How long the server took over the last request that it granted. */
  latencyMs = 0;
  private readonly transport: Transport;

  constructor(endpoint: Endpoint) {
    this.transport = new Transport(endpoint);
  }

  get server(): string {
    return this.transport.server;
  }

  get<T extends KubeObject>(resource: Resource<T>, name: string, location?: Location): Promise<T | undefined> {
    return unlessStatus(this.request<T>('GET', pathOf(resource, name, location)), 404);
  }

  /**
   * Reads in pages. `trim` runs on each page as it arrives, which bounds the memory that a large list takes. `cached`
   * lets the server answer from its cache, which may lag, and then it sends one page.
   */
  async list<T extends KubeObject>(resource: Resource<T>, options: ListOptions<T> = {}): Promise<Listed<T>> {
    const { namespace, labelSelector, fieldSelector, trim, cached } = options;
    const read = (paging: Query): Promise<Page<T>> =>
      this.request('GET', pathOf(resource, undefined, { namespace }), {
        query: { labelSelector, fieldSelector, ...paging },
      });
    let items: T[] = [];
    for (let next: string | undefined; ; ) {
      const page = await read(cached ? { resourceVersion: 0 } : { limit: PAGE_SIZE, continue: next }).catch((error) => {
        if (!next || !hasStatus(error, 410)) throw error;
        // The pages took longer than etcd keeps its history, and would again. One whole list cannot expire.
        items = [];
        return read({});
      });
      for (const item of page.items ?? []) {
        // Lists of built-in kinds leave these out, while watches send them.
        item.apiVersion = resource.apiVersion;
        item.kind = resource.kind;
        items.push(trim ? trim(item) : item);
      }
      next = page.metadata.continue;
      if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
    }
  }

  create<T extends KubeObject>(resource: Resource<T>, object: T): Promise<T> {
    const body = { apiVersion: resource.apiVersion, kind: resource.kind, ...object };
    return this.request('POST', pathOf(resource, undefined, { namespace: object.metadata.namespace }), { body });
  }

  replace<T extends KubeObject>(
    resource: Resource<T>,
    object: T,
    { subresource }: Pick<Location, 'subresource'> = {},
  ): Promise<T> {
    const { name, namespace } = object.metadata;
    const body = { apiVersion: resource.apiVersion, kind: resource.kind, ...object };
    return this.request('PUT', pathOf(resource, name, { namespace, subresource }), { body });
  }

  /** A merge patch unless told otherwise: null removes a field, and `metadata.resourceVersion` is a precondition. */
  patch<T extends KubeObject>(
    resource: Resource<T>,
    name: string,
    body: unknown,
    { type = 'merge', ...location }: Location & { type?: keyof typeof PATCH_TYPES } = {},
  ): Promise<T> {
    const query = type === 'apply' ? { fieldManager: 'mcfg', force: true } : undefined;
    return this.request('PATCH', pathOf(resource, name, location), { body, query, contentType: PATCH_TYPES[type] });
  }

  /** False if it was already gone. `uid` and `resourceVersion` are preconditions. */
  async delete(resource: Resource, name: string, options: DeleteOptions = {}): Promise<boolean> {
    const { namespace, uid, resourceVersion, ...rest } = options;
    const body = { ...rest, preconditions: { uid, resourceVersion } };
    const request = this.request('DELETE', pathOf(resource, name, { namespace }), { body });
    return (await unlessStatus(request, 404)) !== undefined;
  }

  async request<T = unknown>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
    const { body, query, contentType = 'application/json', signal } = options;
    const outgoing = {
      method,
      path: withQuery(path, query),
      body: JSON.stringify(body),
      contentType,
      signal,
      silenceMs: REQUEST_SILENCE_MS,
    };
    for (let retries = 0; ; retries++) {
      try {
        this.count(method);
        const began = performance.now();
        let text = '';
        await this.transport.exchange(outgoing, (part) => {
          text += part;
        });
        this.latencyMs = performance.now() - began;
        // The health endpoints answer in plain text.
        return (text.startsWith('{') ? JSON.parse(text) : text) as T;
      } catch (error) {
        if (!hasStatus(error, 429) || !isThrottled(error) || retries === THROTTLED_RETRIES) throw error;
        // Requests that were refused together would otherwise come back together, and be refused again.
        await sleep((error.details?.retryAfterSeconds ?? 1) * 1000 * (1 + Math.random() / 2), signal);
      }
    }
  }

  /** One watch request. It resolves when the server ends it or it falls silent, and throws on an error in the stream. */
  async watch<T extends KubeObject>(
    resource: Resource<T>,
    options: WatchOptions,
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    const { namespace, labelSelector, fieldSelector, resourceVersion, signal, silenceMs } = options;
    const timeoutSeconds = Math.round(WATCH_SECONDS * (1 + Math.random()));
    const selectors = { labelSelector, fieldSelector };
    const query = { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds, ...selectors };
    const path = withQuery(pathOf(resource, undefined, { namespace }), query);
    let unfinished = '';
    this.count('WATCH');
    const stream = this.transport.exchange({ method: 'GET', path, signal, silenceMs, isWatch: true }, (text) => {
      const lines = text.split('\n');
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? '';
      for (const line of lines.filter(Boolean)) {
        const event = JSON.parse(line) as WatchEvent<T> | { type: 'ERROR'; object: ApiStatus };
        if (event.type === 'ERROR') throw new ApiError(event.object);
        onEvent(event);
      }
    });
    await stream.catch((error) => {
      // Not every server sends bookmarks. Whether the line is quiet or dead, the next watch tells.
      if (!(error instanceof ConnectionError && error.cause instanceof FellSilent)) throw error;
    });
  }

  close(): void {
    this.transport.close();
  }

  private count(verb: string): void {
    this.requestCounts[verb] = (this.requestCounts[verb] ?? 0) + 1;
  }
}

/** The preferred version of each API group, such as `apps/v1`. The core group is not among them. */
export async function servedVersions(client: KubeClient): Promise<string[]> {
  const { groups } = await client.request<{ groups: { preferredVersion: { groupVersion: string } }[] }>('GET', '/apis');
  return groups.map(({ preferredVersion }) => preferredVersion.groupVersion);
}
