import { type MachineConfigNode, NOT_SET } from '../../shared/api/machine-config-node.js';
import { MachineConfigNodes } from '../../shared/api/resources.js';
import { isOwnedBy } from '../../shared/rollout/prune.js';
import type { Context } from '../context.js';

/** The garbage collector would do this too, but not every control plane runs one. */
async function removeOrphan({ client }: Context, { metadata }: MachineConfigNode): Promise<void> {
  const wasOwned = metadata.ownerReferences?.some(({ kind, name }) => kind === 'Node' && name === metadata.name);
  if (wasOwned) await client.delete(MachineConfigNodes, metadata.name, { uid: metadata.uid });
}

/** Gives each node in a pool a MachineConfigNode and keeps its spec. Its status is the daemon's. */
export async function syncMachineConfigNode(context: Context, name: string): Promise<undefined> {
  const { client, caches, nodes } = context;
  const [node, stored, view] = [caches.nodes.get(name), caches.machineConfigNodes.get(name), nodes.get(name)];
  if (!node && stored) await removeOrphan(context, stored);
  if (!node || !view?.pool) return;

  const desired = view.desired || NOT_SET;
  const spec = { node: { name }, pool: { name: view.pool }, configVersion: { desired } };
  const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name, uid: node.metadata.uid ?? '' }];
  const wanted = { metadata: { name, ownerReferences }, spec };
  const owned = stored && isOwnedBy(stored, 'Node', node);
  if (owned && stored.spec.pool.name === view.pool && stored.spec.configVersion.desired === desired) return;
  const write = stored
    ? client.patch(MachineConfigNodes, name, owned ? { spec } : wanted)
    : client.create(MachineConfigNodes, wanted);
  caches.machineConfigNodes.observe(await write);
}
