/** The files that a KubeletConfig becomes: a whole kubelet.conf where there is a base, and a drop-in on kubeadm nodes. */
import { isDeepStrictEqual } from 'node:util';
import type { LabelSelector } from '../../api/kubernetes.js';
import type { MachineConfigPool } from '../../api/pool.js';
import { isEmpty, keyIgnoringCase } from '../../ignition/json.js';
import type { JsonObject } from '../../ignition/types.js';
import { BOOLEAN, INT32, list, object, oneOf, readFields, readSpec, SELECTOR, TEXT, UNUSED } from '../fields.js';
import type { Files } from '../files.js';
import { goYaml } from '../go-values.js';
import type { Report } from '../report.js';
import {
  DROP_IN_FOLDER,
  effectiveSettings,
  KUBELET_CONF,
  KUBELET_TYPE,
  listSettings,
  mergeSettings,
  writeKubeletConf,
} from './conf.js';
import { KUBELET_FIELDS } from './fields.js';
import { checkStartup } from './startup.js';
import { type TlsProfile, tlsSettings } from './tls.js';

const SETTINGS = 'spec.kubeletConfig';
export const SIZING_FILE = '/etc/node-sizing-enabled.env';
const LOG_LEVEL_FILE = '/etc/systemd/system/kubelet.service.d/20-logging.conf';
const CONFIG_DIR_FILE = '/etc/systemd/system/kubelet.service.d/20-mcfg-config-dir.conf';

/** The kubelet reads drop-ins only with this flag. kubeadm's 10-kubeadm.conf puts the variable on its command line. */
const CONFIG_DIR_UNIT = `[Service]
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml --config-dir=${DROP_IN_FOLDER}"
`;

const SPEC = object({
  machineConfigPoolSelector: SELECTOR,
  kubeletConfig: UNUSED,
  autoSizingReserved: BOOLEAN,
  logLevel: INT32,
  tlsSecurityProfile: object({
    type: oneOf('Old', 'Intermediate', 'Modern', 'Custom'),
    old: UNUSED,
    intermediate: UNUSED,
    modern: UNUSED,
    custom: object({ ciphers: list(TEXT), minTLSVersion: TEXT }),
  }),
});

export interface KubeletSpec {
  machineConfigPoolSelector?: LabelSelector;
  kubeletConfig: JsonObject;
  autoSizingReserved?: boolean;
  logLevel?: number;
  tlsSecurityProfile?: TlsProfile;
}

const CLUSTER_WIDE =
  /^(?:cgroupDriver|clusterDNS|clusterDomain|failSwapOn|staticPodPath|memorySwap\..*|featureGates\..*)$/;

/** The sizes that go to the sizing file, each with its variable and its default. */
const SIZES = [
  ['memory', 'MEMORY', '1Gi'],
  ['cpu', 'CPU', '500m'],
  ['ephemeral-storage', 'ES', '1Gi'],
] as const;

/** Fields in which the kubelet takes a zero to mean its default, which is not zero. */
const HAS_DEFAULT =
  /^(?:maxPods|maxOpenFiles|port|\w+Burst|nodeLeaseDurationSeconds|enforceNodeAllocatable|imageMinimumGCAge|\w+(?:Frequency|Timeout|(?:Reconcile|Transition|Agg)Period)|.*TTL)$/;

export function readKubeletSpec(report: Report): KubeletSpec {
  const spec = readSpec<KubeletSpec>(SPEC, report);
  const kubeletConfig = readFields(KUBELET_FIELDS, spec.kubeletConfig, SETTINGS, { report, ignoreCase: true });
  for (const key of effectiveSettings(kubeletConfig).keys()) {
    if (!CLUSTER_WIDE.test(key)) continue;
    report.refuse(
      'cluster-wide-setting',
      `${SETTINGS}.${key}`,
      'belongs to the cluster, and cannot be set for a pool',
      'remove it',
    );
  }
  if (spec.logLevel !== undefined && (spec.logLevel < 0 || spec.logLevel > 10)) {
    report.refuse('out-of-range', 'spec.logLevel', 'must be from 0 to 10');
  }
  if (spec.autoSizingReserved && !isEmpty(kubeletConfig.systemReserved)) {
    report.refuse(
      'sizing-conflict',
      'spec.autoSizingReserved',
      'cannot be true beside systemReserved',
      'remove one of them',
    );
  }
  return { ...spec, kubeletConfig };
}

