/** The OS image, kernel arguments, kernel and extensions change together, as a deployment that the next boot uses. */
import type { OsSettings } from '../../shared/disk/model.js';
import type { ChangeKind } from '../../shared/update/model.js';
import { UpdateError } from '../contract.js';

export interface Deployment {
  /** Appears, in quotes, in the tool's status of this deployment. */
  id: string;
  image: string;
  /** Those layered on the image. */
  packages: string[];
  removedPackages: string[];
}

/** An end state, so that staging can start again from whatever has booted. */
export interface OsChange {
  to: OsSettings;
  /** The id of the deployment that the update began on. */
  previous: string;
  dropPackages: string[];
  /** Absent when the arguments stay. Of those that either config names, the OS's own are `foreign`, and are kept. */
  kernelArguments?: { named: string[]; foreign: string[] };
}

export interface OsTool {
  name: 'rpm-ostree' | 'bootc';
  can: ChangeKind[];
  booted(): Promise<Deployment>;
  /** Replaces whatever is staged. */
  stage(change: OsChange): Promise<void>;
  discard(): Promise<void>;
}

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
