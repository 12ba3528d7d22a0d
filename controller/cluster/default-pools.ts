import { readFileSync } from 'node:fs';
import yaml from 'js-yaml';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { Pools } from '../../shared/api/resources.js';
import { messageOf } from '../../shared/errors.js';
import { retryDelay, sleep } from '../../shared/runtime/backoff.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
import type { Logger } from '../../shared/runtime/log.js';
import { packagePath } from '../../shared/runtime/package.js';

function defaultPools(): MachineConfigPool[] {
  return yaml.loadAll(readFileSync(packagePath('manifests/pools.yaml'), 'utf8')) as MachineConfigPool[];
}

/** Creates the default pools that are missing. It keeps trying, since on a new cluster their CRD may not be served yet. */
export async function createDefaultPools({
  client,
  log,
  signal,
}: {
  client: KubeClient;
  log: Logger;
  signal: AbortSignal;
}): Promise<void> {
  for (const pool of defaultPools()) {
    const { name } = pool.metadata;
    for (let failures = 1; !signal.aborted; failures++) {
      try {
        if (!(await client.get(Pools, name))) await client.create(Pools, pool);
        break;
      } catch (error) {
        if (hasStatus(error, 409)) break;
        log.warn({ pool: name, error: messageOf(error) }, 'could not create a default pool');
        await sleep(retryDelay(failures), signal);
      }
    }
  }
}
