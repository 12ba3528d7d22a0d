/** A cluster may have 150,000 pods. The controller reads those of one node at a time, while it drains or judges it. */
import type { Pod } from '../../shared/api/kubernetes.js';
import { Pods } from '../../shared/api/resources.js';
import type { KubeClient, Listed, Selection } from '../../shared/runtime/client.js';
import { Informer } from '../../shared/runtime/informer.js';
import type { Logger } from '../../shared/runtime/log.js';
import { trimPod } from './trim.js';

const onNode = (node: string): Selection => ({ fieldSelector: `spec.nodeName=${node}` });

/** For a drain's end and a health verdict, which are final. Any watch may lag, and so may the server's own cache. */
export function confirmedPods(client: KubeClient, node: string): Promise<Listed<Pod>> {
  return client.list(Pods, { ...onNode(node), trim: trimPod });
}

/** From the server's cache, which has an index by node. With an old etcd, a confirmed list reads every pod. */
export function recentPods(client: KubeClient, node: string): Promise<Listed<Pod>> {
  return client.list(Pods, { ...onNode(node), cached: true, trim: trimPod });
}

interface Surroundings {
  client: KubeClient;
  log: Logger;
  signal: AbortSignal;
}

/** One watch for each node that its owner is waiting on. */
export class PodWatches {
  private readonly surroundings: Surroundings;
  private readonly onChange: (node: string, pod: Pod) => void;
  private readonly watches = new Map<string, { pods: Informer<Pod>; stopping: AbortController }>();

  constructor(surroundings: Surroundings, onChange: (node: string, pod: Pod) => void) {
    this.surroundings = surroundings;
    this.onChange = onChange;
    surroundings.signal.addEventListener('abort', () => this.keepOnly(new Set()), { once: true });
  }

  /** Unset unless the node is watched, and its pods have been listed. */
  on(node: string): Pod[] | undefined {
    const pods = this.watches.get(node)?.pods;
    return pods?.isListed ? pods.list() : undefined;
  }

  has(node: string): boolean {
    return this.watches.has(node);
  }

  /** Follows the node's pods, in place of any earlier watch. With no list to start from, it resolves once it has one. */
  watch(node: string, from?: Listed<Pod>): Promise<void> {
    const { client, log, signal } = this.surroundings;
    signal.throwIfAborted();
    this.forget(node);
    const stopping = new AbortController();
    const pods = new Informer(client, Pods, { ...onNode(node), from, trim: trimPod, log, signal: stopping.signal });
    pods.onChange((now, before) => this.onChange(node, (now ?? before) as Pod));
    this.watches.set(node, { pods, stopping });
    return pods.synced;
  }

  forget(node: string): void {
    this.watches.get(node)?.stopping.abort();
    this.watches.delete(node);
  }

  keepOnly(nodes: ReadonlySet<string>): void {
    for (const node of this.watches.keys()) if (!nodes.has(node)) this.forget(node);
  }
}
