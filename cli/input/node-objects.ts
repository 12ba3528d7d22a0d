/** Which objects configure nodes, wherever they stand, and which pools each may reach. */
import { KINDS, type Kind, kindOf } from '../../shared/api/kinds.js';
import type { LabelSelector } from '../../shared/api/kubernetes.js';
import { ROLE_LABEL } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { matchesSelector, poolSelects } from '../../shared/api/selector.js';
import { dig, isObject, listAt } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import unevaluatedKinds from './unevaluated-kinds.json' with { type: 'json' };

interface Reach {
  /** The fields of the spec that reach a node, which reboot it or do something unknown. With neither, all are unknown. */
  reboots?: string[];
  unknown?: string[];
}

const WHOLE_SPEC = '';

/**
 * What changes nodes through a MachineConfig that mcfg cannot make. The fields of the cluster's settings are those that
 * upstream's operator and templates read at commit 7ff337a, with what the network operator derives them from.
 */
const UNEVALUATED: { group: string; kinds: string[]; why: string; reach?: Reach }[] = unevaluatedKinds;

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

const UNEVALUATED_KINDS = UNEVALUATED.flatMap(({ kinds, ...row }) => kinds.map((kind) => ({ ...row, kind })));
const NODE_KINDS = [
  ...UNEVALUATED_KINDS,
  ...Object.values<Kind>(KINDS).flatMap(({ apiVersion, kind, role }) =>
    role === 'declared' ? { group: groupOf(apiVersion), kind } : [],
  ),
];

/** The namespace and name of a Secret or ConfigMap, or of the Secret that an ExternalSecret or the like makes. */
function copiedAs(object: JsonObject): string {
  if (!/(?:Secret|^ConfigMap)$/.test(String(object.kind))) return '';
  const name = dig(object, 'spec', 'target', 'name') ?? dig(object, 'metadata', 'name');
  return `${dig(object, 'metadata', 'namespace')}/${name}`;
}

function isCopiedToNodes(object: JsonObject): boolean {
  const name = copiedAs(object);
  // The cluster's Proxy may name any ConfigMap here as its trusted CA bundle.
  return (
    COPIED_TO_NODES.has(name) || (name.startsWith('openshift-config/') && Boolean(dig(object, 'data', 'ca-bundle.crt')))
  );
}

/** Why an object changes nodes in a way that mcfg does not work out. Undefined if it does not. */
export function whyUnevaluated(object: JsonObject): string | undefined {
  if (isCopiedToNodes(object)) return 'OpenShift builds its own MachineConfigs from it';
  const listed = UNEVALUATED_KINDS.find((row) => isOfKind(object, row));
  if (listed || kindOf(object) || !isNodeObject(object)) return listed?.why;
  return 'mcfg reads only another version of its API';
}

/** Operators read annotations of their own, such as `kubeletconfig.experimental`. Those of GitOps tools mean nothing to them. */
const OPERATOR_ANNOTATION =
  /^(?:kubeletconfig\.experimental|(?:[\w.-]+\.)?(?:performance|machineconfiguration)\.openshift\.io\/)/;

/** The fields that are set and that reach a node, by their paths. Undefined for a kind of which that is not known. */
export function nodeFieldsOf(object: JsonObject): Record<keyof Reach, JsonObject> | undefined {
  const { reach } = UNEVALUATED_KINDS.find((row) => isOfKind(object, row)) ?? {};
  if (!reach) return undefined;
  const pick = (paths: string[] = []): JsonObject =>
    Object.fromEntries(
      paths
        .map((path) => [path, dig(object, 'spec', ...path.split('.').filter(Boolean))])
        .filter(([path, value]) => path === WHOLE_SPEC || !isUnset(value)),
    );
  const annotations = Object.entries(dig(object, 'metadata', 'annotations') ?? {}).filter(
    ([key]) => reach.reboots?.includes(WHOLE_SPEC) && OPERATOR_ANNOTATION.test(key),
  );
  return { reboots: { ...pick(reach.reboots), ...Object.fromEntries(annotations) }, unknown: pick(reach.unknown) };
}

/** API servers add and drop empty values. A bare `{}` is not one: it often switches a feature on. */
export function isUnset(value: unknown): boolean {
  if (isObject(value)) return Object.keys(value).length > 0 && Object.values(value).every(isUnset);
  return Array.isArray(value) ? value.length === 0 : (value ?? '') === '';
}

/** The file on a node that an object's data is copied to, where that is all that it changes. */
export function fileMadeFrom(object: JsonObject): string | undefined {
  return copiedAs(object) === 'openshift-config/pull-secret' ? '/var/lib/kubelet/config.json' : undefined;
}

/** The roles that an object's selector names. A cluster that has the object is likely to have a pool for each. */
export function rolesNamedBy({ kind, spec }: { kind?: unknown; spec?: unknown }): string[] {
  if (!['KubeletConfig', 'ContainerRuntimeConfig', 'PerformanceProfile'].includes(String(kind))) return [];
  const selectors = JSON.stringify([dig(spec, 'machineConfigPoolSelector'), dig(spec, 'nodeSelector')]);
  const labels = selectors.matchAll(
    /"(?:node-role\.kubernetes|pools\.operator\.machineconfiguration\.openshift)\.io\/([\w-]+)"/g,
  );
  return [...labels].map(([, role = '']) => (role === 'control-plane' ? 'master' : role));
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
  const labels = dig(value, ...path);
  return isObject(labels) && Object.keys(labels).length > 0 ? [labels as Labels] : [];
}

/** Unchecked input may hold anything here. A selector that cannot be read matches every pool. */
function selectorAt(value: unknown, ...path: string[]): LabelSelector[] {
  const selector = dig(value, ...path);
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
      return { configs: role(dig(object, 'metadata', 'labels', ROLE_LABEL)) };
    case 'KubeletConfig':
    case 'ContainerRuntimeConfig':
      return { pools: selectorAt(spec, 'machineConfigPoolSelector') };
    case 'MachineOSConfig':
      return { configs: role(dig(spec, 'machineConfigPool', 'name')) };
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
