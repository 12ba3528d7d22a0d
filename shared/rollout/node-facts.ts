import type { Node } from '../api/kubernetes.js';
import {
  type DrainBlock,
  drainBlockOf,
  type HealthCheck,
  healthCheckOf,
  type UpdateProgress,
  updateProgressOf,
} from '../api/node-protocol.js';
import { annotationOf, isDegraded, isDone, kubeletProblem } from '../api/node-state.js';

/** All that a pool's decisions read of a Node. A heartbeat changes none of it. */
export interface NodeFacts {
  name: string;
  zone?: string;
  created: string;
  current: string;
  desired: string;
  state: string;
  reason: string;
  done: boolean;
  degraded: boolean;
  cordoned: boolean;
  kubeletProblem?: string;
  /** It holds a place in the budget: it was aimed or let go for a repair, and is not back yet. */
  inFlight: boolean;
  drain?: 'requested' | 'done';
  drainBlock?: DrainBlock;
  /** The health check of the desired config, and how far the daemon is with that attempt. */
  check?: HealthCheck;
  stage?: UpdateProgress['stage'];
  /** The DaemonSets whose pods were ready before the node was last aimed, where that was recorded. */
  daemonSets?: string[];
  /** A repair that waits for a place in the budget. `byHand`: a person asked for it. */
  repair?: { token: string; byHand: boolean };
}

/** The node's health check, if it is for the desired config. */
export function activeCheck(node: Node): HealthCheck | undefined {
  const check = healthCheckOf(node);
  return check?.config === annotationOf(node, 'desiredConfig') ? check : undefined;
}

export function stageOf(node: Node, check: HealthCheck | undefined): UpdateProgress['stage'] | undefined {
  const progress = check && updateProgressOf(node);
  return progress?.attempt === check?.attempt ? progress?.stage : undefined;
}

export function factsOf(node: Node): NodeFacts {
  const [current, desired] = [annotationOf(node, 'currentConfig'), annotationOf(node, 'desiredConfig')];
  const request = annotationOf(node, 'desiredDrain');
  const answered = request === '' || request === annotationOf(node, 'lastAppliedDrain');
  const draining = request.startsWith('drain-');
  const token = annotationOf(node, 'disruptionRequested');
  const granted = token !== '' && token === annotationOf(node, 'disruptionGranted');
  const check = activeCheck(node);
  const recorded = annotationOf(node, 'readyDaemonSets');
  return {
    name: node.metadata.name,
    zone: node.metadata.labels?.['topology.kubernetes.io/zone'],
    created: node.metadata.creationTimestamp ?? '',
    current,
    desired,
    state: annotationOf(node, 'state'),
    reason: annotationOf(node, 'reason'),
    done: isDone(node),
    degraded: isDegraded(node),
    cordoned: node.spec?.unschedulable === true,
    kubeletProblem: kubeletProblem(node),
    inFlight: (desired !== '' && desired !== current) || draining || !answered || granted,
    drain: draining ? (answered ? 'done' : 'requested') : undefined,
    drainBlock: draining && !answered ? drainBlockOf(node) : undefined,
    check,
    stage: stageOf(node, check),
    daemonSets: check?.daemonSets ?? (recorded ? recorded.split(',') : undefined),
    repair: token && !granted ? { token, byHand: annotationOf(node, 'repairRequested') !== '' } : undefined,
  };
}

export const isReady = (node: NodeFacts): boolean => !node.cordoned && node.kubeletProblem === undefined;

export const hasFailed = (node: NodeFacts): boolean => node.degraded || node.check?.verdict === 'Failed';

/** Until its daemon has spoken, nobody knows what a node is on, or would act on a target. */
export const hasDaemon = (node: NodeFacts): boolean => node.state !== '' || node.current !== '';

/** Out of service, or free to leave it at any moment. */
export const isDown = (node: NodeFacts): boolean => node.inFlight || node.state === 'Working' || !isReady(node);

/** Not Done on its config, apart from a node that has yet to be given one. */
export const isUnsettled = (node: NodeFacts): boolean => node.desired !== '' && !node.done;

/** As upstream, a drifted node counts too: the rollout stops rather than spread over a pool that is already wrong. */
export const usesBudget = (node: NodeFacts): boolean => isDown(node) || node.degraded || isUnsettled(node);

/** Where a node goes if its update is given up. `completed` is the last config that the whole pool reached. */
export function originOf(node: NodeFacts, completed: string | undefined): string {
  if (!node.inFlight) return node.current;
  // A node on its way back from a failed config says that it is on that one.
  return node.check?.previous || (node.desired === completed ? completed : node.current);
}
