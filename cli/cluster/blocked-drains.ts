/** Foresees which pods will hold a drain, however long it waits. */
import { findCondition, type Node, type Pod, type PodDisruptionBudget } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { budgetSelects, IRREPLACEABLE, isIrreplaceable, podsInTheWay } from '../../shared/rollout/drain.js';
import { count, someOf } from '../output/text.js';

export interface BlockedDrain {
  /** Unset for pods that have no controller. */
  budget?: string;
  reason: string;
  pods: string[];
  nodes: string[];
}

type Budget = PodDisruptionBudget & { spec?: { unhealthyPodEvictionPolicy?: string } };

const nameOf = ({ metadata }: Pod | Budget): string => `${metadata.namespace ?? 'default'}/${metadata.name}`;
const isReady = (pod: Pod): boolean => (findCondition(pod, 'Ready')?.status ?? 'True') === 'True';

/** A pod that is pending, finished or already going is evicted whatever its budget says. */
function isGuarded({ metadata, status }: Pod): boolean {
  return !metadata.deletionTimestamp && !['Pending', 'Succeeded', 'Failed'].includes(status?.phase ?? '');
}

/** Kubernetes rounds a percentage up, in either field. */
function scaled(value: number | string, total: number): number {
  return typeof value === 'number' ? value : Math.ceil((Number.parseInt(value, 10) * total) / 100);
}

/** From the budget's status, or for one that has none yet, from its spec and its pods. */
function healthOf({ spec = {}, status }: Budget, pods: Pod[]): { healthy: number; desired: number; allowed: number } {
  const expected = status?.expectedPods || pods.length;
  const healthy = status?.currentHealthy ?? pods.filter((pod) => isGuarded(pod) && isReady(pod)).length;
  const wanted =
    spec.maxUnavailable === undefined
      ? scaled(spec.minAvailable ?? 0, expected)
      : expected - scaled(spec.maxUnavailable, expected);
  const desired = status?.desiredHealthy ?? wanted;
  return { healthy, desired, allowed: status?.disruptionsAllowed ?? healthy - desired };
}

function refusal(budget: Budget, members: Pod[], pod: Pod): string | undefined {
  const { healthy, desired, allowed } = healthOf(budget, members);
  const sparesUnready =
    budget.spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' || (desired > 0 && healthy >= desired);
  if (allowed > 0 || (!isReady(pod) && sparesUnready)) return undefined;
  return `it needs ${count(desired, 'healthy pod')} and has ${healthy}`;
}

/** With no pool, only budgets are considered: that is all that holds a drain under upstream's operator. */
export function findBlockedDrains(
  { pods, budgets }: { pods: Pod[]; budgets: Budget[] },
  drained: Node[],
  pool?: MachineConfigPool,
): BlockedDrain[] {
  const nodes = new Map(drained.map((node) => [node.metadata.name, node]));
  const members = new Map(budgets.map((budget) => [budget, pods.filter((pod) => budgetSelects(budget, pod))]));
  const keepsUnowned = pool !== undefined && !pool.spec.rollout?.evictUnownedPods;

  function causeFor(pod: Pod): { budget?: string; reason?: string } {
    if (keepsUnowned && isIrreplaceable(pod, () => budgets)) return { reason: IRREPLACEABLE };
    const [first, ...others] = isGuarded(pod) ? budgets.filter((budget) => budgetSelects(budget, pod)) : [];
    if (!first) return {};
    const reason =
      others.length > 0
        ? `${others.map(nameOf).join(', ')} also covers it, and a pod with two budgets cannot be evicted`
        : refusal(first, members.get(first) ?? [], pod);
    return { budget: nameOf(first), reason };
  }

  const blocked = new Map<string, BlockedDrain>();
  for (const pod of pods) {
    const node = nodes.get(pod.spec?.nodeName ?? '');
    if (!node || podsInTheWay(node, [pod], new Date()).length === 0) continue;
    const { budget, reason } = causeFor(pod);
    if (!reason) continue;
    const block = blocked.get(budget + reason) ?? { budget, reason, pods: [], nodes: [] };
    block.pods.push(nameOf(pod));
    if (!block.nodes.includes(node.metadata.name)) block.nodes.push(node.metadata.name);
    blocked.set(budget + reason, block);
  }
  return [...blocked.values()];
}

export function describeBlockedDrain({ budget, reason, pods, nodes }: BlockedDrain): string {
  const by = budget ? `budget ${budget}, for pod` : 'pod';
  return `the drain of ${someOf(nodes)} will be blocked by ${by} ${someOf(pods)}: ${reason}`;
}
