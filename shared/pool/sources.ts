/** The MachineConfigs that a pool is made of. Generators plug in here, and nowhere else. */
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigPool } from '../api/pool.js';
import { selectSources } from '../render/sources.js';
import type { Snapshot } from './snapshot.js';

/** In merge order. A config that has not changed must be the same object as last time, or it is rendered again. */
export function sourcesOf({ configs }: Snapshot, pool: MachineConfigPool): MachineConfig[] {
  return selectSources(pool, configs);
}
