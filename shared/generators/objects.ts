/** The kinds that MachineConfigs are generated from. */

import { KIND_KEYS, KINDS, type Kind, type KindKey, kindOf } from '../api/kinds.js';
import type { Condition, KubeObject } from '../api/kubernetes.js';
import { GROUP } from '../api/names.js';
import type { MachineConfigPool } from '../api/pool.js';

/** The spec is unchecked until a generator reads it. */
export interface GeneratorObject extends KubeObject {
  metadata: KubeObject['metadata'] & { finalizers?: string[] };
  spec?: unknown;
  status?: { observedGeneration?: number; conditions?: Condition[]; [field: string]: unknown };
}

export const GENERATOR_KEYS = KIND_KEYS.filter((key): key is Exclude<KindKey, 'pods'> => KINDS[key].generator === true);
export const GENERATOR_RESOURCES = GENERATOR_KEYS.map((key): Kind => KINDS[key]);

export const BUILT_IN_LABEL = `${GROUP}/mco-built-in`;

/** On a KubeletConfig or ContainerRuntimeConfig: what follows the dash in the names of its configs. */
export const SUFFIX_ANNOTATION = `${GROUP}/mc-name-suffix`;

export function isGeneratorObject(object: { apiVersion?: unknown; kind?: unknown }): boolean {
  return kindOf(object)?.generator === true;
}

/** `KubeletConfig/tune`. OpenShift's Node is `Node.config/cluster`, to tell it from a machine. */
export function labelOf({ kind, metadata: { namespace, name } }: KubeObject): string {
  return [kind === 'Node' ? 'Node.config' : kind, kind === 'ImagePolicy' && namespace, name].filter(Boolean).join('/');
}

export function kindOfLabel(label: string): string {
  return label.split(/[./]/, 1).join('');
}

/** The role whose base configs a pool gets. */
export const baseRoleOf = ({ metadata: { name } }: MachineConfigPool): string =>
  name === 'master' || name === 'arbiter' ? name : 'worker';
