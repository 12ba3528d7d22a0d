import type { OsSettings } from '../../shared/disk/model.js';

const EXTENSION_PACKAGES = new Map([
  ['ipsec', ['NetworkManager-libreswan', 'libreswan', 'openvswitch3.5-ipsec']],
  ['kerberos', ['krb5-workstation', 'libkadm5']],
  ['kernel-devel', ['kernel-devel', 'kernel-headers']],
  ['sandboxed-containers', ['kata-containers']],
  ['sysstat', ['sysstat']],
  ['two-node-ha', ['pacemaker', 'pcs', 'fence-agents-all']],
  ['usbguard', ['usbguard']],
]);

export const STOCK_KERNEL = ['kernel', 'kernel-core', 'kernel-modules', 'kernel-modules-core', 'kernel-modules-extra'];

/** What takes the place of the stock kernel. */
export const KERNEL_PACKAGES: Record<OsSettings['kernelType'], string[]> = {
  default: [],
  realtime: ['kernel-rt-core', 'kernel-rt-modules', 'kernel-rt-modules-extra'],
  '64k-pages': ['kernel-64k-core', 'kernel-64k-modules', 'kernel-64k-modules-core', 'kernel-64k-modules-extra'],
};

export const isKernelPackage = (name: string): boolean => /^kernel-(rt|64k)-/.test(name);

/** Empty for an unknown extension. */
export const extensionPackages = (extension: string): string[] => EXTENSION_PACKAGES.get(extension) ?? [];

export function packagesOf({ extensions, kernelType }: OsSettings): string[] {
  return [...extensions.flatMap(extensionPackages), ...KERNEL_PACKAGES[kernelType]];
}
