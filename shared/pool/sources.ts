/** The MachineConfigs that a pool is made of. The controller and the CLI both reach the generators through this file. */

import type { SecretReference } from '../api/host.js';
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigPool } from '../api/pool.js';
import { type Generation, generateConfigs } from '../generators/generate.js';
import { isGeneratorObject } from '../generators/objects.js';
import { secretsOf, withVersions } from '../node/secrets.js';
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

/** Offline, a Secret is taken to be as the pool's rendered config has it. */
function versionInUse(
  { configs }: Snapshot,
  pool: MachineConfigPool,
  { name, key }: SecretReference,
): string | undefined {
  const latest = pool.status?.revisions?.at(-1)?.name ?? pool.spec.configuration?.name;
  const secrets = configs.filter(({ metadata }) => metadata.name === latest).flatMap(secretsOf);
  return secrets.find(([, secret]) => secret.name === name && secret.key === key)?.[1].version;
}

/** In merge order. A config that has not changed must be the same object as last time, or it is rendered again. */
export function sourcesOf(snapshot: Snapshot, pool: MachineConfigPool): MachineConfig[] {
  const versionOf = (secret: SecretReference): string | undefined =>
    snapshot.secrets ? snapshot.secrets.present(secret).version : versionInUse(snapshot, pool, secret);
  return selectSources(pool, snapshot.configs).map((source) => withVersions(source, versionOf));
}
