import { createHash } from 'node:crypto';
import { parseDuration } from '../../../shared/api/duration.js';
import { messageOf, UserError } from '../../../shared/errors.js';
import type { AnySandbox } from '../sandbox.js';
import { CLUSTER_FAULTS, type Fault, milliseconds, NODE_FAULTS } from './scenario.js';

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
  /** By node, the end of its latest `nodeDeleted`. */
  readonly registering = new Map<string, Promise<void>>();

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
    if (!node.killDaemon || !node.deleteNode || !node.impair || !node.spoilNextBoot)
      throw new UserError(`the fault ${fault.type} needs modelled nodes`);
    if (fault.type === 'daemonKill') return void node.killDaemon({ downMs });
    if (fault.type === 'nodeDeleted') return void this.registering.set(node.name, node.deleteNode({ downMs }));
    if (fault.type !== 'failedBoot' && fault.type !== 'slowBoot') {
      const heal = node.impair(fault.type);
      // It may heal only after a slow boot, and to wait for that would keep the clock from skipping it.
      return this.hold(async () => void heal(), fault.for);
    }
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

export const FAULT_ANNOTATION = 'simulator.mcfg/fault';

/** Starts the fault that a Node's annotation names, as `TYPE`, `TYPE:DURATION` or `end`, and removes the annotation. */
export function takeFaultRequests(sandbox: AnySandbox, say: (message: string) => void): void {
  const faults = new Faults(sandbox);
  const types = [...NODE_FAULTS, ...CLUSTER_FAULTS].filter((type) => type !== 'handEdit');
  const take = async (node: string, request: string): Promise<void> => {
    await sandbox.patchNode(node, { metadata: { annotations: { [FAULT_ANNOTATION]: null } } });
    if (request === 'end') return faults.endAll();
    const [name, duration] = request.split(':');
    const type = types.find((each) => each === name);
    if (!type || parseDuration(duration ?? '0') === undefined)
      throw new UserError(`give end, or one of ${types.join(', ')}, with a duration after a colon if it lasts`);
    await faults.start({ type, for: duration }, () => node);
  };
  sandbox.onNodeChange((now, before) => {
    const [request, earlier] = [now, before].map((node) => node?.metadata.annotations?.[FAULT_ANNOTATION]);
    if (!now || request === undefined || request === earlier) return;
    take(now.metadata.name, request).then(
      () => say(`${now.metadata.name}: ${request}`),
      (error) => say(`warning: ${now.metadata.name} asks for the fault ${request}: ${messageOf(error)}`),
    );
  });
}
