import type { ControllerConfig } from './controller-config.js';
import type { KubeEvent, KubeObject, Lease, Node, Pod, PodDisruptionBudget, Secret } from './kubernetes.js';
import type { MachineConfig } from './machine-config.js';
import type { MachineConfigNode } from './machine-config-node.js';
import type { MachineConfiguration } from './machine-configuration.js';
import { API_VERSION } from './names.js';
import type { MachineConfigPool, PoolRollout } from './pool.js';

/** Where the API server keeps objects of type T. */
export interface Resource<T extends KubeObject = KubeObject> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Never set: it only carries T to the client's results. */
  type?: T;
}

export function resource<T extends KubeObject = KubeObject>(
  apiVersion: string,
  kind: string,
  plural = `${kind.toLowerCase()}s`,
): Resource<T> {
  return { apiVersion, kind, plural };
}

export const MachineConfigs = resource<MachineConfig>(API_VERSION, 'MachineConfig');
export const Pools = resource<MachineConfigPool>(API_VERSION, 'MachineConfigPool');
export const PoolRollouts = resource<PoolRollout>('mcfg.dev/v1', 'PoolRollout');
export const MachineConfigNodes = resource<MachineConfigNode>(API_VERSION, 'MachineConfigNode');
export const ControllerConfigs = resource<ControllerConfig>(API_VERSION, 'ControllerConfig');
export const MachineConfigurations = resource<MachineConfiguration>('operator.openshift.io/v1', 'MachineConfiguration');
export const Nodes = resource<Node>('v1', 'Node');
export const Pods = resource<Pod>('v1', 'Pod');
export const Events = resource<KubeEvent>('v1', 'Event');
export const Secrets = resource<Secret>('v1', 'Secret');
export const Budgets = resource<PodDisruptionBudget>('policy/v1', 'PodDisruptionBudget');
export const Leases = resource<Lease>('coordination.k8s.io/v1', 'Lease');
