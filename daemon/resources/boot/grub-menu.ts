/** GRUB's menu, and a trial entry in it: GRUB boots that once, and the default again after a panic or a power cycle. */

import { UpdateError } from '../../contract.js';
import { ABSENT, asText, fileState, withAttributesOf } from '../../disk/path-state.js';
import { writeOwn } from '../../disk/write.js';
import type { Files, Run } from '../../host/host.js';
import { commandFailure, mustRun } from '../../os/command.js';
import { relabel } from '../../os/systemd.js';
import { OS_FAILURE } from './os-tool.js';

export const GRUB_CONFIG = '/boot/grub/grub.cfg';
const CUSTOM_CONFIG = '/boot/grub/custom.cfg';
const ENVIRONMENT_BLOCK = '/boot/grub/grubenv';
const TRIAL_ID = 'mcfg-trial';
const PREVIOUS_ID = 'mcfg-previous';
const TRIAL_BLOCK = /^### BEGIN mcfg trial: (.*)\n[\s\S]*?^### END mcfg trial\n/m;
const KERNEL_LINE = /^([ \t]*linux(?:16|efi)?[ \t]+\S+)(.*)$/gm;
/** GRUB cannot write to these, so it would never forget the trial. */
const UNWRITABLE_FILESYSTEMS = ['btrfs', 'zfs'];

