import type { KubeObject, ObjectMeta } from '../../../shared/api/kubernetes.js';
import {
  ControllerConfigs,
  MachineConfigs,
  MachineConfigurations,
  Pools,
  type Resource,
} from '../../../shared/api/resources.js';

/** The kinds that decide what is on a node. */
export const CONFIG_RESOURCES: Resource[] = [MachineConfigurations, ControllerConfigs, Pools, MachineConfigs];

export function ofKind<T extends KubeObject>({ kind, apiVersion }: Resource<T>, objects: KubeObject[]): T[] {
  return objects.filter((object): object is T => object.kind === kind && object.apiVersion === apiVersion);
}

/** Without what belongs to the cluster that the object was exported from. */
export function portableMetadata({ name, namespace, labels, annotations }: ObjectMeta): ObjectMeta {
  return { name, namespace, labels, annotations };
}
