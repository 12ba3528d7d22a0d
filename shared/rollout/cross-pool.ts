/** How pools wait for each other: a shared change starts on one pool's canaries, and nowhere while it has halted a pool. */

import { someOf, timestamp } from '../api/conditions.js';
import { ROLE_LABEL } from '../api/names.js';
import type { Failure, MachineConfigPool, PoolRollout, SourceChange } from '../api/pool.js';
import { poolSelects } from '../api/selector.js';
import { poolOfRenderedName } from '../pool/membership.js';
import { originOf } from '../pool/node.js';
import { findNamed, type Snapshot } from '../pool/snapshot.js';
import { sourcesOf } from '../pool/sources.js';
import {
  completedConfig,
  haltOf,
  isOnTrial,
  isProven,
  pinOf,
  provenConfigs,
  revisionOf,
  rolloutOf,
  rolloutTime,
  soakEndsAt,
} from '../pool/state.js';
import { roleOf } from '../render/sources.js';
import { failuresOf } from './halt.js';
import { changeBetween, holdsChange, namesIn, OS_IMAGE, overlap, versionOf } from './source-change.js';

const RECREATION_MS = 5 * 60_000;
const NO_POOL: MachineConfigPool = { metadata: { name: '' }, spec: {} };

export interface PoolWait {
  /** The pool that is waited for. */
  pool: string;
  reason: 'WaitingForCanary' | 'SourceHalted' | 'PoolDeleted';
  message: string;
  /** When the wait ends by itself, in epoch milliseconds. */
  until?: number;
}

interface Trial {
  owner: MachineConfigPool;
  config: string;
  until?: number;
}

/** What keeps a node from going from one rendered config to another. */
type Waits = (from: string, to: string) => PoolWait | undefined;

/** The failures whose change is in the pool's sources: as they last rendered, or as they are now. */
export function standingFailures(snapshot: Snapshot, pool: MachineConfigPool): Failure[] {
  const [failures, latest] = [failuresOf(pool), pool.status?.revisions?.at(-1)];
  if (failures.length === 0 || !latest) return [];
  const present = { ...latest, sources: sourcesOf(snapshot, pool).map(versionOf) };
  return failures.filter((failure) => holdsChange(latest, failure) || holdsChange(present, failure));
}

/** Asks `judge` once for each pair of configs. */
function byChange(
  snapshot: Snapshot,
  pool: MachineConfigPool,
  judge: (change: SourceChange, to: string) => PoolWait | undefined,
): Waits {
  const known = new Map<string, PoolWait | undefined>();
  return (from, to) => {
    if (from === to) return undefined;
    const key = `${from} ${to}`;
    if (!known.has(key)) known.set(key, judge(changeBetween([pool, ...snapshot.pools], from, to), to));
    return known.get(key);
  };
}

/** Pools that are gone, as their records remember them. */
function deletedPools({ rollouts, pools }: Snapshot): (MachineConfigPool & Pick<PoolRollout, 'status'>)[] {
  return rollouts.filter(({ metadata }) => !findNamed(pools, metadata.name)).map((record) => ({ ...record, spec: {} }));
}

function blamedElsewhere(snapshot: Snapshot, pool: MachineConfigPool): Waits {
  const others = [...snapshot.pools, ...deletedPools(snapshot)].filter(
    (other) => other.metadata.name !== pool.metadata.name && failuresOf(other).length > 0,
  );
  if (others.length + failuresOf(pool).length === 0) return () => undefined;
  return byChange(snapshot, pool, (change, to) => {
    // A node that has changed pools may be on its way to the old one's config, which no halt of this pool names.
    const isForeign = revisionOf(pool, to) === undefined;
    // A source that halted both pools is each one's own to try again, or they would wait for each other.
    const own = new Set(isForeign ? [] : standingFailures(snapshot, pool).flatMap(namesIn));
    for (const other of isForeign ? [pool, ...others] : others) {
      const shared = standingFailures(snapshot, other).flatMap((each) => namesIn(overlap(change, each)));
      const names = [...new Set(shared)].filter((name) => !own.has(name));
      if (names.length === 0) continue;
      const { name } = other.metadata;
      const release = findNamed(snapshot.pools, name) ? 'that pool is resumed' : `poolrollout/${name} is deleted`;
      const message = `the change to ${someOf(names)} halted pool ${name}, and starts here once it is corrected or ${release}`;
      return { pool: name, reason: 'SourceHalted', message };
    }
    return undefined;
  });
}