/** Each argument as one word of GRUB script that is only text. Quotes group, and a backslash escapes punctuation. */
export function grubWords(kernelArguments: string[]): string[] {
  const words = kernelArguments.join(' ').match(/(?:\\\S|"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words
    .map((word) => word.replace(/\\(\W)|"([^"]*)"|'([^']*)'/g, '$1$2$3').replaceAll('"', ''))
    .map((word) => (/^[\w.,:=+/@%-]+$/.test(word) ? word : `"${word.replace(/[$\\]/g, '\\$&')}"`));
}

export interface MenuEntry {
  /** The commands between the braces. */
  body: string;
  kernel: string;
  /** As GRUB script. */
  options: string;
}

/** The entries that boot Linux, in order, from submenus too. */
export function entriesIn(menu: string): MenuEntry[] {
  return [...menu.matchAll(/^(\t*)menuentry .*\{\n([\s\S]*?)^\1\}$/gm)].flatMap(([, , body = '']) => {
    const [[, command, options = ''] = []] = body.matchAll(KERNEL_LINE);
    return command ? [{ body, kernel: command.split(/\s+/).at(-1) ?? '', options: options.trim() }] : [];
  });
}

/** Of each line that loads a kernel. Ubuntu's cloud images have two such lines in an entry. */
export const optionsIn = (script: string): string[] =>
  [...script.matchAll(KERNEL_LINE)].map(([, , options = '']) => options.trim());

export function editOptions(script: string, edit: (options: string) => string): string {
  return script.replace(KERNEL_LINE, (line, command: string, options: string) => {
    const edited = edit(options.trim());
    return edited === options.trim() ? line : `${command} ${edited}`;
  });
}

/**
 * Ubuntu's cloud images boot with no initrd, and use it only in the boot after a panic. A trial has one boot, so it takes
 * the branch with the initrd, and does not ask for a second.
 */
const withInitrd = (body: string): string =>
  body.replace(/\[ "\$\{initrdfail\}" = 1 \]/, 'true').replace(/^\s*initrdfail\n/m, '');

/** All text here is latin1, one character a byte, so that others' lines keep their bytes. */
export class GrubMenu {
  private readonly files: Files;
  private readonly run: Run;

  constructor(files: Files, run: Run) {
    this.files = files;
    this.run = run;
  }

  bootsFirstEntry(): boolean {
    return /^\s*set default="?0"?$/m.test(this.text());
  }

  async check(): Promise<void> {
    const refuse = (why: string, hint: string): never => {
      throw new UpdateError('UnsupportedChange', `cannot try kernelArguments for one boot: ${why}`, { hint });
    };
    if (
      !['next_entry', 'custom.cfg'].every((word) => this.text().includes(word)) ||
      entriesIn(this.text()).length === 0
    ) {
      refuse(
        `${GRUB_CONFIG} was not made by grub-mkconfig`,
        'Run update-grub on the node, with 00_header and 41_custom.',
      );
    }
    const probe = async (target: string): Promise<string> =>
      (await mustRun(this.run, OS_FAILURE, ['grub-probe', `--target=${target}`, '/boot/grub'])).trim();
    const place = (await probe('abstraction')) || [await probe('fs')].find((fs) => UNWRITABLE_FILESYSTEMS.includes(fs));
    if (place) {
      refuse(
        `GRUB cannot write to /boot/grub on ${place.split('\n')[0]}`,
        'Give /boot a plain partition, or set them by hand.',
      );
    }
    if (this.files.writeError('/boot/grub')) refuse('/boot/grub is read-only', 'Mount /boot for writing.');
  }

  /** What the back end left with the trial entry, if there is one. */
  trialNote(): string | undefined {
    const note = TRIAL_BLOCK.exec(this.text(CUSTOM_CONFIG))?.[1];
    return note && decodeURIComponent(note);
  }

  /** The trial's entry, and the entry of the way back if it has one. */
  trialEntries(): MenuEntry[] {
    return entriesIn(TRIAL_BLOCK.exec(this.text(CUSTOM_CONFIG))?.[0] ?? '');
  }

  /** Has the next boot use an entry with this body. Later boots use `previous`, if it is given, until the trial ends. */
  async tryOnce(body: string, note: string, previous?: MenuEntry): Promise<void> {
    const wayBack = `menuentry 'mcfg: the kernel that ran before the trial' --id ${PREVIOUS_ID} --unrestricted {
${previous?.body}}
if [ -z "\${boot_once}" ]; then set default=${PREVIOUS_ID}; fi
`;
    const block = `### BEGIN mcfg trial: ${encodeURIComponent(note)}
menuentry 'mcfg: trial of new kernel arguments' --id ${TRIAL_ID} --unrestricted {
${withInitrd(body)}}
${previous ? wayBack : ''}### END mcfg trial
`;
    // It comes first, since an administrator's own text may lack its last line break.
    await this.write(CUSTOM_CONFIG, block + this.text(CUSTOM_CONFIG).replace(TRIAL_BLOCK, ''));
    await this.editEnvironment('set', `next_entry=${TRIAL_ID}`);
  }

  async endTrial(): Promise<void> {
    // GRUB leaves the variable empty when it has used it. One that names another entry is an administrator's.
    if (new RegExp(`^next_entry=(${TRIAL_ID})?$`, 'm').test(this.text(ENVIRONMENT_BLOCK))) {
      await this.editEnvironment('unset', 'next_entry');
    }
    const text = this.text(CUSTOM_CONFIG);
    // With no file to remove, this still clears away a temporary one.
    if (text === '' ? !this.files.stat(CUSTOM_CONFIG) : TRIAL_BLOCK.test(text)) {
      await this.write(CUSTOM_CONFIG, text.replace(TRIAL_BLOCK, ''));
    }
  }

  /** For the guard. A trial that has booted is over already. */
  readonly cancelScript =
    `grub-editenv "$root${ENVIRONMENT_BLOCK}" unset next_entry && sync "$root${ENVIRONMENT_BLOCK}"\n`;

  /** Atomically and durably, which GRUB's own tools do not. No text means no file. */
  async write(path: string, text: string): Promise<void> {
    const { files, run } = this;
    const real = files.resolve(path, true);
    const present = files.stat(real);
    if (text && path.startsWith('/boot/')) {
      const result = await run(['grub-script-check'], asText(text));
      if (result.exitCode !== 0)
        throw commandFailure(OS_FAILURE, ['grub-script-check', path], { ...result, stderr: '', stdout: '' });
    }
    const state = withAttributesOf(real, fileState(Buffer.from(text, 'latin1'), present?.mode ?? 0o600, present));
    await writeOwn(files, [{ path: real, state: text ? state : ABSENT }]);
    if (text) await relabel({ files, run }, [real]);
  }

  text(path = GRUB_CONFIG): string {
    return this.files.read(path)?.toString('latin1') ?? '';
  }

  private async editEnvironment(...args: string[]): Promise<void> {
    await mustRun(this.run, OS_FAILURE, ['grub-editenv', ENVIRONMENT_BLOCK, ...args]);
    await this.files.sync(ENVIRONMENT_BLOCK);
  }
}
