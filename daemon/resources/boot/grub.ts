/** Kernel arguments on Debian and Ubuntu, in a file that grub-mkconfig reads, so that a kernel upgrade keeps them. */

import type { OsSettings } from '../../../shared/disk/model.js';
import { splitKernelArguments } from '../../../shared/disk/read.js';
import { UpdateError } from '../../contract.js';
import type { Files, Run } from '../../host/host.js';
import { mustRun, quoted } from '../../os/command.js';
import { digestOf } from '../../records/format.js';
import type { OsChange } from '../../records/journal.js';
import { GRUB_CONFIG, GrubMenu, grubWords } from './grub-menu.js';
import { bootedKernelArguments, TRIAL_ARGUMENTS, trialArguments } from './kernel-arguments.js';
import { OS_FAILURE, type OsTool } from './os-tool.js';

/** Late in the order, since a cloud image's own file sets the variable anew. */
const DEFAULTS_FILE = '/etc/default/grub.d/zz-mcfg.cfg';
/** It ends the normal entries' lines, so the config's arguments win, and the recovery entries go without. */
const VARIABLE = 'GRUB_CMDLINE_LINUX_DEFAULT';
const PREFIX = `# Written by mcfg: the kernel arguments of the node's config.\n${VARIABLE}="$${VARIABLE} "`;

export function findGrub(files: Files, run: Run): OsTool | undefined {
  if (!files.stat('/usr/sbin/update-grub') || !files.read(GRUB_CONFIG)) return undefined;
  const menu = new GrubMenu(files, run);

  /** As GRUB script. */
  const kept = (): string => menu.text(DEFAULTS_FILE).slice(PREFIX.length).trim().slice(1, -1).replaceAll("'\\''", "'");

  /** update-grub would write the menu in place and not sync it, so that a power cut could leave none. */
  async function setKept(words: string): Promise<void> {
    await menu.write(DEFAULTS_FILE, words && `${PREFIX}${quoted(words)}\n`);
    await menu.write(GRUB_CONFIG, `${(await mustRun(run, OS_FAILURE, ['grub-mkconfig'])).replace(/\n?$/, '')}\n`);
  }

  const ownArguments = (): string[] => trialArguments(files) ?? splitKernelArguments([kept()]);

  /** The note says what was kept before the trial, in case `keep` was cut short. */
  async function discard(): Promise<void> {
    const before = menu.trialNote();
    if (before !== undefined && before !== kept()) await setKept(before);
    await menu.endTrial();
  }

  /** A copy of the default entry, or where a person has chosen that, of the running kernel's. */
  async function stage({ to }: OsChange): Promise<void> {
    await discard();
    const [entries, before] = [menu.entries(), kept()];
    const running = bootedKernelArguments(files, [])?.find((each) => each.startsWith('BOOT_IMAGE='));
    const entry = entries.find(({ kernel }) => menu.bootsFirstEntry() || `BOOT_IMAGE=${kernel}` === running);
    if (!entry) throw new UpdateError(OS_FAILURE, `${GRUB_CONFIG} has no entry for the running kernel`);
    const edit = (options: string): string => {
      const at = before ? `${options} `.lastIndexOf(` ${before} `) : -1;
      const own = at < 0 ? options : options.slice(0, at) + options.slice(at + 1 + before.length);
      return [own, ...TRIAL_ARGUMENTS, ...grubWords(to.kernelArguments)].join(' ');
    };
    await menu.tryOnce(entry, edit, before);
  }

  async function keep({ kernelArguments }: OsSettings): Promise<void> {
    await setKept(grubWords(kernelArguments).join(' '));
    await menu.endTrial();
  }

  return {
    description: 'GRUB, through which only kernelArguments can change',
    can: ['kernelArguments'],
    hasDeployments: false,
    booted: async () => ({
      id: digestOf(bootedKernelArguments(files, [])?.slice(1).join(' ') ?? ''),
      image: '',
      packages: [],
      removedPackages: [],
    }),
    imagesFor: async () => [],
    undoScript: () => menu.cancelScript,
    trial: { check: () => menu.check(), keep },
    ...{ ownArguments, stage, discard },
  };
}
