import type { ControllerConfig } from '../../shared/api/controller-config.js';
import type { KubeObject, Node, Pod, PodDisruptionBudget } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import type { MachineConfiguration } from '../../shared/api/machine-configuration.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import {
  Budgets,
  ControllerConfigs,
  MachineConfigNodes,
  MachineConfigs,
  MachineConfigurations,
  Nodes,
  Pods,
  Pools,
  resource,
} from '../../shared/api/resources.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import type { Logger } from '../../shared/runtime/log.js';
import { trimBudget, trimMachineConfigNode, trimNode, trimPod, trimToName } from './trim.js';

export interface Caches {
  configs: Informer<MachineConfig>;
  pools: Informer<MachineConfigPool>;
  controllerConfigs: Informer<ControllerConfig>;
  configurations: Informer<MachineConfiguration>;
  nodes: Informer<Node>;
  machines: Informer<MachineConfigNode>;
  pods: Informer<Pod>;
  budgets: Informer<PodDisruptionBudget>;
  daemonSets: Informer<KubeObject>;
}

/** Resolves once every cache has been filled, or the signal has aborted. */
export async function fillCaches(client: KubeClient, options: { signal: AbortSignal; log: Logger }): Promise<Caches> {
  const caches: Caches = {
    configs: new Informer(client, MachineConfigs, options),
    pools: new Informer(client, Pools, options),
    controllerConfigs: new Informer(client, ControllerConfigs, options),
    configurations: new Informer(client, MachineConfigurations, options),
    nodes: new Informer(client, Nodes, { ...options, trim: trimNode }),
    machines: new Informer(client, MachineConfigNodes, { ...options, trim: trimMachineConfigNode }),
    pods: new Informer(client, Pods, { ...options, trim: trimPod }),
    budgets: new Informer(client, Budgets, { ...options, trim: trimBudget }),
    daemonSets: new Informer(client, resource('apps/v1', 'DaemonSet'), { ...options, trim: trimToName }),
  };
  await Promise.all(Object.values(caches).map(({ synced }) => synced));
  return caches;
}
