/** Finds the two ends of a move in a dump, which may be redacted or may lack a rendered config. */
import { type MachineConfig, NO_CONFIG } from '../../shared/api/machine-config.js';
import { readDisk } from '../../shared/disk/read.js';
import { UserError } from '../../shared/errors.js';
import type { RenderResult } from '../../shared/render/render.js';
import { poolOfRenderedName } from '../../shared/rollout/membership.js';
import type { Side } from '../../shared/update/compare.js';
import { planUpdate } from '../../shared/update/plan.js';
import type { Input } from '../input/input.js';
import { poolsOf, renderIn } from '../input/pools.js';

const REDACTED = 'the dump is redacted';

/** `parts` are the configs in `input` that `config` is, or was made from. */
export function sideOf(config: MachineConfig, parts: MachineConfig[], input: Input): Side {
  const redacted = parts.filter((part) => input.redacted.has(part));
  return redacted.length > 0
    ? { config, doubt: REDACTED, blind: redacted.some(({ spec }) => !spec?.config) }
    : { config };
}

function whyUnreadable(config: MachineConfig): string | undefined {
  try {
    readDisk(config);
    return undefined;
  } catch (error) {
    if (error instanceof UserError) return error.message;
    throw error;
  }
}

/** The cluster before the change. */
export class Baseline {
  private readonly cluster: Input;
  private readonly renders: Map<string, RenderResult>;

  constructor(cluster: Input, osImage: string | undefined) {
    this.cluster = cluster;
    this.renders = new Map(poolsOf(cluster).map((pool) => [pool.metadata.name, renderIn(cluster, pool, osImage)]));
  }

  sourcesOf(poolName: string): MachineConfig[] {
    return this.renders.get(poolName)?.sources ?? [];
  }

  /** The config that a pool's nodes are on unless they say otherwise. A new pool gets its nodes from worker. */
  configOf(poolName: string): string | undefined {
    const name = this.renders.has(poolName) ? poolName : 'worker';
    const pool = this.cluster.pools.find(({ metadata }) => metadata.name === name);
    return (
      pool?.spec.configuration?.name ||
      pool?.status?.configuration?.name ||
      this.renders.get(name)?.rendered?.metadata.name
    );
  }

  /** How many changes lie between a config and what the pool's sources render to already. */
  pendingChanges(from: Side, poolName: string): number {
    const rendered = this.renders.get(poolName)?.rendered;
    if (!rendered || rendered === from.config || poolOfRenderedName(from.config.metadata.name) !== poolName) return 0;
    return planUpdate(readDisk(from.config), readDisk(rendered)).changes.length;
  }

  /** Where the config cannot be compared as it is, what its pool's sources render to stands in for it. */
  side(name: string | undefined, poolName: string): Side {
    if (!name) return { config: NO_CONFIG };
    const { rendered, sources = [], provenance } = this.renders.get(poolOfRenderedName(name) ?? poolName) ?? {};
    const standIn = { ...sideOf(rendered ?? NO_CONFIG, sources, this.cluster), provenance };
    if (rendered?.metadata.name === name) return standIn;
    const stored = this.cluster.configs.find(({ metadata }) => metadata.name === name);
    const unusable = stored ? whyUnreadable(stored) : `${name} is not in the dump`;
    if (!stored || unusable) return { ...standIn, doubt: unusable, blind: true };
    if (!standIn.doubt && !this.cluster.redacted.has(stored)) return { config: stored, provenance };
    return { ...standIn, doubt: REDACTED, blind: standIn.blind || !rendered };
  }
}