/** A config that the whole pool has run is never held. */
export function haltedElsewhere(snapshot: Snapshot, pool = NO_POOL): Waits {
  const blamed = blamedElsewhere(snapshot, pool);
  return (from, to) => (to === completedConfig(pool) ? undefined : blamed(from, to));
}

/** The other pools whose role's configs this one selects. Its own steps, `rollout: {}` or a pin make it independent. */
function parentsOf(snapshot: Snapshot, pool: MachineConfigPool): MachineConfigPool[] {
  const { rollout } = pool.spec;
  if (rollout?.steps || (rollout && Object.keys(rollout).length === 0) || pinOf(pool)) return [];
  const sources = sourcesOf(snapshot, pool);
  return snapshot.pools.filter(
    ({ metadata: { name } }) =>
      name !== pool.metadata.name &&
      (poolSelects(pool.spec.machineConfigSelector, { [ROLE_LABEL]: name }) ||
        sources.some((source) => roleOf(source) === name)),
  );
}

function canaryPools(snapshot: Snapshot, pool: MachineConfigPool): MachineConfigPool[] {
  const parents = parentsOf(snapshot, pool);
  // Pools may select each other's configs. The one that inherits least goes first, so that none waits in a circle.
  const goesFirst = (parent: MachineConfigPool): boolean => {
    const more = parents.length - parentsOf(snapshot, parent).length;
    return more > 0 || (more === 0 && parent.metadata.name < pool.metadata.name);
  };
  return parents.filter((parent) => {
    const nodes = snapshot.nodes.members(parent.metadata.name);
    // Pausing worker, so that a small custom pool goes first, is the usual way to stage a change on OpenShift.
    const standsAside =
      parent.spec.paused && !parent.spec.rollout?.steps && !nodes.some(({ desired }) => isOnTrial(parent, desired));
    return rolloutOf(parent).steps.length > 0 && nodes.size > 0 && !standsAside && goesFirst(parent);
  });
}

function unproven(snapshot: Snapshot, parent: MachineConfigPool, change: SourceChange): PoolWait | undefined {
  const sources = sourcesOf(snapshot, parent);
  const selected = new Set(sources.map(({ metadata }) => metadata.name));
  const had = (name: string): boolean =>
    parent.status?.revisions?.some(({ sources }) => sources.some((source) => source.name === name)) ?? false;
  const ownImage = sources.findLast(({ spec }) => spec?.osImageURL)?.spec?.osImageURL;
  const osImage = ownImage ?? snapshot.release.baseOSContainerImage;
  const inherited = {
    sources: change.sources.filter(({ name, digest }) => (name === OS_IMAGE ? digest === osImage : selected.has(name))),
    removed: change.removed.filter((name) => !selected.has(name) && had(name)),
  };
  const names = namesIn(inherited);
  const [proven] = provenConfigs(parent);
  if (names.length === 0 || holdsChange(revisionOf(parent, proven), inherited)) return undefined;
  const { name } = parent.metadata;
  const message = `the change to ${someOf(names)} starts here once it has passed the canary steps of pool ${name}`;
  return { pool: name, reason: 'WaitingForCanary', message };
}

function awaitedCanaries(snapshot: Snapshot, pool: MachineConfigPool): Waits {
  return byChange(snapshot, pool, (change, to) => {
    if (to === provenConfigs(pool)[0] || (to === completedConfig(pool) && isProven(pool, to))) return undefined;
    return canaryPools(snapshot, pool)
      .map((parent) => unproven(snapshot, parent, change))
      .find(Boolean);
  });
}

/** `pool` must have the revision of the config that is asked about. */
export function waitsForOtherPools(snapshot: Snapshot, pool: MachineConfigPool, now?: Date): Waits {
  const [halted, canaries] = [haltedElsewhere(snapshot, pool), awaitedCanaries(snapshot, pool)];
  const trials = now && awaitedTrials(snapshot, pool, now);
  return (from, to) => halted(from, to) ?? canaries(from, to) ?? trials?.(from, to);
}

