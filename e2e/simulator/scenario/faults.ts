import { createHash } from 'node:crypto';
import { UserError } from '../../../shared/errors.js';
import type { AnySandbox } from '../sandbox.js';
import { type Fault, milliseconds } from './scenario.js';

/** Choices that one seed always makes in the same way. */
export class Random {
  private readonly seed: number;
  private draws = 0;

  constructor(seed: number) {
    this.seed = seed;
  }

  /** A whole number from `least` to `most`. */
  between(least: number, most: number): number {
    const digest = createHash('sha256')
      .update(`${this.seed}:${this.draws++}`)
      .digest();
    return least + (digest.readUInt32BE() % (most - least + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)] as T;
  }
}

type End = () => Promise<void>;

/** Starts a scenario's faults, which run on while the next steps are taken. */
export class Faults {
  private readonly sandbox: AnySandbox;
  private readonly open = new Set<End>();

  constructor(sandbox: AnySandbox) {
    this.sandbox = sandbox;
  }

  async start(fault: Fault, chooseNode: () => string): Promise<void> {
    const { sandbox } = this;
    const downMs = milliseconds(fault.for);
    if (fault.type === 'controllerKill') return void sandbox.killController({ downMs });
    if (fault.type === 'apiServerRestart') return void sandbox.restartApiServer({ downMs });
    const node = sandbox.node(fault.node ?? chooseNode());
    if (fault.type === 'powerCut') return void node.cutPower({ downMs }).catch(() => undefined);
    if (fault.type === 'handEdit') return node.edit(fault.path ?? '', fault);
    if (fault.type === 'blockedDrain') return this.hold(await sandbox.blockDrain(node.name), fault.for);
    if (!node.killDaemon || !node.impair || !node.spoilNextBoot)
      throw new UserError(`the fault ${fault.type} needs modelled nodes`);
    if (fault.type === 'daemonKill') return void node.killDaemon({ downMs });
    if (fault.type !== 'failedBoot' && fault.type !== 'slowBoot') return this.hold(node.impair(fault.type), fault.for);
    node.spoilNextBoot(fault.type === 'failedBoot' ? { fails: true } : { delayMs: downMs });
    this.hold(async () => node.spoilNextBoot?.({ fails: false, delayMs: undefined }));
  }

  /** Ends the faults that last, and forgets boot faults that have not struck. */
  async endAll(): Promise<void> {
    await Promise.all([...this.open].map((end) => this.end(end)));
  }

  private hold(end: End, duration?: string): void {
    const { sandbox } = this;
    const early = new AbortController();
    const endNow: End = () => {
      early.abort();
      return end();
    };
    this.open.add(endNow);
    if (duration === undefined) return;
    const over = sandbox.sleep(milliseconds(duration), AbortSignal.any([early.signal, sandbox.signal]));
    void over.then(() => sandbox.during(this.end(endNow))).catch(() => undefined);
  }

  private async end(end: End): Promise<void> {
    if (this.open.delete(end)) await end();
  }
}
