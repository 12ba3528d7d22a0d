/** Which objects configure nodes, wherever they stand, and which pools each may reach. */
import { KINDS, type Kind, kindOf } from '../../shared/api/kinds.js';
import type { LabelSelector } from '../../shared/api/kubernetes.js';
import { GROUP, ROLE_LABEL } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { matchesSelector, poolSelects } from '../../shared/api/selector.js';
import { isObject } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';

const OTHER_OPERATOR = 'another operator turns it into node configuration';
const CLUSTER_SETTING = 'OpenShift builds its own MachineConfigs from it';
const OS_IMAGE = 'it changes the images that nodes have';
const GENERATOR = 'a kustomize plugin makes policies from it, which may configure nodes';

/**
 * What changes nodes in a way that mcfg does not work out, by API group. The cluster settings are those that upstream's
 * operator and template controller read, at commit 7ff337a. mcfg's generators read two of them, but they change more
 * than the generated configs.
 */
const UNEVALUATED: [group: string, kinds: string, why: string][] = [
  ['config.openshift.io', 'APIServer ClusterVersion CRIOCredentialProviderConfig DNS FeatureGate', CLUSTER_SETTING],
  ['config.openshift.io', 'Infrastructure Network Proxy', CLUSTER_SETTING],
  ['operator.openshift.io', 'Network', CLUSTER_SETTING],
  [GROUP, 'InternalReleaseImage MachineOSConfig OSImageStream PinnedImageSet', OS_IMAGE],
  ['performance.openshift.io', 'PerformanceProfile', OTHER_OPERATOR],
  ['tuned.openshift.io', 'Tuned', OTHER_OPERATOR],
  ['sriovnetwork.openshift.io', 'SriovNetworkNodePolicy SriovNetworkPoolConfig', OTHER_OPERATOR],
  ['nodetopology.openshift.io', 'NUMAResourcesOperator', OTHER_OPERATOR],
  ['kataconfiguration.openshift.io', 'KataConfig', OTHER_OPERATOR],
  ['compliance.openshift.io', 'ScanSetting ScanSettingBinding', OTHER_OPERATOR],
  ['ran.openshift.io', 'PolicyGenTemplate', GENERATOR],
  ['policy.open-cluster-management.io', 'PolicyGenerator', GENERATOR],
];

/** The Secrets and ConfigMaps whose data upstream copies to nodes. An ExternalSecret or the like has the same name. */
const COPIED_TO_NODES = new Set([
  'openshift-config/pull-secret',
  'openshift-config/user-ca-bundle',
  'openshift-config/cloud-provider-config',
  'openshift-config-managed/kube-cloud-config',
  'openshift-machine-config-operator/machine-config-osimageurl',
]);

const groupOf = (apiVersion: unknown): string => String(apiVersion).split('/')[0] ?? '';

function isOfKind(object: JsonObject, { group, kind }: { group: string; kind: string }): boolean {
  return object.kind === kind && groupOf(object.apiVersion) === group;
}

const UNEVALUATED_KINDS = UNEVALUATED.flatMap(([group, kinds, why]) =>
  kinds.split(' ').map((kind) => ({ group, kind, why })),
);
const NODE_KINDS = [
  ...UNEVALUATED_KINDS,
  ...Object.values<Kind>(KINDS).flatMap(({ apiVersion, kind, role }) =>
    role === 'declared' ? { group: groupOf(apiVersion), kind } : [],
  ),
];

/** The value at a path of anything that a file may hold. */
export function fieldAt(value: unknown, ...path: string[]): unknown {
  return path.reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), value);
}

/** The list at a path, or none. */
export function listAt(value: unknown, ...path: string[]): unknown[] {
  const list = fieldAt(value, ...path);
  return Array.isArray(list) ? list : [];
}

function isCopiedToNodes(object: JsonObject): boolean {
  if (!/(?:Secret|^ConfigMap)$/.test(String(object.kind))) return false;
  const namespace = fieldAt(object, 'metadata', 'namespace');
  const name = fieldAt(object, 'spec', 'target', 'name') ?? fieldAt(object, 'metadata', 'name');
  // The cluster's Proxy may name any ConfigMap here as its trusted CA bundle.
  if (namespace === 'openshift-config' && fieldAt(object, 'data', 'ca-bundle.crt')) return true;
  return COPIED_TO_NODES.has(`${namespace}/${name}`);
}

