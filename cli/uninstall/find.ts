/** Finds what an uninstall removes. It changes nothing. */
import { INSTALLED_SELECTOR, isInstalledByUs, LEASE_NAME } from '../../shared/api/installation.js';
import type { KubeObject, Node } from '../../shared/api/kubernetes.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { NAMESPACE } from '../../shared/api/names.js';
import { Leases, MachineConfigNodes, Nodes, type Resource, resource, Secrets } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
import { someOf } from '../output/text.js';
import { othersInNamespace } from './namespace.js';

const RBAC = 'rbac.authorization.k8s.io/v1';
const ADMISSION = 'admissionregistration.k8s.io/v1';
const WORKLOADS = [resource('apps/v1', 'Deployment'), resource('apps/v1', 'DaemonSet')];
const BINDINGS = [resource(RBAC, 'ClusterRoleBinding'), resource(RBAC, 'RoleBinding')];
const OTHER_KINDS = [
  resource(RBAC, 'ClusterRole'),
  resource(RBAC, 'Role'),
  resource(ADMISSION, 'ValidatingAdmissionPolicyBinding'),
  resource(ADMISSION, 'ValidatingAdmissionPolicy', 'validatingadmissionpolicies'),
  resource('monitoring.coreos.com/v1', 'PodMonitor'),
  resource('monitoring.coreos.com/v1', 'PrometheusRule'),
  resource('networking.k8s.io/v1', 'NetworkPolicy', 'networkpolicies'),
  resource('v1', 'ServiceAccount'),
  resource('v1', 'ResourceQuota'),
  resource('v1', 'ConfigMap'),
  Secrets,
];
const Namespaces = resource('v1', 'Namespace');
const Definitions = resource('apiextensions.k8s.io/v1', 'CustomResourceDefinition');

export interface Found<T extends KubeObject = KubeObject> {
  resource: Resource;
  object: T;
}

/** In the order of removal. */
export interface Installation {
  workloads: Found[];
  /** Without these, a process that could not be stopped can no longer write. */
  bindings: Found[];
  nodes: Node[];
  /** By name. They are among the rest, and go only once their Nodes say what they are on. */
  machines: Map<string, MachineConfigNode>;
  rest: Found[];
  /** What stays, and why. */
  kept: string[];
}

/** Empty for a kind that the cluster does not serve. */
async function findAll<T extends KubeObject>(
  client: KubeClient,
  kind: Resource<T>,
  selection = {},
): Promise<Found<T>[]> {
  try {
    return (await client.list(kind, selection)).items.map((object) => ({ resource: kind, object }));
  } catch (error) {
    if (hasStatus(error, 404)) return [];
    throw error;
  }
}

async function findLabelled(client: KubeClient, kinds: Resource[]): Promise<Found[]> {
  return (await Promise.all(kinds.map((kind) => findAll(client, kind, { labelSelector: INSTALLED_SELECTOR })))).flat();
}

async function refuseIfUpstreamRuns(client: KubeClient): Promise<void> {
  const workloads = (
    await Promise.all(WORKLOADS.map((kind) => findAll(client, kind, { namespace: NAMESPACE })))
  ).flat();
  for (const { object } of workloads) {
    if (!/^machine-config-(controller|daemon)$/.test(object.metadata.name) || isInstalledByUs(object)) continue;
    throw new UserError(
      `${object.kind} ${object.metadata.name} is not mcfg's, and it manages these nodes; nothing was changed`,
      `mcfg removes only an installation that has the label ${INSTALLED_SELECTOR}. Check --context.`,
    );
  }
}

/**
 * Who else has written to an installed object, by the API server's record of who set each field. The installer is
 * whoever set the label, and Kubernetes itself adds to some objects.
 */
function editorOf({ metadata }: KubeObject): string | undefined {
  const writers = (metadata.managedFields ?? []) as { manager: string; subresource?: string; fieldsV1?: object }[];
  const installer = writers.find(({ fieldsV1 }) => JSON.stringify(fieldsV1 ?? {}).includes('/part-of"'))?.manager;
  const expected = [installer, 'mcfg', 'kube-controller-manager'];
  return writers.find(({ manager, subresource }) => !subresource && !expected.includes(manager))?.manager;
}

/** Undefined if mcfg is not installed. */
export async function findInstallation(
  client: KubeClient,
  { purge = false, nodesOnly = false },
): Promise<Installation | undefined> {
  await refuseIfUpstreamRuns(client);
  const groups = nodesOnly ? [WORKLOADS] : [WORKLOADS, BINDINGS, OTHER_KINDS, [Definitions], [Namespaces]];
  const found = await Promise.all(groups.map((kinds) => findLabelled(client, kinds)));
  // With --nodes-only, no workload may mean that an earlier run stopped them and was then cut short.
  if (!nodesOnly && found.flat().length === 0) return undefined;
  const [workloads = [], bindings = [], others = [], definitions = [], namespaces = []] = found;

  const edited = purge ? [] : [...others, ...namespaces].filter(({ object }) => editorOf(object));
  const goes = (each: Found): boolean => !edited.includes(each);
  const machines = await findAll(client, MachineConfigNodes);
  const leases = await findAll(client, Leases, { fieldSelector: `metadata.name=${LEASE_NAME}` });
  const rest = [...machines, ...leases, ...others.filter(goes), ...(purge ? definitions : [])];
  const kept = edited.map(
    ({ object }) => `${object.kind} ${object.metadata.name}, which ${editorOf(object)} has edited`,
  );
  if (!purge && definitions.length > 0)
    kept.push('the CRDs, and so every MachineConfig, pool and PoolRollout; --purge deletes them');
  for (const namespace of namespaces.filter(goes)) {
    const { name } = namespace.object.metadata;
    const held = edited.filter(({ object }) => object.metadata.namespace === name);
    const staying = [...held.map(({ object }) => object), ...(await othersInNamespace(client, name))];
    const names = staying.map(({ kind, metadata }) => `${kind}/${metadata.name}`);
    if (names.length > 0) kept.push(`namespace ${name}, which holds ${someOf(names, 1)}`);
    else rest.push(namespace);
  }
  const notGoing = ({ object }: Found): boolean => !object.metadata.deletionTimestamp;
  return {
    workloads,
    bindings,
    nodes: (await client.list(Nodes)).items,
    machines: new Map(machines.map(({ object }) => [object.metadata.name, object])),
    rest: rest.filter(notGoing),
    kept,
  };
}
