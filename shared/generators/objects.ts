/** The kinds that MachineConfigs are generated from. */

import { KIND_KEYS, KINDS } from '../api/kinds.js';
import type { Condition, KubeObject } from '../api/kubernetes.js';
import { API_VERSION, GROUP } from '../api/names.js';
import { type Resource, resource } from '../api/resources.js';

/** The spec is unchecked until a generator reads it. */
export interface GeneratorObject extends KubeObject {
  metadata: KubeObject['metadata'] & { finalizers?: string[] };
  spec?: unknown;
  status?: { observedGeneration?: number; conditions?: Condition[]; [field: string]: unknown };
}

const CONFIG_API = 'config.openshift.io/v1';

export const GENERATOR_RESOURCES: readonly Resource<GeneratorObject>[] = [
  resource(API_VERSION, 'KubeletConfig'),
  resource(API_VERSION, 'ContainerRuntimeConfig'),
  resource(CONFIG_API, 'ImageDigestMirrorSet'),
  resource(CONFIG_API, 'ImageTagMirrorSet'),
  resource('operator.openshift.io/v1alpha1', 'ImageContentSourcePolicy', 'imagecontentsourcepolicies'),
  resource(CONFIG_API, 'Image'),
  resource(CONFIG_API, 'ClusterImagePolicy', 'clusterimagepolicies'),
  resource(CONFIG_API, 'ImagePolicy', 'imagepolicies'),
  resource(CONFIG_API, 'Node'),
  resource(CONFIG_API, 'FeatureGate'),
  resource(CONFIG_API, 'ClusterVersion'),
];

export const BUILT_IN_LABEL = `${GROUP}/mco-built-in`;

/** On a KubeletConfig or ContainerRuntimeConfig: what follows the dash in the names of its configs. */
export const SUFFIX_ANNOTATION = `${GROUP}/mc-name-suffix`;

export function isGeneratorObject({ apiVersion, kind }: { apiVersion?: unknown; kind?: unknown }): boolean {
  return GENERATOR_RESOURCES.some((each) => each.kind === kind && each.apiVersion === apiVersion);
}

/** `KubeletConfig/tune`. OpenShift's Node is `Node.config/cluster`, to tell it from a machine. */
export function labelOf({ kind, metadata: { namespace, name } }: KubeObject): string {
  return [kind === 'Node' ? 'Node.config' : kind, kind === 'ImagePolicy' && namespace, name].filter(Boolean).join('/');
}

export function kindOfLabel(label: string): string {
  return label.split(/[./]/, 1).join('');
}

export const GENERATOR_KEYS = KIND_KEYS.filter((key) => isGeneratorObject(KINDS[key]));
