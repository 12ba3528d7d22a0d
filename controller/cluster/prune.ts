import { MachineConfigNodes, MachineConfigs } from '../../shared/api/resources.js';
import { findPrunable } from '../../shared/rollout/prune.js';
import type { Context } from '../context.js';

/** Deletes what `mcfg prune` would list, from the caches alone. A node's upkeep takes the taint off. */
export async function prune({ client, caches, log }: Context): Promise<undefined> {
  const found = findPrunable({
    pools: caches.pools.list(),
    configs: caches.configs.list(),
    nodes: caches.nodes.list(),
    machineConfigNodes: caches.machineConfigNodes.list(),
  });
  const lists = [
    [MachineConfigs, found.configs],
    [MachineConfigNodes, found.machineConfigNodes],
  ] as const;
  for (const [resource, objects] of lists) {
    for (const { name, uid, resourceVersion } of objects.map(({ metadata }) => metadata)) {
      // With its version, so that an object which someone has just taken over is spared.
      const deleted = await client.delete(resource, name, { uid, resourceVersion });
      if (deleted) log.info({ kind: resource.kind, name }, 'pruned');
    }
  }
}
