import { EXTENSION_PACKAGES } from '../../shared/api/machine-config.js';
import type { OsSettings } from '../../shared/disk/model.js';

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
