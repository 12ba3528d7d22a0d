import { findCondition, type Node } from './kubernetes.js';
import { NodeAnnotation } from './names.js';

export type DaemonState = 'Done' | 'Working' | 'Degraded' | 'Unreconcilable';

/** An annotation's value, or the empty string, which the protocol treats as absent. */
export function annotationOf(node: Node, name: keyof typeof NodeAnnotation): string {
  return node.metadata.annotations?.[NodeAnnotation[name]] ?? '';
}

/** What the Node's annotations say, as other tools see it. */
export function isDone(node: Node): boolean {
  const current = annotationOf(node, 'currentConfig');
  return current !== '' && current === annotationOf(node, 'desiredConfig') && annotationOf(node, 'state') === 'Done';
}

export function isDegraded(node: Node): boolean {
  const state = annotationOf(node, 'state');
  return state === 'Degraded' || state === 'Unreconcilable';
}

const HEALTHY_CONDITIONS = { Ready: 'True', DiskPressure: 'False', NetworkUnavailable: 'False' } as const;

/** The first kubelet condition that is wrong, such as `Ready is False`. A missing condition counts as fine. */
export function kubeletProblem(node: Node): string | undefined {
  for (const [type, healthy] of Object.entries(HEALTHY_CONDITIONS)) {
    const status = findCondition(node, type)?.status ?? healthy;
    if (status !== healthy) return `${type} is ${status}`;
  }
  return undefined;
}

export function isHealthy(node: Node): boolean {
  return !node.spec?.unschedulable && kubeletProblem(node) === undefined;
}

/** These evict pods, but the node still serves. They count against an update, and do not use the pool's budget. */
export const PRESSURE_CONDITIONS = ['MemoryPressure', 'PIDPressure'];

/** Whether the node's cordon is a drain's, and so to be lifted. Upstream's drains leave no mark but their answer. */
export function isCordonedByDrain(node: Node): boolean {
  const mark = annotationOf(node, 'cordonedBy');
  const ours = mark ? mark === 'controller' : annotationOf(node, 'lastAppliedDrain').startsWith('drain-');
  return node.spec?.unschedulable === true && ours;
}

export function hasTaint(node: Node, key: string): boolean {
  return node.spec?.taints?.some((taint) => taint.key === key) ?? false;
}
