/** What a rendered config holds of one source, going by what the pools have recorded. */
import { isDeepStrictEqual } from 'node:util';
import type { MachineConfig } from '../api/machine-config.js';
import { ConfigAnnotation } from '../api/names.js';
import type { MachineConfigPool, SourceVersion } from '../api/pool.js';
import { findNamed, type Snapshot } from '../pool/snapshot.js';
import { revisionOf } from '../pool/state.js';

/** `this` is the source as it is now, and `other` is another version of it. */
export type Holding = 'this' | 'other' | 'none' | 'unknown';

function isVersion(source: SourceVersion, { metadata }: MachineConfig): boolean {
  const { name, uid, generation } = source;
  return uid !== undefined && name === metadata.name && uid === metadata.uid && generation === metadata.generation;
}

/** Upstream's controller records the names of a target's sources, but not their versions. */
export function recordsVersions(pool: MachineConfigPool): boolean {
  return pool.status?.observedSources !== undefined;
}

/** Whether the pool's last render read exactly these sources, so that its status is about them. */
export function hasObserved(pool: MachineConfigPool, sources: MachineConfig[]): boolean {
  const observed = pool.status?.observedSources;
  return (
    observed?.length === sources.length &&
    sources.every((config, index) => observed[index] !== undefined && isVersion(observed[index], config))
  );
}

/** Whether the pool's last render had the release that has passed the upgrade gate, as far as both are known. */
export function hasObservedRelease({ status }: MachineConfigPool, { controllerConfig, release }: Snapshot): boolean {
  return !controllerConfig || !status?.observedRelease || isDeepStrictEqual(status.observedRelease, release);
}

export function releaseOf(pool: MachineConfigPool, rendered: string, configs: MachineConfig[]): string | undefined {
  return (
    revisionOf(pool, rendered)?.release ??
    findNamed(configs, rendered)?.metadata.annotations?.[ConfigAnnotation.releaseVersion]
  );
}

/** A new role label can move a config in the merge order, and so change what it overrides, with no new generation. */
function inSamePlace(name: string, recorded: SourceVersion[], sources: MachineConfig[]): boolean {
  const places = new Map(sources.map(({ metadata }, index) => [metadata.name, index]));
  const placeNow = places.get(name) ?? -1;
  const placeThen = recorded.findIndex((source) => source.name === name);
  return recorded.every((other, index) => {
    const place = places.get(other.name);
    return place === undefined || Math.sign(place - placeNow) === Math.sign(index - placeThen);
  });
}

/** The sources of one of the pool's rendered configs. Those that upstream recorded have a name and no version. */
export function recordedSources({ spec, status }: MachineConfigPool, rendered: string): SourceVersion[] | undefined {
  const revision = status?.revisions?.findLast(({ name }) => name === rendered);
  const configuration = [spec.configuration, status?.configuration].find((each) => each?.name === rendered);
  return revision?.sources ?? (configuration && (configuration.source ?? []));
}

/**
 * `sources` are those that the pool in question selects now, in merge order. All pools are searched, since a node that
 * has just moved is still on its last pool's config.
 */
export function holdingOf(
  rendered: string,
  name: string,
  sources: MachineConfig[],
  pools: MachineConfigPool[],
): Holding {
  if (!rendered) return 'none';
  const recorded = pools.map((pool) => recordedSources(pool, rendered)).find(Boolean);
  if (!recorded) return 'unknown';
  const held = recorded.find((source) => source.name === name);
  if (!held) return 'none';
  const config = sources.find((source) => source.metadata.name === name);
  return config && isVersion(held, config) && inSamePlace(name, recorded, sources) ? 'this' : 'other';
}

/** Whether anything that the pool still has on record names this source. */
export function everHeld({ spec, status }: MachineConfigPool, name: string): boolean {
  const lists = [
    spec.configuration?.source,
    status?.configuration?.source,
    ...(status?.revisions ?? []).map(({ sources }) => sources),
  ];
  return lists.some((sources) => sources?.some((source) => source.name === name));
}
