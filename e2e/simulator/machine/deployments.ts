/** ostree's list of deployments, which rpm-ostree and bootc both work on. */

export interface Deployment {
  serial: number;
  image: string;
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

  rollBack(): void {
    if (this.entries.length < 2) throw new Error('No rollback deployment found');
    this.entries.reverse();
  }

  finalize(): void {
    if (this.staged) this.entries = [this.staged, this.booted];
  }

  boot(): void {
    this.staged = undefined;
    this.booted = this.next;
  }
}

export const checksumOf = ({ serial }: Deployment): string => serial.toString(16).padStart(64, 'c');
