/** A KubeletConfig's spec, and what upstream refuses in it on any node. */
import type { LabelSelector } from '../../api/kubernetes.js';
import type { MachineConfigPool } from '../../api/pool.js';
import { isEmpty } from '../../ignition/json.js';
import type { JsonObject } from '../../ignition/types.js';
import { BOOLEAN, INT32, list, object, oneOf, readFields, readSpec, SELECTOR, TEXT, UNUSED } from '../fields.js';
import type { Report } from '../report.js';
import { effectiveSettings, KUBELET_TYPE, listSettings } from './conf.js';
import { KUBELET_FIELDS } from './fields.js';
import type { TlsProfile } from './tls.js';

export const SETTINGS = 'spec.kubeletConfig';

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

export function checkStaticPods({ kubeletConfig }: KubeletSpec, pool: MachineConfigPool, report: Report): void {
  if (kubeletConfig.staticPodPath === undefined || !runsControlPlane(pool)) return;
  const message = `cannot be set for the pool ${pool.metadata.name}, whose control plane runs as static pods`;
  report.refuse('cluster-wide-setting', `${SETTINGS}.staticPodPath`, message, 'remove it');
}
