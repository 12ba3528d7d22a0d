/** The one view of a node, for the controller's decisions and for all that reports on them. */

import { truncateMessage } from '../api/conditions.js';
import { findCondition, type Node } from '../api/kubernetes.js';
import { type MachineConfigNode, nameIn, ordersOf, reportOf, speaksProtocol } from '../api/machine-config-node.js';
import { GRANT_TAINT, STARTUP_TAINTS } from '../api/names.js';
import { ordersInAnnotations, stateOf } from '../api/node-annotations.js';
import {
  type Baseline,
  type DrainBlock,
  type GateHold,
  type HealthCheck,
  type HostProblem,
  isDrift,
  isGranted,
  type Level,
  type MachineProblem,
  needsDrain,
  type Orders,
  openRequest,
  owesReboot,
  type Progress,
  problemOf,
  type Report,
  stageOf,
  type Wait,
} from '../api/node-protocol.js';
import { annotationOf, hasTaint, isCordonedByDrain, kubeletProblem, PRESSURE_CONDITIONS } from '../api/node-state.js';
import type { MachineConfigPool } from '../api/pool.js';
import { inputsId, owesInputs, readInputs } from '../node/inputs.js';
import { compareText } from '../order.js';
import { owedPoolLabels, poolOfNode } from './membership.js';

const MASTER_LABELS = ['master', 'control-plane', 'arbiter'].map((role) => `node-role.kubernetes.io/${role}`);
/** What cluster-autoscaler and Karpenter put on a node that they have begun to remove. */
const REMOVAL_TAINTS = ['ToBeDeletedByClusterAutoscaler', 'karpenter.sh/disrupted', 'karpenter.sh/disruption'];

/** With no `machine`, as in a dump of a cluster that upstream runs, the Node's annotations are all there is. */
export interface NodeObjects {
  node: Node;
  machine?: MachineConfigNode;
}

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
  /** Its Node was deleted at this time, and the rest is what its MachineConfigNode remembers. */
  deleted?: string;
  /** No daemon of this protocol has taken the node over, so nothing may be started on it. */
  foreign: boolean;
  current: string;
  desired: string;
  /** The last proven config that it ran, by the controller's own record. */
  provenConfig?: string;
  state: string;
  reason: string;
  problem?: MachineProblem;
  done: boolean;
  degraded: boolean;
  /** Degraded because its disk differs from its config. */
  drifted: boolean;
  cordoned: boolean;
  cordonedByDrain: boolean;
  kubeletProblem?: string;
  /** Those of PRESSURE_CONDITIONS that are true. */
  pressure: string[];
  hostProblem?: HostProblem;
  /** Not Ready. A node with any other kubelet problem is still serving. */
  down: boolean;
  downSince?: string;
  /** It was given a target or let go for a repair, and is not back yet. */
  inFlight: boolean;
  isGoingBack?: boolean;
  /** What its daemon has asked the gate for, until it acts on the answer. */
  asks?: Level;
  /** The daemon has that answer, and may act at any moment. */
  answered: boolean;
  drain?: 'requested' | 'done';
  drainBlock?: DrainBlock;
  wait?: Wait;
  /** Why the gate last refused to let it leave service. */
  hold?: GateHold;
  /** The gate has let it leave service or, with `restartOnly`, restart services. */
  granted: boolean;
  restartOnly: boolean;
  /** The health check of the desired config, and how far the daemon is with that attempt. */
  check?: HealthCheck;
  stage?: Progress['stage'];
  baseline?: Baseline;
  /** Why its desired config halts the pool: it failed the health check, or the host had to undo it. */
  haltCause?: string;
  /** A person has asked for a repair. */
  repairByHand: boolean;
  /** When it was given its present operation, and whether its daemon has taken that config up. */
  orderedAt?: number;
  hasHeard: boolean;
  /** The name of the reboot in that operation. */
  reboot?: string;
  /** The round in which that operation is its turn. With `owesRound`, it has yet to do what the round is for. */
  round?: string;
  owesRound: boolean;
  /** The name of a reboot that a person has asked for, until that begins. */
  rebootRequested?: string;
  /** Its config must be applied again, with other values. */
  staleInputs?: boolean;
  /** Its values are other than those that it last tried. */
  untriedInputs?: boolean;
  /** Its OS asks for a reboot. */
  rebootRequired: boolean;
  /** It has a start-up taint, so no workload runs on it yet. */
  unconfigured: boolean;
  /** An autoscaler is removing it. */
  leaving: boolean;
  /** Parts of its config that have no effect on it. */
  leftOut?: string;
}

