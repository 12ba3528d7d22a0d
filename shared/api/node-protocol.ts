/**
 * What the controller and a node's daemon say to each other, on the node's MachineConfigNode. The controller writes
 * the orders into its spec, and the daemon writes its report into the status. The CRD describes the same fields.
 */
import type { InputQuery, NodeInputs, SealedValue } from './host.js';
import type { Severity } from './kubernetes.js';

/** Each side acts only on what the other wrote under the same number. */
export const PROTOCOL = 1;

/** What a daemon must ask the gate for before it does it. */
export type Level = 'Restart' | 'Drain' | 'Reboot';

export type MachinePhase =
  | 'Preparing'
  | 'Fetching'
  | 'AwaitingBudget'
  | 'Draining'
  | 'Applying'
  | 'Rebooting'
  | 'RestartingServices'
  | 'AwaitingHealth'
  | 'Uncordoning'
  | 'Idle';

/** Until the verdict is Healthy, the daemon keeps the node out of service and does not say Done. */
export interface HealthCheck {
  /** Differs each time a node is given a target, so that a retry of a config can be told from the try that failed. */
  attempt: string;
  /** The config that the node was on when it was given this target. */
  previous: string;
  timeoutSeconds: number;
  /** Whether the daemon arms the guard on the host (`onFailure: Revert`). */
  guard: boolean;
  /** The boot that the kubelet reported when the node was given this target. */
  bootId?: string;
  /** When the controller first saw that the change was taking effect, by the controller's clock. */
  startedAt?: string;
  verdict?: 'Healthy' | 'Failed';
  failedCheck?: string;
}

/** One piece of work on a node: to bring it to the desired config, and back into service. */
export interface Operation {
  id: string;
  cause: 'Update' | 'Repair' | 'Reboot';
  check?: HealthCheck;
  /** The value of the annotation by which `mcfg repair` asked. */
  repair?: string;
  /** Names a request for a reboot. The node reboots once for each name, even if nothing changes. */
  reboot?: string;
  /** The pool's round in which this is the node's turn. Its config stays the same. */
  round?: string;
  /** The node is going back to a config that it can rest on. If this is given up too, it still goes there. */
  wayBack?: boolean;
  /** Set if the desired config has `host` or groups: what to read from the Node, and what was read. */
  query?: InputQuery;
  inputs?: NodeInputs;
  /** In a round, the inputs that the node had before. */
  earlierInputs?: NodeInputs;
  /** After such a turn was taken back, the id of the inputs that it tried. */
  triedInputs?: string;
}

/** Why the gate will not let the node leave service yet. */
export interface GateHold {
  rule: 'halt' | 'pause' | 'window' | 'quorum' | 'budget';
  message: string;
}

export interface DrainBlock {
  /** `namespace/name`. Unset when it is not a pod that holds the drain up, but `master`, which is out of service. */
  pod?: string;
  budget?: string;
  master?: string;
  message: string;
  /** When this drain was first held up. */
  since?: string;
}

/** Lasts from a drain's start until the last `afterReturn` hook has succeeded. Each hook runs once for its `id`. */
export interface HookRound {
  id: string;
  stage: 'beforeDrain' | 'afterReturn';
}

/** A hook or a volume that the controller waits for, while the node is out of service. */
export interface Wait {
  reason: 'WaitingForHook' | 'HookFailed' | 'WaitingForVolumes';
  message: string;
  since: string;
}

/** How the node stood before a change, so that only what the change broke counts against it. */
export interface Baseline {
  /** The last proven config that the node ran. */
  config?: string;
  /** `namespace/name` of the DaemonSets, and of the static pods, that were ready. */
  daemonSets: string[];
  staticPods?: string[];
  /** The pressure conditions that were true already. */
  pressure?: string[];
}

export interface Orders {
  /** Empty until the node has been given a config. */
  desired: string;
  operation?: Operation;
  /** The answer to the request with this id: the node has passed the gate and, if need be, is drained. */
  grant?: { id: string };
  hold?: GateHold;
  drainBlock?: DrainBlock;
  hooks?: HookRound;
  wait?: Wait;
  baseline?: Baseline;
  sealed?: SealedValue[];
  repairDrift?: boolean;
  /** The cluster has one node, which is never drained, since its pods have nowhere to go. */
  singleNode?: boolean;
  /** The image that upstream built in the cluster for this node. mcfg changes nothing on such a node. */
  builtImage?: string;
  /** What the Node's annotations said when mcfg took it over. The daemon's first report starts from it. */
  inherited?: Report;
}

