/** The MachineConfigs that a pool is made of. Generators plug in here, and nowhere else. */
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigPool } from '../api/pool.js';
import { type Generation, generateConfigs } from '../generators/generate.js';
import { isGeneratorObject } from '../generators/objects.js';
import { selectSources } from '../render/sources.js';
import type { Snapshot, SnapshotObjects } from './snapshot.js';

/** The given configs and the generated ones. Files and dumps may lack objects, so none counts as deleted by its absence. */
export function generateSources({ pools, configs, controllerConfig, others = [] }: SnapshotObjects): Generation {
  const releaseImage = controllerConfig?.spec?.releaseImage;
  return generateConfigs({ pools, configs, objects: others.filter(isGeneratorObject), releaseImage });
}

/** In merge order. A config that has not changed must be the same object as last time, or it is rendered again. */
export function sourcesOf({ configs }: Snapshot, pool: MachineConfigPool): MachineConfig[] {
  return selectSources(pool, configs);
}
