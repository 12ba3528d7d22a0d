/** GRUB's files and tools, and its part of a boot. Evidence: grub-mkconfig and /etc/grub.d of Debian's GRUB 2.06. */

import { PLAIN_DIRECTORY } from '../disk/path-state.js';
import type { Files } from '../host/host.js';
import { filesAmong } from '../os/unit-files.js';
import { type Command, parse, TEXT } from './commands.js';
import { place, placeText } from './install.js';

const CONFIG = '/boot/grub/grub.cfg';
const ENVIRONMENT = '/boot/grub/grubenv';
const ENVIRONMENT_HEADER = '# GRUB Environment Block\n';
const KERNEL = '/boot/vmlinuz';

/** The words of a line of GRUB script: quotes and backslashes go, a variable is empty, and `;` ends the command. */
export function wordsOf(line: string): string[] {
  const [command = ''] = /^(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|[^;])*/.exec(line) ?? [];
  const unquote = (word: string): string =>
    word.replace(/\\(.)|"((?:\\.|[^"\\])*)"|'([^']*)'|\$\w*/g, (_, escaped = '', double = '', single = '') =>
      [escaped, double.replace(/\\([$\\"])|\$\w*/g, '$1'), single].join(''),
    );
  return (command.match(/(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|\S)+/g) ?? []).map(unquote).filter(Boolean);
}

/** Quotes go around each word that holds a space. Evidence: grub_create_loader_cmdline in grub-core/lib/cmdline.c. */
export function commandLineOf(words: string[]): string {
  const escaped = words.map((word) => word.replace(/["'\\]/g, '\\$&'));
  return escaped.map((word) => (word.includes(' ') ? `"${word}"` : word)).join(' ');
}

export class Grub {
  private readonly files: Files;
  /** The options of each menu entry, where ostree and not /etc/default/grub gives them. */
  private readonly deployed: (() => string[]) | undefined;

  constructor(files: Files, deployed?: () => string[]) {
    this.files = files;
    this.deployed = deployed;
  }

  /** The first config's arguments are there as an installer would have put them. */
  install(kernelArguments: string[]): void {
    const options = `'${kernelArguments.join(' ').replaceAll("'", "'\\''")}'`;
    if (!this.deployed) placeText(this.files, '/etc/default/grub', `GRUB_CMDLINE_LINUX_DEFAULT=${options}\n`);
    if (!this.deployed) place(this.files, '/etc/default/grub.d', { kind: 'directory', ...PLAIN_DIRECTORY });
    placeText(this.files, ENVIRONMENT, ENVIRONMENT_HEADER);
    this.update();
  }

  update(): void {
    placeText(this.files, CONFIG, this.generate(), 0o600);
  }

  /** The kernel's arguments. GRUB forgets `next_entry` before it boots that entry. */
  boot(): string[] {
    const next = /^next_entry=(.+)$/m.exec(this.text(ENVIRONMENT))?.[1];
    if (next) this.setVariable('next_entry', '');
    const script = this.text(CONFIG) + this.text('/boot/grub/custom.cfg');
    const id = next ?? /^if \[ -z "\$\{boot_once\}" \]; then set default=(\S+); fi$/m.exec(script)?.[1];
    const entries = script.split(/^menuentry /m).slice(1);
    const entry = entries.find((each) => id && each.includes(`--id ${id} `)) ?? entries[0];
    const [kernel, ...words] = wordsOf(/^\s*linux\s+(.*)$/m.exec(entry ?? '')?.[1] ?? '');
    return [`BOOT_IMAGE=${kernel}`, ...words];
  }

  readonly commands: Record<string, Command> = {
    'grub-mkconfig': (args) =>
      placeText(this.files, parse(args, { output: TEXT }).values.output ?? '', this.generate()) ?? '',
    'update-grub': (args) => parse(args, {}) && (this.update() ?? ''),
    'grub-probe': (args) => (parse(args, { target: TEXT }, 1).values.target === 'fs' ? 'ext2\n' : ''),
    'grub-script-check': (args, { stdin = '' }) => {
      parse(args, {});
      if (stdin.match(/\{$/gm)?.length !== stdin.match(/^\}$/gm)?.length) throw new Error('syntax error');
      return '';
    },
    'grub-editenv': (args) => {
      const [file = '', verb, assignment = ''] = parse(args, {}, 3).positionals;
      const [name = '', value] = assignment.split('=');
      if (!file.endsWith(ENVIRONMENT) || verb !== (value === undefined ? 'unset' : 'set')) throw new Error('bad usage');
      return this.setVariable(name, value) ?? '';
    },
  };

  /** No shell is run, since a config may have written these files. Only assignments of quoted text are understood. */
  private defaults(): string {
    const paths = ['/etc/default/grub', ...filesAmong(this.files, ['/etc/default/grub.d'], '.cfg')];
    const variables: Record<string, string> = {};
    for (const [, name = '', value = ''] of paths
      .map((path) => this.text(path))
      .join('\n')
      .matchAll(/^(\w+)=(.*)$/gm)) {
      variables[name] = value.replace(/\\(.)|"([^"]*)"|'([^']*)'/g, (_, escaped = '', double = '', single = '') =>
        [escaped, double.replace(/\$\{?(\w+)\}?/g, (_: string, other: string) => variables[other] ?? ''), single].join(
          '',
        ),
      );
    }
    return `${variables.GRUB_CMDLINE_LINUX ?? ''} ${variables.GRUB_CMDLINE_LINUX_DEFAULT ?? ''}`;
  }

  private generate(): string {
    const upgrades = this.files.list('/boot').filter((name) => name.startsWith('vmlinuz-'));
    const kernels = [
      ...upgrades
        .sort()
        .reverse()
        .map((name) => `/boot/${name}`),
      KERNEL,
    ];
    const lines =
      this.deployed?.().map((options) => `${KERNEL} ${options}`) ??
      kernels.map((kernel) => `${kernel} ${this.defaults()}`);
    const entries = lines.map(
      (line, index) => `menuentry 'Linux' $menuentry_id_option 'linux-${index}' {\n\tlinux\t${line}\n}\n`,
    );
    return `if [ "\${next_entry}" ] ; then
   set default="\${next_entry}"
   set next_entry=
   save_env next_entry
else
   set default="0"
fi
${entries.join('')}source $prefix/custom.cfg
`;
  }

  private setVariable(name: string, value: string | undefined): void {
    const others = this.text(ENVIRONMENT).replace(new RegExp(`^${name}=.*\n`, 'm'), '');
    this.files.overwrite(ENVIRONMENT, Buffer.from(others + (value === undefined ? '' : `${name}=${value}\n`)));
  }

  private text(path: string): string {
    return this.files.read(path)?.toString() ?? '';
  }
}
