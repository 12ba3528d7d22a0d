import { createHash } from 'node:crypto';
import { sleep } from '../../../shared/runtime/backoff.js';
import type { Sandbox } from '../sandbox.js';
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
  private readonly sandbox: Sandbox;
  private readonly open = new Set<End>();

  constructor(sandbox: Sandbox) {
    this.sandbox = sandbox;
  }

  async start(fault: Fault, chooseNode: () => string): Promise<void> {
    const { sandbox } = this;
    const downMs = milliseconds(fault.for);
    if (fault.type === 'controllerKill') return void sandbox.killController({ downMs });
    if (fault.type === 'apiServerRestart') return void sandbox.restartApiServer({ downMs });
    const node = sandbox.node(fault.node ?? chooseNode());
    switch (fault.type) {
      case 'powerCut':
        return void node.cutPower({ downMs });
      case 'daemonKill':
        return void node.killDaemon({ downMs });
      case 'handEdit':
        return node.edit(fault.path ?? '', fault);
      case 'failedBoot':
      case 'slowBoot':
        node.spoilNextBoot(fault.type === 'failedBoot' ? { fails: true } : { delayMs: downMs });
        return this.hold(async () => node.spoilNextBoot({ fails: false, delayMs: undefined }));
      case 'partition':
      case 'notReady':
      case 'diskPressure':
        return this.hold(node.impair(fault.type), fault.for);
      case 'blockedDrain':
        return this.hold(await sandbox.blockDrain(node.name), fault.for);
    }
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
    const over = sleep(milliseconds(duration), AbortSignal.any([early.signal, sandbox.signal]));
    void sandbox.during(over.then(() => this.end(endNow)));
  }

  private async end(end: End): Promise<void> {
    if (this.open.delete(end)) await end();
  }
}
