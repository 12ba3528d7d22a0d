import { timestamp } from '../../../shared/api/conditions.js';
import type { Node } from '../../../shared/api/kubernetes.js';
import { isHealthy } from '../../../shared/api/node-state.js';
import { Nodes } from '../../../shared/api/resources.js';
import { matchesSelector } from '../../../shared/api/selector.js';
import { getOrInsert } from '../../../shared/lists.js';
import { pathOf, unlessStatus } from '../../../shared/runtime/client.js';
import { WorkQueue } from '../../../shared/runtime/work-queue.js';
import { versionOf, WholePods } from '../harness/observer.js';
import { persist, type World } from '../harness/world.js';
import type { RebootEvent } from '../history.js';
import {
  isEvictable,
  isFinished,
  isOfDaemonSet,
  isReady,
  isTerminating,
  keyOf,
  splitKey,
  type WholePod,
} from './pod.js';

/** What a node's kubelet can do for its pods just now. */
export interface PodHosting {
  /** It hears from the API server, so it finishes deleting a pod. */
  reachable: boolean;
  podsReady: boolean;
  daemonSetPodsReady: boolean;
}

function runningStatus(pod: WholePod, ready: boolean, now: Date): object {
  const condition = { type: 'Ready', status: ready ? 'True' : 'False', lastTransitionTime: timestamp(now) };
  const containerStatuses = pod.spec?.containers?.map(({ name, image }) => ({
    name,
    image,
    ready,
    state: { running: {} },
  }));
  return { phase: 'Running', conditions: [condition], containerStatuses };
}

/** The scheduler, and every kubelet's handling of pods, from one shared watch. */
export class PodRunner {
  private readonly world: World;
  private readonly hosting = new Map<string, PodHosting>();
  /** By node, the resourceVersion at which each pod was first seen there. Unplaced pods are under the empty name. */
  private readonly placed = new Map<string, Map<string, number>>();
  /** Readiness by uid. It is written only when it changes, so a test may mark a pod unready by hand. */
  private readonly reported = new Map<string | undefined, boolean>();
  private readonly queue: WorkQueue;

  constructor(world: World) {
    const { observer, signal, log } = world;
    this.world = world;
    this.queue = new WorkQueue((key) => this.reconcile(key), { signal, log, name: 'pods', concurrency: 8 });
    observer.pods.onChange((now, before) => {
      const wasOn = before && (before.spec?.nodeName ?? '');
      const isOn = now && (now.spec?.nodeName ?? '');
      if (before && wasOn !== isOn) this.on(wasOn).delete(keyOf(before));
      if (now && wasOn !== isOn) this.on(isOn).set(keyOf(now), versionOf(now));
      if (now) this.queue.add(keyOf(now));
      else this.reported.delete(before?.metadata.uid);
    });
    observer.nodes.onChange((now, before) => {
      if (!now) for (const key of this.on(before?.metadata.name).keys()) this.queue.add(key);
      else if (isHealthy(now)) for (const key of this.on('').keys()) this.queue.add(key);
    });
  }

  /** Resolves once the node's pods show it, so that nobody judges a node by pods that are out of date. */
  async setHosting(node: string, hosting: PodHosting): Promise<void> {
    this.hosting.set(node, hosting);
    for (const key of [...this.on(node).keys()]) await persist(this.world, () => this.reconcile(key));
  }

  evictableOn(node: string): RebootEvent['pods'] {
    return [...this.on(node)].flatMap(([name, placedAt]) => {
      const pod = this.world.observer.pods.get(...splitKey(name));
      return pod && isEvictable(pod) ? { name, placedAt } : [];
    });
  }

  private on(node = ''): Map<string, number> {
    return getOrInsert(this.placed, node, () => new Map());
  }

  private async reconcile(key: string): Promise<void> {
    const pod = this.world.observer.pods.get(...splitKey(key));
    if (pod) await unlessStatus(pod.spec?.nodeName ? this.run(pod, pod.spec.nodeName) : this.schedule(pod), 404);
  }

  private async run(pod: WholePod, node: string): Promise<void> {
    const { admin, observer } = this.world;
    const { name, namespace, uid, resourceVersion } = pod.metadata;
    const hosting = this.hosting.get(node);
    if (!hosting) return;
    if (!observer.nodes.get(node) || (isTerminating(pod) && hosting.reachable)) {
      await admin.delete(WholePods, name, { namespace, uid, gracePeriodSeconds: 0 });
      return;
    }
    const ready = isOfDaemonSet(pod) ? hosting.daemonSetPodsReady : hosting.podsReady;
    if (isFinished(pod) || isTerminating(pod) || this.reported.get(uid) === ready) return;
    const patch = {
      metadata: { resourceVersion },
      status: runningStatus(pod, ready, new Date(this.world.clock.now())),
    };
    if (ready !== isReady(pod))
      observer.pods.observe(await admin.patch(WholePods, name, patch, { namespace, subresource: 'status' }));
    this.reported.set(uid, ready);
  }

  /** Places the pod on the emptiest node in service that its nodeSelector allows. */
  private async schedule(pod: WholePod): Promise<void> {
    const { admin, observer } = this.world;
    const { name, namespace } = pod.metadata;
    const fits = (node: Node): boolean =>
      isHealthy(node) && matchesSelector({ matchLabels: pod.spec?.nodeSelector }, node.metadata.labels);
    const load = (node: Node): number => this.on(node.metadata.name).size;
    let target: Node | undefined;
    for (const node of observer.nodes.list()) if ((!target || load(node) < load(target)) && fits(node)) target = node;
    if (!target || isTerminating(pod)) return;
    // After a server restart the watch can be seconds behind, and the emptiest node is the one just drained.
    const fresh = await admin.get(Nodes, target.metadata.name);
    if (!fresh || !fits(fresh)) throw new Error(`${target.metadata.name} no longer takes pods`);
    const body = { metadata: { name }, target: { kind: 'Node', name: target.metadata.name } };
    await admin.request('POST', pathOf(WholePods, name, { namespace, subresource: 'binding' }), { body });
  }
}
