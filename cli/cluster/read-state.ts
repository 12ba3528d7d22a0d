import type { ConnectionOptions } from '../options.js';
import type { ClusterState } from './state.js';

export interface SourceOptions extends ConnectionOptions {
  from?: string;
}

/** The dump if there is one, and otherwise the cluster. Reading a dump loads no Kubernetes client. */
export async function readState(options: SourceOptions): Promise<ClusterState> {
  if (options.from !== undefined) return (await import('../input/dump.js')).loadDump(options.from);
  const [{ withCluster }, { clusterState }] = await Promise.all([import('./access.js'), import('./live.js')]);
  return withCluster(options, clusterState);
}
