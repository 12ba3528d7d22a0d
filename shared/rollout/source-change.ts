/** How rendered configs differ in their sources. Versions are compared by contents, so recreating a source changes nothing. */
import { createHash } from 'node:crypto';
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigPool, Revision, SourceChange, SourceVersion } from '../api/pool.js';
import { compareText } from '../order.js';
import { revisionOf } from '../pool/state.js';

/** The OS image counts as one more source. No object's name has a space in it. */
export const OS_IMAGE = 'the OS image';

const versions = new WeakMap<MachineConfig, SourceVersion>();

function withSortedKeys(_: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b)));
}

export function versionOf(config: MachineConfig): SourceVersion {
  const { name, uid, generation } = config.metadata;
  const text = (): string => JSON.stringify(config.spec ?? {}, withSortedKeys);
  const digest = versions.get(config)?.digest ?? createHash('sha256').update(text()).digest('hex').slice(0, 16);
  const version = { name, uid, generation, digest };
  versions.set(config, version);
  return version;
}

export function contentsOf({ sources = [], osImage }: Partial<Revision> = {}): SourceVersion[] {
  return osImage ? [...sources, { name: OS_IMAGE, digest: osImage }] : sources;
}

/** Tests for one of these versions, under any name. Those recorded with no digest are known by uid and generation. */
export function isAmong(among: SourceVersion[]): (version: SourceVersion) => boolean {
  const idOf = ({ name, uid, generation }: SourceVersion): string => `${name} ${uid} ${generation}`;
  const [ids, keys] = [new Set(among.map(idOf)), new Set(among.map((each) => each.digest ?? idOf(each)))];
  return (version) => (version.digest ? keys.has(version.digest) || keys.has(idOf(version)) : ids.has(idOf(version)));
}

export function namesIn({ sources = [], removed = [] }: Partial<SourceChange>): string[] {
  return [...sources.map(({ name }) => name), ...removed];
}

/** A node that has just joined is on another pool's config. One that no pool has on record counts as empty. */
export function changeBetween(
  pools: readonly MachineConfigPool[],
  from: string | undefined,
  to: string | undefined,
): SourceChange {
  const [before = [], after = []] = [from, to].map((config) =>
    contentsOf(pools.map((pool) => revisionOf(pool, config)).find(Boolean)),
  );
  const [had, has] = [before, after].map((list) => new Set(list.map(({ name }) => name)));
  const isOld = isAmong(before);
  return {
    sources: after.filter((source) => !had?.has(source.name) || !isOld(source)),
    removed: before.map(({ name }) => name).filter((name) => !has?.has(name)),
  };
}

export function overlap(a: SourceChange, b: SourceChange): SourceChange {
  return {
    sources: a.sources.filter(isAmong(b.sources)),
    removed: a.removed.filter((name) => b.removed.includes(name)),
  };
}

/** Whether the revision has all of the change. */
export function holdsChange(revision: Revision | undefined, { sources, removed }: SourceChange): boolean {
  const contents = contentsOf(revision);
  return !!revision && sources.every(isAmong(contents)) && !contents.some(({ name }) => removed.includes(name));
}
