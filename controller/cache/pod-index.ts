import type { Pod } from '../../shared/api/kubernetes.js';
import { Pods } from '../../shared/api/resources.js';
import { type KubeClient, pathOf } from '../../shared/runtime/client.js';
import type { Informer } from '../../shared/runtime/informer.js';

/** When to look again if the server and the cache disagree, since a watch that has gone silent brings no event. */
export const DISAGREEMENT_RETRY_MS = 1000;

export const podKey = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;

/** Pods by node. */
export class PodIndex {
  private readonly client: KubeClient;
  private readonly byNode = new Map<string, Map<string, Pod>>();

  constructor(client: KubeClient, pods: Informer<Pod>) {
    this.client = client;
    for (const pod of pods.list()) this.add(pod);
    pods.onChange((now, before) => {
      if (before) this.remove(before);
      if (now) this.add(now);
    });
  }

  on(node: string): Pod[] {
    return [...(this.byNode.get(node)?.values() ?? [])];
  }

  /**
   * The node's pods, from the server. A drain's end and a health verdict are final, and the watch on pods may lag.
   * Version 0 would be cheaper before Kubernetes 1.31, but the server's own cache may lag as well.
   */
  async confirmedOn(node: string): Promise<Pod[]> {
    const query = { fieldSelector: `spec.nodeName=${node}` };
    const { items } = await this.client.request<{ items: Pod[] | null }>('GET', pathOf(Pods), { query });
    return items ?? [];
  }

  private add(pod: Pod): void {
    const node = pod.spec?.nodeName;
    if (node) this.byNode.set(node, (this.byNode.get(node) ?? new Map<string, Pod>()).set(podKey(pod), pod));
  }

  private remove(pod: Pod): void {
    const node = pod.spec?.nodeName ?? '';
    const pods = this.byNode.get(node);
    pods?.delete(podKey(pod));
    if (pods?.size === 0) this.byNode.delete(node);
  }
}
