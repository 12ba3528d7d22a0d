/** Keeps the cluster's generated MachineConfigs equal to what the generators give. */
import { CONTROLLER_CONFIG_NAME } from '../../shared/api/controller-config.js';
import { KINDS } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { MachineConfigs } from '../../shared/api/resources.js';
import { messageOf } from '../../shared/errors.js';
import type { Generation } from '../../shared/generators/generate.js';
import { GENERATOR_KEYS } from '../../shared/generators/objects.js';
import { parseGeneratedName } from '../../shared/generators/record.js';
import { generateSources } from '../../shared/pool/sources.js';
import { hasStatus, type KubeClient } from '../../shared/runtime/client.js';
import type { Caches } from '../cache/caches.js';
import { isSameJson } from '../requests.js';

/** The parts of a pool that generators read. The rest of its status changes with every node, and is left out. */
const readOfPool = (pool: MachineConfigPool | undefined): unknown => [
  pool?.metadata.uid,
  pool?.metadata.labels,
  pool?.spec,
  pool?.status?.configuration?.name,
];

export class GeneratedConfigs {
  /** By the name of each config that the API server refused, its reason. */
  refusals = new Map<string, string>();
  private readonly listeners: (() => void)[] = [];
  private generation: Generation | undefined;
  private stored: Generation | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly caches: Caches,
  ) {
    const outdate = (): void => {
      const wasInUse = (this.generation?.results.length ?? 0) > 0;
      this.generation = undefined;
      if (wasInUse || GENERATOR_KEYS.some((key) => caches[key].list().length > 0))
        for (const listener of this.listeners) listener();
    };
    for (const key of [...GENERATOR_KEYS, 'configs', 'controllerConfigs'] as const) caches[key].onChange(outdate);
    caches.pools.onChange((now, before) => {
      if (!isSameJson(readOfPool(now), readOfPool(before))) outdate();
    });
  }

  /** Calls back when the result may have changed, and never in a cluster that has none of these objects. */
  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Pools render from this, and not from the cache, so a change that is half stored is never rolled out. */
  current(): Generation {
    const { caches } = this;
    this.generation ??= generateSources({
      pools: caches.pools.list(),
      configs: caches.configs.list(),
      others: GENERATOR_KEYS.flatMap((key): KubeObject[] => caches[key].list()),
      listed: GENERATOR_KEYS.filter((key) => caches[key].isListed).map((key) => KINDS[key].kind),
      controllerConfig: caches.controllerConfigs.get(CONTROLLER_CONFIG_NAME),
    });
    return this.generation;
  }

  /** Writes the differences. Those that the API server refuses are tried again only if `retry` is set. */
  async store(retry = false): Promise<void> {
    const generation = this.current();
    if (generation === this.stored && !retry) return;
    const wanted = new Map(generation.configs.map((config) => [config.metadata.name, config]));
    const cached = new Map(this.caches.configs.list().map((config) => [config.metadata.name, config]));
    const refusals = new Map<string, string>();
    for (const name of new Set([...wanted.keys(), ...cached.keys()].filter(parseGeneratedName))) {
      try {
        if (wanted.get(name) !== cached.get(name)) await this.write(wanted.get(name), cached.get(name));
      } catch (error) {
        // A webhook that is down gives 500. Neither that nor a refusal may hold up the pools.
        if (!hasStatus(error, 400, 403, 413, 422, 500)) throw error;
        refusals.set(name, messageOf(error));
      }
    }
    this.refusals = refusals;
    this.stored = generation;
  }

  private async write(wanted: MachineConfig | undefined, cached: MachineConfig | undefined): Promise<void> {
    const { client, caches } = this;
    if (wanted) caches.configs.observe(await client[cached ? 'replace' : 'create'](MachineConfigs, wanted));
    else if (cached) await client.delete(MachineConfigs, cached.metadata.name, { uid: cached.metadata.uid });
  }
}
