import type { Node } from '../../shared/api/kubernetes.js';
import { Nodes } from '../../shared/api/resources.js';
import type { NodeView } from '../../shared/pool/node.js';
import type { NodeIndex } from '../../shared/pool/snapshot.js';
import { type ChangeToNode, type NodeChange, patchFor } from '../../shared/rollout/node-change.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
import type { Informer } from '../../shared/runtime/informer.js';
import { inParallel } from '../../shared/runtime/parallel.js';
import { PARALLEL_REQUESTS } from '../requests.js';

const CONFLICT_RETRIES = 3;

/** The only way that the controller changes a Node. Each write holds only for the version that it was decided on. */
export class NodeWriter {
  private readonly client: KubeClient;
  private readonly nodes: Informer<Node>;
  private readonly index: NodeIndex;
  private readonly turns = new Map<string, Promise<unknown>>();
  /** Nodes whose last write got no clear answer, so that the cache may be missing our own change. */
  private readonly inDoubt = new Set<string>();

  constructor(client: KubeClient, nodes: Informer<Node>, index: NodeIndex) {
    this.index = index;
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

  /** Returns the nodes that were written. One that has changed since is left for the pass that its change has queued. */
  async apply(changes: ChangeToNode[]): Promise<Set<NodeView>> {
    const written = new Set<NodeView>();
    await inParallel(changes, PARALLEL_REQUESTS, async ({ node, change }) => {
      if (await this.update(node.name, () => (this.index.get(node.name) === node ? change : undefined)))
        written.add(node);
    });
    return written;
  }

  /** Must come before places in the budget are counted. */
  async resolveDoubts(): Promise<void> {
    await inParallel(this.inDoubt, PARALLEL_REQUESTS, (name) => this.reread(name));
  }

  private async write(name: string, decide: (node: Node) => NodeChange | undefined): Promise<boolean> {
    for (let retries = 0; ; retries++) {
      const node = this.nodes.get(name);
      const change = node && decide(node);
      const patch = change && patchFor(node, change);
      if (!patch) return false;
      const metadata = { ...patch.metadata, resourceVersion: node.metadata.resourceVersion };
      try {
        this.nodes.observe(await this.client.patch(Nodes, name, { ...patch, metadata }));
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
