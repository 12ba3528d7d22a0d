/** The cluster before the change, from a dump that may be redacted or may lack rendered configs. */
import type { Node } from '../../shared/api/kubernetes.js';
import { type MachineConfig, NO_CONFIG } from '../../shared/api/machine-config.js';
import { GROUP, ROLE_LABEL } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { readDisk } from '../../shared/disk/read.js';
import { UserError } from '../../shared/errors.js';
import { BUILT_IN_LABEL, isGeneratorObject } from '../../shared/generators/objects.js';
import { renderOf } from '../../shared/pipeline/target.js';
import { poolOfRenderedName } from '../../shared/pool/membership.js';
import { findNamed, type Snapshot, snapshotOf } from '../../shared/pool/snapshot.js';
import type { RenderResult } from '../../shared/render/render.js';
import { BUILT_IN_ROLES, inferPools } from '../../shared/render/sources.js';
import { versionOf } from '../../shared/rollout/source-change.js';
import { REDACTED, type Side, sideOf } from '../../shared/update/compare.js';
import { planUpdate } from '../../shared/update/plan.js';
import { renderedByUpstream } from '../../shared/upstream/operator.js';
import { collectInput, type Input } from '../input/input.js';
import { rolesNamedBy } from '../input/node-objects.js';
import { applyChange } from '../input/overlay.js';
import { emptyBase, standInBase } from './stand-ins.js';
import type { Inputs } from './unknown.js';

/** By name, since a generator may have made a copy of the config. */
export function isRedactedIn({ redacted }: Input, { metadata }: MachineConfig): boolean {
  return [...redacted].some((config) => config.metadata.name === metadata.name);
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

/** With the labels that OpenShift gives its pools, by which KubeletConfigs select them. */
function withUsualLabels(pool: MachineConfigPool): MachineConfigPool {
  const { name } = pool.metadata;
  const labels = {
    [`pools.operator.${GROUP}/${name}`]: '',
    ...(BUILT_IN_ROLES.includes(name) && { [BUILT_IN_LABEL]: '' }),
  };
  return { ...pool, metadata: { name, labels } };
}

/**
 * The cluster, or the base where there is none. Missing pools are inferred from the roles on both sides of the change,
 * so adding a role's first config, or deleting its last, is an ordinary change to a pool.
 */
export function startingPoint({ cluster, change, base = collectInput([]) }: Inputs, isOpenShift: boolean): Input {
  const objects = [...(cluster ?? base).others, ...change.others];
  const configs = [...(cluster ?? base).configs, ...change.configs];
  const roles = (cluster ? [] : ['master', 'worker', ...objects.flatMap(rolesNamedBy)]).map((name) => ({
    metadata: { name, labels: { [ROLE_LABEL]: name } },
  }));
  const isNew = ({ metadata: { name } }: MachineConfigPool): boolean =>
    !BUILT_IN_ROLES.includes(name) && findNamed(change.pools, name) !== undefined;
  const pools = (cluster?.pools.length ? [] : inferPools([...roles, ...configs])).filter((pool) => !isNew(pool));
  const builtIn = BUILT_IN_ROLES.filter((name) => findNamed(pools, name));
  const standIns = isOpenShift && objects.some(isGeneratorObject) ? (cluster ? emptyBase() : standInBase(builtIn)) : [];
  const added = [
    ...pools.map(withUsualLabels),
    ...standIns.filter(({ metadata }) => !findNamed(configs, metadata.name)),
  ].map((object) => ({ object }));
  if (!cluster) return { ...applyChange(collectInput(added), base), nodes: [] };
  if (added.length === 0) return cluster;
  return { ...collectInput([...added, ...cluster.entries], cluster.diagnostics), listed: cluster.listed };
}

/** mcfg's controller records revisions, so a cluster that it took over does not count. */
export function isRunByUpstream({ pools, configs }: Input): boolean {
  return pools.some(({ spec, status }) => {
    const target = findNamed(configs, spec.configuration?.name || status?.configuration?.name);
    return target && renderedByUpstream(target) && !status?.revisions;
  });
}

export class Before {
  readonly snapshot: Snapshot;
  private readonly cluster: Input;

  constructor(cluster: Input, osImage: string | undefined) {
    this.snapshot = snapshotOf(cluster, { osImage });
    this.cluster = cluster;
  }

  render(poolName: string): RenderResult | undefined {
    const pool = findNamed(this.snapshot.pools, poolName);
    return pool && renderOf(this.snapshot, pool);
  }

  /** The config that a pool's nodes are on unless they say otherwise. A new pool gets its nodes from worker. */
  configOf(poolName: string): string | undefined {
    const pool = findNamed(this.snapshot.pools, poolName) ?? findNamed(this.snapshot.pools, 'worker');
    const stated = pool?.spec.configuration?.name || pool?.status?.configuration?.name;
    return stated || (pool && renderOf(this.snapshot, pool).rendered?.metadata.name);
  }

  /** Upstream records no versions of sources. Without them, every source would seem to have changed. */
  withHistory(pool: MachineConfigPool): MachineConfigPool {
    const { rendered, sources = [] } = this.render(pool.metadata.name) ?? {};
    const name = rendered?.metadata.name;
    const isAtRest = name && name === pool.spec.configuration?.name && name === pool.status?.configuration?.name;
    if (!isAtRest || pool.status?.revisions) return pool;
    const revisions = [{ revision: 1, name, since: '', sources: sources.map(versionOf) }];
    return { ...pool, status: { ...pool.status, revisions } };
  }

  /** For a node that does not say what it is on. */
  assumedConfig({ metadata }: Node): string | undefined {
    return this.configOf(this.snapshot.nodes.get(metadata.name)?.pool ?? 'worker');
  }

  /** How many changes the cluster's own sources would make to this config, with no new input. */
  pendingChanges(from: Side, poolName: string): number {
    const rendered = this.render(poolName)?.rendered;
    if (!rendered || rendered === from.config || poolOfRenderedName(from.config.metadata.name) !== poolName) return 0;
    return planUpdate(readDisk(from.config), readDisk(rendered)).changes.length;
  }

  /** A rendered config to compare from. If the dump lacks or redacts it, the pool's sources are rendered in its place. */
  side(name: string | undefined, poolName: string): Side {
    if (!name) return { config: NO_CONFIG };
    const { rendered, sources = [], provenance } = this.render(poolOfRenderedName(name) ?? poolName) ?? {};
    const redacted = sources.filter((source) => isRedactedIn(this.cluster, source));
    const standIn = { ...sideOf(rendered ?? NO_CONFIG, redacted), provenance };
    if (rendered?.metadata.name === name) return standIn;
    const stored = findNamed(this.snapshot.configs, name);
    const unusable = stored ? whyUnreadable(stored) : `${name} is not in the dump`;
    if (!stored || unusable) return { ...standIn, doubt: unusable, blind: true };
    if (!standIn.doubt && !isRedactedIn(this.cluster, stored)) return { config: stored, provenance };
    return { ...standIn, doubt: REDACTED, blind: standIn.blind || !rendered };
  }
}
