import { annotationOf } from '../../shared/api/node-state.js';
import type { MachineConfigPool, Revision, SourceVersion } from '../../shared/api/pool.js';
import { Pools } from '../../shared/api/resources.js';
import { isOwnedBy } from '../../shared/rollout/prune.js';
import { pinOf } from '../../shared/status/pool-holds.js';
import type { ClusterState } from '../cluster/state.js';

export interface SourceChanges {
  added: string[];
  changed: string[];
  removed: string[];
}

export interface HistoryEntry {
  revision: number;
  name: string;
  since: string;
  /** How many nodes are on it. */
  nodes: number;
  target: boolean;
  halted: boolean;
  /** Unset where upstream's controller runs the pool. */
  sources?: string[];
  /** Since the entry above, where there is one. */
  changes?: SourceChanges;
}

export interface History {
  pool: string;
  pinned?: string;
  /** Oldest first. */
  revisions: HistoryEntry[];
}

function sourceChanges(before: SourceVersion[], after: SourceVersion[]): SourceChanges {
  const earlier = new Map(before.map((source) => [source.name, source]));
  // A revision inherited from upstream has names only.
  const differs = ({ name, uid, generation }: SourceVersion): boolean => {
    const was = earlier.get(name);
    return was?.uid !== undefined && (was.uid !== uid || was.generation !== generation);
  };
  const names = after.map(({ name }) => name);
  return {
    added: names.filter((name) => !earlier.has(name)),
    changed: after.filter(differs).map(({ name }) => name),
    removed: [...earlier.keys()].filter((name) => !names.includes(name)),
  };
}

/** Upstream keeps no history, but it keeps every rendered config. */
function revisionsByAge(pool: MachineConfigPool, state: ClusterState): Omit<Revision, 'sources'>[] {
  return state.configs
    .filter((config) => isOwnedBy(config, Pools.kind, pool))
    .map(({ metadata }) => ({ name: metadata.name, since: metadata.creationTimestamp ?? '' }))
    .sort((a, b) => a.since.localeCompare(b.since))
    .map((entry, index) => ({ revision: index + 1, ...entry }));
}

export function historyOf(pool: MachineConfigPool, state: ClusterState): History {
  const recorded = pool.status?.revisions;
  const revisions = (recorded ?? revisionsByAge(pool, state)).map(({ revision, name, since }, index): HistoryEntry => {
    const [before, sources] = [recorded?.[index - 1]?.sources, recorded?.[index]?.sources];
    return {
      revision,
      name,
      since,
      nodes: state.nodes.filter((node) => annotationOf(node, 'currentConfig') === name).length,
      target: name === pool.spec.configuration?.name,
      halted: name === pool.status?.halt?.config,
      sources: sources?.map((source) => source.name),
      changes: before && sources && sourceChanges(before, sources),
    };
  });
  return { pool: pool.metadata.name, pinned: pinOf(pool), revisions };
}
