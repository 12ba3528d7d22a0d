import type { Node, Pod } from '../../shared/api/kubernetes.js';
import type { DrainBlock } from '../../shared/api/node-protocol.js';
import { Pods } from '../../shared/api/resources.js';
import { IRREPLACEABLE, isIrreplaceable, lastController, podsInTheWay } from '../../shared/rollout/drain.js';
import { isPodReady, podKey } from '../../shared/rollout/health.js';
import { retryDelay } from '../../shared/runtime/backoff.js';
import { ApiError, isDeniedByWebhook, isThrottled, pathOf } from '../../shared/runtime/client.js';
import { type Context, poolOf, takeSnapshot } from '../context.js';

// A refusal is tried again when its budget or pod changes. These only bound the wait for a change that was missed.
const FIRST_BACKSTOP_STEP = 4;
const MAX_BACKSTOP_MS = 60_000;

export interface Refusal {
  block: DrainBlock;
  retryAt: number;
  count: number;
  /** What the pod and its namespace's budgets were like when it was refused. */
  podVersion?: string;
  budgetChanges: number;
}

function describeRefusal(pod: Pod, error: ApiError): DrainBlock {
  const cause = error.details?.causes?.find(({ reason }) => reason === 'DisruptionBudget')?.message ?? '';
  const [, name, detail] = /^The disruption budget (\S+) (.+?)\.?$/.exec(cause) ?? [];
  const budget = name && `${pod.metadata.namespace}/${name}`;
  const why = budget ? `the disruption budget ${budget} ${detail}` : error.message;
  return { pod: podKey(pod), budget, message: `cannot evict pod ${podKey(pod)}: ${why}` };
}

/** Evicts each pod once, and asks again after a refusal only when the answer could differ. */
export class Evictor {
  private readonly context: Context;
  /** By node, then by the pod's uid. */
  private readonly outcomes = new Map<string, Map<string | undefined, Refusal | 'evicted'>>();
  private readonly budgetChanges = new Map<string | undefined, number>();
  /** By namespace, the nodes that have a pod there whose eviction has been asked for. */
  private readonly waiting = new Map<string | undefined, Set<string>>();

  constructor(context: Context) {
    this.context = context;
  }

  /** Returns the nodes whose drain may be waiting for a budget in that namespace. */
  noteBudgetChange(namespace: string | undefined): string[] {
    this.budgetChanges.set(namespace, (this.budgetChanges.get(namespace) ?? 0) + 1);
    return [...(this.waiting.get(namespace) ?? [])];
  }

  forget(node: string): void {
    if (!this.outcomes.delete(node)) return;
    for (const [namespace, nodes] of this.waiting) {
      nodes.delete(node);
      if (nodes.size === 0) this.waiting.delete(namespace);
    }
  }

  /** Those of a node's pods that must go before it counts as drained. */
  inTheWay(node: Node, pods: Pod[]): Pod[] {
    const { caches, nodes } = this.context;
    const isCordoned = (name: string): boolean => nodes.get(name)?.cordoned ?? true;
    const spared = lastController(node.metadata.name, caches.controllerPods.list(), isCordoned);
    const others = pods.filter(({ metadata }) => metadata.uid !== spared?.metadata.uid);
    return podsInTheWay(node, others, new Date(), takeSnapshot(this.context).daemonSetExists);
  }

  /** Resolves with the refusal that stands, if the pod is not on its way out. */
  async evict(node: string, pod: Pod): Promise<Refusal | undefined> {
    const outcomes = this.outcomes.get(node) ?? new Map<string | undefined, Refusal | 'evicted'>();
    this.outcomes.set(node, outcomes);
    const last = outcomes.get(pod.metadata.uid);
    if (last === 'evicted' || pod.metadata.deletionTimestamp) return undefined;
    const { namespace } = pod.metadata;
    this.waiting.set(namespace, (this.waiting.get(namespace) ?? new Set<string>()).add(node));
    if (this.mustKeep(node, pod)) {
      const message = `will not evict pod ${podKey(pod)}: ${IRREPLACEABLE}`;
      const retryAt = Date.now() + MAX_BACKSTOP_MS;
      return { block: { pod: podKey(pod), message }, retryAt, count: 0, budgetChanges: 0 };
    }
    if (last && !this.isWorthRetrying(pod, last)) return last;
    const refusal = await this.ask(pod, (last?.count ?? 0) + 1);
    outcomes.set(pod.metadata.uid, refusal ?? 'evicted');
    return refusal;
  }

  private mustKeep(node: string, pod: Pod): boolean {
    if (poolOf(this.context, node)?.spec.rollout?.evictUnownedPods) return false;
    return isIrreplaceable(pod, () => this.context.caches.budgets.list());
  }

  private isWorthRetrying(pod: Pod, { block, retryAt, podVersion, budgetChanges }: Refusal): boolean {
    const { namespace, resourceVersion } = pod.metadata;
    if (retryAt <= Date.now() || podVersion !== resourceVersion) return true;
    const budget = this.context.caches.budgets.get(block.budget?.split('/')[1] ?? '', namespace);
    const stillSpent = budget?.status?.disruptionsAllowed === 0 && isPodReady(pod);
    return !stillSpent && budgetChanges !== (this.budgetChanges.get(namespace) ?? 0);
  }

  private async ask(pod: Pod, count: number): Promise<Refusal | undefined> {
    const { name, namespace, uid, resourceVersion } = pod.metadata;
    const budgetChanges = this.budgetChanges.get(namespace) ?? 0;
    const deleteOptions = { preconditions: { uid } };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, deleteOptions };
    try {
      await this.context.client.request('POST', pathOf(Pods, name, { namespace, subresource: 'eviction' }), { body });
      return undefined;
    } catch (error) {
      if (!(error instanceof ApiError) || isThrottled(error)) throw error;
      if (!isDeniedByWebhook(error)) {
        if (error.status === 404) return undefined;
        // A lost race for the budget, or a new pod with the same name. The next try settles it.
        if (error.status === 409) throw error;
      }
      const retryAt = Date.now() + retryDelay(FIRST_BACKSTOP_STEP + count, MAX_BACKSTOP_MS);
      return { block: describeRefusal(pod, error), retryAt, count, podVersion: resourceVersion, budgetChanges };
    }
  }
}