/** The orders and the report, from wherever this node has them. */
export function protocolOf({ node, machine }: NodeObjects): { orders: Orders; report?: Report } {
  if (speaksProtocol(machine)) return { orders: ordersOf(machine), report: reportOf(machine) };
  const orders = ordersInAnnotations(node);
  return { orders, report: orders.inherited };
}

/** A daemon's words end up in the pool's status, so they are cut and redacted. */
function cut<T extends { message: string }>(said: T | undefined): T | undefined {
  return said && { ...said, message: truncateMessage(said.message) };
}

type GateFacts = Pick<NodeView, 'asks' | 'answered' | 'drain' | 'drainBlock' | 'hold' | 'granted' | 'restartOnly'>;

function gateFacts(node: Node, orders: Orders, report: Report | undefined): GateFacts {
  const open = openRequest(orders, report);
  const request = open ?? (report?.request?.started ? report.request : undefined);
  const isDrained = request?.started || isGranted(orders, request);
  const drain = request && needsDrain(orders, request.level) ? (isDrained ? 'done' : 'requested') : undefined;
  const taint = node.spec?.taints?.find(({ key }) => key === GRANT_TAINT);
  return {
    asks: open?.level,
    answered: isGranted(orders, open),
    drain,
    drainBlock: drain === 'requested' ? orders.drainBlock : undefined,
    hold: open && orders.hold,
    granted: taint !== undefined || orders.grant !== undefined,
    restartOnly: taint?.value === 'Restart',
  };
}

type KubeletFacts = Pick<
  NodeView,
  'cordoned' | 'cordonedByDrain' | 'kubeletProblem' | 'pressure' | 'down' | 'downSince'
>;

function kubeletFacts(node: Node): KubeletFacts {
  const ready = findCondition(node, 'Ready');
  const down = (ready?.status ?? 'True') !== 'True';
  return {
    cordoned: node.spec?.unschedulable === true,
    cordonedByDrain: isCordonedByDrain(node),
    kubeletProblem: kubeletProblem(node),
    pressure: PRESSURE_CONDITIONS.filter((type) => findCondition(node, type)?.status === 'True'),
    down,
    downSince: down ? ready?.lastTransitionTime : undefined,
  };
}

function inputFacts(node: Node, { operation }: Orders): Pick<NodeView, 'staleInputs' | 'untriedInputs'> {
  if (!operation?.query) return {};
  const [present, given] = [readInputs(operation.query, node), operation.inputs].map(inputsId);
  return { staleInputs: present !== given || undefined, untriedInputs: present !== (operation.triedInputs ?? given) };
}

export function viewOf(node: Node, pools: MachineConfigPool[], machine?: MachineConfigNode): NodeView {
  const { name } = node.metadata;
  // Labels that are on their way count already, so that the node is never given worker's config meanwhile.
  const labels = { ...node.metadata.labels, ...owedPoolLabels(node, pools) };
  const { pool: { metadata: pool } = {}, conflict, overruled } = poolOfNode({ metadata: { name, labels } }, pools);
  const { orders, report } = protocolOf({ node, machine });
  const current = report?.current ?? '';
  // The annotation is written first, by the controller or by hand, and the orders follow it.
  const desired = annotationOf(node, 'desiredConfig') || orders.desired;
  const isOrdered = desired === orders.desired;
  const gate = gateFacts(node, orders, report);
  const owes = owesReboot(orders, report) || owesInputs(orders, report);
  const inFlight =
    (desired !== '' && desired !== current) || !isOrdered || gate.granted || orders.hooks !== undefined || owes;
  const state = report ? stateOf(report, gate.granted) : '';
  const problem = cut(problemOf(orders, report));
  const hostProblem = cut(report?.hostProblem);
  const check = isOrdered ? orders.operation?.check : undefined;
  const reached = isOrdered ? stageOf(orders, report) : undefined;
  const stage = check || reached === 'Reverted' ? reached : undefined;
  // An open check turns this into its verdict. One that has passed may have judged the node after the undo.
  const isUndone = stage === 'Reverted' && (!check || check.verdict === 'Healthy');
  const undone = isUndone ? (hostProblem?.message ?? 'the host undid the update') : undefined;
  const requested = annotationOf(node, 'rebootRequested');
  const isOnImage = annotationOf(node, 'currentImage') === annotationOf(node, 'desiredImage');
  return {
    name,
    pool: pool?.name,
    conflict,
    overruled,
    master: pool?.name === 'master' || pool?.name === 'arbiter' || MASTER_LABELS.some((label) => label in labels),
    zone: labels['topology.kubernetes.io/zone'],
    created: node.metadata.creationTimestamp ?? '',
    // A new node's first config is copied to its Node before it gets another, since that decides its pool.
    foreign: machine !== undefined && (!speaksProtocol(machine) || (current !== '' && desired === '')),
    current,
    desired,
    provenConfig: orders.baseline?.config,
    state,
    reason: problem?.message ?? '',
    problem,
    done: current !== '' && current === desired && state === 'Done' && !inFlight && isOnImage,
    degraded: problem !== undefined,
    drifted: isDrift(problem),
    ...kubeletFacts(node),
    hostProblem,
    inFlight,
    isGoingBack: isOrdered ? orders.operation?.wayBack : undefined,
    wait: orders.wait,
    ...gate,
    check,
    stage,
    baseline: orders.baseline,
    haltCause: check?.verdict === 'Failed' ? (check.failedCheck ?? 'unknown') : undone,
    repairByHand: annotationOf(node, 'repairRequested') !== '',
    // An operation's id ends with its time.
    orderedAt: Date.parse(/\S+Z$/.exec(orders.operation?.id ?? '')?.[0] ?? '') || undefined,
    hasHeard: report?.desired === desired,
    reboot: orders.operation?.reboot,
    round: orders.operation?.round,
    owesRound: orders.operation?.round !== undefined && owes,
    ...inputFacts(node, orders),
    rebootRequested: (requested !== report?.rebooted && requested) || undefined,
    rebootRequired: report?.rebootRequired === true,
    unconfigured: STARTUP_TAINTS.some((key) => hasTaint(node, key)),
    leaving: node.metadata.deletionTimestamp !== undefined || REMOVAL_TAINTS.some((key) => hasTaint(node, key)),
    leftOut: report?.leftOut ? truncateMessage(report.leftOut) : undefined,
  };
}

