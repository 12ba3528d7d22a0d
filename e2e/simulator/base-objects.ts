import { CONTROLLER_CONFIG_NAME, type ControllerConfig } from '../../shared/api/controller-config.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfig, MachineConfigSpec } from '../../shared/api/machine-config.js';
import { API_VERSION, ControllerConfigAnnotation, ROLE_LABEL } from '../../shared/api/names.js';
import { KUBELET_CONF, KUBELET_TYPE } from '../../shared/generators/kubelet/conf.js';
import { POLICY_JSON } from '../../shared/generators/registries/policy.js';
import { STORAGE_CONF } from '../../shared/generators/runtime.js';
import { encodeDataUrl } from '../../shared/ignition/data-url.js';
import { REGISTRIES_CONF } from '../../shared/update/registries.js';
import { printYaml } from '../../shared/yaml/print.js';
import { readManifests } from './control-plane/manifests.js';

export interface ConfigSketch extends Omit<MachineConfigSpec, 'config'> {
  /** `worker` unless given. */
  role?: string;
  annotations?: Record<string, string>;
  /** Text by path, each with mode 0644. */
  files?: Record<string, string>;
  /** As in Ignition's `systemd.units`. */
  units?: object[];
}

/** A spec 3 MachineConfig, in few words. */
export function machineConfig(
  name: string,
  { role = 'worker', annotations, files = {}, units, ...spec }: ConfigSketch = {},
): MachineConfig {
  const entries = Object.entries(files).map(([path, text]) => ({
    path,
    mode: 0o644,
    overwrite: true,
    contents: { source: encodeDataUrl(Buffer.from(text)) },
  }));
  const config = { ignition: { version: '3.5.0' }, storage: { files: entries }, ...(units && { systemd: { units } }) };
  return {
    apiVersion: API_VERSION,
    kind: 'MachineConfig',
    metadata: { name, labels: { [ROLE_LABEL]: role }, ...(annotations && { annotations }) },
    spec: { config, ...spec },
  };
}

const BASE_UNIT = {
  name: 'sandbox-base.service',
  enabled: true,
  contents: '[Service]\nType=oneshot\nExecStart=/usr/bin/true\n\n[Install]\nWantedBy=multi-user.target\n',
};

const CONTROLLER_CONFIG: ControllerConfig = {
  apiVersion: API_VERSION,
  kind: 'ControllerConfig',
  metadata: { name: CONTROLLER_CONFIG_NAME, annotations: { [ControllerConfigAnnotation.releaseVersion]: '4.20.0' } },
  spec: { baseOSContainerImage: 'registry.example/os:base' },
};

/** Small stand-ins for the files of OpenShift's base configs that KubeletConfigs, mirror sets and the like start from. */
const COREOS_FILES = {
  base: { [STORAGE_CONF]: '[storage]\ndriver = "overlay"\ngraphroot = "/var/lib/containers/storage"\n' },
  kubelet: { [KUBELET_CONF]: printYaml({ ...KUBELET_TYPE, cgroupDriver: 'systemd', maxPods: 250 }) },
  'container-runtime': {
    [REGISTRIES_CONF]: 'unqualified-search-registries = ["registry.example"]\n',
    [POLICY_JSON]: `${JSON.stringify({ default: [{ type: 'insecureAcceptAnything' }], transports: {} })}\n`,
  },
};

/**
 * What a cluster holds when no dump is given: the default pools, a ControllerConfig and small configs for each pool. A
 * role whose `00-` config is among `given` has no other base config.
 */
export function baseObjects(os = 'coreos', given: KubeObject[] = []): KubeObject[] {
  const isCoreOs = os === 'coreos';
  const configs = ['master', 'worker'].flatMap((role) => {
    const files = { '/etc/sandbox-role': `${role}\n`, ...(isCoreOs && COREOS_FILES.base) };
    const base = machineConfig(`00-${role}`, { role, files, units: [BASE_UNIT] });
    if (!isCoreOs || given.some(({ metadata }) => metadata.name === base.metadata.name)) return base;
    const parts = ['kubelet', 'container-runtime'] as const;
    return [base, ...parts.map((part) => machineConfig(`01-${role}-${part}`, { role, files: COREOS_FILES[part] }))];
  });
  // Only CoreOS is booted from an image.
  return [
    ...readManifests('pools.yaml'),
    isCoreOs ? CONTROLLER_CONFIG : { ...CONTROLLER_CONFIG, spec: {} },
    ...configs,
  ];
}
