import { isDeepStrictEqual } from 'node:util';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { MachineConfigNodes } from '../../shared/api/resources.js';
import { messageOf } from '../../shared/errors.js';
import { retryDelay } from '../../shared/runtime/backoff.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
import type { Logger } from '../../shared/runtime/log.js';
import { type MachineFacts, type MachineStatus, machineStatus } from '../../shared/status/machine-status.js';

// Status writes cost the API server most of an update, so a phase that passes faster than this gets none. Nothing
// waits on them, and a failure, a reboot and Done are each written at once.
const COALESCE_MS = 3000;
// A slow server makes every phase last, and more writes would slow it further. So a phase must also outlast this many
// of its answers, up to a limit.
const COALESCE_ANSWERS = 60;
const MAX_COALESCE_MS = 30_000;

/** Compares only our fields. A status that upstream wrote has others, which stay as they are. */
function isStored(status: MachineStatus, stored: MachineConfigNode): boolean {
  const ours = Object.entries({ drift: undefined, lastReboot: undefined, ...status });
  return ours.every(([field, value]) => isDeepStrictEqual(value, stored.status?.[field as keyof MachineStatus]));
}

/** Keeps the status of this node's MachineConfigNode. It only reports, so its failures never hold up an update. */
export class StatusWriter {
  private readonly client: KubeClient;
  private readonly nodeName: string;
  private readonly options: { signal: AbortSignal; log: Logger };
  private facts: MachineFacts | undefined;
  private stored: MachineConfigNode | undefined;
  private timer: NodeJS.Timeout | undefined;
  private writing: Promise<void> = Promise.resolve();
  private failures = 0;

  constructor(client: KubeClient, nodeName: string, options: { signal: AbortSignal; log: Logger }) {
    this.client = client;
    this.nodeName = nodeName;
    this.options = options;
    options.signal.addEventListener('abort', () => clearTimeout(this.timer), { once: true });
  }

  set(facts: MachineFacts): void {
    const blockChanged = (['drainBlock', 'hold'] as const).some(
      (name) => facts[name]?.message !== this.facts?.[name]?.message,
    );
    this.facts = facts;
    if (blockChanged) void this.flush();
    else this.flushIfItLasts(Date.now());
  }

  /** The object is not watched, so this is how one that was deleted and made again gets its status back. */
  forgetStored(): void {
    this.stored = undefined;
  }

  flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.writing = this.writing.then(() => this.writeOrRetry());
    return this.writing;
  }

  private flushIfItLasts(since: number): void {
    this.after(COALESCE_MS, () => {
      this.timer = undefined;
      const patience = Math.min(MAX_COALESCE_MS, COALESCE_ANSWERS * this.client.latencyMs);
      if (Date.now() < since + patience) this.flushIfItLasts(since);
      else void this.flush();
    });
  }

  private after(milliseconds: number, act: () => void): void {
    if (!this.options.signal.aborted) this.timer ??= setTimeout(act, milliseconds);
  }

  private async writeOrRetry(): Promise<void> {
    const { facts, options } = this;
    if (!facts || options.signal.aborted) return;
    try {
      if (await this.write(facts)) {
        this.failures = 0;
        return;
      }
      // The controller makes the object, but only for a node that is in a pool.
      if (!facts.desired) return;
    } catch (error) {
      this.forgetStored();
      if (options.signal.aborted) return;
      if (!hasStatus(error, 404))
        options.log.warn({ error: messageOf(error) }, 'could not write the MachineConfigNode status');
    }
    this.after(retryDelay(++this.failures), () => void this.flush());
  }

  /** False if there is no object to write to. */
  private async write(facts: MachineFacts): Promise<boolean> {
    const stored = this.stored ?? (await this.client.get(MachineConfigNodes, this.nodeName));
    this.stored = stored;
    if (!stored) return false;
    const status = machineStatus(facts, stored, new Date());
    if (isStored(status, stored)) return true;

    const patch = { status: { drift: null, lastReboot: null, ...status } };
    const written = await this.client.patch(MachineConfigNodes, this.nodeName, patch, { subresource: 'status' });
    this.stored = written;
    // The spec changed unseen. During an update, the next write catches up with it anyway.
    if (written.metadata.generation !== stored.metadata.generation && facts.phase === 'Idle') return this.write(facts);
    return true;
  }
}
