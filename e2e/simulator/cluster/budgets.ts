import { isDeepStrictEqual } from 'node:util';
import type { Pod, PodDisruptionBudget } from '../../../shared/api/kubernetes.js';
import { Budgets } from '../../../shared/api/resources.js';
import { matchesSelector } from '../../../shared/api/selector.js';
import { WorkQueue } from '../../../shared/runtime/work-queue.js';
import type { World } from '../harness/world.js';
import { isReady, isTerminating, keyOf, splitKey } from './pod.js';

// A client that dies in mid-eviction spends the budget and leaves the pod. Kubernetes refunds that after two minutes.
const ABANDONED_EVICTION_MS = 10_000;

type BudgetStatus = Required<NonNullable<PodDisruptionBudget['status']>>;

export function podsUnder({ metadata, spec }: PodDisruptionBudget, pods: Pod[]): Pod[] {
  return pods.filter(
    (pod) => pod.metadata.namespace === metadata.namespace && matchesSelector(spec?.selector, pod.metadata.labels),
  );
}

/** Kubernetes rounds a budget's percentage up. */
export function desiredHealthy({ spec = {} }: PodDisruptionBudget, expectedPods: number): number {
  const scaled = (value: number | string): number =>
    typeof value === 'number' ? value : Math.ceil((Number.parseInt(value, 10) * expectedPods) / 100);
  return spec.maxUnavailable === undefined
    ? scaled(spec.minAvailable ?? 0)
    : Math.max(0, expectedPods - scaled(spec.maxUnavailable));
}

export function budgetStatus(budget: PodDisruptionBudget, pods: Pod[], now: Date): BudgetStatus {
  const living = pods.filter((pod) => !isTerminating(pod));
  // The API server lists a pod here when it allows its eviction, before the pod shows any sign of it.
  const disruptedPods = Object.fromEntries(
    Object.entries(budget.status?.disruptedPods ?? {}).filter(
      ([name, allowedAt]) =>
        now.getTime() - Date.parse(allowedAt) < ABANDONED_EVICTION_MS &&
        living.some((pod) => pod.metadata.name === name),
    ),
  );
  const currentHealthy = living.filter(
    (pod) => isReady(pod) && !Object.hasOwn(disruptedPods, pod.metadata.name),
  ).length;
  const desired = desiredHealthy(budget, pods.length);
  return {
    observedGeneration: budget.metadata.generation ?? 0,
    expectedPods: pods.length,
    currentHealthy,
    desiredHealthy: desired,
    disruptionsAllowed: Math.max(0, currentHealthy - desired),
    disruptedPods,
  };
}

/** Stands in for kube-controller-manager where there is none: the Eviction API refuses all until a budget has status. */
export function keepBudgetStatus({ admin, observer, signal, log }: World): void {
  const reconcile = async (key: string): Promise<void> => {
    const budget = observer.budgets.get(...splitKey(key));
    if (!budget) return;
    const status = budgetStatus(budget, podsUnder(budget, observer.podsIn(budget.metadata.namespace)), new Date());
    if (Object.keys(status.disruptedPods).length > 0) queue.addAfter(key, ABANDONED_EVICTION_MS);
    if (isDeepStrictEqual(status, { disruptedPods: {}, ...budget.status })) return;
    observer.budgets.observe(await admin.replace(Budgets, { ...budget, status }, { subresource: 'status' }));
  };
  const queue: WorkQueue = new WorkQueue(reconcile, { signal, log, name: 'budgets', concurrency: 8 });
  observer.budgets.onChange((now) => now && queue.add(keyOf(now)));
  observer.pods.onChange((now, before) => {
    const namespace = (now ?? before)?.metadata.namespace;
    for (const budget of observer.budgets.list()) if (budget.metadata.namespace === namespace) queue.add(keyOf(budget));
  });
}
