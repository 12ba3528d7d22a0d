import { CONTROLLER_CONFIG_NAME, type ControllerConfig } from '../../shared/api/controller-config.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfig, MachineConfigSpec } from '../../shared/api/machine-config.js';
import { API_VERSION, ControllerConfigAnnotation, ROLE_LABEL } from '../../shared/api/names.js';
import { encodeDataUrl } from '../../shared/ignition/data-url.js';
import { readManifests } from './control-plane/manifests.js';

export interface ConfigSketch extends Omit<MachineConfigSpec, 'config'> {
  /** `worker` unless given. */
  role?: string;
  /** Text by path, each with mode 0644. */
  files?: Record<string, string>;
  /** As in Ignition's `systemd.units`. */
  units?: object[];
}

/** A spec 3 MachineConfig, in few words. */
export function machineConfig(
  name: string,
  { role = 'worker', files = {}, units, ...spec }: ConfigSketch = {},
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
    metadata: { name, labels: { [ROLE_LABEL]: role } },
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

/** What a cluster holds when no dump is given: the default pools, a ControllerConfig and a small config for each pool. */
export function baseObjects(os = 'coreos'): KubeObject[] {
  const configs = ['master', 'worker'].map((role) =>
    machineConfig(`00-${role}`, { role, files: { '/etc/sandbox-role': `${role}\n` }, units: [BASE_UNIT] }),
  );
  // Only CoreOS is booted from an image.
  return [
    ...readManifests('pools.yaml'),
    os === 'coreos' ? CONTROLLER_CONFIG : { ...CONTROLLER_CONFIG, spec: {} },
    ...configs,
  ];
}