/** Why an object changes nodes in a way that mcfg does not work out. Undefined if it does not. */
export function whyUnevaluated(object: JsonObject): string | undefined {
  if (isCopiedToNodes(object)) return CLUSTER_SETTING;
  const listed = UNEVALUATED_KINDS.find((row) => isOfKind(object, row));
  if (listed || kindOf(object) || !isNodeObject(object)) return listed?.why;
  return 'mcfg reads only another version of its API';
}

export function isNodeObject(value: JsonObject): boolean {
  if (typeof value.kind !== 'string') return false;
  return NODE_KINDS.some((row) => isOfKind(value, row)) || isCopiedToNodes(value);
}

const COMMON_WORD = /^(?:Node|Image|ImagePolicy|Network|Proxy|DNS|Infrastructure|APIServer)$/;

/** For text that cannot be parsed, or that is only a string in some object: the node configuration that it names. */
export function nodeKindInText(text: string): string | undefined {
  const named = new Set<string | undefined>();
  for (const [, name] of text.matchAll(/\bkind\\?["']? ?:[ \t]*\\?["']?(\w+)/g)) named.add(name);
  // A template may compute the apiVersion, so only the common words among the kinds need their group.
  const found = NODE_KINDS.find(
    ({ group, kind }) => named.has(kind) && (!COMMON_WORD.test(kind) || text.includes(group)),
  );
  if (found) return found.kind;
  if (/^[ \t]*variant: *["']?openshift\b/m.test(text) && text.includes(ROLE_LABEL)) return 'Butane config';
  return /\bname: *["']?pull-secret\b/.test(text) && text.includes('openshift-config') ? 'pull secret' : undefined;
}

type Labels = Record<string, string>;

function labelsAt(value: unknown, ...path: string[]): Labels[] {
  const labels = fieldAt(value, ...path);
  return isObject(labels) && Object.keys(labels).length > 0 ? [labels as Labels] : [];
}

/** Unchecked input may hold anything here. A selector that cannot be read matches every pool. */
function selectorAt(value: unknown, ...path: string[]): LabelSelector[] {
  const selector = fieldAt(value, ...path);
  if (!isObject(selector)) return [];
  const { matchExpressions = [] } = selector;
  const isSound =
    Array.isArray(matchExpressions) &&
    matchExpressions.every((term) => isObject(term) && Array.isArray(term.values ?? []));
  return [isSound ? selector : {}];
}

/** How an object names its pools: by their labels, by their nodes' labels, or by the labels of the configs it gives. */
function targetsOf(object: JsonObject): { pools?: LabelSelector[]; nodes?: Labels[]; configs?: Labels[] } {
  const { kind, spec } = object;
  const role = (name: unknown): Labels[] => (typeof name === 'string' ? [{ [ROLE_LABEL]: name }] : []);
  switch (kind) {
    case 'MachineConfig':
      return { configs: role(fieldAt(object, 'metadata', 'labels', ROLE_LABEL)) };
    case 'KubeletConfig':
    case 'ContainerRuntimeConfig':
      return { pools: selectorAt(spec, 'machineConfigPoolSelector') };
    case 'MachineOSConfig':
      return { configs: role(fieldAt(spec, 'machineConfigPool', 'name')) };
    case 'PerformanceProfile':
      return {
        pools: labelsAt(spec, 'machineConfigPoolSelector').map((matchLabels) => ({ matchLabels })),
        nodes: labelsAt(spec, 'nodeSelector'),
        configs: labelsAt(spec, 'machineConfigLabel'),
      };
    case 'Tuned': {
      const labels = listAt(spec, 'recommend').map((rule) => labelsAt(rule, 'machineConfigLabels'));
      return labels.every((each) => each.length > 0) ? { configs: labels.flat() } : {};
    }
    default:
      return {};
  }
}

/** With the pools that inherit from those it names. An object that names none of `all` may reach any of them. */
export function poolsReached(object: JsonObject, all: readonly MachineConfigPool[]): readonly MachineConfigPool[] {
  const { pools = [], nodes = [], configs = [] } = targetsOf(object);
  const named = all.filter(
    ({ metadata, spec }) =>
      pools.some((selector) => matchesSelector(selector, metadata.labels)) ||
      nodes.some((labels) => poolSelects(spec.nodeSelector, labels)),
  );
  const labels = [...configs, ...named.map(({ metadata }) => ({ [ROLE_LABEL]: metadata.name }))];
  const reached = all.filter(
    (pool) => named.includes(pool) || labels.some((each) => poolSelects(pool.spec.machineConfigSelector, each)),
  );
  return reached.length > 0 ? reached : all;
}
