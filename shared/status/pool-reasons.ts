/** Every reason that the controller gives, with what it means. */

/** InProgress is True while the rollout moves, or will by itself. The first reason that applies is the one given. */
export const PROGRESS_REASONS = {
  Halted: 'An updated node failed its health check, so no other node takes the config.',
  NodeLost: 'A node has been down in the middle of an update for longer than the health timeout.',
  NodeFailed: 'A node is Degraded.',
  HookFailed: "A hook's Job has failed, or cannot be made, and holds its node.",
  DrainBlocked: 'A pod cannot be evicted or does not end, or quorum cannot spare the master.',
  Paused: 'The pool is paused.',
  Updating: 'Nodes are being updated or repaired.',
  RenderFailed: 'The sources do not render, so there is nothing new to roll out.',
  TargetMissing: 'The target is not in the cluster, and cannot be made again.',
  SourceHalted: 'The change holds a source that halted another pool.',
  WaitingForCanary:
    'The change is inherited from a pool whose canary steps it has yet to pass, or a canary outside this pool is trying it.',
  PoolDeleted: 'The nodes that are left come from a pool that was just deleted, and may be created again.',
  Settling: 'The sources changed less than the settle time ago.',
  CanaryUnhealthy: 'A node that was updated in this step has lost its health.',
  Soaking: 'The nodes of this step are healthy, and the soak time is running.',
  OutsideWindow: 'The update drains or reboots, and no maintenance window is open.',
  NodesUnavailable: 'Nodes that are cordoned or not ready use up the budget, or are the only ones left.',
  WaitingForDaemon: 'No daemon has reported from the nodes that are left.',
  NodeInSeveralPools: 'Two custom pools select a node, so it belongs to neither.',
  Pinned: 'The nodes are on the config that the pool is pinned to.',
  Idle: 'There is nothing to do.',
} as const;

export const RENDER_REASONS = {
  InvalidConfig: 'A source is not valid, or the sources do not merge into a config that can be stored.',
  Irreconcilable: 'The change cannot be made on a running node.',
  SelectingAll: 'The machineConfigSelector is empty.',
  SourcesLost: 'Sources that exist are no longer selected, or all have vanished together with the rendered config.',
  WriteRefused: 'The API server refused the rendered config.',
  PinnedConfigMissing: 'The pool is pinned to something that is not one of its rendered configs.',
} as const;

/** SyncDegraded is present only while a step fails. The controller keeps trying. */
export const SYNC_REASONS = {
  SyncFailed: "A write to the pool or its nodes was refused, or another step of the pool's sync failed.",
  ReleaseNotRecorded: "The ControllerConfig's status cannot be written, so pools keep the last accepted release.",
} as const;

/** ConfigWarning is present only while a node has something to say. */
export const WARNING_REASONS = {
  LeftOut: 'A part of the config has no effect on a node, such as SSH keys that it cannot use.',
} as const;

export const DEGRADED_REASONS = {
  Halted: PROGRESS_REASONS.Halted,
  NodeLost: PROGRESS_REASONS.NodeLost,
  NodeDegraded: 'The NodeDegraded condition is True.',
  RenderDegraded: 'The RenderDegraded condition is True.',
} as const;

export const UPGRADEABLE_REASONS = {
  AsExpected: 'No pool is Degraded.',
  DegradedPool: 'A pool is Degraded, so a move to another minor or major release is held.',
} as const;

/** The reasons for a wait that no node shows. */
export const WAIT_REASONS: ReadonlySet<string> = new Set<ProgressReason>([
  'SourceHalted',
  'WaitingForCanary',
  'PoolDeleted',
  'Settling',
  'Soaking',
  'CanaryUnhealthy',
  'OutsideWindow',
  'NodesUnavailable',
  'TargetMissing',
]);

export type ProgressReason = keyof typeof PROGRESS_REASONS;
export type RenderReason = keyof typeof RENDER_REASONS;
export type SyncReason = keyof typeof SYNC_REASONS;
export type DegradedReason = keyof typeof DEGRADED_REASONS;
export type UpgradeableReason = keyof typeof UPGRADEABLE_REASONS;
