/** Whether a node can run pods as well as it did before a change, and the verdict on that change. */
import { findCondition, type Pod } from '../api/kubernetes.js';
import type { HealthCheck } from '../api/node-protocol.js';
import type { MachineConfigPool } from '../api/pool.js';
import type { NodeView } from '../pool/node.js';
import { findNamed, type Snapshot } from '../pool/snapshot.js';
import { haltOf, rolloutTime } from '../pool/state.js';

export const MIRROR_POD_ANNOTATION = 'kubernetes.io/config.mirror';

/** A static pod is named after its manifest and its node. These are the names of kubeadm, RKE2 and OpenShift. */
const QUORUM_POD = /\/(etcd|kube-apiserver)-/;
const CONTROL_PLANE_POD = /\/(etcd|kube-apiserver|kube-controller-manager|(openshift-)?kube-scheduler)-/;

/** Where the health check is off. */
const LOST_AFTER_MS = 30 * 60_000;
const DAEMON_ANSWERS_MS = 60_000;

export const podKey = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;

export function isPodReady(pod: Pod): boolean {
  return !pod.metadata.deletionTimestamp && findCondition(pod, 'Ready')?.status === 'True';
}

export const isStaticPod = (pod: Pod): boolean => pod.metadata.annotations?.[MIRROR_POD_ANNOTATION] !== undefined;

/** `namespace/name` of the DaemonSet that runs the pod. */
export function daemonSetOf({ metadata }: Pod): string | undefined {
  const owner = metadata.ownerReferences?.find(({ kind }) => kind === 'DaemonSet');
  return owner && `${metadata.namespace}/${owner.name}`;
}

export function readyDaemonSets(pods: Pod[]): string[] {
  return [...new Set(pods.filter(isPodReady).flatMap((pod) => daemonSetOf(pod) ?? []))].sort();
}

export const readyStaticPods = (pods: Pod[]): string[] => pods.filter(isStaticPod).filter(isPodReady).map(podKey);

/** Whether `healthProblem` needs the node's pods. */
export function judgesPods({ baseline }: Pick<NodeView, 'baseline'>): boolean {
  return Boolean(baseline?.daemonSets.length || baseline?.staticPods?.length);
}

/** A config may remove a static pod on purpose, but not one of the control plane's. */
function staticPodProblem(expected: string[], pods: Pod[]): string | undefined {
  for (const key of expected) {
    const pod = pods.find((each) => podKey(each) === key);
    if (pod ? !isPodReady(pod) : CONTROL_PLANE_POD.test(key))
      return `static pod ${key} is ${pod ? 'not ready' : 'gone'}`;
  }
  return undefined;
}

/** Why a master that is Ready may still be missing from the quorum. `pods` are its own, if they have been read. */
export function quorumProblem({ baseline }: NodeView, pods: Pod[] | undefined): string | undefined {
  if (!pods) return 'its pods have not been read yet';
  const expected = [...pods.filter(isStaticPod).map(podKey), ...(baseline?.staticPods ?? [])];
  return staticPodProblem(
    expected.filter((key) => QUORUM_POD.test(key)),
    pods,
  );
}

/** The first check that an updated node fails. `pods` are the node's own. */
export function healthProblem(
  { hostProblem, kubeletProblem, pressure, baseline }: NodeView,
  pods: Pod[],
  daemonSetExists: (key: string) => boolean,
): string | undefined {
  if (hostProblem) return hostProblem.message;
  if (kubeletProblem) return `the node's condition ${kubeletProblem}`;
  const newPressure = pressure.find((type) => !baseline?.pressure?.includes(type));
  if (newPressure) return `the node's condition ${newPressure} is True`;
  const ready = readyDaemonSets(pods);
  for (const key of (baseline?.daemonSets ?? []).filter((each) => !ready.includes(each))) {
    const pod = pods.find((each) => daemonSetOf(each) === key);
    if (pod) return `pod ${pod.metadata.name} of DaemonSet ${key} is not ready`;
    if (daemonSetExists(key)) return `DaemonSet ${key} has no pod on the node`;
  }
  return staticPodProblem(baseline?.staticPods ?? [], pods);
}

