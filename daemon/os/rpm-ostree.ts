import { splitKernelArguments } from '../../shared/disk/read.js';
import type { Files, Run } from '../host/host.js';
import type { OsChange } from '../records/journal.js';
import { mustRun } from './command.js';
import { closeRepository, openRepository } from './extensions-repository.js';
import { ourArguments } from './kernel-arguments.js';
import {
  bootedDeployment,
  type Deployment,
  extensionPackages,
  isKernelPackage,
  isSameImage,
  KERNEL_PACKAGES,
  OS_FAILURE,
  type OsTool,
  packagesOf,
  STOCK_KERNEL,
} from './os-tool.js';

interface Status {
  deployments?: {
    id: string;
    booted?: boolean;
    'container-image-reference'?: string;
    'custom-origin'?: string[];
    'requested-packages'?: string[];
    'requested-base-removals'?: string[];
  }[];
}

/** Such as `ostree-unverified-registry:`, `ostree-image-signed:docker://` or `ostree-remote-registry:fedora:`. */
const TRANSPORT =
  /^(?:pivot:\/\/|ostree-(?:remote-\w+:[^:]+|[\w-]+):(?:docker:\/\/|registry:(?!\d+\/)|containers-storage:)?)/;

function bootedIn({ deployments }: Status): Deployment | undefined {
  const booted = deployments?.find((deployment) => deployment.booted);
  if (!booted) return undefined;
  return {
    id: booted.id,
    image: (booted['container-image-reference'] ?? booted['custom-origin']?.[0] ?? '').replace(TRANSPORT, ''),
    packages: booted['requested-packages'] ?? [],
    removedPackages: booted['requested-base-removals'] ?? [],
  };
}

const flags = (name: string, values: string[]): string[] => values.map((value) => `--${name}=${value}`);

/** The commands that take the booted deployment to the wanted image and packages. */
function imageCommands({ to, dropPackages }: OsChange, booted: Deployment): string[][] {
  const has = (name: string): boolean => booted.packages.includes(name);
  const rebases = to.image !== '' && !isSameImage(to.image, booted.image);
  const kernel = KERNEL_PACKAGES[to.kernelType];
  const oldKernel = booted.packages.filter(isKernelPackage);
  // A swapped kernel is tied to its image, so it comes off before a rebase and goes on again after.
  const swaps = kernel.length > 0 ? rebases || !kernel.every(has) : oldKernel.some((p) => dropPackages.includes(p));
  const install = to.extensions.flatMap(extensionPackages).filter((name) => !has(name));
  const uninstall = dropPackages.filter((name) => has(name) && !isKernelPackage(name));

  const commands: string[][] = [];
  if (swaps && oldKernel.length > 0) {
    const removed = booted.removedPackages.filter((name) => STOCK_KERNEL.includes(name));
    commands.push(['override', 'reset', ...removed, ...flags('uninstall', oldKernel)]);
  }
  if (uninstall.length > 0) commands.push(['uninstall', ...uninstall]);
  if (rebases) commands.push(['rebase', '--experimental', `ostree-unverified-registry:${to.image}`]);
  if (swaps && kernel.length > 0) commands.push(['override', 'remove', ...STOCK_KERNEL, ...flags('install', kernel)]);
  if (install.length > 0) commands.push(['install', ...install]);
  return commands;
}

export function rpmOstree(files: Files, run: Run): OsTool {
  const command = (...args: string[]): Promise<string> => mustRun(run, OS_FAILURE, ['rpm-ostree', ...args]);
  const booted = bootedDeployment('rpm-ostree', async () => bootedIn(JSON.parse(await command('status', '--json'))));

  async function discard(): Promise<void> {
    await closeRepository(files, run);
    await command('cleanup', '--pending');
  }

  /** Not --delete-if-present: rpm-ostree does that after appending, and so may take the new copy for the old. */
  async function stageArguments({ to, kernelArguments }: OsChange): Promise<void> {
    if (!kernelArguments) return;
    const ours = ourArguments(splitKernelArguments([await command('kargs')]), kernelArguments);
    const edits = [...flags('delete', ours), ...flags('append', to.kernelArguments)];
    if (edits.length > 0) await command('kargs', ...edits);
  }

  async function stage(change: OsChange): Promise<void> {
    await discard();
    const commands = imageCommands(change, await booted());
    const needsRepository = commands.length > 0 && change.to.extensionsImage && packagesOf(change.to).length > 0;
    if (needsRepository) await openRepository(files, run, change.to.extensionsImage);
    for (const args of commands) await command(...args);
    await stageArguments(change);
    if (needsRepository) await closeRepository(files, run);
  }

  return {
    name: 'rpm-ostree',
    can: ['osImage', 'kernelArguments', 'extensions', 'kernelType'],
    booted,
    stage,
    discard,
  };
}
