/** What the commands read of a cluster, live or saved. */
import type { Node, PodDisruptionBudget } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import type { SnapshotObjects } from '../../shared/pool/snapshot.js';
import type { ConnectionOptions } from '../options.js';

export interface ClusterState extends SnapshotObjects {
  nodes: Node[];
  machineConfigNodes: MachineConfigNode[];
  budgets?: PodDisruptionBudget[];
  redacted?: Set<MachineConfig>;
  /** Why no controller can be running, going by its Lease. A dump never says. */
  noController?: string;
}

export interface SourceOptions extends ConnectionOptions {
  from?: string;
}

export interface ReadOptions {
  /** Rendered configs are large and many, so a live read keeps only their metadata unless this is set. */
  renderedSpecs?: boolean;
}

/** The dump if there is one, and otherwise the cluster. Reading a dump loads no Kubernetes client. */
export async function readState(options: SourceOptions, reading: ReadOptions = {}): Promise<ClusterState> {
  if (options.from !== undefined) return (await import('../input/dump.js')).loadDump(options.from);
  const [{ withCluster }, { clusterState }] = await Promise.all([import('./access.js'), import('./live.js')]);
  return withCluster(options, (client) => clusterState(client, reading));
}

export const byName = (a: { name: string }, b: { name: string }): number =>
  a.name.localeCompare(b.name, 'en', { numeric: true });

/** Ten hex digits tell a pool's configs apart. JSON has the whole name. */
export function shortConfig(name: string): string {
  return name.replace(/^(rendered-.+-[0-9a-f]{10})[0-9a-f]{22}$/, '$1');
}
