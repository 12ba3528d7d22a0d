import type { Pod } from '../../shared/api/kubernetes.js';
import { Leases } from '../../shared/api/resources.js';
import type { NodeView } from '../../shared/pool/node.js';
import { type HealthFacts, healthDeadline, healthFacts, judgeHealth, judgesPods } from '../../shared/rollout/health.js';
import { Informer } from '../../shared/runtime/informer.js';
import { confirmedPods, PodWatches, recentPods } from '../cache/node-pods.js';
import { type Context, takeSnapshot, timeOf, type WakeAt } from '../context.js';

// A kubelet renews its Lease every ten seconds.
const HEARD_WITHIN_MS = 15_000;
// When to look again if the server and the watch disagree, since a watch that has gone silent brings no event.
const DISAGREEMENT_RETRY_MS = 1000;

/**
 * Listens for one kubelet's next heartbeat. A Node stays Ready for most of a minute after its kubelet has died, so
 * only this tells that it has survived a restart. A watch on every Lease would cost a hundred events a second.
 */
class Heartbeat {
  /** When the kubelet should have been heard. Unset once it has been. */
  due: number | undefined;
  private readonly stopping = new AbortController();

  constructor({ client, log, clock }: Context, node: string, onHeard: () => void) {
    this.due = clock.now() + HEARD_WITHIN_MS;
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

/** Starts the clock of each node's health check, and gives its verdict. */
export class HealthGate {
  private readonly context: Context;
  private readonly pods: PodWatches;
  private readonly requeue: (node: string) => void;
  private readonly listening = new Map<string, { attempt: string; heartbeat: Heartbeat }>();

  constructor(context: Context, requeue: (node: string) => void) {
    this.context = context;
    this.pods = new PodWatches(context, requeue);
    this.requeue = requeue;
    context.signal.addEventListener('abort', () => {
      for (const name of this.listening.keys()) this.stopListening(name);
    });
  }

  async sync(name: string): Promise<WakeAt> {
    const { client, nodes, writer, clock } = this.context;
    if (!this.needsPods(name)) this.pods.forget(name);
    else if (!this.pods.on(name)) void this.pods.watch(name, await recentPods(client, name));
    const node = nodes.get(name);
    const watched = this.pods.on(name) ?? [];
    const facts = node && node.check?.verdict !== 'Healthy' && this.factsOf(node, watched);
    if (!facts) return void this.stopListening(name);

    const { check } = facts;
    const expected = judgeHealth(facts);
    if (expected === check) return healthDeadline(facts);
    const isFinal = expected.verdict !== undefined && judgesPods(node);
    const pods = isFinal ? (await confirmedPods(client, name)).items : watched;
    const written = await writer.update(name, (latest) => {
      const current = this.factsOf(latest, pods);
      const operation = nodes.objects(name)?.machine?.spec.operation;
      const next = current?.check.attempt === check.attempt && judgeHealth(current);
      return operation && next ? { spec: { operation: { ...operation, check: next } } } : undefined;
    });
    return written ? undefined : clock.now() + DISAGREEMENT_RETRY_MS;
  }

  /** Not before the check's clock starts, which is after the drain. */
  private needsPods(name: string): boolean {
    const node = this.context.nodes.get(name);
    const { check, stage } = node ?? {};
    return Boolean(node && check && judgesPods(node) && check.verdict !== 'Healthy' && (stage || check.startedAt));
  }

  private factsOf(node: NodeView, pods: Pod[]): HealthFacts | undefined {
    const facts = healthFacts(takeSnapshot(this.context), node, pods, timeOf(this.context));
    const { bootId, attempt = '', verdict } = facts?.check ?? {};
    // A kubelet that has reported a new boot has been heard since the update.
    const rebooted = bootId !== undefined && bootId !== this.context.nodes.object(node.name)?.status?.nodeInfo?.bootID;
    if (facts?.stage !== 'AwaitingHealth' || verdict === 'Healthy' || rebooted) return facts;
    return { ...facts, heartbeatDue: this.listen(node.name, attempt) };
  }

  /** Returns when the heartbeat is due, or nothing once it has come. */
  private listen(name: string, attempt: string): number | undefined {
    this.context.signal.throwIfAborted();
    if (this.listening.get(name)?.attempt !== attempt) {
      this.stopListening(name);
      this.listening.set(name, { attempt, heartbeat: new Heartbeat(this.context, name, () => this.requeue(name)) });
    }
    return this.listening.get(name)?.heartbeat.due;
  }

  private stopListening(name: string): void {
    this.listening.get(name)?.heartbeat.stop();
    this.listening.delete(name);
  }
}
