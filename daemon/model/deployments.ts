/** ostree's list of deployments, which rpm-ostree and bootc both work on, and the `ostree admin` commands. */
import { createHash } from 'node:crypto';
import { type Command, FLAG, LIST, parse, subcommands, TEXT } from './commands.js';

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

  derive(base: Deployment, changes: Partial<Deployment>): Deployment {
    return { ...base, ...changes, serial: this.serials++ };
  }

  stage(changes: Partial<Deployment>): void {
    this.staged = this.derive(this.next, changes);
  }

  dropPending(): void {
    this.staged = undefined;
    this.entries = this.entries.slice(this.entries.indexOf(this.booted));
  }

  finalize(): void {
    if (this.staged) this.entries = [this.staged, this.booted];
  }

  /** The first entry, unless the boot loader chose another. */
  boot(chosen?: Deployment): void {
    this.staged = undefined;
    this.booted = chosen ?? this.next;
  }
}

/** Deployments that differ only in their arguments share a commit, and are told apart by their serials. */
export const checksumOf = ({ image, packages }: Deployment): string =>
  createHash('sha256')
    .update(JSON.stringify([image, packages]))
    .digest('hex');

/** Evidence: ostree's src/ostree/ot-admin-builtin-{status,deploy,set-default,undeploy}.c. */
export function ostree(deployments: Deployments, onChange: () => void): Command {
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
    // The order is that of ostree_sysroot_simple_write_deployment.
    deploy: (args) => {
      const flags = { 'not-as-default': FLAG, 'retain-pending': FLAG, 'karg-none': FLAG };
      const { values, positionals } = parse(args, { ...flags, 'origin-file': TEXT, 'karg-append': LIST }, 1);
      const { booted, entries } = deployments;
      if (Object.keys(flags).some((flag) => !(flag in values))) throw new Error('only a trial deployment is modelled');
      if (positionals[0] !== checksumOf(booted)) throw new Error(`Refspec '${positionals[0]}' not found`);
      const added = deployments.derive(booted, { kernelArguments: values['karg-append'] ?? [] });
      deployments.entries = [...entries.slice(0, entries.indexOf(booted) + 1), added];
      return '';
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
  return (args, input) => {
    const result = subcommands({ admin })(args, input);
    if (args[1] !== 'status') onChange();
    return result;
  };
}
