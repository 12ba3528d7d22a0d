export const GROUP = 'machineconfiguration.openshift.io';
export const API_VERSION = `${GROUP}/v1`;
export const NAMESPACE = 'openshift-machine-config-operator';
export const ROLE_LABEL = `${GROUP}/role`;
export const UPDATE_TAINT = 'UpdateInProgress';
/** The gate's record that a node may be out of service. Its value is `Restart` if it may only restart services. */
export const GRANT_TAINT = `${GROUP}/disruption-granted`;

/** A node that has this taint is configured at once, and then loses it. cluster-autoscaler knows the second by itself. */
export const STARTUP_TAINTS = [
  `${GROUP}/unconfigured`,
  'startup-taint.cluster-autoscaler.kubernetes.io/unconfigured',
] as const;

/** With the value `true`, Karpenter and cluster-autoscaler do not remove the node. */
export const SCALE_DOWN_ANNOTATIONS = [
  'karpenter.sh/do-not-disrupt',
  'cluster-autoscaler.kubernetes.io/scale-down-disabled',
];

/** The controller writes all of these, and no daemon reads any. */
export const NodeAnnotation = {
  // Upstream's.
  currentConfig: `${GROUP}/currentConfig`,
  /** An administrator may set this one too, which starts an update. */
  desiredConfig: `${GROUP}/desiredConfig`,
  state: `${GROUP}/state`,
  reason: `${GROUP}/reason`,
  desiredDrain: `${GROUP}/desiredDrain`,
  lastAppliedDrain: `${GROUP}/lastAppliedDrain`,
  postConfigAction: `${GROUP}/post-config-action`,
  firstPivotConfig: `${GROUP}/firstPivotConfig`,
  currentImage: `${GROUP}/currentImage`,
  desiredImage: `${GROUP}/desiredImage`,
  controlPlaneTopology: `${GROUP}/controlPlaneTopology`,
  customPoolLabelsApplied: `${GROUP}/customPoolLabelsApplied`,
  // Ours.
  /** During a drain, `controller` or `admin`. Only the controller's own cordon is lifted afterwards. */
  cordonedBy: `${GROUP}/cordonedBy`,
  /** JSON: the rule of the gate that holds the node, and why. */
  disruptionHeldBy: `${GROUP}/disruptionHeldBy`,
  /** Any text, set by `mcfg repair`. It is removed once the daemon has repaired, or found nothing to repair. */
  repairRequested: `${GROUP}/repairRequested`,
  /** Any new text, set by `mcfg rollout reboot`. It is removed once the node's reboot has begun. */
  rebootRequested: `${GROUP}/rebootRequested`,
  /** Those of SCALE_DOWN_ANNOTATIONS that the controller has set, and will remove. */
  scaleDownHeld: `${GROUP}/scaleDownHeld`,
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
