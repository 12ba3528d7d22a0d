/** The controller's half of upstream's handshake: what a daemon's request needs, and which pods stand in its way. */
import { findCondition, type Node, type Pod } from '../api/kubernetes.js';
import type { DrainBlock } from '../api/node-protocol.js';
import { annotationOf } from '../api/node-state.js';
import { daemonSetOf } from './health.js';

export const MIRROR_POD_ANNOTATION = 'kubernetes.io/config.mirror';
export const DRAIN_SLOW_MS = 600_000;
export const DRAIN_FAILED_MS = 3_600_000;

/** What the daemon has asked for and not yet been given. */
export function openRequest(node: Node): 'drain' | 'uncordon' | undefined {
  const request = annotationOf(node, 'desiredDrain');
  if (request === annotationOf(node, 'lastAppliedDrain')) return undefined;
  if (request.startsWith('uncordon-')) return 'uncordon';
  return request.startsWith('drain-') && !isCalledOff(node) ? 'drain' : undefined;
}

/** The node was sent back before its drain ended. No further pod is evicted while its daemon catches up. */
function isCalledOff(node: Node): boolean {
  const desired = annotationOf(node, 'desiredConfig');
  return (
    desired === annotationOf(node, 'currentConfig') &&
    annotationOf(node, 'state') !== 'Done' &&
    annotationOf(node, 'desiredDrain') !== `drain-${desired}`
  );
}

/** Whether the node's cordon is a drain's, and so to be lifted. Upstream's drains leave no mark but their answer. */
export function isCordonedByDrain(node: Node): boolean {
  const mark = annotationOf(node, 'cordonedBy');
  const ours = mark ? mark === 'controller' : annotationOf(node, 'lastAppliedDrain').startsWith('drain-');
  return node.spec?.unschedulable === true && ours;
}

/** When a deleted pod's grace period ends. */
export function graceEnds(pod: Pod): number | undefined {
  return pod.metadata.deletionTimestamp ? Date.parse(pod.metadata.deletionTimestamp) : undefined;
}

/** The pods that must go before the node counts as drained. */
export function podsInTheWay(node: Node, pods: Pod[], now: Date): Pod[] {
  const kubeletIsGone = (findCondition(node, 'Ready')?.status ?? 'True') !== 'True';
  return pods.filter((pod) => {
    if (daemonSetOf(pod) || pod.metadata.annotations?.[MIRROR_POD_ANNOTATION] !== undefined) return false;
    const ends = graceEnds(pod);
    if (ends === undefined) return true;
    const finished = pod.status?.phase === 'Succeeded' || pod.status?.phase === 'Failed';
    // Only a kubelet removes a deleted pod, so without one the wait would never end.
    return !finished && !(kubeletIsGone && ends <= now.getTime());
  });
}

/** When a drain that is still held up needs a person. */
export function drainFailsAt(block: DrainBlock | undefined): number | undefined {
  return block?.since ? Date.parse(block.since) + DRAIN_FAILED_MS : undefined;
}

export function hasDrainFailed(block: DrainBlock | undefined, now: Date): boolean {
  return (drainFailsAt(block) ?? Number.POSITIVE_INFINITY) <= now.getTime();
}
