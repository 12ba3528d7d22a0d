/** ostree's list of deployments, which rpm-ostree and bootc both work on, and the `ostree admin` commands. */
import { createHash } from 'node:crypto';
import { type Command, parse, subcommands } from './commands.js';

export interface Deployment {
  serial: number;
  image: string;
  /** Taken from podman's store, and not from a registry. */
  isLocal?: boolean;
  kernelArguments: string[];
  packages: string[];
  removedPackages: string[];
}

export class Deployments {
  booted: Deployment;
  /** Lost, unless a clean shutdown finalizes it. */
  staged: Deployment | undefined;
  /** In the boot loader's order. */
  entries: Deployment[];
  private serials = 0;

  constructor(first: Omit<Deployment, 'serial'>) {
    this.booted = { ...first, serial: this.serials++ };
    this.entries = [this.booted];
  }

  /** What the next change builds on. */
  get next(): Deployment {
    return this.staged ?? this.entries[0] ?? this.booted;
  }

  stage(changes: Partial<Deployment>): void {
    this.staged = { ...this.next, ...changes, serial: this.serials++ };
  }

  dropPending(): void {
    this.staged = undefined;
    this.entries = this.entries.slice(this.entries.indexOf(this.booted));
  }

  finalize(): void {
    if (this.staged) this.entries = [this.staged, this.booted];
  }

  boot(): void {
    this.staged = undefined;
    this.booted = this.next;
  }
}

/** Deployments that differ only in their arguments share a commit, and are told apart by their serials. */
export const checksumOf = ({ image, packages }: Deployment): string =>
  createHash('sha256')
    .update(JSON.stringify([image, packages]))
    .digest('hex');

/** Evidence: ostree's src/ostree/ot-admin-builtin-{status,set-default,undeploy}.c. */
export function ostree(deployments: Deployments): Command {
  const listed = (): Deployment[] => [...(deployments.staged ? [deployments.staged] : []), ...deployments.entries];
  const indexed = (args: string[]): Deployment => {
    const [index] = parse(args, {}, 1).positionals;
    const deployment = listed()[Number(index)];
    if (!deployment) throw new Error(`Out of range deployment index ${index}`);
    return deployment;
  };
  const describe = (each: Deployment): string =>
    `${each === deployments.booted ? '*' : ' '} mcfg ${checksumOf(each)}.${each.serial}${each === deployments.staged ? ' (staged)' : ''}
    Version: 9.6.20250101
    origin: <unknown origin type>
`;
  const admin = subcommands({
    status: (args) => {
      parse(args, {});
      return listed().map(describe).join('');
    },
    undeploy: (args) => {
      const unwanted = indexed(args);
      if (unwanted === deployments.booted) throw new Error('Cannot undeploy currently booted deployment');
      if (unwanted === deployments.staged) deployments.staged = undefined;
      deployments.entries = deployments.entries.filter((each) => each !== unwanted);
      return '';
    },
    'set-default': (args) => {
      const wanted = indexed(args);
      if (deployments.staged) throw new Error('only a list with nothing staged is modelled');
      deployments.entries = [wanted, ...deployments.entries.filter((each) => each !== wanted)];
      return '';
    },
  });
  return subcommands({ admin });
}

/**
 * GRUB reads a boot entry as a script, which takes away quotes and backslashes. It then puts quotes around each word that
 * holds a space, and escapes what is left. Evidence: grub_create_loader_cmdline in GRUB's grub-core/lib/cmdline.c.
 */
export function commandLineOf({ kernelArguments }: Deployment): string {
  const words = kernelArguments.join(' ').match(/(?:\\.|"[^"]*"|'[^']*'|\S)+/g) ?? [];
  return words
    .map((word) => word.replace(/\\(.)|"([^"]*)"|'([^']*)'/g, '$1$2$3').replace(/["'\\]/g, '\\$&'))
    .map((word) => (word.includes(' ') ? `"${word}"` : word))
    .join(' ');
}
