import type { Node, Taint } from '../../shared/api/kubernetes.js';
import { NodeAnnotation } from '../../shared/api/names.js';
import { annotationOf } from '../../shared/api/node-state.js';
import { Nodes } from '../../shared/api/resources.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
import type { Informer } from '../../shared/runtime/informer.js';
import { allEnded } from '../requests.js';

const CONFLICT_RETRIES = 3;

type AnnotationName = keyof typeof NodeAnnotation;

/** Null removes an annotation. Whatever is undefined stays as it is. */
export interface NodeChange {
  annotations?: Partial<Record<AnnotationName, string | null>>;
  labels?: Record<string, string>;
  unschedulable?: boolean;
  taints?: Taint[];
}

function patchFor(node: Node, { annotations = {}, labels, unschedulable, taints }: NodeChange): object | undefined {
  const changed = (Object.keys(annotations) as AnnotationName[])
    .filter((name) => annotations[name] !== undefined && (annotations[name] ?? '') !== annotationOf(node, name))
    .map((name) => [NodeAnnotation[name], annotations[name]]);
  const cordons = unschedulable !== undefined && unschedulable !== (node.spec?.unschedulable ?? false);
  if (changed.length === 0 && !cordons && !labels && !taints) return undefined;
  return {
    metadata: { resourceVersion: node.metadata.resourceVersion, annotations: Object.fromEntries(changed), labels },
    spec: { unschedulable, taints },
  };
}

/** The only way that the controller changes a Node. Each write holds only for the version that it was decided on. */
export class NodeWriter {
  private readonly client: KubeClient;
  private readonly nodes: Informer<Node>;
  private readonly turns = new Map<string, Promise<unknown>>();
  /** Nodes whose last write got no clear answer, so that the cache may be missing our own change. */
  private readonly inDoubt = new Set<string>();

  constructor(client: KubeClient, nodes: Informer<Node>) {
    this.client = client;
    this.nodes = nodes;
  }

  /** `decide` gets the latest Node, and again after a conflict. True if something was written. */
  update(name: string, decide: (node: Node) => NodeChange | undefined): Promise<boolean> {
    const write = (): Promise<boolean> => this.write(name, decide);
    const turn = (this.turns.get(name) ?? Promise.resolve()).then(write, write).finally(() => {
      if (this.turns.get(name) === turn) this.turns.delete(name);
    });
    this.turns.set(name, turn);
    return turn;
  }

  /** Must come before places in the budget are counted. */
  async resolveDoubts(): Promise<void> {
    await allEnded([...this.inDoubt].map((name) => this.reread(name)));
  }

  private async write(name: string, decide: (node: Node) => NodeChange | undefined): Promise<boolean> {
    for (let retries = 0; ; retries++) {
      const node = this.nodes.get(name);
      const change = node && decide(node);
      const patch = change && patchFor(node, change);
      if (!patch) return false;
      try {
        this.nodes.observe(await this.client.patch(Nodes, name, patch));
        return true;
      } catch (error) {
        if (hasStatus(error, 404)) return false;
        this.inDoubt.add(name);
        if (!hasStatus(error, 409) || retries === CONFLICT_RETRIES) throw error;
        await this.reread(name);
      }
    }
  }

  private async reread(name: string): Promise<void> {
    const node = await this.client.get(Nodes, name);
    if (node) this.nodes.observe(node);
    this.inDoubt.delete(name);
  }
}
