/** A KubeletConfig's spec, and what upstream refuses in it on any node. */
import type { LabelSelector } from '../../api/kubernetes.js';
import type { MachineConfig } from '../../api/machine-config.js';
import type { MachineConfigPool } from '../../api/pool.js';
import { isEmpty } from '../../ignition/json.js';
import type { JsonObject } from '../../ignition/types.js';
import type { KubeletSum } from '../../known-files/kubelet.js';
import { list, object, oneOf, readFields, readSpec, SCALARS, SELECTOR, TEXT, UNUSED } from '../fields.js';
import type { Report } from '../report.js';
import { effectiveSettings, KUBELET_TYPE, listSettings } from './conf.js';
import { KUBELET_FIELDS } from './fields.js';
import { describeFault, startupFaults } from './startup.js';
import type { TlsProfile } from './tls.js';

export const SETTINGS = 'spec.kubeletConfig';

export const KUBELET_SPEC = object({
  machineConfigPoolSelector: SELECTOR,
  kubeletConfig: UNUSED,
  autoSizingReserved: SCALARS.bool,
  logLevel: SCALARS.int32,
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

const CLUSTER_WIDE = /^(?:cgroupDriver|clusterDNS|clusterDomain|staticPodPath)$/;
/** OpenShift sets these through objects of its own. On kubeadm nodes, each kubelet has them for itself. */
const SET_BY_OPENSHIFT = /^(?:failSwapOn|memorySwap\..*|featureGates\..*)$/;

function refuseSettings(settings: JsonObject, keys: RegExp, report: Report): void {
  const message = 'belongs to the cluster, and cannot be set for a pool';
  const hint = 'remove it; on kubeadm nodes, a MachineConfig can write it to a file in /etc/kubernetes/kubelet.conf.d';
  for (const key of effectiveSettings(settings).keys()) {
    if (keys.test(key)) report.refuse('cluster-wide-setting', `${SETTINGS}.${key}`, message, hint);
  }
}

export function readKubeletSpec(report: Report): KubeletSpec {
  const spec = readSpec<KubeletSpec>(KUBELET_SPEC, report);
  const reading = { report, ignoreCase: true, unknown: 'pass on' } as const;
  const kubeletConfig = readFields(KUBELET_FIELDS, spec.kubeletConfig, SETTINGS, reading);
  refuseSettings(kubeletConfig, CLUSTER_WIDE, report);
  if (spec.logLevel !== undefined && (spec.logLevel < 0 || spec.logLevel > 10)) {
    report.refuse('out-of-range', 'spec.logLevel', 'must be from 0 to 10');
  }
  if (spec.autoSizingReserved && !isEmpty(kubeletConfig.systemReserved)) {
    const message = 'cannot be true beside systemReserved';
    report.refuse('sizing-conflict', 'spec.autoSizingReserved', message, 'remove one of them');
  }
  return { ...spec, kubeletConfig };
}

/** The field behind each key that the object sets. */
export function fieldsOf({ kubeletConfig, tlsSecurityProfile }: KubeletSpec): Map<string, string> {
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

/** A pool that a KubeletConfig selects. */
export interface KubeletPool {
  pool: MachineConfigPool;
  /** `unsure`: the input shows no cluster, so errors that hold only on kubeadm nodes are given as warnings. */
  nodes: 'openshift' | 'kubeadm' | 'unsure';
  sources(): MachineConfig[];
  /** The kubelet's settings in each config that the pool's nodes run. */
  running(): KubeletSum[];
}

/** `settings` are what the kubelet would get. A fault is reported only if it involves one of the object's `fields`. */
export function checkStartup(
  { settings, isWhole }: Pick<KubeletSum, 'settings' | 'isWhole'>,
  fields: ReadonlyMap<string, string>,
  { nodes, running }: KubeletPool,
  report: Report,
): void {
  for (const { keys, message, isCertain } of startupFaults(settings, isWhole)) {
    const field = keys.map((key) => fields.get(key)).find(Boolean);
    if (!field) continue;
    const isRunning = running().some((sum) =>
      startupFaults(sum.settings, sum.isWhole).some((each) => each.message === message),
    );
    const text = describeFault(message, isCertain);
    if (isCertain || nodes === 'kubeadm') report.harm(isRunning, 'stops-kubelet', field, text);
    else report.warn('stops-kubelet', field, text);
  }
}

export function checkForPool({ kubeletConfig }: KubeletSpec, { pool, nodes }: KubeletPool, report: Report): void {
  if (nodes !== 'kubeadm') refuseSettings(kubeletConfig, SET_BY_OPENSHIFT, report);
  if (kubeletConfig.staticPodPath === undefined || !runsControlPlane(pool)) return;
  const message = `cannot be set for the pool ${pool.metadata.name}, whose control plane runs as static pods`;
  report.refuse('cluster-wide-setting', `${SETTINGS}.staticPodPath`, message, 'remove it');
}
