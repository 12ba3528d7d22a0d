/** What the commands read of a cluster, live or saved. */
import type { ConnectionOptions } from '../options.js';
import type { ClusterState, ReadOptions } from './live.js';

export interface SourceOptions extends ConnectionOptions {
  from?: string;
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
