import type { MachineConfig } from '../../shared/api/machine-config.js';
import { ConfigAnnotation } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { MachineConfigs } from '../../shared/api/resources.js';
import { hasSameSpec } from '../../shared/api/same-spec.js';
import { hasStatus } from '../../shared/runtime/client.js';
import { packageVersion } from '../../shared/runtime/package.js';
import type { RenderFailure } from '../../shared/status/pool-facts.js';
import type { Context } from '../context.js';
import { ownersOf, recordOf } from './records.js';

async function create(context: Context, pool: MachineConfigPool, config: MachineConfig): Promise<void> {
  const { client, caches, events } = context;
  const generatedBy = `mcfg-${packageVersion()}`;
  const annotations: Record<string, string> = {
    [ConfigAnnotation.generatedBy]: generatedBy,
    ...config.metadata.annotations,
  };
  const metadata = { ...config.metadata, annotations, ownerReferences: ownersOf(pool, await recordOf(context, pool)) };
  const written = await client.create(MachineConfigs, { ...config, metadata });
  caches.configs.observe(written);
  const versions = `release version: ${annotations[ConfigAnnotation.releaseVersion] ?? 'none'}, controller version: ${generatedBy}`;
  events.emit(
    pool,
    'Normal',
    'RenderedConfigGenerated',
    `${config.metadata.name} successfully generated (${versions})`,
  );
  if (annotations[ConfigAnnotation.osImageOverridden]) {
    events.emit(written, 'Normal', 'OSImageURLOverridden', `A source sets the OS image to ${config.spec?.osImageURL}`);
  }
}

/** Puts a rendered config into the cluster. One that is there already, and holds what its name says, is not written to. */
export async function storeRendered(
  context: Context,
  pool: MachineConfigPool,
  config: MachineConfig,
): Promise<RenderFailure | undefined> {
  const { client, caches, events, memo } = context;
  const { name } = config.metadata;
  const stored = caches.configs.get(name);
  if (stored && memo.get(pool.metadata.name, 'intact', [stored, config], () => hasSameSpec(stored, config))) return;
  try {
    if (!stored) return void (await create(context, pool, config));
    caches.configs.observe(await client.replace(MachineConfigs, { ...stored, spec: config.spec }));
    events.emit(pool, 'Warning', 'RenderedConfigRestored', `${name} had been edited; change its sources instead`);
  } catch (error) {
    const tooLarge = hasStatus(error, 500) && /too large|larger than max/.test(error.message);
    if (!tooLarge && !hasStatus(error, 400, 403, 413, 422)) throw error;
    return { reason: 'WriteRefused', message: `the API server refused ${name}: ${(error as Error).message}` };
  }
}
