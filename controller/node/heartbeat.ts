import { Leases } from '../../shared/api/resources.js';
import { Informer } from '../../shared/runtime/informer.js';
import type { Context } from '../context.js';

// A kubelet renews its Lease every ten seconds.
const HEARD_WITHIN_MS = 15_000;

/**
 * Listens for one kubelet's next heartbeat. A Node stays Ready for most of a minute after its kubelet has died, so
 * only this tells that it has survived a restart. A watch on every Lease would cost a hundred events a second.
 */
export class Heartbeat {
  /** When the kubelet should have been heard. Unset once it has been. */
  due: number | undefined = Date.now() + HEARD_WITHIN_MS;
  private readonly stopping = new AbortController();

  constructor({ client, log }: Context, node: string, onHeard: () => void) {
    const selection = { namespace: 'kube-node-lease', fieldSelector: `metadata.name=${node}` };
    const leases = new Informer(client, Leases, { ...selection, log, signal: this.stopping.signal });
    const renewal = (): string | undefined => leases.list()[0]?.spec?.renewTime;
    const listen = async (): Promise<void> => {
      await leases.synced;
      const before = renewal();
      // With no Lease there is no heartbeat to wait for, and the Node's conditions are all there is.
      await leases.until(() => leases.list().length === 0 || renewal() !== before);
      this.due = undefined;
      this.stop();
      onHeard();
    };
    // It rejects only when stopped.
    listen().catch(() => undefined);
  }

  stop(): void {
    this.stopping.abort();
  }
}
