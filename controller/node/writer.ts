import type { Node } from '../../shared/api/kubernetes.js';
import { blankMachine, type MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { MachineConfigNodes, Nodes } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import type { NodeView } from '../../shared/pool/node.js';
import type { NodeIndex } from '../../shared/pool/snapshot.js';
import { applyChange, type ChangeToNode, type NodeChange, startsOperation } from '../../shared/rollout/node-change.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
import { inParallel } from '../../shared/runtime/parallel.js';
import type { Caches } from '../cache/caches.js';
import { PARALLEL_REQUESTS } from '../requests.js';

const CONFLICT_RETRIES = 3;

type Decide = (node: NodeView) => NodeChange | undefined;

/** The cache holds only part of a Node, so the patch names only what differs. */
function patchBetween(before: Node, after: Node): object {
  const differences = (was: Record<string, unknown> = {}, is: Record<string, unknown> = {}): object =>
    Object.fromEntries(
      Object.keys({ ...was, ...is }).flatMap((key) => (was[key] === is[key] ? [] : [[key, is[key] ?? null]])),
    );
  const [was, is] = [before.metadata, after.metadata];
  return {
    metadata: {
      resourceVersion: was.resourceVersion,
      annotations: differences(was.annotations, is.annotations),
      labels: differences(was.labels, is.labels),
    },
    spec: differences(before.spec, after.spec),
  };
}

/**
 * The only way that the controller changes a Node or the spec of a MachineConfigNode. Each write holds only for the
 * version that it was decided on.
 */
export class NodeWriter {
  private readonly client: KubeClient;
  private readonly caches: Caches;
  private readonly index: NodeIndex;
  private readonly turns = new Map<string, Promise<unknown>>();
  /** Nodes whose last write got no clear answer, so that the caches may be missing our own change. */
  private readonly inDoubt = new Set<string>();

  constructor(client: KubeClient, caches: Caches, index: NodeIndex) {
    this.index = index;
    this.client = client;
    this.caches = caches;
  }

  /** `decide` gets the latest view, and again after a conflict. True if something was written. */
  update(name: string, decide: Decide): Promise<boolean> {
    const write = (): Promise<boolean> => this.write(name, decide);
    const turn = (this.turns.get(name) ?? Promise.resolve()).then(write, write).finally(() => {
      if (this.turns.get(name) === turn) this.turns.delete(name);
    });
    this.turns.set(name, turn);
    return turn;
  }

  /** Resolves when no change to the node is half written. */
  async settled(name: string): Promise<void> {
    await this.turns.get(name)?.catch(() => undefined);
  }

  /** Returns the nodes that were written. One that has changed since is left for the pass that its change has queued. */
  async apply(changes: ChangeToNode[]): Promise<Set<NodeView>> {
    const written = new Set<NodeView>();
    await inParallel(changes, PARALLEL_REQUESTS, async ({ node, change }) => {
      if (await this.update(node.name, (latest) => (latest === node ? change : undefined))) written.add(node);
    });
    return written;
  }

  /** Must come before places in the budget are counted. */
  async resolveDoubts(): Promise<void> {
    await inParallel(this.inDoubt, PARALLEL_REQUESTS, (name) => this.reread(name));
  }

  async writeSpec(before: MachineConfigNode, spec: MachineConfigNode['spec'], isConditional = true): Promise<void> {
    const { name, resourceVersion, ownerReferences } = before.metadata;
    const patch = [
      { op: 'add', path: '/spec', value: spec },
      // It must outlive its Node, which the garbage collector would not let it.
      ...(ownerReferences ? [{ op: 'add', path: '/metadata/ownerReferences', value: [] }] : []),
      ...(isConditional ? [{ op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion }] : []),
    ];
    const written = await (resourceVersion
      ? this.client.patch(MachineConfigNodes, name, patch, { type: 'json' })
      : this.client.create(MachineConfigNodes, { ...before, spec }));
    this.caches.machineConfigNodes.observe(written);
    if (spec.registration && !written.spec.registration) {
      throw new UserError(`the API server dropped mcfg's fields from the MachineConfigNode ${name}; apply mcfg's CRDs`);
    }
  }

  private async write(name: string, decide: Decide): Promise<boolean> {
    for (let retries = 0; ; retries++) {
      if (this.inDoubt.has(name)) await this.reread(name);
      const [node, view] = [this.caches.nodes.get(name), this.index.get(name)];
      const change = view && decide(view);
      if (!node || !change) return false;
      const machine = this.caches.machineConfigNodes.get(name) ?? blankMachine(name);
      const after = applyChange({ node, machine }, change);
      const writeNode = async (): Promise<void> => {
        if (after.node === node) return;
        this.caches.nodes.observe(await this.client.patch(Nodes, name, patchBetween(node, after.node)));
      };
      const writeMachine = async (): Promise<void> => {
        if (after.machine === machine) return;
        await this.writeSpec(machine, after.machine.spec, !startsOperation(machine, after.machine));
      };
      try {
        for (const write of change.revokes ? [writeMachine, writeNode] : [writeNode, writeMachine]) await write();
        return after.node !== node || after.machine !== machine;
      } catch (error) {
        if (hasStatus(error, 404)) return false;
        this.inDoubt.add(name);
        if (!hasStatus(error, 409) || retries === CONFLICT_RETRIES) throw error;
      }
    }
  }

  private async reread(name: string): Promise<void> {
    const [node, machine] = await Promise.all([
      this.client.get(Nodes, name),
      this.client.get(MachineConfigNodes, name),
    ]);
    if (node) this.caches.nodes.observe(node);
    if (machine) this.caches.machineConfigNodes.observe(machine);
    this.inDoubt.delete(name);
  }
}