/** The field behind each key that the object sets. */
function fieldsOf({ kubeletConfig, tlsSecurityProfile }: KubeletSpec): Map<string, string> {
  const fromProfile = tlsSecurityProfile ? ['tlsMinVersion', 'tlsCipherSuites'] : [];
  const keys = listSettings(kubeletConfig).flatMap(({ key }) => (key in KUBELET_TYPE ? [] : key));
  return new Map([
    ...fromProfile.map((key) => [key, 'spec.tlsSecurityProfile'] as const),
    ...keys.map((key) => [key, `${SETTINGS}.${key}`] as const),
  ]);
}

function runsControlPlane({ metadata, spec }: MachineConfigPool): boolean {
  const { matchLabels, matchExpressions } = spec.nodeSelector ?? {};
  const asked = (matchExpressions ?? []).filter(({ operator }) => operator === 'In' || operator === 'Exists');
  const labels = [...Object.keys(matchLabels ?? {}), ...asked.map(({ key }) => key)];
  return ['master', 'arbiter'].includes(metadata.name) || labels.includes('node-role.kubernetes.io/master');
}

function checkStaticPods({ kubeletConfig }: KubeletSpec, pool: MachineConfigPool, report: Report): void {
  if (!keyIgnoringCase(kubeletConfig, 'staticPodPath') || !runsControlPlane(pool)) return;
  const message = `cannot be set for the pool ${pool.metadata.name}, whose control plane runs as static pods`;
  report.refuse('cluster-wide-setting', `${SETTINGS}.staticPodPath`, message, 'remove it');
}

function sizingFile({ autoSizingReserved, kubeletConfig }: KubeletSpec, report: Report): Files {
  const reserved = (kubeletConfig.systemReserved ?? {}) as Record<string, string>;
  const unset = SIZES.filter(([size]) => !(size in reserved));
  if (autoSizingReserved === undefined && unset.length === SIZES.length) return {};
  if (autoSizingReserved !== undefined) report.sets(SIZING_FILE, 'NODE_SIZING_ENABLED', 'spec.autoSizingReserved');
  else if (unset.length > 0) {
    const message = `turns automatic sizing off, and fixes ${unset.map(([size, , value]) => `${size} at ${value}`).join(' and ')}`;
    report.warn(
      'sizing-turned-off',
      `${SETTINGS}.systemReserved`,
      message,
      'set all of cpu, memory and ephemeral-storage',
    );
  }
  const lines = SIZES.map(([size, variable, fallback]) => {
    if (size in reserved) report.sets(SIZING_FILE, `SYSTEM_RESERVED_${variable}`, `${SETTINGS}.systemReserved.${size}`);
    return `SYSTEM_RESERVED_${variable}=${reserved[size] || fallback}\n`;
  });
  return { [SIZING_FILE]: `NODE_SIZING_ENABLED=${autoSizingReserved ?? false}\n${lines.join('')}` };
}

function logLevelFile({ logLevel }: KubeletSpec, report: Report): Files {
  if (logLevel === undefined) return {};
  report.sets(LOG_LEVEL_FILE, undefined, 'spec.logLevel');
  return { [LOG_LEVEL_FILE]: `[Service]\nEnvironment="KUBELET_LOG_LEVEL=${logLevel}"\n` };
}

/** The base enforces a reservation on the system's cgroup, which some settings rule out. */
function settleCgroups(merged: JsonObject, own: JsonObject, report: Report): void {
  const isOther = (item: string): boolean => item !== 'system-reserved' && item !== 'system-reserved-compressible';
  const enforced = (own.enforceNodeAllocatable ?? []) as string[];
  if (enforced.length > 0 && enforced.every(isOther) && !own.systemReservedCgroup) delete merged.systemReservedCgroup;
  if (merged.reservedSystemCPUs) {
    const rest = ((merged.enforceNodeAllocatable ?? []) as string[]).filter(isOther);
    merged.enforceNodeAllocatable = rest.includes('pods') ? rest : ['pods', ...rest];
    delete merged.systemReservedCgroup;
  }
  const { systemReservedCgroup, systemCgroups } = merged;
  if (systemReservedCgroup && systemCgroups && systemReservedCgroup !== systemCgroups) {
    const field = own.systemReservedCgroup ? 'systemReservedCgroup' : 'systemCgroups';
    const message = `systemReservedCgroup (${systemReservedCgroup}) and systemCgroups (${systemCgroups}) must be the same`;
    report.refuse('cgroups-differ', `${SETTINGS}.${field}`, message, 'set both');
  }
}

