/** Finds what an uninstall removes. It changes nothing. */
import { isDeepStrictEqual } from 'node:util';
import { defaultPools } from '../../controller/cluster/default-pools.js';
import { INSTALLED_SELECTOR, isInstalledByUs, LEASE_NAME } from '../../shared/api/installation.js';
import type { KubeObject, Node } from '../../shared/api/kubernetes.js';
import { ConfigAnnotation, NAMESPACE, PoolAnnotation } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import {
  Leases,
  MachineConfigNodes,
  MachineConfigs,
  Nodes,
  Pools,
  type Resource,
  resource,
  Secrets,
} from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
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

/** A default pool that someone has tuned or pinned is their config now. */
function isUntouchedDefault(pool: MachineConfigPool): boolean {
  const { configuration: _, ...spec } = pool.spec;
  const original = defaultPools().find(({ metadata }) => metadata.name === pool.metadata.name);
  return isInstalledByUs(pool) && !pool.metadata.annotations && isDeepStrictEqual(spec, original?.spec);
}

/** What the controller made. A rendered config stays if a pool is held on it, since no source may give it again. */
async function findGenerated(client: KubeClient): Promise<Found[]> {
  const pools = await findAll(client, Pools);
  const held = pools.flatMap(({ object }) => [
    object.metadata.annotations?.[PoolAnnotation.pinnedConfig],
    object.status?.halt?.revertedTo,
  ]);
  const isOurRender = ({ object: { metadata } }: Found): boolean =>
    /^mcfg\b/.test(metadata.annotations?.[ConfigAnnotation.generatedBy] ?? '') &&
    // A render that someone applied by hand has the stamp, but no pool owns it.
    (metadata.ownerReferences ?? []).some(({ kind }) => kind === Pools.kind) &&
    !held.includes(metadata.name);
  const withoutSpec = ({ apiVersion, kind, metadata }: KubeObject): KubeObject => ({ apiVersion, kind, metadata });
  return [
    ...(await findAll(client, MachineConfigNodes)),
    ...(await findAll(client, MachineConfigs, { trim: withoutSpec })).filter(isOurRender),
    ...pools.filter(({ object }) => isUntouchedDefault(object)),
    ...(await findAll(client, Leases, { namespace: NAMESPACE, fieldSelector: `metadata.name=${LEASE_NAME}` })),
  ];
}

/** Undefined if mcfg is not installed. */
export async function findInstallation(client: KubeClient, { purge = false }): Promise<Installation | undefined> {
  await refuseIfUpstreamRuns(client);
  const groups = [WORKLOADS, BINDINGS, OTHER_KINDS, [Definitions], [Namespaces]];
  const found = await Promise.all(groups.map((kinds) => findLabelled(client, kinds)));
  if (found.flat().length === 0) return undefined;
  const [workloads = [], bindings = [], others = [], definitions = [], namespaces = []] = found;

  const rest = [...(await findGenerated(client)), ...others];
  const kept: string[] = [];
  if (purge) rest.push(...definitions);
  else if (definitions.length > 0) kept.push('the CRDs, and so your MachineConfigs and pools; --purge deletes them');
  for (const namespace of namespaces) {
    const { name } = namespace.object.metadata;
    const [other, ...more] = await othersInNamespace(client, name);
    if (other)
      kept.push(
        `namespace ${name}, which holds ${other}${more.length ? ` and ${more.length} more` : ''}, not made by mcfg`,
      );
    else rest.push(namespace);
  }
  const notGoing = ({ object }: Found): boolean => !object.metadata.deletionTimestamp;
  return { workloads, bindings, nodes: (await client.list(Nodes)).items, rest: rest.filter(notGoing), kept };
}
