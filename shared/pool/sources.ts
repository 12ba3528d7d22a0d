/** The MachineConfigs that a pool is made of. The controller and the CLI both reach the generators through this file. */
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigPool } from '../api/pool.js';
import { type Generation, generateConfigs } from '../generators/generate.js';
import { isGeneratorObject } from '../generators/objects.js';
import { selectSources } from '../render/sources.js';
import type { Snapshot, SnapshotObjects } from './snapshot.js';

/** The given configs and the generated ones. */
export function generateSources({
  pools,
  configs,
  controllerConfig,
  others = [],
  listed,
}: SnapshotObjects): Generation {
  const releaseImage = controllerConfig?.spec?.releaseImage;
  return generateConfigs({ pools, configs, objects: others.filter(isGeneratorObject), listed, releaseImage });
}

/** In merge order. A config that has not changed must be the same object as last time, or it is rendered again. */
export function sourcesOf({ configs }: Snapshot, pool: MachineConfigPool): MachineConfig[] {
  return selectSources(pool, configs);
}
