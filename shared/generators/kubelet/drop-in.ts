/** The files that a KubeletConfig becomes where there is no base, as on kubeadm nodes. */

import type { JsonObject } from '../../ignition/types.js';
import { kubeletOf } from '../../known-files/kubelet.js';
import type { Files } from '../files.js';
import { goYaml } from '../go-values.js';
import type { Report } from '../report.js';
import { DROP_IN_FOLDER, KUBELET_TYPE, listSettings } from './conf.js';
import { HAS_DEFAULT } from './kubelet-config.js';
import { checkStartup, fieldsOf, type KubeletPool, type KubeletSpec, SETTINGS } from './spec.js';
import { KERNEL_DEFAULTS } from './startup.js';
import { tlsSettings } from './tls.js';

const CONFIG_DIR_FILE = '/etc/systemd/system/kubelet.service.d/20-mcfg-config-dir.conf';

/** The kubelet reads drop-ins only with this flag. kubeadm's 10-kubeadm.conf puts the variable on its command line. */
const CONFIG_DIR_UNIT = `[Service]
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml --config-dir=${DROP_IN_FOLDER}"
`;

/**
 * The running kubelet has set these, so a restart would pass without the file, and only the next boot would fail. Its
 * name sorts after the files that distributions ship.
 */
const SYSCTL_FILE = {
  '/etc/sysctl.d/90-mcfg-kubelet.conf': Object.entries(KERNEL_DEFAULTS)
    .map(([key, value]) => `${key} = ${value}\n`)
    .join(''),
};

/** OpenShift 5.0's base config sets these, and a zero or false in an object does not override them. */
const SET_IN_BASE =
  /^(?:enableSystemLogQuery|rotateCertificates|serverTLSBootstrap|podPidsLimit|kubeAPIQPS|staticPodPath)$/;

function checkForKubeadm({ autoSizingReserved, kubeletConfig }: KubeletSpec, pool: KubeletPool, report: Report): void {
  if (autoSizingReserved) {
    const message = 'is ignored, since kubeadm nodes have no sizing script';
    report.warn('not-applicable', 'spec.autoSizingReserved', message, 'set systemReserved');
  }
  for (const key of ['cpuManagerPolicy', 'memoryManagerPolicy']) {
    if (String(kubeletConfig[key]).toLowerCase() !== 'static') continue;
    const message = 'cannot change with a restart alone: the kubelet would stop at the state file of its old policy';
    const isRunning = pool.running().some(({ settings }) => settings.get(key) === kubeletConfig[key]);
    report.harm(isRunning, 'stops-kubelet', `${SETTINGS}.${key}`, message, 'set it when the node joins the cluster');
  }
}

function reportIgnoredZeros({ kubeletConfig }: KubeletSpec, { nodes }: KubeletPool, report: Report): void {
  const where = nodes === 'kubeadm' ? 'by kubelet 1.34, though 1.30 keeps it' : 'on OpenShift';
  for (const { key, value, readsAsUnset } of listSettings(kubeletConfig)) {
    if (!((readsAsUnset && HAS_DEFAULT.test(key)) || (nodes === 'unsure' && !value && SET_IN_BASE.test(key)))) continue;
    const message = `${JSON.stringify(value)} is ignored ${where}`;
    report.warn('ignored-value', `${SETTINGS}.${key}`, message, 'a zero, false or empty value counts as unset there');
  }
}

/** The kubelet merges drop-ins over its own file in order of name, so those of several objects combine. */
export function dropInFiles(spec: KubeletSpec, pool: KubeletPool, suffix: string, report: Report): Files {
  if (pool.nodes === 'kubeadm') checkForKubeadm(spec, pool, report);
  reportIgnoredZeros(spec, pool, report);
  const { name } = pool.pool.metadata;
  const path = `${DROP_IN_FOLDER}/${name === 'worker' ? 5 : 6}${suffix || 0}-${name}-generated.conf`;
  const [fields, own] = [fieldsOf(spec), { ...spec.kubeletConfig }];
  // These are refused unless they are empty, and an empty value would wipe out what kubeadm set.
  for (const key of ['cgroupDriver', 'clusterDNS', 'clusterDomain']) {
    delete own[key];
    fields.delete(key);
  }
  const dropIn: JsonObject = { ...(spec.tlsSecurityProfile && tlsSettings(spec.tlsSecurityProfile, report)), ...own };
  if (spec.logLevel !== undefined) {
    dropIn.logging = { ...(own.logging as JsonObject | undefined), verbosity: spec.logLevel };
    fields.set('logging.verbosity', 'spec.logLevel');
  }
  // The main file has been given its default, true, by the time that the kubelet reads a drop-in.
  if (Number(own.maxParallelImagePulls) > 1) dropIn.serializeImagePulls ??= false;
  for (const [key, field] of fields) report.sets(path, key, field);
  const files = { [path]: goYaml({ ...dropIn, ...KUBELET_TYPE }), [CONFIG_DIR_FILE]: CONFIG_DIR_UNIT };
  checkStartup(kubeletOf(pool.sources(), files), fields, pool, report);
  return own.protectKernelDefaults ? { ...files, ...SYSCTL_FILE } : files;
}
