/** The one view of a node, for the controller's decisions and for all that reports on them. */
import { findCondition, type Node } from '../api/kubernetes.js';
import { GRANT_TAINT } from '../api/names.js';
import {
  type DrainBlock,
  drainBlockOf,
  type GateHold,
  gateHoldOf,
  type HealthCheck,
  healthCheckOf,
  type UpdateProgress,
  updateProgressOf,
} from '../api/node-protocol.js';
import { annotationOf, hasTaint, isDegraded, isDone, kubeletProblem, openRequest } from '../api/node-state.js';
import type { MachineConfigPool } from '../api/pool.js';
import { compareText } from '../order.js';
import { owedPoolLabels, poolOfNode } from '../rollout/membership.js';
import { truncateMessage } from '../status/conditions.js';

/** How the reason of a drifted node starts, from upstream's daemon and from ours. */
const DRIFT_WORDS = 'unexpected on-disk state';
const MASTER_LABELS = ['master', 'control-plane', 'arbiter'].map((role) => `node-role.kubernetes.io/${role}`);

export type NodePhase = 'Failed' | 'Drifted' | 'Unavailable' | 'Updating' | 'Waiting' | 'Updated' | 'Unmanaged';

/** A heartbeat changes none of it. */
export interface NodeView {
  name: string;
  pool?: string;
  /** The custom pools that all select the node, which is then in none. */
  conflict?: string[];
  /** A custom pool that selects this master, and so does not get it. */
  overruled?: string;
  /** It votes in the control plane's quorum, whichever pool it is in. */
  master: boolean;
  zone?: string;
  created: string;
  current: string;
  desired: string;
  state: string;
  reason: string;
  done: boolean;
  degraded: boolean;
  /** Degraded because its disk differs from its config. */
  drifted: boolean;
  cordoned: boolean;
  kubeletProblem?: string;
  /** Not Ready. A node with any other kubelet problem is still serving. */
  down: boolean;
  /** It was given a target or let go for a repair, and is not back yet. */
  inFlight: boolean;
  drain?: 'requested' | 'done';
  drainBlock?: DrainBlock;
  /** Why the gate last refused to let it leave service. */
  hold?: GateHold;
  /** The health check of the desired config, and how far the daemon is with that attempt. */
  check?: HealthCheck;
  stage?: UpdateProgress['stage'];
  /** Why its desired config halts the pool: it failed the health check or, with none, the host had to undo it. */
  haltCause?: string;
  /** The DaemonSets whose pods were ready before the node was last given a target, where that was recorded. */
  daemonSets?: string[];
  /** What its daemon is waiting for at the gate: a drain, or leave to disrupt without one. */
  asks?: 'drain' | 'token';
  token?: string;
  /** The gate has let it leave service. */
  granted: boolean;
  /** A person has asked for a repair. */
  repairByHand: boolean;
  /** Parts of its config that have no effect on it. */
  leftOut?: string;
}

/** The node's health check, if it is for the desired config. */
export function activeCheck(node: Node): HealthCheck | undefined {
  const check = healthCheckOf(node);
  return check?.config === annotationOf(node, 'desiredConfig') ? check : undefined;
}

export function stageOf(node: Node, check: HealthCheck | undefined): UpdateProgress['stage'] | undefined {
  const progress = updateProgressOf(node);
  if (check) return progress?.attempt === check.attempt ? progress.stage : undefined;
  return progress?.stage === 'Reverted' && progress.config === annotationOf(node, 'desiredConfig')
    ? 'Reverted'
    : undefined;
}

function haltCauseOf(node: Node, check: HealthCheck | undefined): string | undefined {
  if (check) return check.verdict === 'Failed' ? (check.failedCheck ?? 'unknown') : undefined;
  return stageOf(node, check) && (hostProblemOf(node) ?? 'the host undid the update');
}

/** What the daemon says is wrong with its update. It ends up in the pool's status, so it is cut and redacted. */
export function hostProblemOf(node: Node): string | undefined {
  const problem = updateProgressOf(node)?.problem;
  return problem ? truncateMessage(String(problem)) : undefined;
}

