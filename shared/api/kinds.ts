/**
 * The kinds that mcfg's answers depend on. The controller's caches, the loaders and the simulator all read this table,
 * so a new kind is one row here. Its schema is its CRD in manifests/crds, or its entry in `schemas.yaml`.
 */
import { CONTROLLER_CONFIG_NAME } from './controller-config.js';
import type { KubeObject } from './kubernetes.js';
import { MACHINE_CONFIGURATION_NAME } from './machine-configuration.js';
import { API_VERSION } from './names.js';
import {
  Budgets,
  ControllerConfigs,
  MachineConfigNodes,
  MachineConfigs,
  MachineConfigurations,
  Nodes,
  Pods,
  PoolRollouts,
  Pools,
  type Resource,
  resource,
} from './resources.js';

interface Traits {
  /**
   * `declared`: users write it, and it decides what nodes get. `node`: a node's state. `record`: a rollout's state.
   * `workload`: it affects drains.
   */
  role: 'declared' | 'node' | 'record' | 'workload';
  /** No answer can do without it, so a cluster that does not serve it is an error. */
  required?: boolean;
  namespaced?: boolean;
  /** Only the object of this name is read. */
  only?: string;
  /** MachineConfigs are generated from it. The controller watches it only where the cluster serves it. */
  generator?: boolean;
}

export type Kind<T extends KubeObject = KubeObject> = Resource<T> & Traits;

const row = <T extends KubeObject>(resource: Resource<T>, traits: Traits): Kind<T> => ({ ...resource, ...traits });

const OPENSHIFT_CONFIG = 'config.openshift.io/v1';
const generator = (apiVersion: string, kind: string, plural?: string): Kind =>
  row(resource(apiVersion, kind, plural), { role: 'declared', generator: true });

export const KINDS = {
  configs: row(MachineConfigs, { role: 'declared', required: true }),
  pools: row(Pools, { role: 'declared', required: true }),
  controllerConfigs: row(ControllerConfigs, { role: 'declared', only: CONTROLLER_CONFIG_NAME }),
  configurations: row(MachineConfigurations, { role: 'declared', only: MACHINE_CONFIGURATION_NAME }),
  kubeletConfigs: generator(API_VERSION, 'KubeletConfig'),
  containerRuntimeConfigs: generator(API_VERSION, 'ContainerRuntimeConfig'),
  digestMirrorSets: generator(OPENSHIFT_CONFIG, 'ImageDigestMirrorSet'),
  tagMirrorSets: generator(OPENSHIFT_CONFIG, 'ImageTagMirrorSet'),
  contentSourcePolicies: generator(
    'operator.openshift.io/v1alpha1',
    'ImageContentSourcePolicy',
    'imagecontentsourcepolicies',
  ),
  images: generator(OPENSHIFT_CONFIG, 'Image'),
  clusterImagePolicies: generator(OPENSHIFT_CONFIG, 'ClusterImagePolicy', 'clusterimagepolicies'),
  imagePolicies: { ...generator(OPENSHIFT_CONFIG, 'ImagePolicy', 'imagepolicies'), namespaced: true },
  nodeConfigs: generator(OPENSHIFT_CONFIG, 'Node'),
  featureGates: generator(OPENSHIFT_CONFIG, 'FeatureGate'),
  clusterVersions: generator(OPENSHIFT_CONFIG, 'ClusterVersion'),
  rollouts: row(PoolRollouts, { role: 'record' }),
  nodes: row(Nodes, { role: 'node', required: true }),
  machineConfigNodes: row(MachineConfigNodes, { role: 'node' }),
  pods: row(Pods, { role: 'workload', namespaced: true }),
  budgets: row(Budgets, { role: 'workload', namespaced: true }),
};

export type KindKey = keyof typeof KINDS;
export type ObjectOf<K extends KindKey> = NonNullable<(typeof KINDS)[K]['type']>;
export type ObjectsByKind = { [K in KindKey]: ObjectOf<K>[] };

export const KIND_KEYS = Object.keys(KINDS) as KindKey[];

type Typed = { apiVersion?: unknown; kind?: unknown };

export function isA<T extends KubeObject>({ apiVersion, kind }: Resource<T>, object: KubeObject): object is T {
  return object.kind === kind && object.apiVersion === apiVersion;
}

/** The row for an object, unless mcfg does not read its kind. */
export function kindOf({ apiVersion, kind }: Typed): Kind | undefined {
  return Object.values<Kind>(KINDS).find((each) => each.kind === kind && each.apiVersion === apiVersion);
}

/** Sorts objects into the rows of the table. Those of other kinds, or of a name that is not read, are left out. */
export function groupByKind(objects: readonly KubeObject[]): ObjectsByKind {
  const ofKind = (kind: Kind): KubeObject[] =>
    objects.filter((object) => isA(kind, object) && (!kind.only || object.metadata.name === kind.only));
  return Object.fromEntries(KIND_KEYS.map((key) => [key, ofKind(KINDS[key])])) as ObjectsByKind;
}
