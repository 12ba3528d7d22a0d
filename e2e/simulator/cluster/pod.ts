import { findCondition, type KubeObject, type Pod } from '../../../shared/api/kubernetes.js';

export interface PodSpec {
  nodeName?: string;
  nodeSelector?: Record<string, string>;
  containers?: { name: string; image: string; command?: string[] }[];
  terminationGracePeriodSeconds?: number;
}

/** A pod with the fields that the modelled scheduler and kubelets need too. */
export interface WholePod extends Pod {
  spec?: PodSpec;
}

/** Nothing is ever pulled or run. */
export const PLACEHOLDER_CONTAINERS: PodSpec['containers'] = [{ name: 'main', image: 'registry.example/placeholder' }];

export const keyOf = ({ metadata }: KubeObject): string => `${metadata.namespace}/${metadata.name}`;

export function splitKey(key: string): [name: string, namespace: string] {
  const [namespace = '', name = ''] = key.split('/');
  return [name, namespace];
}

export const isReady = (pod: Pod): boolean => findCondition(pod, 'Ready')?.status === 'True';
export const isTerminating = (pod: Pod): boolean => pod.metadata.deletionTimestamp !== undefined;
export const isFinished = (pod: Pod): boolean => pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
export const isOfDaemonSet = (pod: Pod): boolean =>
  pod.metadata.ownerReferences?.some(({ kind }) => kind === 'DaemonSet') ?? false;

/** Whether a drain has to remove this pod. */
export function isEvictable(pod: Pod): boolean {
  return !isOfDaemonSet(pod) && !isFinished(pod) && !pod.metadata.annotations?.['kubernetes.io/config.mirror'];
}