export function viewOf(node: Node, pools: MachineConfigPool[]): NodeView {
  const { name } = node.metadata;
  // Labels that are on their way count already, so that the node is never given worker's config meanwhile.
  const labels = { ...node.metadata.labels, ...owedPoolLabels(node, pools) };
  const { pool: { metadata: pool } = {}, conflict, overruled } = poolOfNode({ metadata: { name, labels } }, pools);
  const [current, desired] = [annotationOf(node, 'currentConfig'), annotationOf(node, 'desiredConfig')];
  const request = annotationOf(node, 'desiredDrain');
  const answered = request === '' || request === annotationOf(node, 'lastAppliedDrain');
  const draining = request.startsWith('drain-');
  const token = annotationOf(node, 'disruptionRequested');
  const granted = hasTaint(node, GRANT_TAINT);
  const tokenIsOpen = token !== '' && !draining && !(granted && token === annotationOf(node, 'disruptionGranted'));
  const asks = openRequest(node) === 'drain' ? 'drain' : tokenIsOpen ? 'token' : undefined;
  const check = activeCheck(node);
  const recorded = annotationOf(node, 'readyDaemonSets');
  return {
    name,
    pool: pool?.name,
    conflict,
    overruled,
    master: pool?.name === 'master' || pool?.name === 'arbiter' || MASTER_LABELS.some((label) => label in labels),
    zone: labels['topology.kubernetes.io/zone'],
    created: node.metadata.creationTimestamp ?? '',
    current,
    desired,
    state: annotationOf(node, 'state'),
    reason: annotationOf(node, 'reason'),
    done: isDone(node),
    degraded: isDegraded(node),
    drifted: isDegraded(node) && annotationOf(node, 'reason').includes(DRIFT_WORDS),
    cordoned: node.spec?.unschedulable === true,
    kubeletProblem: kubeletProblem(node),
    down: (findCondition(node, 'Ready')?.status ?? 'True') !== 'True',
    inFlight: (desired !== '' && desired !== current) || draining || !answered || granted,
    drain: draining ? (answered ? 'done' : 'requested') : undefined,
    drainBlock: draining && !answered ? drainBlockOf(node) : undefined,
    hold: asks && gateHoldOf(node),
    check,
    stage: stageOf(node, check),
    haltCause: haltCauseOf(node, check),
    daemonSets: check?.daemonSets ?? (recorded ? recorded.split(',') : undefined),
    asks,
    token: token || undefined,
    granted,
    repairByHand: annotationOf(node, 'repairRequested') !== '',
    leftOut: annotationOf(node, 'leftOut') || undefined,
  };
}

export const isReady = (node: NodeView): boolean => !node.cordoned && node.kubeletProblem === undefined;

export const hasFailed = (node: NodeView): boolean => node.degraded || node.check?.verdict === 'Failed';

/** Until its daemon has spoken, nobody knows what a node is on, or would act on a target. */
export const hasDaemon = (node: NodeView): boolean => node.state !== '' || node.current !== '';

/** Out of service, or free to leave it at any moment. */
export const isOut = (node: NodeView): boolean => node.inFlight || node.state === 'Working' || !isReady(node);

/** Not Done on its config, apart from a node that has yet to be given one. */
export const isUnsettled = (node: NodeView): boolean => node.desired !== '' && !node.done;

/** As upstream, a drifted node counts too: the rollout stops rather than spread over a pool that is already wrong. */
export const usesBudget = (node: NodeView): boolean => isOut(node) || node.degraded || isUnsettled(node);

/** Done and in service, with nothing to ask or to report. */
export function isAtRest(node: NodeView): boolean {
  const { done, asks, stage, haltCause, leftOut } = node;
  return done && !usesBudget(node) && !hasFailed(node) && !asks && !stage && haltCause === undefined && !leftOut;
}

/** The order in which nodes get their turn: zone by zone, nodes in no zone last, then oldest first. */
export function compareNodes(a: NodeView, b: NodeView): number {
  return (
    Number(a.zone === undefined) - Number(b.zone === undefined) ||
    compareText(a.zone ?? '', b.zone ?? '') ||
    compareText(a.created, b.created) ||
    compareText(a.name, b.name)
  );
}

/** `target` is that of the node's pool. */
export function phaseOf(node: NodeView, target: string | undefined): NodePhase {
  if (node.conflict) return 'Unmanaged';
  if (node.drifted) return 'Drifted';
  // The verdict counts by itself, since a node that has lost its network cannot say that it failed.
  if (node.degraded || (node.check?.verdict === 'Failed' && !node.done)) return 'Failed';
  if (isUnsettled(node)) return 'Updating';
  if (!node.pool) return 'Unmanaged';
  if (!isReady(node) || !hasDaemon(node)) return 'Unavailable';
  return node.desired && node.desired === target ? 'Updated' : 'Waiting';
}

/** Where a node goes if its update is given up. `completed` is the last config that the whole pool reached. */
export function originOf(node: NodeView, completed: string | undefined): string {
  if (!node.inFlight) return node.current;
  // A node on its way back from a failed config says that it is on that one.
  return node.check?.previous || (node.desired === completed ? completed : node.current);
}