/** The configs that nodes outside the pool are trying, each with the pool that gave it and, if it soaks, until when. */
function trialsOutside(snapshot: Snapshot, pool: MachineConfigPool, now: Date): Trial[] {
  const inherits = (child: MachineConfigPool, { metadata }: MachineConfigPool): boolean =>
    findNamed(parentsOf(snapshot, child), metadata.name) !== undefined;
  const others = snapshot.pools.filter(({ metadata }) => metadata.name !== pool.metadata.name);
  const moving = new Set(
    snapshot.nodes.activeOutside(pool.metadata.name).flatMap((node) => (node.inFlight ? node.desired : [])),
  );
  const givenBy = (owner: MachineConfigPool): Trial[] =>
    [...moving].filter((config) => isOnTrial(owner, config)).map((config) => ({ owner, config }));
  const soakingIn = (owner: MachineConfigPool): Trial[] => {
    const { config = '', healthySince = '' } = owner.status?.canary ?? {};
    const until = soakEndsAt(owner, healthySince) || undefined;
    const isTaken = snapshot.nodes.members(owner.metadata.name).some(({ desired }) => desired === config);
    return isTaken && isOnTrial(owner, config) && !(until && until <= now.getTime()) ? [{ owner, config, until }] : [];
  };
  return [
    ...[pool, ...deletedPools(snapshot)].flatMap(givenBy),
    ...others.filter((other) => inherits(other, pool)).flatMap((child) => [...soakingIn(child), ...givenBy(child)]),
    ...others.filter((other) => inherits(pool, other) && rolloutOf(other).steps.length > 0).flatMap(givenBy),
  ];
}

/**
 * A change has one canary at a time even when the usual order is upset: a pause has let an inheriting pool go first, or
 * the canary has lost its pool. Each such wait ends with that node's verdict and soak, so no two pools wait for each other.
 */
function awaitedTrials(snapshot: Snapshot, pool: MachineConfigPool, now: Date): Waits {
  return byChange(snapshot, pool, (change, to) => {
    if (isProven(pool, to) || rolloutOf(pool).steps.length === 0) return undefined;
    for (const { owner, config, until } of trialsOutside(snapshot, pool, now)) {
      const names = namesIn(overlap(change, changeBetween([owner], provenConfigs(owner)[0], config)));
      if (names.length === 0) continue;
      const { name } = owner.metadata;
      const release = findNamed(snapshot.pools, name) ? '' : `, or poolrollout/${name} is deleted`;
      const message = `the change to ${someOf(names)} starts here once the canary that was given ${config} has passed${release}`;
      return { pool: name, reason: 'WaitingForCanary', message, until };
    }
    return undefined;
  });
}

/**
 * GitOps tools delete a pool and create it again. Meanwhile a node with one of its configs must not be rebooted into
 * another pool's, nor without its pool's hooks. With no `until`, the controller has yet to note the deletion.
 */
export function waitForDeletedPool(snapshot: Snapshot, config: string, now: Date): PoolWait | undefined {
  const { metadata, status } = findNamed(deletedPools(snapshot), poolOfRenderedName(config)) ?? {};
  if (!metadata) return undefined;
  const defaults = snapshot.pools.find((pool) => pool.status?.defaults)?.status?.defaults;
  const grace = Math.min(RECREATION_MS, rolloutTime({ metadata, spec: {}, status: { defaults } }, 'healthTimeout'));
  const until = Date.parse(status?.poolDeletedAt ?? '') + grace || undefined;
  if (until && until <= now.getTime()) return undefined;
  const { name } = metadata;
  const message = `pool ${name} was deleted, and its nodes wait${until ? ` until ${timestamp(new Date(until))}` : ''} in case it comes back. To move them now: kubectl delete poolrollout ${name}`;
  return { pool: name, reason: 'PoolDeleted', message, until };
}

/**
 * What a node with no config should get: the pin or the last proven config. A pool that has proven none gives its latest
 * that no other pool is still trying. Neither may hold a change that has halted a pool, unless this whole pool runs it.
 */
export function newNodeConfig(snapshot: Snapshot, pool: MachineConfigPool): string | undefined {
  const [blamed, canaries] = [blamedElsewhere(snapshot, pool), awaitedCanaries(snapshot, pool)];
  const proven = provenConfigs(pool);
  const history = pool.status?.revisions?.map(({ name }) => name).reverse() ?? [];
  const isUsable = (config: string): boolean => {
    const revision = revisionOf(pool, config);
    const hasFailed =
      revision?.failed || [pool, ...snapshot.pools].flatMap(failuresOf).some((each) => holdsChange(revision, each));
    const isAsked = config === pinOf(pool) && !haltOf(pool, config);
    const isTrusted = isAsked || proven.includes(config) || (!hasFailed && !canaries('', config));
    return revision !== undefined && isTrusted && !blamed('', config);
  };
  return (
    [pinOf(pool) ?? '', ...proven, ...history].find(isUsable) ?? proven.find((name) => name === completedConfig(pool))
  );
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