/** `last` is its view from before the deletion. Where nobody saw that, the node counts as having been down. */
export function viewOfDeleted(machine: MachineConfigNode, last: NodeView | undefined): NodeView {
  const { registration, pool } = machine.spec;
  return {
    ...viewOf({ metadata: { name: machine.metadata.name } }, [], machine),
    pool: nameIn(pool.name) || undefined,
    master: registration?.master === true,
    deleted: registration?.deleted?.since ?? '',
    down: registration?.deleted?.down ?? last?.down ?? true,
  };
}

export const isReady = (node: NodeView): boolean => !node.cordoned && node.kubeletProblem === undefined;

export const hasFailed = (node: NodeView): boolean => node.degraded || node.check?.verdict === 'Failed';

/** Until its daemon has spoken, nobody knows what a node is on, or would act on a target. */
export const hasDaemon = (node: NodeView): boolean => node.state !== '' || node.current !== '';

export const takesOrders = (node: NodeView): boolean => hasDaemon(node) && !node.foreign;

/** Out of service, or free to leave it at any moment. */
export const isOut = (node: NodeView): boolean => node.inFlight || node.state === 'Working' || !isReady(node);

/** Not Done on its config, apart from a node that has yet to be given one. */
export const isUnsettled = (node: NodeView): boolean => node.desired !== '' && !node.done;

/** As upstream, a drifted node counts too: the rollout stops rather than spread over a pool that is already wrong. */
export const usesBudget = (node: NodeView): boolean => isOut(node) || node.degraded || isUnsettled(node);

/** Done and in service, with nothing to ask or to report. */
export function isAtRest(node: NodeView): boolean {
  const { done, foreign, asks, stage, haltCause, leftOut, hostProblem, pressure, unconfigured, leaving } = node;
  const isOdd = foreign || asks || stage || leftOut || hostProblem || pressure.length > 0 || unconfigured || leaving;
  return done && !usesBudget(node) && !hasFailed(node) && haltCause === undefined && !isOdd;
}

/** Nodes that are at rest, and have the same text here, are alike to every decision. */
export function cohortOf({ current, round, rebootRequested, rebootRequired, staleInputs }: NodeView): string {
  return `${current} ${round} ${rebootRequested !== undefined} ${rebootRequired} ${staleInputs}`;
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
  return node.desired && node.desired === target && !node.rebootRequested && !node.staleInputs ? 'Updated' : 'Waiting';
}

/** Where a node goes if its update is given up. `completed` is the last config that the whole pool reached. */
export function originOf(node: NodeView, completed: string | undefined): string {
  if (!node.inFlight) return node.current;
  // A node on its way back from a failed config says that it is on that one.
  return node.check?.previous || (node.isGoingBack || node.desired === completed ? node.desired : node.current);
}
