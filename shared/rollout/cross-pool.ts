/** What one pool's rollout learns from another's: its canaries vouch for a source, and its halt accuses one. */
import { ROLE_LABEL } from '../api/names.js';
import type { Halt, MachineConfigPool, Revision, SourceChange, SourceVersion, Suspect } from '../api/pool.js';
import { poolSelects } from '../api/selector.js';
import { originOf } from '../pool/node.js';
import type { Snapshot } from '../pool/snapshot.js';
import { sourcesOf } from '../pool/sources.js';
import { completedConfig, haltOf, isResumed, pinOf, revisionOf } from '../pool/state.js';
import { roleOf } from '../render/sources.js';
import { someOf } from '../status/conditions.js';
import { stepSizes } from './canary.js';

export interface PoolWait {
  /** The pool that is waited for. */
  pool: string;
  reason: 'WaitingForCanary' | 'SourceHalted';
  message: string;
}

/** What keeps a node from going from one rendered config to another. */
type Waits = (from: string, to: string) => PoolWait | undefined;

const keyOf = ({ name, uid, generation }: SourceVersion): string => `${name} ${uid} ${generation}`;
const namesIn = ({ sources, removed }: SourceChange): string[] => [...sources.map(({ name }) => name), ...removed];

/** A node that has just joined is on another pool's config. One that no pool has on record counts as empty. */
function changeBetween(pools: MachineConfigPool[], from: string | undefined, to: string | undefined): SourceChange {
  const [before = [], after = []] = [from, to].map(
    (config) => pools.map((pool) => revisionOf(pool, config)).find(Boolean)?.sources,
  );
  const [had, has] = [new Set(before.map(keyOf)), new Set(after.map(({ name }) => name))];
  return {
    sources: after.filter((source) => !had.has(keyOf(source))),
    removed: before.map(({ name }) => name).filter((name) => !has.has(name)),
  };
}

function overlap(a: SourceChange, b: SourceChange): SourceChange {
  const keys = new Set(b.sources.map(keyOf));
  return {
    sources: a.sources.filter((source) => keys.has(keyOf(source))),
    removed: a.removed.filter((name) => b.removed.includes(name)),
  };
}

function holdsChange(versions: SourceVersion[], { sources, removed }: SourceChange): boolean {
  const keys = new Set(versions.map(keyOf));
  return sources.every((source) => keys.has(keyOf(source))) && !versions.some(({ name }) => removed.includes(name));
}

/** Whether a config with this change has passed the pool's last canary step, or reached all of its nodes. */
function hasProven(snapshot: Snapshot, pool: MachineConfigPool, change: SourceChange): boolean {
  const { canary, halt, revisions = [] } = pool.status ?? {};
  const hasPassed = ({ name, failed }: Revision): boolean => {
    if (halt?.config === name) return false;
    if (canary?.config !== name) return name === completedConfig(pool) && !failed;
    return canary.passedSteps >= stepSizes(pool, snapshot.nodes.members(pool.metadata.name).size).length;
  };
  return revisions.some((revision) => hasPassed(revision) && holdsChange(revision.sources, change));
}

/**
 * The changes to sources that halted this pool. Each outlives its halt, which any new target lifts, and stands until
 * one of its sources changes, the pool is resumed, or the change is proven here after all.
 */
export function suspectsOf(snapshot: Snapshot, pool: MachineConfigPool, halt: Halt | undefined): Suspect[] | undefined {
  const halted = { ...pool, status: { ...pool.status, halt } };
  const { suspects: stored = [], observedSources = [] } = halted.status;
  const suspects = (isResumed(pool) ? [] : stored).filter(
    (suspect) => holdsChange(observedSources, suspect) && !hasProven(snapshot, halted, suspect),
  );
  if (halt && !isResumed(halted) && !suspects.some(({ config }) => config === halt.config)) {
    const origins = [completedConfig(pool), snapshot.nodes.get(halt.node)?.check?.previous, halt.revertedTo];
    const from = origins.find((config) => config && config !== halt.config);
    const change = changeBetween([pool, ...snapshot.pools], from, halt.config);
    if (namesIn(change).length > 0) suspects.push({ config: halt.config, ...change });
  }
  return suspects.length > 0 ? suspects : undefined;
}