/** Warns of each setting that does not come out as it was given, and returns their keys. */
function reportIgnored(own: JsonObject, settings: ReadonlyMap<string, unknown>, report: Report): string[] {
  return listSettings(own).flatMap(({ key, value, readsAsUnset }) => {
    const kept = settings.get(key);
    const isHonoured = kept === undefined && readsAsUnset ? !HAS_DEFAULT.test(key) : isDeepStrictEqual(kept, value);
    if (isHonoured || key in KUBELET_TYPE) return [];
    const instead = kept === undefined ? 'the kubelet uses its default' : `it is ${JSON.stringify(kept)}`;
    const isZero = readsAsUnset || !value || value === '0s';
    const hint = isZero ? 'a zero, false or empty value counts as unset' : undefined;
    report.warn('ignored-value', `${SETTINGS}.${key}`, `${JSON.stringify(value)} is ignored, and ${instead}`, hint);
    return key;
  });
}

export function kubeletFiles(spec: KubeletSpec, base: JsonObject, pool: MachineConfigPool, report: Report): Files {
  checkStaticPods(spec, pool, report);
  const reserved = Object.entries(spec.kubeletConfig.systemReserved ?? {});
  const inConf = reserved.filter(([key]) => !SIZES.some(([size]) => size === key));
  const own: JsonObject = { ...spec.kubeletConfig, systemReserved: Object.fromEntries(inConf) };
  const start: JsonObject = { ...base, ...(spec.tlsSecurityProfile && tlsSettings(spec.tlsSecurityProfile, report)) };
  if (own.protectKernelDefaults === false) delete start.protectKernelDefaults;
  const merged = mergeSettings(start, own);
  settleCgroups(merged, own, report);

  const settings = effectiveSettings(merged);
  const ignored = reportIgnored(own, settings, report);
  for (const [key, field] of fieldsOf({ ...spec, kubeletConfig: own })) {
    if (!ignored.includes(key)) report.sets(KUBELET_CONF, key, field);
  }
  for (const [size, value] of reserved) if (value) settings.set(`systemReserved.${size}`, value);
  checkStartup({ settings, fields: fieldsOf(spec), isDropIn: false }, report);
  return { ...sizingFile(spec, report), ...logLevelFile(spec, report), [KUBELET_CONF]: writeKubeletConf(merged) };
}

/** The kubelet merges drop-ins over its own file in order of name, so those of several objects combine. */
export function dropInFiles(spec: KubeletSpec, pool: MachineConfigPool, suffix: string, report: Report): Files {
  checkStaticPods(spec, pool, report);
  const { name } = pool.metadata;
  const path = `${DROP_IN_FOLDER}/${name === 'worker' ? 5 : 6}${suffix || 0}-${name}-generated.conf`;
  const [fields, own] = [fieldsOf(spec), { ...spec.kubeletConfig }];
  // An empty value would wipe out what kubeadm set.
  for (const key of ['cgroupDriver', 'clusterDNS', 'clusterDomain']) {
    delete own[key];
    fields.delete(key);
  }
  const dropIn: JsonObject = { ...(spec.tlsSecurityProfile && tlsSettings(spec.tlsSecurityProfile, report)), ...own };
  if (spec.logLevel !== undefined) {
    dropIn.logging = { ...(own.logging as JsonObject | undefined), verbosity: spec.logLevel };
    fields.set('logging.verbosity', 'spec.logLevel');
  }
  if (spec.autoSizingReserved) {
    report.warn(
      'not-applicable',
      'spec.autoSizingReserved',
      'is ignored, since kubeadm nodes have no sizing script',
      'set systemReserved',
    );
  }
  for (const key of ['cpuManagerPolicy', 'memoryManagerPolicy']) {
    if (String(own[key]).toLowerCase() !== 'static') continue;
    const message = 'cannot change with a restart alone: the kubelet would stop at the state file of its old policy';
    report.refuse('stops-kubelet', `${SETTINGS}.${key}`, message, 'set it when the node joins the cluster');
  }
  for (const [key, field] of fields) report.sets(path, key, field);
  checkStartup({ settings: effectiveSettings(dropIn), fields, isDropIn: true }, report);
  return { [path]: goYaml({ ...dropIn, ...KUBELET_TYPE }), [CONFIG_DIR_FILE]: CONFIG_DIR_UNIT };
}
