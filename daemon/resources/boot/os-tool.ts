/** The OS image, kernel arguments, kernel and extensions change together, as a deployment that the next boot uses. */

import { EXTENSION_PACKAGES } from '../../../shared/api/machine-config.js';
import type { OsSettings } from '../../../shared/disk/model.js';
import type { ChangeKind } from '../../../shared/update/model.js';
import { UpdateError } from '../../contract.js';
import type { OsChange } from '../../records/journal.js';

export interface Deployment {
  /** Ends in ostree's name for it: the commit, and perhaps a dot and the serial. */
  id: string;
  image: string;
  /** Those layered on the image. */
  packages: string[];
  removedPackages: string[];
}

/** A back end: all that is particular to one way of changing what a node boots. */
export interface OsTool {
  /** For a refusal: what the node has, and what that can change. */
  description: string;
  can: ChangeKind[];
  booted(): Promise<Deployment>;
  /** The images that `stage` would pull. */
  imagesFor(change: OsChange): Promise<string[]>;
  /** Replaces whatever is staged. */
  stage(change: OsChange): Promise<void>;
  /** Drops any deployment that would boot in place of the booted one. */
  discard(): Promise<void>;
  /** Shell for the guard, which makes the next boot the one from before the change. `$root` is the node's root. */
  undoScript(change: OsChange): string;
  /** Whether the earlier boot has an /etc of its own, which needs the files put back too. */
  hasDeployments: boolean;
  /** The kernel arguments of this boot that mcfg gave it, where the back end keeps them apart from the OS's. */
  ownArguments?(): string[];
  /** Set where a staged change boots once only, and the earlier entry stays the default. */
  trial?: {
    /** Throws UpdateError if the node would not find its way back. */
    check(): Promise<void>;
    /** Whether this boot is the trial of that change, whatever else is on its command line. */
    hasBooted(change: OsChange): boolean | Promise<boolean>;
    /** What else the trial was the first to use, and may have failed on. */
    otherNews?(): string | undefined;
    /** Makes what has booted the default. It may be run again. */
    keep(settings: OsSettings): Promise<void>;
  };
}

export const knowsImage = (tool: OsTool | undefined): tool is OsTool => tool?.can.includes('osImage') ?? false;

export const OS_FAILURE = 'OsUpdateFailed';

/** Asks once: the booted deployment outlives the process. */
export function bootedDeployment(tool: string, ask: () => Promise<Deployment | undefined>): () => Promise<Deployment> {
  let known: Deployment | undefined;
  return async () => {
    known ??= await ask();
    if (!known) throw new UpdateError(OS_FAILURE, `${tool} status shows no booted deployment`);
    return known;
  };
}

/** A digest names the same image in any registry. */
export function isSameImage(a: string, b: string): boolean {
  const digest = (image: string): string => image.split('@')[1] ?? image;
  return digest(a) === digest(b);
}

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