/** Asks `judge` once for each pair of configs, and never about one that the whole pool has run. */
function byChange(
  snapshot: Snapshot,
  pool: MachineConfigPool,
  judge: (change: SourceChange) => PoolWait | undefined,
): Waits {
  const known = new Map<string, PoolWait | undefined>();
  return (from, to) => {
    if (from === to || to === completedConfig(pool)) return undefined;
    const key = `${from} ${to}`;
    if (!known.has(key)) known.set(key, judge(changeBetween([pool, ...snapshot.pools], from, to)));
    return known.get(key);
  };
}

export function haltedElsewhere(snapshot: Snapshot, pool: MachineConfigPool): Waits {
  const others = snapshot.pools.filter(
    ({ metadata, status }) => metadata.name !== pool.metadata.name && status?.suspects,
  );
  if (others.length === 0) return () => undefined;
  // A source that halted both pools is each one's own to try again, or they would wait for each other.
  const own = new Set(pool.status?.suspects?.flatMap(namesIn));
  return byChange(snapshot, pool, (change) => {
    for (const { metadata, status } of others) {
      const shared = new Set(status?.suspects?.flatMap((suspect) => namesIn(overlap(change, suspect))));
      const names = [...shared].filter((name) => !own.has(name));
      if (names.length === 0) continue;
      const message = `the change to ${someOf(names)} halted pool ${metadata.name}, and starts here once it is corrected or that pool is resumed`;
      return { pool: metadata.name, reason: 'SourceHalted', message };
    }
    return undefined;
  });
}

/** The pools with canaries whose role's configs this one selects. A pool with a `spec.rollout` of its own has none. */
function canaryPools(snapshot: Snapshot, pool: MachineConfigPool): MachineConfigPool[] {
  if (pool.spec.rollout || pinOf(pool)) return [];
  return snapshot.pools.filter(
    ({ metadata: { name }, spec }) =>
      spec.rollout?.steps?.length &&
      snapshot.nodes.members(name).size > 0 &&
      (poolSelects(pool.spec.machineConfigSelector, { [ROLE_LABEL]: name }) ||
        sourcesOf(snapshot, pool).some((source) => roleOf(source) === name)),
  );
}

function unproven(snapshot: Snapshot, parent: MachineConfigPool, change: SourceChange): PoolWait | undefined {
  const selected = new Set(sourcesOf(snapshot, parent).map(({ metadata }) => metadata.name));
  const had = (name: string): boolean =>
    parent.status?.revisions?.some(({ sources }) => sources.some((source) => source.name === name)) ?? false;
  const inherited = {
    sources: change.sources.filter(({ name }) => selected.has(name)),
    removed: change.removed.filter((name) => !selected.has(name) && had(name)),
  };
  const names = namesIn(inherited);
  if (names.length === 0 || hasProven(snapshot, parent, inherited)) return undefined;
  const { name } = parent.metadata;
  const message = `the change to ${someOf(names)} starts here once it has passed the canary steps of pool ${name}`;
  return { pool: name, reason: 'WaitingForCanary', message };
}

/** `pool` must have the revision of the config that is asked about. */
export function waitsForOtherPools(snapshot: Snapshot, pool: MachineConfigPool): Waits {
  const [halted, parents] = [haltedElsewhere(snapshot, pool), canaryPools(snapshot, pool)];
  if (parents.length === 0) return halted;
  const canaries = byChange(snapshot, pool, (change) =>
    parents.map((parent) => unproven(snapshot, parent, change)).find(Boolean),
  );
  return (from, to) => halted(from, to) ?? canaries(from, to);
}

/**
 * A pause or a pin stays with its own pool. These others have nodes yet to take a part of what its sources have changed
 * since `from`. One with `waitsFor` takes it only when that wait is over.
 */
export function poolsThatWillTake(
  snapshot: Snapshot,
  pool: MachineConfigPool,
  from = completedConfig(pool),
): { name: string; waitsFor?: PoolWait }[] {
  const change = changeBetween(snapshot.pools, from, pool.status?.revisions?.at(-1)?.name);
  return snapshot.pools.flatMap((other) => {
    const [{ name }, target = ''] = [other.metadata, other.spec.configuration?.name];
    if (name === pool.metadata.name || other.spec.paused || haltOf(other)) return [];
    const origins = new Set(
      snapshot.nodes
        .members(name)
        .list()
        .map((node) => originOf(node, completedConfig(other))),
    );
    const waits = [...origins]
      .filter((origin) => namesIn(overlap(change, changeBetween(snapshot.pools, origin, target))).length > 0)
      .map((origin) => waitsForOtherPools(snapshot, other)(origin, target));
    return waits.length > 0 ? { name, waitsFor: waits.every(Boolean) ? waits[0] : undefined } : [];
  });
}