/** It stands from when the daemon asks until the node may return to service. */
export interface DisruptionRequest {
  id: string;
  operation: string;
  config: string;
  level: Level;
  /** The daemon has used the grant. Another disruption needs another request. */
  started?: boolean;
}

export interface Progress {
  config: string;
  /** The health check's attempt or, with no check, the operation's id. */
  attempt: string;
  /**
   * Activating: about to reboot or restart services, and may never be heard from again.
   * AwaitingHealth: the new config is in force and validates.
   * Reverted: the host undid the update, by its guard or by booting the old entry. This attempt is not made again.
   */
  stage: 'Activating' | 'AwaitingHealth' | 'Reverted';
}

export interface MachineProblem {
  /** Stable and CamelCase; docs/daemon.md lists them. */
  reason: string;
  message: string;
  severity: Severity;
}

/** What only the host shows, such as a runtime that does not answer or a unit that has failed. */
export interface HostProblem {
  message: string;
  /** Waiting will not cure it. */
  definite: boolean;
}

/** How often the daemon has repaired drift by itself on one config. */
export interface RepairCount {
  config: string;
  count: number;
  lastAt: string;
  stopped?: boolean;
}

export interface Report {
  /** The config that the node was last Done on, or that it is now leaving. Empty on a node that was never managed. */
  current: string;
  /** The desired config that the rest of the report is about. */
  desired: string;
  phase: MachinePhase;
  problem?: MachineProblem;
  request?: DisruptionRequest;
  progress?: Progress;
  hostProblem?: HostProblem;
  /** What of the current config is written and has no effect. */
  leftOut?: string;
  automaticRepairs?: RepairCount;
  /** The id of the last Repair operation that has ended, well or not. */
  repaired?: string;
  /** The last `operation.reboot` that was carried out. */
  rebooted?: string;
  rebootRequired?: boolean;
  /** The id of the inputs that `current` was resolved with. */
  inputs?: string;
  /** What the controller seals this node's Secrets to. */
  publicKey?: string;
  /** What the config server told a new node. */
  firstPivotConfig?: string;
  builtImage?: string;
}

const DRIFT_REASONS = ['Drift', 'AnotherWriter'];

export const isDrift = (problem: MachineProblem | undefined): boolean => DRIFT_REASONS.includes(problem?.reason ?? '');

export function waitProblem({ reason, message }: Wait): MachineProblem {
  return { reason, message, severity: reason === 'HookFailed' ? 'Error' : 'Info' };
}

export const needsDrain = ({ singleNode }: Orders, level: Level): boolean => level !== 'Restart' && !singleNode;

export const attemptOf = ({ operation }: Orders): string => operation?.check?.attempt ?? operation?.id ?? '';

/** The request that waits for the gate. One for an earlier operation waits for nothing: its daemon will withdraw it. */
export function openRequest({ operation }: Orders, { request }: Partial<Report> = {}): DisruptionRequest | undefined {
  return request && !request.started && request.operation === operation?.id ? request : undefined;
}

export function isGranted({ grant }: Orders, request: DisruptionRequest | undefined): boolean {
  return request !== undefined && grant?.id === request.id;
}

/** How far the daemon is with the present attempt. */
export function stageOf(orders: Orders, { progress }: Partial<Report> = {}): Progress['stage'] | undefined {
  return progress?.config === orders.desired && progress.attempt === attemptOf(orders) ? progress.stage : undefined;
}

export function owesReboot({ operation }: Orders, report: Partial<Report> = {}): boolean {
  return operation?.reboot !== undefined && operation.reboot !== report.rebooted;
}

/** The report's problem. A repair that has to wait leaves the node drifted, and this adds what it waits for. */
export function problemOf(orders: Orders, report: Partial<Report> = {}): MachineProblem | undefined {
  const { problem } = report;
  if (!problem || !isDrift(problem) || !openRequest(orders, report)) return problem;
  const cause = (orders.hold ?? orders.drainBlock ?? orders.wait)?.message ?? 'the controller has not allowed it yet';
  return { ...problem, message: `${problem.message}; the repair is waiting: ${cause}` };
}
