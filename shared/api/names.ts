export const GROUP = 'machineconfiguration.openshift.io';
export const API_VERSION = `${GROUP}/v1`;
export const NAMESPACE = 'openshift-machine-config-operator';
export const ROLE_LABEL = `${GROUP}/role`;
export const UPDATE_TAINT = 'UpdateInProgress';
/** The gate's record that a node may be out of service. It is in the Node's spec, which no daemon can write. */
export const GRANT_TAINT = `${GROUP}/disruption-granted`;

/** Node annotations. Those holding JSON are described in `node-protocol.ts`. */
export const NodeAnnotation = {
  // Upstream's, written by the daemon.
  currentConfig: `${GROUP}/currentConfig`,
  state: `${GROUP}/state`,
  reason: `${GROUP}/reason`,
  desiredDrain: `${GROUP}/desiredDrain`,
  postConfigAction: `${GROUP}/post-config-action`,
  firstPivotConfig: `${GROUP}/firstPivotConfig`,
  currentImage: `${GROUP}/currentImage`,
  // Upstream's, written by the controller.
  desiredConfig: `${GROUP}/desiredConfig`,
  desiredImage: `${GROUP}/desiredImage`,
  lastAppliedDrain: `${GROUP}/lastAppliedDrain`,
  controlPlaneTopology: `${GROUP}/controlPlaneTopology`,
  customPoolLabelsApplied: `${GROUP}/customPoolLabelsApplied`,
  // Ours, written by the daemon.
  updateProgress: `${GROUP}/updateProgress`,
  /** A token: the daemon asks to disrupt for a repair, or with no drain. It removes the token when it is back. */
  disruptionRequested: `${GROUP}/disruptionRequested`,
  automaticRepairs: `${GROUP}/automaticRepairs`,
  /** Plain text: a part of its config that has no effect on this node, such as SSH keys that nothing reads. */
  leftOut: `${GROUP}/leftOut`,
  // Ours, written by the controller.
  healthCheck: `${GROUP}/healthCheck`,
  drainBlockedBy: `${GROUP}/drainBlockedBy`,
  /** During a drain, `controller` or `admin`. Only the controller's own cordon is lifted afterwards. */
  cordonedBy: `${GROUP}/cordonedBy`,
  /** What `healthCheck.daemonSets` would hold, comma-separated, in a pool that has steps but no health gate. */
  readyDaemonSets: `${GROUP}/readyDaemonSets`,
  /** A copy of `disruptionRequested`, once the gate has let the node go. It tells the daemon, and proves nothing. */
  disruptionGranted: `${GROUP}/disruptionGranted`,
  disruptionHeldBy: `${GROUP}/disruptionHeldBy`,
  /** `Repair` while the pool asks for it; otherwise absent. */
  driftPolicy: `${GROUP}/driftPolicy`,
  /** Any text, set by `mcfg repair`. The daemon removes it once it has repaired, or found nothing to repair. */
  repairRequested: `${GROUP}/repairRequested`,
} as const;

export const ConfigAnnotation = {
  generatedBy: `${GROUP}/generated-by-controller-version`,
  releaseVersion: `${GROUP}/release-image-version`,
  osImageOverridden: `${GROUP}/os-image-url-overridden`,
} as const;

export const PoolAnnotation = {
  /** A rendered config that stays the target whatever the sources say. Set by `mcfg rollout undo`. */
  pinnedConfig: `${GROUP}/pinned-config`,
  /** The `since` of the halt to lift. Set by `mcfg rollout resume`. */
  resumeHalt: `${GROUP}/resume-halt`,
} as const;

export const ControllerConfigAnnotation = {
  releaseVersion: ConfigAnnotation.releaseVersion,
  forceUpgradeTo: `${GROUP}/force-upgrade-to`,
} as const;
