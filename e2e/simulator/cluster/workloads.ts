import { Budgets } from '../../../shared/api/resources.js';
import { WorkQueue } from '../../../shared/runtime/work-queue.js';
import { WholePods } from '../harness/observer.js';
import { createNamespace, persist, type World } from '../harness/world.js';
import { isTerminating, PLACEHOLDER_CONTAINERS, type PodSpec } from './pod.js';

const NAMESPACE = 'default';
const WORKLOAD_LABEL = 'app';
/** A pod with no owner would hold a drain, and an owner that does not exist would get it garbage collected. */
const REPLACED = { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' };

/** Pods that are replaced when they are evicted. */
export interface Workload {
  name: string;
  replicas: number;
  /** Gives the workload a disruption budget of the same name. */
  minAvailable?: number;
  /** Where the first replicas start. The others are spread over the nodes. */
  nodes?: string[];
  /** The names that a dump has, in place of the workload's own and the `default` namespace. */
  saved?: { namespace: string; budget: string; pods: string[] };
}

const namesOf = ({ name, saved }: Workload): NonNullable<Workload['saved']> =>
  saved ?? { namespace: NAMESPACE, budget: name, pods: [] };

/** Stands in for a ReplicaSet's controller, which runs only where there is a kube-controller-manager. */
export class Workloads {
  private readonly world: World;
  private readonly workloads = new Map<string, Workload & { created: number }>();
  private readonly containers: PodSpec['containers'];
  private readonly queue: WorkQueue;

  constructor(world: World, containers = PLACEHOLDER_CONTAINERS) {
    this.world = world;
    this.containers = containers;
    this.queue = new WorkQueue((name) => this.reconcile(name), { ...world, name: 'workloads', concurrency: 8 });
    world.observer.pods.onChange((now, before) => {
      const name = (now ?? before)?.metadata.labels?.[WORKLOAD_LABEL] ?? '';
      if (this.workloads.has(name)) this.queue.add(name);
    });
  }

  /** Resolves once the pods exist, and the budget has a status that the Eviction API goes by. */
  async add(workload: Workload): Promise<void> {
    const { admin, observer } = this.world;
    const { name, minAvailable } = workload;
    const { namespace, budget: budgetName } = namesOf(workload);
    await createNamespace(this.world, namespace);
    if (minAvailable !== undefined) {
      const spec = { minAvailable, selector: { matchLabels: { [WORKLOAD_LABEL]: name } } };
      const metadata = { name: budgetName, namespace };
      const budget = { apiVersion: Budgets.apiVersion, kind: Budgets.kind, metadata, spec };
      await persist(this.world, () => admin.patch(Budgets, budgetName, budget, { namespace, type: 'apply' }));
    }
    const tracked = { ...workload, created: 0 };
    this.workloads.set(name, tracked);
    this.queue.add(name);
    await observer.pods.until(() => tracked.created >= workload.replicas && this.living(workload) >= workload.replicas);
    if (minAvailable !== undefined)
      await observer.budgets.until(() => observer.budgets.get(budgetName, namespace)?.status?.observedGeneration);
  }

  /** Deletes the budget and stops replacing the pods, which stay until they are evicted. */
  async release(name: string): Promise<void> {
    this.workloads.delete(name);
    await persist(this.world, () => this.world.admin.delete(Budgets, name, { namespace: NAMESPACE }));
  }

  private living(workload: Workload): number {
    return this.world.observer
      .podsIn(namesOf(workload).namespace)
      .filter((pod) => pod.metadata.labels?.[WORKLOAD_LABEL] === workload.name && !isTerminating(pod)).length;
  }

  private async reconcile(name: string): Promise<void> {
    const { admin, observer } = this.world;
    const workload = this.workloads.get(name);
    if (!workload) return;
    for (let missing = workload.replicas - this.living(workload); missing > 0; missing--) {
      // A name is never used again: a budget remembers evicted pods by name.
      const index = workload.created++;
      const { namespace, pods } = namesOf(workload);
      const labels = { [WORKLOAD_LABEL]: name };
      const metadata = { name: pods[index] ?? `${name}-${index}`, namespace, labels, annotations: REPLACED };
      const spec = { containers: this.containers, nodeName: workload.nodes?.[index] };
      observer.pods.observe(await admin.create(WholePods, { metadata, spec }));
    }
  }
}
