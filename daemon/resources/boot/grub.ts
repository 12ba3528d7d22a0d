/** Kernel arguments on Debian and Ubuntu, in a file that grub-mkconfig reads, so that a kernel upgrade keeps them. */

import type { OsSettings } from '../../../shared/disk/model.js';
import { splitKernelArguments } from '../../../shared/disk/read.js';
import { UpdateError } from '../../contract.js';
import { asBytes, asText } from '../../disk/path-state.js';
import type { Files, Run } from '../../host/host.js';
import { mustRun, quoted } from '../../os/command.js';
import { digestOf } from '../../records/format.js';
import type { OsChange } from '../../records/journal.js';
import { editOptions, entriesIn, GRUB_CONFIG, GrubMenu, grubWords, type MenuEntry, optionsIn } from './grub-menu.js';
import {
  bootedKernelArguments,
  hasArguments,
  splitUnexpected,
  TRIAL_ARGUMENTS,
  trialArguments,
} from './kernel-arguments.js';
import { OS_FAILURE, type OsTool } from './os-tool.js';

/** Late in the order, since a cloud image's own file sets the variable anew. */
const DEFAULTS_FILE = '/etc/default/grub.d/zz-mcfg.cfg';
/** It ends the normal entries' lines, so the config's arguments win, and the recovery entries go without. */
const VARIABLE = 'GRUB_CMDLINE_LINUX_DEFAULT';
const PREFIX = `# Written by mcfg: the kernel arguments of the node's config.\n${VARIABLE}="$${VARIABLE} "`;
const GENERATED = '/run/mcfg-grub.cfg';
const DEFAULT_LINE = /^[ \t]*set default=(?!"\$\{next_entry).*$/m;

export function findGrub(files: Files, run: Run): OsTool | undefined {
  if (!files.stat('/usr/sbin/update-grub') || !files.read(GRUB_CONFIG)) return undefined;
  const menu = new GrubMenu(files, run);

  /** As GRUB script. */
  const kept = (): string => menu.text(DEFAULTS_FILE).slice(PREFIX.length).trim().slice(1, -1).replaceAll("'\\''", "'");

  const scriptOf = (kernelArguments: string[]): string => asBytes(grubWords(kernelArguments).join(' '));
  const isRunning = ({ kernel }: MenuEntry): boolean =>
    bootedKernelArguments(files, [])?.includes(`BOOT_IMAGE=${kernel}`) ?? false;

  /** The first entry, or where a person has chosen the default, the running kernel's. */
  function defaultIn(text: string): MenuEntry {
    const entry = entriesIn(text).find((each) => menu.bootsFirstEntry() || isRunning(each));
    if (!entry) throw new UpdateError(OS_FAILURE, `${GRUB_CONFIG} has no entry for the running kernel`);
    return entry;
  }

  /** The menu that update-grub would write now, with the choice of default that the installed one has. */
  async function generate(): Promise<string> {
    await mustRun(run, OS_FAILURE, ['grub-mkconfig', '--output', GENERATED]);
    const text = menu.text(GENERATED);
    files.remove(GENERATED);
    return text.replace(DEFAULT_LINE, (line) => DEFAULT_LINE.exec(menu.text())?.[0] ?? line);
  }

  /**
   * update-grub would write the menu in place and not sync it, so that a power cut could leave none. If GRUB's inputs have
   * changed since the trial, the default entry gets the options that were `tried`, not those that they give now.
   */
  async function setKept(words: string, tried: string[] = []): Promise<void> {
    await menu.write(DEFAULTS_FILE, words && `${PREFIX}${quoted(words)}\n`);
    const text = await generate();
    const generated = optionsIn(defaultIn(text).body);
    const sorted = (options: string): string =>
      options
        .split(/[ \t]+/)
        .sort()
        .join(' ');
    const asTried = (options: string): string => {
      const wanted = generated.includes(options) && (tried[generated.indexOf(options)] ?? tried[0]);
      return wanted && sorted(wanted) !== sorted(options) ? wanted : options;
    };
    await menu.write(GRUB_CONFIG, editOptions(text, asTried));
  }

  const ownArguments = (): string[] => trialArguments(files) ?? splitKernelArguments([asText(kept())]);

  /** The note says what was kept before the trial, in case `keep` was cut short. */
  async function discard(): Promise<void> {
    const before = menu.trialNote();
    if (before !== undefined && before !== kept()) await setKept(before);
    await menu.endTrial();
  }

  /** The trial is of the entry that would become the default, with whatever else has changed among GRUB's inputs. */
  async function stage({ to }: OsChange): Promise<void> {
    await discard();
    const before = kept();
    const edit = (options: string): string => {
      const at = before ? `${options} `.lastIndexOf(` ${before} `) : -1;
      const own = at < 0 ? options : options.slice(0, at) + options.slice(at + 1 + before.length);
      return [own, ...TRIAL_ARGUMENTS, scriptOf(to.kernelArguments)].join(' ').trim();
    };
    // After a kernel upgrade the default entry has never booted, so it is no way back.
    const previous = isRunning(defaultIn(menu.text())) ? undefined : entriesIn(menu.text()).find(isRunning);
    await menu.tryOnce(editOptions(defaultIn(await generate()).body, edit), before, previous);
  }

  async function keep({ kernelArguments }: OsSettings): Promise<void> {
    const [words, [trial]] = [scriptOf(kernelArguments), menu.trialEntries()];
    const tried = optionsIn(trial?.body ?? '').map((options) => options.replace(` ${TRIAL_ARGUMENTS.join(' ')}`, ''));
    if (trial || words !== kept()) await setKept(words, tried);
    await menu.endTrial();
  }

  function hasBooted({ to }: OsChange): boolean {
    const own = trialArguments(files);
    const booted = own && splitUnexpected(own, to.kernelArguments);
    const change = { named: [...(booted ?? []), ...to.kernelArguments], foreign: [] };
    return booted !== undefined && hasArguments(booted, to.kernelArguments, change);
  }

  function otherNews(): string | undefined {
    const [trial, previous] = menu.trialEntries();
    return previous && `the kernel ${trial?.kernel}, which had never booted`;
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
    trial: { check: () => menu.check(), keep, hasBooted, otherNews },
    ...{ ownArguments, stage, discard },
  };
}
