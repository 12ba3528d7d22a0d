import type { KubeObject } from './kubernetes.js';

export const KERNEL_TYPES: readonly string[] = ['default', 'realtime', '64k-pages'];

export const EXTENSION_NAMES: readonly string[] = [
  'ipsec',
  'kerberos',
  'kernel-devel',
  'sandboxed-containers',
  'sysstat',
  'two-node-ha',
  'usbguard',
];

export interface MachineConfigSpec {
  /** Ignition, in whatever version it declares. Unchecked until it is parsed. */
  config?: unknown;
  kernelArguments?: string[] | null;
  extensions?: string[] | null;
  kernelType?: string;
  fips?: boolean;
  osImageURL?: string;
  baseOSExtensionsContainerImage?: string;
}

export interface MachineConfig extends KubeObject {
  spec?: MachineConfigSpec;
}
