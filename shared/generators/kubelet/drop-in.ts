/** The files that a KubeletConfig becomes where there is no base, as on kubeadm nodes. */
import type { MachineConfigPool } from '../../api/pool.js';
import type { JsonObject } from '../../ignition/types.js';
import type { Files } from '../files.js';
import { goYaml } from '../go-values.js';
import type { Report } from '../report.js';
import { DROP_IN_FOLDER, effectiveSettings, KUBELET_TYPE, listSettings } from './conf.js';
import { HAS_DEFAULT } from './kubelet-config.js';
import { checkStaticPods, fieldsOf, type KubeletSpec, SETTINGS } from './spec.js';
import { checkStartup } from './startup.js';
import { tlsSettings } from './tls.js';

const CONFIG_DIR_FILE = '/etc/systemd/system/kubelet.service.d/20-mcfg-config-dir.conf';

/** The kubelet reads drop-ins only with this flag. kubeadm's 10-kubeadm.conf puts the variable on its command line. */
const CONFIG_DIR_UNIT = `[Service]
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml --config-dir=${DROP_IN_FOLDER}"
`;

/** OpenShift 5.0's base sets these, so that a zero cannot. */
const SET_IN_BASE =
  /^(?:enableSystemLogQuery|rotateCertificates|serverTLSBootstrap|podPidsLimit|kubeAPIQPS|staticPodPath)$/;

export interface DropInPlace {
  pool: MachineConfigPool;
  suffix: string;
  /** False if the input does not say. A repository for OpenShift then gets no error that only kubeadm deserves. */
  isKubeadm: boolean;
}

function checkForKubeadm({ autoSizingReserved, kubeletConfig }: KubeletSpec, report: Report): void {
  if (autoSizingReserved) {
    const message = 'is ignored, since kubeadm nodes have no sizing script';
    report.warn('not-applicable', 'spec.autoSizingReserved', message, 'set systemReserved');
  }
  for (const key of ['cpuManagerPolicy', 'memoryManagerPolicy']) {
    if (String(kubeletConfig[key]).toLowerCase() !== 'static') continue;
    const message = 'cannot change with a restart alone: the kubelet would stop at the state file of its old policy';
    report.refuse('stops-kubelet', `${SETTINGS}.${key}`, message, 'set it when the node joins the cluster');
  }
}

function checkForOpenShift({ kubeletConfig }: KubeletSpec, report: Report): void {
  for (const { key, value, readsAsUnset } of listSettings(kubeletConfig)) {
    if (!((readsAsUnset && HAS_DEFAULT.test(key)) || (!value && SET_IN_BASE.test(key)))) continue;
    const message = `${JSON.stringify(value)} is ignored on OpenShift`;
    report.warn('ignored-value', `${SETTINGS}.${key}`, message, 'a zero, false or empty value counts as unset there');
  }
}

/** The kubelet merges drop-ins over its own file in order of name, so those of several objects combine. */
export function dropInFiles(spec: KubeletSpec, { pool, suffix, isKubeadm }: DropInPlace, report: Report): Files {
  checkStaticPods(spec, pool, report);
  (isKubeadm ? checkForKubeadm : checkForOpenShift)(spec, report);
  const { name } = pool.metadata;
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
  for (const [key, field] of fields) report.sets(path, key, field);
  checkStartup({ settings: effectiveSettings(dropIn), fields, isWhole: false, isKubeadm }, report);
  return { [path]: goYaml({ ...dropIn, ...KUBELET_TYPE }), [CONFIG_DIR_FILE]: CONFIG_DIR_UNIT };
}
