import { findCondition, type Node } from './kubernetes.js';
import { NodeAnnotation } from './names.js';

export type DaemonState = 'Done' | 'Working' | 'Degraded' | 'Unreconcilable';

/** An annotation's value, or the empty string, which the protocol treats as absent. */
export function annotationOf(node: Node, name: keyof typeof NodeAnnotation): string {
  return node.metadata.annotations?.[NodeAnnotation[name]] ?? '';
}

export function isDone(node: Node): boolean {
  const current = annotationOf(node, 'currentConfig');
  return (
    current !== '' &&
    current === annotationOf(node, 'desiredConfig') &&
    annotationOf(node, 'state') === 'Done' &&
    annotationOf(node, 'currentImage') === annotationOf(node, 'desiredImage')
  );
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

/** What the daemon has asked for in `desiredDrain` and not yet been given. */
export function openRequest(node: Node): 'drain' | 'uncordon' | undefined {
  const [request, desired] = [annotationOf(node, 'desiredDrain'), annotationOf(node, 'desiredConfig')];
  if (request === annotationOf(node, 'lastAppliedDrain')) return undefined;
  if (request.startsWith('uncordon-')) return 'uncordon';
  // The node was sent back before its drain ended. No further pod is evicted while its daemon catches up.
  const isCalledOff =
    desired === annotationOf(node, 'currentConfig') &&
    annotationOf(node, 'state') !== 'Done' &&
    request !== `drain-${desired}`;
  return request.startsWith('drain-') && !isCalledOff ? 'drain' : undefined;
}

export function hasTaint(node: Node, key: string): boolean {
  return node.spec?.taints?.some((taint) => taint.key === key) ?? false;
}
