import type { Release } from './controller-config.js';
import type { Condition, KubeObject, LabelSelector } from './kubernetes.js';

export interface PoolConfiguration {
  name?: string;
  source?: { apiVersion?: string; kind?: string; name: string }[];
}

export interface MaintenanceWindow {
  /** `Mon` to `Sun`: the days on which the window opens. Every day when unset. */
  days?: string[];
  /** `HH:MM`. An end before the start is on the next day. */
  start: string;
  end: string;
  /** An IANA name; UTC when unset. */
  timeZone?: string;
}

/** A Job is made from this CronJob of mcfg's namespace, with NODE_NAME set. */
export interface Hook {
  cronJob: string;
}

/** Durations are written as in Go: `90s`, `1h30m`. */
export interface RolloutSpec {
  settle?: string;
  steps?: (number | string)[];
  soak?: string;
  healthTimeout?: string;
  onFailure?: 'Halt' | 'Revert';
  drift?: 'Report' | 'Repair';
  /** Whether a drain may evict a running pod that no controller will make again. */
  evictUnownedPods?: boolean;
  /** Whether a node that has /run/reboot-required is rebooted. */
  rebootWhenRequired?: boolean;
  hooks?: { beforeDrain?: Hook[]; afterReturn?: Hook[] };
  revisionHistoryLimit?: number;
  maintenanceWindows?: MaintenanceWindow[];
}

/** The settings that have a default, as they are in force. */
export type RolloutSettings = Required<Pick<RolloutSpec, 'steps' | 'soak' | 'healthTimeout' | 'onFailure'>>;

/** What the controller's `--default-soak` and `--default-health-timeout` set. */
export interface RolloutDefaults {
  soakMs?: number;
  healthTimeoutMs?: number;
}

export interface SourceVersion {
  name: string;
  uid?: string;
  generation?: number;
  /** Of its spec, so that a source which is deleted and created again is still the same version. */
  digest?: string;
}

/** A rendered config that has been the pool's target, and the version of each source that it holds. */
export interface Revision {
  revision: number;
  name: string;
  since: string;
  /** The sources came back to a config that they had rendered to before. */
  rollback?: boolean;
  sources: SourceVersion[];
  release?: string;
  osImage?: string;
  /** Whether the controller has given it to a node. */
  given?: boolean;
  /** Whether a node of the pool has been Done and healthy on it. Unset where no controller was recording that. */
  ran?: boolean;
  /** Whether it has passed the pool's canary steps, and has not halted the pool since. */
  proven?: boolean;
  /** Nodes whose trouble does not count against it: they were unwell before they got it, or a resume forgave them. */
  excused?: string[];
  /** The first node that failed on it. Removed if the whole pool reaches it after all. */
  failed?: { node: string; check: string };
}

/** How the sources of two rendered configs differ. */
export interface SourceChange {
  /** Added or edited. */
  sources: SourceVersion[];
  removed: string[];
}

/** The change with which `config` halted a pool. No other pool starts it. */
export interface Suspect extends SourceChange {
  config: string;
}

/** How far a rollout is through `spec.rollout.steps`. */
export interface StepProgress {
  passedSteps: number;
  /** Since when every node of this step has been updated and healthy. The soak runs from here. */
  healthySince?: string;
  /** When a node of this step first lost its health. It stays through a recovery, until the soak is over. */
  unhealthySince?: string;
}

export interface Canary extends StepProgress {
  config: string;
}

/** Work on nodes whose config stays the same: a reboot, or the same config with other values. */
export interface Round extends StepProgress {
  cause: 'Reboot' | 'Inputs';
  /** Its name too, in the operations of its nodes. */
  since: string;
}

/** Why a rollout stopped, with the change to the sources that is blamed. */
export interface Halt extends Partial<SourceChange> {
  config: string;
  node: string;
  check: string;
  since: string;
  /** Set when no change is blamed: the config is proven and this node alone failed on it, or the node failed in a round. */
  cause?: 'Node' | Round['cause'];
  /** The pool's other rendered configs that hold the blamed change. */
  alsoStops?: string[];
  /** Where the failed node was sent, with `onFailure: Revert`. Each other node goes back to what it ran well. */
  revertedTo?: string;
}

export type Failure = Halt & SourceChange;

/** How long the nodes that were drained for `config` were out of service, on average. */
export interface Timing {
  config: string;
  nodes: number;
  seconds: number;
}

export interface PoolStatus {
  observedGeneration?: number;
  configuration?: PoolConfiguration;
  machineCount?: number;
  updatedMachineCount?: number;
  readyMachineCount?: number;
  unavailableMachineCount?: number;
  degradedMachineCount?: number;
  updatingMachineCount?: number;
  waitingMachineCount?: number;
  failedMachineCount?: number;
  /** Names, capped; the counts are exact. */
  nodes?: { updating: string[]; waiting: string[]; failed: string[] };
  /** The source versions that the last render read. If it failed, RenderDegraded is about exactly these. */
  observedSources?: SourceVersion[];
  observedRelease?: Release;
  /** Oldest first. The last is what the sources last rendered to, which is the target unless the pool is pinned. */
  revisions?: Revision[];
  /** The settle time runs from here. */
  sourcesChangedAt?: string;
  /** What the controller's flags give a pool that does not set these. */
  defaults?: Pick<RolloutSpec, 'soak' | 'healthTimeout'>;
  rollout?: RolloutSettings;
  canary?: Canary;
  round?: Round;
  halt?: Halt;
  /** Every change that has halted the pool, kept after its sources are corrected in case they come back. */
  failures?: Failure[];
  /** The failures whose change is still in the pool's sources. */
  suspects?: Suspect[];
  /** The config that was last proven here. */
  proven?: string;
  /** What a node that has no config gets first, from the config server or from the controller. */
  newNodeConfig?: string;
  timing?: Timing;
  /** A copy of the spec of the pool's PoolRollout. */
  requests?: RolloutRequests;
  conditions?: Condition[];
}

export interface MachineConfigPool extends KubeObject {
  spec: {
    machineConfigSelector?: LabelSelector;
    nodeSelector?: LabelSelector;
    paused?: boolean;
    maxUnavailable?: number | string;
    configuration?: PoolConfiguration;
    osImageStream?: { name?: string };
    rollout?: RolloutSpec;
  };
  status?: PoolStatus;
}

/** What `mcfg rollout` has asked for. */
export interface RolloutRequests {
  /** A rendered config that stays the target whatever the sources say. */
  pin?: string;
  /** The `since` of the halt to lift. */
  resume?: string;
}

/** The record of the pool of the same name. It has no owner, so it outlives a pool that is replaced or deleted. */
export interface PoolRollout extends KubeObject {
  spec?: RolloutRequests;
  status?: PoolStatus & { poolDeletedAt?: string };
}
