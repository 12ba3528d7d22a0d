import type { HostSpec } from './host.js';
import type { KubeObject, LabelSelector } from './kubernetes.js';

export const KERNEL_TYPES: readonly string[] = ['default', 'realtime', '64k-pages'];

/** The extensions, and the packages that a node installs for each. */
export const EXTENSION_PACKAGES: ReadonlyMap<string, string[]> = new Map([
  ['ipsec', ['NetworkManager-libreswan', 'libreswan', 'openvswitch3.5-ipsec']],
  ['kerberos', ['krb5-workstation', 'libkadm5']],
  ['kernel-devel', ['kernel-devel', 'kernel-headers']],
  ['sandboxed-containers', ['kata-containers']],
  ['sysstat', ['sysstat']],
  ['two-node-ha', ['pacemaker', 'pcs', 'fence-agents-all']],
  ['usbguard', ['usbguard']],
  ['wasm', ['crun-wasm']],
]);

export const EXTENSION_NAMES: readonly string[] = [...EXTENSION_PACKAGES.keys()];

export interface MachineConfigSpec {
  /** Ignition, in whatever version it declares. Unchecked until it is parsed. */
  config?: unknown;
  kernelArguments?: string[] | null;
  extensions?: string[] | null;
  kernelType?: string;
  fips?: boolean;
  osImageURL?: string;
  baseOSExtensionsContainerImage?: string;
  host?: HostSpec;
  /** Only these nodes of the pool get this config. */
  nodeSelector?: LabelSelector;
  /** Only in a rendered config: its sources that have a `nodeSelector`, in merge order. */
  groups?: Group[];
}

/** One source that only some nodes get. Its Ignition config is in the rendered version. */
export interface Group extends Omit<MachineConfigSpec, 'groups'> {
  name: string;
}

export interface MachineConfig extends KubeObject {
  spec?: MachineConfigSpec;
}

/** What a node that was never managed is on. */
export const NO_CONFIG: MachineConfig = { metadata: { name: '' } };
