/** Which pods stand in the way of a drain, and when a drain that is held up needs a person. */

import { timestamp } from '../api/conditions.js';
import { findCondition, type Node, type Pod, type PodDisruptionBudget } from '../api/kubernetes.js';
import type { DrainBlock } from '../api/node-protocol.js';
import { matchesSelector } from '../api/selector.js';
import { compareText } from '../order.js';
import { daemonSetOf, isPodReady, isStaticPod } from './health.js';

export const SAFE_TO_EVICT_ANNOTATION = 'cluster-autoscaler.kubernetes.io/safe-to-evict';

const CORDON_TAINT = 'node.kubernetes.io/unschedulable';
const MAX_ROUNDS = 3;
export const DRAIN_SLOW_MS = 600_000;
export const DRAIN_FAILED_MS = 3_600_000;

/** The block to store, which keeps the time at which the drain was first held up. */
export function blockSince(
  block: DrainBlock | undefined,
  earlier: DrainBlock | undefined,
  now: Date,
): DrainBlock | null {
  return block ? { ...block, since: earlier?.since ?? timestamp(now) } : null;
}

const isFinished = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';

/** When a deleted pod's grace period ends. */
export function graceEnds(pod: Pod): number | undefined {
  return pod.metadata.deletionTimestamp ? Date.parse(pod.metadata.deletionTimestamp) : undefined;
}

/** The pods that must go before the node counts as drained. A DaemonSet's stay, unless the DaemonSet is gone. */
export function podsInTheWay(
  node: Node,
  pods: Pod[],
  now: Date,
  daemonSetExists = (_key: string): boolean => true,
): Pod[] {
  const kubeletIsGone = (findCondition(node, 'Ready')?.status ?? 'True') !== 'True';
  return pods.filter((pod) => {
    const daemonSet = daemonSetOf(pod);
    if ((daemonSet && daemonSetExists(daemonSet)) || isStaticPod(pod)) return false;
    const ends = graceEnds(pod);
    if (ends === undefined) return true;
    // Only a kubelet removes a deleted pod, so without one the wait would never end.
    return !isFinished(pod) && !(kubeletIsGone && ends <= now.getTime());
  });
}

export function budgetSelects({ metadata, spec }: PodDisruptionBudget, pod: Pod): boolean {
  return (
    (metadata.namespace ?? 'default') === (pod.metadata.namespace ?? 'default') &&
    matchesSelector(spec?.selector, pod.metadata.labels)
  );
}

export const IRREPLACEABLE =
  `it has no controller, so nothing would make it again; delete it, annotate it ${SAFE_TO_EVICT_ANNOTATION}=true, ` +
  "or set the pool's spec.rollout.evictUnownedPods";

/**
 * Whether evicting the pod would destroy it for good. As with `kubectl drain`, such a pod holds the drain. A budget
 * that selects it shows that its author expects evictions, as with OpenShift's guard pods.
 */
export function isIrreplaceable(pod: Pod, budgets: () => PodDisruptionBudget[]): boolean {
  const { ownerReferences = [], annotations, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp || isFinished(pod) || ownerReferences.some(({ controller }) => controller)) return false;
  return annotations?.[SAFE_TO_EVICT_ANNOTATION] !== 'true' && !budgets().some((each) => budgetSelects(each, pod));
}

/**
 * The controller pod that a drain of this node must leave in place, since only a controller can end a drain. It goes
 * down with the node and returns with it. There is none while a replica is ready on a node that is not cordoned.
 */
export function lastController(
  node: string,
  controllers: Pod[],
  isCordoned: (node: string) => boolean,
): Pod | undefined {
  const living = controllers.filter((pod) => !pod.metadata.deletionTimestamp && !isFinished(pod));
  if (living.some((pod) => isPodReady(pod) && !isCordoned(pod.spec?.nodeName ?? ''))) return undefined;
  // The oldest, so that every leader keeps the same one, and not the replacement of one that was just evicted.
  const rank = (pod: Pod): string =>
    `${isPodReady(pod) ? 0 : 1} ${pod.metadata.creationTimestamp} ${pod.metadata.name}`;
  return living.filter(({ spec }) => spec?.nodeName === node).sort((a, b) => compareText(rank(a), rank(b)))[0];
}

function toleratesCordon({ spec }: Pod): boolean {
  return (spec?.tolerations ?? []).some(
    ({ key, operator, effect }) =>
      (key ? key === CORDON_TAINT : operator === 'Exists') && (!effect || effect === 'NoSchedule'),
  );
}

/**
 * Which of the pods in the way a round of a drain evicts, counting from 1. `kubectl drain` has only the first. Later ones
 * catch a pod that was being scheduled as the cordon was set, but must not chase one that keeps coming back.
 */
export function podsToEvict(inTheWay: Pod[], round: number): Pod[] {
  if (round === 1) return inTheWay;
  return round <= MAX_ROUNDS ? inTheWay.filter((pod) => !toleratesCordon(pod)) : [];
}

/** When a drain that is still held up needs a person. */
export function drainFailsAt(block: DrainBlock | undefined): number | undefined {
  return block?.since ? Date.parse(block.since) + DRAIN_FAILED_MS : undefined;
}

export function hasDrainFailed(block: DrainBlock | undefined, now: Date): boolean {
  return (drainFailsAt(block) ?? Number.POSITIVE_INFINITY) <= now.getTime();
}
