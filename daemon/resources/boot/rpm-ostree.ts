import { splitKernelArguments } from '../../../shared/disk/read.js';
import { UpdateError } from '../../contract.js';
import type { Files, Run } from '../../host/host.js';
import { mustRun } from '../../os/command.js';
import { show } from '../../os/systemd.js';
import { findUnitFile } from '../../os/unit-files.js';
import type { OsChange } from '../../records/journal.js';
import { findBootc } from './bootc.js';
import type { ImageStore } from './images.js';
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
import { finalizeAtShutdown, rollBackScript } from './ostree.js';
import { ZINCATI } from './other-updaters.js';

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

/** The extensions images of OpenShift 4 lack it. */
const NEWER_PACKAGES = ['openvswitch3.5-ipsec'];

const KVM = 'kernel-rt-kvm';

/** What takes the booted deployment to the wanted image and packages. */
interface Work {
  removals: string[][];
  rebases: boolean;
  kernel: string[];
  install: string[];
}

function workFor({ to, dropPackages }: OsChange, booted: Deployment): Work {
  const has = (name: string): boolean => booted.packages.includes(name);
  const rebases = to.image !== '' && !isSameImage(to.image, booted.image);
  const kernel = KERNEL_PACKAGES[to.kernelType];
  const oldKernel = booted.packages.filter(isKernelPackage);
  // A swapped kernel is tied to its image, so it comes off before a rebase and goes on again after.
  const swaps = kernel.length > 0 ? rebases || !kernel.some(has) : oldKernel.some((p) => dropPackages.includes(p));
  // An extension that is there keeps the packages of the release that installed it, until the image changes.
  const extensions = to.extensions.map(extensionPackages).filter((packages) => rebases || !packages.some(has));
  const uninstall = dropPackages.filter((name) => has(name) && !isKernelPackage(name));

  const removals: string[][] = [];
  if (swaps && oldKernel.length > 0) {
    const removed = booted.removedPackages.filter((name) => STOCK_KERNEL.includes(name));
    removals.push(['override', 'reset', ...removed, ...flags('uninstall', oldKernel)]);
  }
  if (uninstall.length > 0) removals.push(['uninstall', ...uninstall]);
  return { removals, rebases, kernel: swaps ? kernel : [], install: extensions.flat().filter((name) => !has(name)) };
}

/** Any change to a deployment with packages layers them all anew. */
function needsRepository({ to }: OsChange, { removals, rebases, kernel, install }: Work): boolean {
  const changes = rebases || removals.length + kernel.length + install.length > 0;
  return changes && to.extensionsImage !== '' && packagesOf(to).length > 0;
}

/** With bootc beside it, the image changes through that where it can: a rebase skips an image's kargs.d and bound images. */
export function findRpmOstree(files: Files, run: Run, images: ImageStore): OsTool | undefined {
  if (!files.stat('/usr/bin/rpm-ostree')) return undefined;
  const bootc = findBootc(files, run, images);
  const command = (...args: string[]): Promise<string> => mustRun(run, OS_FAILURE, ['rpm-ostree', ...args]);
  const booted = bootedDeployment('rpm-ostree', async () => bootedIn(JSON.parse(await command('status', '--json'))));

  async function discard(): Promise<void> {
    await images.closeRepository();
    await command('cleanup', '--pending');
  }

  const usesBootc = async ({ to }: OsChange): Promise<boolean> =>
    packagesOf(to).length === 0 && !!(await bootc?.managesBoot());

  async function imagesFor(change: OsChange): Promise<string[]> {
    const [{ to }, work] = [change, workFor(change, await booted())];
    // rpm-ostree refuses a rebase while an update driver that has registered with it is running.
    const [driver] = work.rebases && findUnitFile(files, ZINCATI) ? await show(run, ['ActiveState'], [ZINCATI]) : [];
    if (driver?.ActiveState === 'active' && !(await usesBootc(change))) {
      throw new UpdateError('UnsupportedChange', `cannot change osImageURL: ${ZINCATI} manages this node's OS image`, {
        hint: `Mask ${ZINCATI} in an earlier config.`,
      });
    }
    return [...(work.rebases ? [to.image] : []), ...(needsRepository(change, work) ? [to.extensionsImage] : [])];
  }

  async function rebase(change: OsChange): Promise<void> {
    const { to } = change;
    if (await usesBootc(change)) return bootc?.switchTo(to.image);
    const transports = { registry: 'registry', 'containers-storage': 'image:containers-storage' };
    await images.use(to.image, (from) =>
      command('rebase', '--experimental', `ostree-unverified-${transports[from]}:${to.image}`),
    );
  }

  async function stageImage(change: OsChange): Promise<void> {
    const work = workFor(change, await booted());
    const offered = needsRepository(change, work) && (await images.openRepository(change.to.extensionsImage));
    const isOffered = (name: string): boolean => !offered || offered.some((file) => file.startsWith(`${name}-`));
    const install = work.install.filter((name) => !NEWER_PACKAGES.includes(name) || isOffered(name));
    // Upstream installed this with the realtime kernel for as long as the extensions image had it.
    if (
      change.to.kernelType === 'realtime' &&
      work.kernel.length > 0 &&
      (await booted()).packages.includes(KVM) &&
      isOffered(KVM)
    )
      work.kernel = [...work.kernel, KVM];
    for (const args of work.removals) await command(...args);
    if (work.rebases) await rebase(change);
    if (work.kernel.length > 0) await command('override', 'remove', ...STOCK_KERNEL, ...flags('install', work.kernel));
    if (install.length > 0) await command('install', ...install);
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
    await images.withCredentials(() => stageImage(change));
    await stageArguments(change);
    await images.closeRepository();
    await finalizeAtShutdown(run);
  }

  return {
    description: 'rpm-ostree',
    can: ['osImage', 'kernelArguments', 'extensions', 'kernelType'],
    hasDeployments: true,
    undoScript: rollBackScript,
    ...{ booted, imagesFor, stage, discard },
  };
}
