/** A pool's revisions as `rollout history` lists them, and the one that `rollout undo` goes to. */
import { annotationOf } from '../../shared/api/node-state.js';
import type { MachineConfigPool, Revision, SourceVersion } from '../../shared/api/pool.js';
import { readDisk } from '../../shared/disk/read.js';
import { UserError } from '../../shared/errors.js';
import { poolOfRenderedName } from '../../shared/pool/membership.js';
import { completedConfig, pinOf, revisionOf, stops } from '../../shared/pool/state.js';
import { isAmong } from '../../shared/rollout/source-change.js';
import { recordedSources, recordsVersions, releaseOf } from '../../shared/status/config-holding.js';
import { diffDisks } from '../../shared/update/diff.js';
import { someOf } from '../output/text.js';
import type { ClusterState } from './live.js';
import { shortConfig } from './state.js';
import type { Suggest } from './suggest.js';

export interface SourceChanges {
  added: string[];
  changed: string[];
  removed: string[];
}

export interface HistoryEntry {
  revision: number;
  name: string;
  since: string;
  release?: string;
  /** How many nodes are on it. */
  nodes: number;
  target: boolean;
  halted: boolean;
  failed?: Revision['failed'];
  /** False if no node ever ran it. Unset if that was not recorded. */
  ran?: boolean;
  /** Upstream records these only for its target, and for the last config that the whole pool reached. */
  sources?: string[];
  /** Since the entry above, where the sources of both are known. */
  changes?: SourceChanges;
  /** What differs on a node from the entry above. Only where upstream's controller runs the pool. */
  paths?: string[];
}

export interface History {
  pool: string;
  pinned?: string;
  /** Oldest first. */
  revisions: HistoryEntry[];
}

/** Unset unless the sources of both rendered configs are on record. */
export function sourcesBetween(pool: MachineConfigPool, from: string, to: string): SourceChanges | undefined {
  const [before, after] = [recordedSources(pool, from), recordedSources(pool, to)];
  if (!before || !after) return undefined;
  const earlier = new Map(before.map((source) => [source.name, source]));
  const isOld = isAmong(before);
  // A revision inherited from upstream has names only.
  const differs = (source: SourceVersion): boolean => earlier.get(source.name)?.uid !== undefined && !isOld(source);
  const names = after.map(({ name }) => name);
  return {
    added: names.filter((name) => !earlier.has(name)),
    changed: after.filter(differs).map(({ name }) => name),
    removed: [...earlier.keys()].filter((name) => !names.includes(name)),
  };
}

export function describeSources(changes: SourceChanges | undefined): string[] {
  return Object.entries(changes ?? {}).flatMap(([how, names]) => (names.length > 0 ? `${how} ${someOf(names)}` : []));
}

/** Upstream keeps no history, but it keeps every rendered config. Its target is the newest, however old the object. */
function revisionsByAge(pool: MachineConfigPool, { configs }: ClusterState): Omit<Revision, 'sources'>[] {
  const named = [completedConfig(pool), pool.spec.configuration?.name];
  const created = new Map(named.flatMap((name) => (name ? [[name, '']] : [])));
  for (const { metadata } of configs) {
    if (poolOfRenderedName(metadata.name) === pool.metadata.name)
      created.set(metadata.name, metadata.creationTimestamp ?? '');
  }
  const isTarget = (name: string): number => Number(name === named[1]);
  return [...created]
    .sort(([a, since], [b, other]) => isTarget(a) - isTarget(b) || since.localeCompare(other))
    .map(([name, since], index) => ({ revision: index + 1, name, since }));
}

function pathsBetween(names: string[], { configs, redacted }: ClusterState): string[] | undefined {
  const [from, to] = names.map((name) => configs.find((config) => config.metadata.name === name));
  if (!from || !to || redacted?.has(from) || redacted?.has(to)) return undefined;
  try {
    return diffDisks(readDisk(from), readDisk(to)).map(({ path }) => path);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** How the config failed, or the one before it that had the same change. */
export function failureOf(pool: MachineConfigPool, name: string | undefined): Revision['failed'] {
  const { halt } = pool.status ?? {};
  const shared = halt?.alsoStops?.includes(name ?? '') ? { node: halt.node, check: halt.check } : undefined;
  return revisionOf(pool, name)?.failed ?? shared;
}

export function historyOf(pool: MachineConfigPool, state: ClusterState): History {
  const recorded = pool.status?.revisions;
  const revisions = (recorded ?? revisionsByAge(pool, state)).map(
    ({ revision, name, since, ran }, index, all): HistoryEntry => {
      const above = all[index - 1]?.name;
      return {
        revision,
        name,
        since,
        release: releaseOf(pool, name, state.configs),
        nodes: state.nodes.filter((node) => annotationOf(node, 'currentConfig') === name).length,
        target: name === pool.spec.configuration?.name,
        halted: stops(pool.status?.halt, name),
        failed: failureOf(pool, name),
        ran,
        sources: recordedSources(pool, name)?.map((source) => source.name),
        changes: above ? sourcesBetween(pool, above, name) : undefined,
        paths: above && !recorded ? pathsBetween([above, name], state) : undefined,
      };
    },
  );
  return { pool: pool.metadata.name, pinned: pinOf(pool), revisions };
}

/**
 * The last revision before the present one that nodes ran well, so a second undo goes further back. If the sources have
 * just come back from a failed revision, the present one is that last good one, and going further would undo too much.
 */
export function lastGoodRevision(pool: MachineConfigPool): Revision | undefined {
  const revisions = pool.status?.revisions ?? [];
  const pin = pinOf(pool);
  const present = pin ? revisions.findIndex(({ name }) => name === pin) : revisions.length - 1;
  const cameBack = !pin && revisions[present]?.rollback && failureOf(pool, revisions[present - 1]?.name);
  return revisions
    .slice(0, cameBack ? undefined : Math.max(0, present))
    .findLast(({ name, ran }) => ran !== false && !failureOf(pool, name));
}

/** The revision to pin: the one that `to` gives by number or name, or else the last good one. */
export function undoTarget(pool: MachineConfigPool, to: string | undefined, suggest: Suggest): Revision {
  const subject = `mcp/${pool.metadata.name}`;
  if (!recordsVersions(pool)) {
    throw new UserError(
      `${subject} has no history to go back in`,
      "Undo needs mcfg's controller, which has not run this pool.",
    );
  }
  const isMeant = ({ revision, name }: Revision): boolean =>
    [String(revision), name, shortConfig(name)].includes(to ?? '');
  const found = to === undefined ? lastGoodRevision(pool) : pool.status?.revisions?.findLast(isMeant);
  if (found) return found;
  const problem = to === undefined ? 'no earlier revision that nodes ran well' : `no revision "${to}"`;
  throw new UserError(
    `${subject} has ${problem}`,
    `See its revisions with: ${suggest.reading('rollout', 'history', subject)}`,
  );
}

/** What to do about a pin. Releasing it is suggested only when that would not let a failed revision back in. */
export function pinAdvice(pool: MachineConfigPool, suggest: Suggest): string {
  const latest = pool.status?.revisions?.at(-1);
  return failureOf(pool, latest?.name)
    ? `The sources still render to revision ${latest?.revision}, which failed. Fix or delete the source at fault before you release the pin.`
    : `Once the sources are right, release it with: ${suggest.mcfg('rollout', 'unpin', `mcp/${pool.metadata.name}`)}`;
}
