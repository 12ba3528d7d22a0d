import { findCondition, type Node, type Pod } from '../api/kubernetes.js';
import type { HealthCheck, UpdateProgress } from '../api/node-protocol.js';
import { kubeletProblem } from '../api/node-state.js';
import { activeCheck, hostProblemOf, stageOf } from '../pool/node.js';
import { findNamed, type Snapshot } from '../pool/snapshot.js';
import { haltOf } from '../pool/state.js';

export function isPodReady(pod: Pod): boolean {
  return !pod.metadata.deletionTimestamp && findCondition(pod, 'Ready')?.status === 'True';
}

/** `namespace/name` of the DaemonSet that runs the pod. */
export function daemonSetOf({ metadata }: Pod): string | undefined {
  const owner = metadata.ownerReferences?.find(({ kind }) => kind === 'DaemonSet');
  return owner && `${metadata.namespace}/${owner.name}`;
}

export function readyDaemonSets(pods: Pod[]): string[] {
  return [...new Set(pods.filter(isPodReady).flatMap((pod) => daemonSetOf(pod) ?? []))].sort();
}

/** The first check that an updated node fails. `pods` are the node's own. */
export function healthProblem(
  { kubeletProblem, daemonSets = [] }: { kubeletProblem?: string; daemonSets?: string[] },
  pods: Pod[],
  daemonSetExists: (key: string) => boolean,
): string | undefined {
  if (kubeletProblem) return `the node's condition ${kubeletProblem}`;
  const ready = readyDaemonSets(pods);
  for (const key of daemonSets.filter((each) => !ready.includes(each))) {
    const pod = pods.find((each) => daemonSetOf(each) === key);
    if (pod) return `pod ${pod.metadata.name} of DaemonSet ${key} is not ready`;
    if (daemonSetExists(key)) return `DaemonSet ${key} has no pod on the node`;
  }
  return undefined;
}

export interface HealthFacts {
  check: HealthCheck;
  stage?: UpdateProgress['stage'];
  problem?: string;
  /** Set while the kubelet has not been heard since the update: the time by which it should be. */
  heartbeatDue?: number;
  /** Whether a node that failed may still pass. Not before the pool has recorded its halt, or that would be lost. */
  mayRecover: boolean;
  now: Date;
}

/** What the verdict on a node's update rests on, apart from its kubelet's heartbeat. Unset if it has no check. */
export function healthFacts(snapshot: Snapshot, node: Node, pods: Pod[], now: Date): HealthFacts | undefined {
  const check = activeCheck(node);
  if (!check) return undefined;
  const stage = stageOf(node, check);
  const pool = findNamed(snapshot.pools, snapshot.nodes.get(node.metadata.name)?.pool);
  const halt = pool && haltOf(pool, check.config);
  const onHost = stage && hostProblemOf(node);
  const subject = { kubeletProblem: kubeletProblem(node), daemonSets: check.daemonSets };
  const problem = onHost ?? (stage === 'Reverted' ? undefined : healthProblem(subject, pods, snapshot.daemonSetExists));
  return { check, stage, problem, mayRecover: !pool || (halt !== undefined && !halt.revertedTo), now };
}

export function healthDeadline({ check, problem, heartbeatDue = 0 }: HealthFacts): number | undefined {
  if (!check.startedAt || check.verdict) return undefined;
  // A node with nothing else against it gets the time for one heartbeat, however late the controller began to listen.
  return Math.max(Date.parse(check.startedAt) + check.timeoutSeconds * 1000, problem ? 0 : heartbeatDue);
}

/** The check as it should stand now: the same object if nothing has changed. */
export function judgeHealth(facts: HealthFacts): HealthCheck {
  const { check, stage, heartbeatDue, mayRecover, now } = facts;
  const problem =
    facts.problem ?? (heartbeatDue === undefined ? undefined : 'the kubelet has sent no heartbeat since the update');
  const passes = stage === 'AwaitingHealth' && problem === undefined;
  if (check.verdict === 'Healthy' || (check.verdict === 'Failed' && !(passes && mayRecover))) return check;
  // Health comes before the clock, so that a controller which was away fails no node that is fine.
  if (passes) return { ...check, verdict: 'Healthy', failedCheck: undefined };
  const fail = (failedCheck: string): HealthCheck => ({ ...check, verdict: 'Failed', failedCheck });
  if (stage === 'Reverted')
    return fail(facts.problem ?? 'health was never confirmed, so the guard on the host undid the update');
  const deadline = healthDeadline(facts);
  if (deadline === undefined) return stage ? { ...check, startedAt: now.toISOString() } : check;
  return now.getTime() < deadline ? check : fail(problem ?? 'the daemon did not report back from the update');
}
