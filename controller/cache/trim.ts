/** Nodes and Pods are most of a cluster's bytes. The caches keep only the fields that the controller reads. */
import { SCHEMAS } from '../../shared/api/generated/schemas.js';
import type { Condition, KubeObject, Node, ObjectMeta, Pod, PodDisruptionBudget } from '../../shared/api/kubernetes.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { API_VERSION, GROUP, SCALE_DOWN_ANNOTATIONS } from '../../shared/api/names.js';
import { PRESSURE_CONDITIONS } from '../../shared/api/node-state.js';
import { SAFE_TO_EVICT_ANNOTATION } from '../../shared/rollout/drain.js';
import { MIRROR_POD_ANNOTATION } from '../../shared/rollout/health.js';

const NODE_CONDITIONS = ['Ready', 'DiskPressure', 'NetworkUnavailable', ...PRESSURE_CONDITIONS];

function identity({ name, namespace, uid, resourceVersion }: ObjectMeta): ObjectMeta {
  return { name, namespace, uid, resourceVersion };
}

function entries(all: Record<string, string> | undefined, keep: (key: string) => boolean): typeof all {
  const kept = Object.entries(all ?? {}).filter(([key]) => keep(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

function statuses(conditions: Condition[] | undefined, types: string[]): Condition[] | undefined {
  const kept = conditions?.filter(({ type }) => types.includes(type));
  return kept?.map(({ type, status, lastTransitionTime }) => ({
    type,
    status,
    ...(type === 'Ready' && status !== 'True' && { lastTransitionTime }),
  }));
}

export function trimNode({ apiVersion, kind, metadata, spec, status }: Node): Node {
  return {
    apiVersion,
    kind,
    metadata: {
      ...identity(metadata),
      creationTimestamp: metadata.creationTimestamp,
      deletionTimestamp: metadata.deletionTimestamp,
      labels: metadata.labels,
      annotations: entries(
        metadata.annotations,
        (key) => key.startsWith(`${GROUP}/`) || SCALE_DOWN_ANNOTATIONS.includes(key),
      ),
    },
    spec: { unschedulable: spec?.unschedulable, taints: spec?.taints },
    status: {
      conditions: statuses(status?.conditions, NODE_CONDITIONS),
      nodeInfo: { bootID: status?.nodeInfo?.bootID, machineID: status?.nodeInfo?.machineID },
      addresses: status?.addresses,
      volumesAttached: status?.volumesAttached,
    },
  };
}

export function trimPod({ metadata, spec, status }: Pod): Pod {
  const owner = metadata.ownerReferences?.find(({ kind, controller }) => controller || kind === 'DaemonSet');
  return {
    metadata: {
      name: metadata.name,
      namespace: metadata.namespace,
      uid: metadata.uid,
      resourceVersion: metadata.resourceVersion,
      creationTimestamp: metadata.creationTimestamp,
      deletionTimestamp: metadata.deletionTimestamp,
      // Only a pod with no controller is matched against disruption budgets.
      labels: owner?.controller ? undefined : metadata.labels,
      annotations: entries(
        metadata.annotations,
        (key) => key === MIRROR_POD_ANNOTATION || key === SAFE_TO_EVICT_ANNOTATION,
      ),
      ownerReferences: owner && [owner],
    },
    spec: {
      nodeName: spec?.nodeName,
      // A drain asks only whether the pod tolerates the cordon, and which claims it holds.
      tolerations: spec?.tolerations?.filter(({ effect }) => effect !== 'NoExecute'),
      volumes: spec?.volumes?.filter(({ persistentVolumeClaim, ephemeral }) => persistentVolumeClaim ?? ephemeral),
    },
    status: { phase: status?.phase, conditions: statuses(status?.conditions, ['Ready']) },
  };
}

/** A daemon wrote the status. If it does not fit our schema, as it may under another CRD, the daemon counts as foreign. */
export function trimMachineConfigNode(machine: MachineConfigNode): MachineConfigNode {
  const { metadata, spec, status } = machine;
  const conditions = (): Condition[] | undefined => status?.conditions?.filter(({ type }) => type === 'Ready');
  return {
    metadata: { ...identity(metadata), ownerReferences: metadata.ownerReferences },
    spec,
    status: SCHEMAS[`${API_VERSION} MachineConfigNode`]?.validate(machine)
      ? { ...status, drift: undefined, lastReboot: undefined, conditions: conditions() }
      : { protocol: 0 },
  };
}

export function trimBudget({ metadata, spec, status }: PodDisruptionBudget): PodDisruptionBudget {
  return {
    metadata: identity(metadata),
    spec: { selector: spec?.selector },
    status: { disruptionsAllowed: status?.disruptionsAllowed },
  };
}

export function trimToName({ metadata }: KubeObject): KubeObject {
  return { metadata: identity(metadata) };
}
