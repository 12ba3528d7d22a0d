import { MachineConfigs, Pools } from '../../shared/api/resources.js';
import { SYSTEMD_DIRECTORY } from '../../shared/disk/paths.js';
import { readDisk } from '../../shared/disk/read.js';
import { UserError } from '../../shared/errors.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';

/**
 * The sources of a rendered config that give a unit its contents, or else those of its sources that have been deleted.
 * A daemon may not list configs, so it takes their names from the pool that the config was rendered for.
 */
export async function sourcesOfUnit(client: KubeClient, rendered: string, unit: string): Promise<string[]> {
  try {
    const poolName = /^rendered-(.+)-[0-9a-f]+$/.exec(rendered)?.[1];
    const pool = poolName ? await client.get(Pools, poolName) : undefined;
    const configuration = [pool?.spec.configuration, pool?.status?.configuration].find(
      (each) => each?.name === rendered,
    );
    const giving: string[] = [];
    const deleted: string[] = [];
    for (const { name } of configuration?.source ?? []) {
      const source = await client.get(MachineConfigs, name);
      if (!source) deleted.push(name);
      else if (readDisk(source).entries.has(`${SYSTEMD_DIRECTORY}/${unit}`)) giving.push(name);
    }
    return giving.length > 0 ? giving : deleted;
  } catch (error) {
    // The names only explain a refusal, which stands without them.
    if (error instanceof UserError || hasStatus(error, 403)) return [];
    throw error;
  }
}
