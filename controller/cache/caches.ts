import { KIND_KEYS, KINDS, type KindKey, type ObjectOf } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import { type Resource, resource } from '../../shared/api/resources.js';
import { GENERATOR_KEYS } from '../../shared/generators/objects.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import type { Logger } from '../../shared/runtime/log.js';
import { watchIfServed } from '../generators/watch.js';
import { trimBudget, trimMachineConfigNode, trimNode, trimPod, trimToName } from './trim.js';

export type Caches = { [K in KindKey]: Informer<ObjectOf<K>> } & { daemonSets: Informer<KubeObject> };

const TRIMS: { [K in KindKey]?: (object: ObjectOf<K>) => ObjectOf<K> } = {
  nodes: trimNode,
  machineConfigNodes: trimMachineConfigNode,
  pods: trimPod,
  budgets: trimBudget,
};

/** Resolves once every cache has been filled, or the signal has aborted. */
export async function fillCaches(client: KubeClient, options: { signal: AbortSignal; log: Logger }): Promise<Caches> {
  const watch = <K extends KindKey>(key: K): [K, Informer<ObjectOf<K>>] => [
    key,
    GENERATOR_KEYS.includes(key)
      ? watchIfServed(client, KINDS[key] as Resource<ObjectOf<K>>, options)
      : new Informer(client, KINDS[key] as Resource<ObjectOf<K>>, { ...options, trim: TRIMS[key] }),
  ];
  const caches = {
    ...Object.fromEntries(KIND_KEYS.map(watch)),
    daemonSets: new Informer(client, resource('apps/v1', 'DaemonSet'), { ...options, trim: trimToName }),
  } as Caches;
  await Promise.all(Object.values(caches).map(({ synced }) => synced));
  return caches;
}
