import { KIND_KEYS, KINDS, type KindKey, type ObjectOf } from '../../shared/api/kinds.js';
import type { KubeObject, Pod } from '../../shared/api/kubernetes.js';
import { Pods, type Resource, resource } from '../../shared/api/resources.js';
import { APP_LABEL, CONTROLLER_APPS } from '../../shared/pool/snapshot.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import type { Logger } from '../../shared/runtime/log.js';
import { watchIfServed } from '../generators/watch.js';
import { trimBudget, trimMachineConfigNode, trimNode, trimPod, trimToName } from './trim.js';

/** Pods are read node by node, in `node-pods.ts`. */
type Cached = Exclude<KindKey, 'pods'>;

export type Caches = { [K in Cached]: Informer<ObjectOf<K>> } & {
  daemonSets: Informer<KubeObject>;
  controllerPods: Informer<Pod>;
};

const TRIMS: { [K in KindKey]?: (object: ObjectOf<K>) => ObjectOf<K> } = {
  nodes: trimNode,
  machineConfigNodes: trimMachineConfigNode,
  budgets: trimBudget,
};

/** Resolves once every cache has been filled, or the signal has aborted. */
export async function fillCaches(client: KubeClient, options: { signal: AbortSignal; log: Logger }): Promise<Caches> {
  const watch = <K extends KindKey>(key: K): [K, Informer<ObjectOf<K>>] => [
    key,
    KINDS[key].generator
      ? watchIfServed(client, KINDS[key] as Resource<ObjectOf<K>>, options)
      : new Informer(client, KINDS[key] as Resource<ObjectOf<K>>, { ...options, trim: TRIMS[key] }),
  ];
  const caches = {
    ...Object.fromEntries(KIND_KEYS.filter((key) => key !== 'pods').map(watch)),
    daemonSets: new Informer(client, resource('apps/v1', 'DaemonSet'), { ...options, trim: trimToName }),
    controllerPods: new Informer(client, Pods, {
      ...options,
      labelSelector: `${APP_LABEL} in (${CONTROLLER_APPS})`,
      trim: trimPod,
    }),
  } as Caches;
  await Promise.all(Object.values(caches).map(({ synced }) => synced));
  return caches;
}