/** When a node that is down in the middle of an operation counts as lost. A daemon that still answers gets the full time again. */
export function lostAt(node: NodeView, pool: MachineConfigPool): number | undefined {
  const { downSince, inFlight, orderedAt = 0, hasHeard } = node;
  if (!downSince || !inFlight) return undefined;
  const patience = rolloutTime(pool, 'healthTimeout') || LOST_AFTER_MS;
  return Math.max(
    Date.parse(downSince) + patience,
    orderedAt + (hasHeard ? patience : Math.min(patience, DAEMON_ANSWERS_MS)),
  );
}

/** Since when a lost node has not been Ready. Unset for any other. */
export function lostSince(node: NodeView, pool: MachineConfigPool | undefined, now: Date): string | undefined {
  return now.getTime() >= ((pool && lostAt(node, pool)) ?? Number.POSITIVE_INFINITY) ? node.downSince : undefined;
}

export interface HealthFacts {
  check: HealthCheck;
  stage?: NodeView['stage'];
  problem?: string;
  /** Waiting will not cure the problem. */
  isDefinite?: boolean;
  /** Set while the kubelet has not been heard since the update: the time by which it should be. */
  heartbeatDue?: number;
  /** Whether a node that failed may still pass. Not before the pool has recorded its halt, or that would be lost. */
  mayRecover: boolean;
  now: Date;
}

function definiteProblem({ stage, hostProblem, problem }: NodeView): string | undefined {
  if (stage === 'Reverted')
    return hostProblem?.message ?? 'health was never confirmed, so the guard on the host undid the update';
  if (stage === 'AwaitingHealth') return hostProblem?.definite ? hostProblem.message : undefined;
  // The service did not start on the new files, and each retry would restart it again.
  return stage && problem?.reason === 'ServiceActionFailed' ? problem.message : undefined;
}

/** What the verdict on a node's update rests on, apart from its kubelet's heartbeat. Unset if it has no check. */
export function healthFacts(snapshot: Snapshot, node: NodeView, pods: Pod[], now: Date): HealthFacts | undefined {
  const { check, stage } = node;
  if (!check || node.foreign) return undefined;
  const pool = findNamed(snapshot.pools, node.pool);
  const halt = pool && haltOf(pool, node.desired);
  const definite = definiteProblem(node);
  const problem = definite ?? healthProblem(node, pods, snapshot.daemonSetExists);
  const mayRecover = !pool || (halt !== undefined && !halt.revertedTo);
  return { check, stage, problem, isDefinite: definite !== undefined, mayRecover, now };
}

export function healthDeadline({ check, problem, heartbeatDue = 0 }: HealthFacts): number | undefined {
  if (!check.startedAt || check.verdict) return undefined;
  // A node with nothing else against it gets the time for one heartbeat, however late the controller began to listen.
  return Math.max(Date.parse(check.startedAt) + check.timeoutSeconds * 1000, problem ? 0 : heartbeatDue);
}

/** The check as it should stand now: the same object if nothing has changed. */
export function judgeHealth(facts: HealthFacts): HealthCheck {
  const { check, stage, isDefinite, heartbeatDue, mayRecover, now } = facts;
  const problem =
    facts.problem ?? (heartbeatDue === undefined ? undefined : 'the kubelet has sent no heartbeat since the update');
  const passes = stage === 'AwaitingHealth' && problem === undefined;
  if (check.verdict === 'Healthy' || (check.verdict === 'Failed' && !(passes && mayRecover))) return check;
  // Health comes before the clock, so that a controller which was away fails no node that is fine.
  if (passes) return { ...check, verdict: 'Healthy', failedCheck: undefined };
  const failedCheck = problem ?? 'the daemon did not report back from the update';
  const deadline = healthDeadline(facts);
  if (isDefinite || now.getTime() >= (deadline ?? Number.POSITIVE_INFINITY))
    return { ...check, verdict: 'Failed', failedCheck };
  return stage && deadline === undefined ? { ...check, startedAt: now.toISOString() } : check;
}
