/** The files that a KubeletConfig becomes where there is a base: a whole kubelet.conf, and two small ones. */
import { isDeepStrictEqual } from 'node:util';
import type { JsonObject } from '../../ignition/types.js';
import type { Files } from '../files.js';
import type { Report } from '../report.js';
import {
  effectiveSettings,
  KUBELET_CONF,
  KUBELET_TYPE,
  listSettings,
  mergeSettings,
  writeKubeletConf,
} from './conf.js';
import { isKnownSetting } from './fields.js';
import { checkStartup, fieldsOf, type KubeletPool, type KubeletSpec, SETTINGS } from './spec.js';
import { tlsSettings } from './tls.js';

export const SIZING_FILE = '/etc/node-sizing-enabled.env';
const LOG_LEVEL_FILE = '/etc/systemd/system/kubelet.service.d/20-logging.conf';
/** The sizes that go to the sizing file, each with its variable and its default. */
const SIZES = [
  ['memory', 'MEMORY', '1Gi'],
  ['cpu', 'CPU', '500m'],
  ['ephemeral-storage', 'ES', '1Gi'],
] as const;

/** There is a fifth, for the inodes of a separate image file system, which OpenShift's own examples leave out. */
const DEFAULT_THRESHOLDS = ['memory.available', 'nodefs.available', 'nodefs.inodesFree', 'imagefs.available'];

/** Fields in which the kubelet takes a zero to mean its default, which is not zero. */
export const HAS_DEFAULT =
  /^(?:maxPods|maxOpenFiles|port|\w+Burst|nodeLeaseDurationSeconds|enforceNodeAllocatable|imageMinimumGCAge|\w+(?:Frequency|Timeout|(?:Reconcile|Transition|Agg)Period)|.*TTL)$/;

function sizingFile({ autoSizingReserved, kubeletConfig }: KubeletSpec, report: Report): Files {
  const reserved = (kubeletConfig.systemReserved ?? {}) as Record<string, string>;
  const unset = SIZES.filter(([size]) => !(size in reserved));
  if (autoSizingReserved === undefined && unset.length === SIZES.length) return {};
  if (autoSizingReserved !== undefined) report.sets(SIZING_FILE, 'NODE_SIZING_ENABLED', 'spec.autoSizingReserved');
  else if (unset.length > 0) {
    const message = `turns automatic sizing off, and fixes ${unset.map(([size, , value]) => `${size} at ${value}`).join(' and ')}`;
    const hint = 'set all of cpu, memory and ephemeral-storage';
    report.warn('sizing-turned-off', `${SETTINGS}.systemReserved`, message, hint);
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

/** The base config enforces systemReserved on a cgroup. That is taken out where the object's settings conflict with it. */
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

/** In its main file, the kubelet takes its default thresholds only if none is given. */
function reportLostThresholds(settings: ReadonlyMap<string, unknown>, report: Report): void {
  const lost = DEFAULT_THRESHOLDS.filter((signal) => !settings.has(`evictionHard.${signal}`));
  if (lost.length === 0 || lost.length === DEFAULT_THRESHOLDS.length || settings.get('mergeDefaultEvictionSettings'))
    return;
  const message = `turns off the kubelet's default thresholds for ${lost.join(', ')}`;
  const hint = 'set those too, or mergeDefaultEvictionSettings: true';
  report.warn('eviction-turned-off', `${SETTINGS}.evictionHard`, message, hint);
}

export function kubeletFiles(spec: KubeletSpec, base: JsonObject, pool: KubeletPool, report: Report): Files {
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
    // Upstream drops a setting that the table lacks, and its config must still count as this object's at a takeover.
    if (!ignored.includes(key) && isKnownSetting(key)) report.sets(KUBELET_CONF, key, field);
  }
  for (const [size, value] of reserved) if (value) settings.set(`systemReserved.${size}`, value);
  checkStartup({ settings, isWhole: true }, fieldsOf(spec), pool, report);
  if (own.evictionHard) reportLostThresholds(settings, report);
  return { ...sizingFile(spec, report), ...logLevelFile(spec, report), [KUBELET_CONF]: writeKubeletConf(merged) };
}
