import type { KubeObject } from '../../../shared/api/kubernetes.js';
import { type Resource, resource } from '../../../shared/api/resources.js';
import { messageOf } from '../../../shared/errors.js';
import { retryDelay, sleep } from '../../../shared/runtime/backoff.js';
import { ConnectionError, hasStatus, type KubeClient, unlessStatus } from '../../../shared/runtime/client.js';
import type { Logger } from '../../../shared/runtime/log.js';
import type { History } from '../history.js';
import type { SimulatedClock } from './clock.js';
import type { Observer } from './observer.js';

const MAX_RETRY_MS = 1000;

/** What every model of the simulated cluster is given. */
export interface World {
  admin: KubeClient;
  observer: Observer;
  history: History;
  clock: SimulatedClock;
  log: Logger;
  /** Aborts when the sandbox stops. */
  signal: AbortSignal;
  /** Set once the sandbox has stored an object that configs are generated from. */
  usesGenerators?: boolean;
}

function isTransient(error: unknown): boolean {
  // A server that has just started refuses writes until its admission plugins have their caches.
  const isStarting = hasStatus(error, 403) && error.message.includes('not yet ready');
  return isStarting || error instanceof ConnectionError || hasStatus(error, 409, 429, 503, 504);
}

/** Repeats a request through conflicts and API server restarts. Any other refusal is thrown. */
export async function persist<T>(
  { log, signal }: Pick<World, 'log' | 'signal'>,
  request: () => Promise<T>,
): Promise<T> {
  for (let failures = 1; ; failures++) {
    signal.throwIfAborted();
    try {
      return await request();
    } catch (error) {
      if (!isTransient(error)) throw error;
      log.debug({ error: messageOf(error) }, 'will retry');
      await sleep(retryDelay(failures, MAX_RETRY_MS), signal);
    }
  }
}

export async function listIfServed<T extends KubeObject>(world: World, kind: Resource<T>): Promise<T[] | undefined> {
  return (await persist(world, () => unlessStatus(world.admin.list(kind), 404)))?.items;
}

export async function createNamespace(world: World, name = 'default'): Promise<void> {
  if (name === 'default') return;
  const object = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
  await persist(world, () => world.admin.patch(resource('v1', 'Namespace'), name, object, { type: 'apply' }));
}
