/** The parts of a change that may reach nodes and cannot be evaluated. A plan never says "no change" about them. */
import { isDeepStrictEqual } from 'node:util';
import { kindOf } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { isObject } from '../../shared/ignition/json.js';
import { findNamed } from '../../shared/pool/snapshot.js';
import { type Entry, type Input, identityOf } from '../input/input.js';
import { lastApplied } from '../input/overlay.js';
import type { Unevaluated } from '../input/unevaluated.js';
import { type Generations, unevaluatedAfter } from './generated.js';
import type { UnknownInput } from './model.js';

export interface Inputs {
  /** Unset when only the base is known. */
  cluster?: Input;
  change: Input;
  base?: Input;
}

interface Pools {
  before: MachineConfigPool[];
  after: MachineConfigPool[];
}

/** API servers add and drop empty values. A bare `{}` is not one: it often switches a feature on. */
function isEmpty(value: unknown): boolean {
  if (isObject(value)) return Object.keys(value).length > 0 && Object.values(value).every(isEmpty);
  return Array.isArray(value) ? value.length === 0 : (value ?? '') === '';
}

function covers(stored: unknown, given: unknown): boolean {
  if (stored === undefined) return isEmpty(given);
  if (Array.isArray(given)) {
    return (
      Array.isArray(stored) && stored.length === given.length && given.every((item, at) => covers(stored[at], item))
    );
  }
  if (!isObject(given)) return (stored ?? null) === (given ?? null);
  return isObject(stored) && Object.entries(given).every(([key, value]) => covers(stored[key], value));
}

/** What a manifest declares. A Secret's `stringData` is stored as `data`. */
function declared(object: KubeObject): { labels: unknown; annotations: unknown; body: object } {
  const { apiVersion, kind, metadata, status, stringData, ...body } = object as KubeObject & Record<string, unknown>;
  const encoded = Object.entries(stringData ?? {}).map(([key, text]) => [
    key,
    Buffer.from(String(text)).toString('base64'),
  ]);
  if (encoded.length > 0) body.data = { ...Object(body.data), ...Object.fromEntries(encoded) };
  return { labels: metadata.labels ?? {}, annotations: metadata.annotations ?? {}, body };
}

/**
 * A stored object has more than its manifest: defaults, but also what the manifest has just dropped. Only the manifest
 * that was applied before tells those apart, so without that record the two must be equal.
 */
function isApplied(manifest: KubeObject, stored: KubeObject): boolean {
  const [wanted, held] = [declared(manifest), declared(stored)];
  const previous = lastApplied(stored);
  return covers(held, wanted) && covers(wanted.body, previous ? declared(previous).body : held.body);
}

const names = (pools: MachineConfigPool[]): string[] => pools.map(({ metadata }) => metadata.name);

function reached(copies: (Unevaluated | undefined)[], pools: MachineConfigPool[]): string[] {
  return names(pools.filter((pool) => copies.some((copy) => copy?.reaches(pool, pools))));
}

/** An object that stays as it is still changes the pools that it starts or stops selecting. */
function reselected(input: Unevaluated, pools: Pools): string[] {
  const [before = [], after = []] = [pools.before, pools.after].map((all) => {
    const some = reached([input], all);
    return some.length < all.length ? some : [];
  });
  return names(pools.after).filter((name) => before.includes(name) !== after.includes(name));
}

function unevaluatedChanges({ cluster, change, base }: Inputs, pools: Pools, generations: Generations): UnknownInput[] {
  const listIn = unevaluatedAfter(generations);
  const byId = (input?: Input): Map<string, Unevaluated> => new Map(listIn(input).map((each) => [each.id, each]));
  const [given, previous, stored] = [byId(change), byId(base), byId(cluster)];
  const deleted = generations.after.results.flatMap(({ object, state }) =>
    state === 'Deleted' ? identityOf(object) : [],
  );
  const deletedByFlag = [...stored].filter(
    ([id, { object }]) => deleted.includes(id) && !object?.metadata.deletionTimestamp,
  );
  return [...new Map([...deletedByFlag, ...previous, ...given])].flatMap(([id, input]): UnknownInput[] => {
    const [now, before, live] = [given.get(id), previous.get(id), stored.get(id)];
    const isSame =
      (before && isDeepStrictEqual(before.content, now?.content)) ||
      (now?.object && live?.object && !Array.isArray(now.content) && isApplied(now.object, live.object));
    const affected = isSame ? reselected(input, pools) : reached([now, before, live], pools.after);
    const { label: what, why, file, line } = input;
    const edit = before || live ? 'changed' : 'applied';
    const how = isSame ? 'selects other pools' : now ? edit : 'removed';
    return affected.length > 0 ? [{ what, change: how, why, pools: affected, file, line }] : [];
  });
}

/** The fields by which an ACM Policy applies what it holds, or only reports on it. */
function enforcementOf({ embeddedIn }: Entry): string {
  return String(JSON.stringify(embeddedIn ?? {}).match(/"(?:remediationAction|disabled)":[^,}]+/g) ?? '');
}

/** Each named object's copies that a later one replaces, as when the overlays of several clusters are read together. */
function replacedCopies(input: Input | undefined): Map<string, { entry: Entry; copies: Set<string> }> {
  const [last, replaced] = [new Map<string, Entry>(), new Map<string, { entry: Entry; copies: Set<string> }>()];
  for (const entry of input?.entries.toReversed() ?? []) {
    const id = identityOf(entry.object);
    const winner = last.get(id) ?? entry;
    last.set(id, winner);
    if (kindOf(entry.object)?.role !== 'declared' || isDeepStrictEqual(winner.object, entry.object)) continue;
    replaced.set(id, {
      entry,
      copies: (replaced.get(id)?.copies ?? new Set<string>()).add(JSON.stringify(entry.object)),
    });
  }
  return replaced;
}

/** Objects of kinds that are evaluated, where these inputs do not tell what their change does. */
function undecidedChanges({ cluster, change, base }: Inputs, pools: Pools): UnknownInput[] {
  const unknown = ({ object, origin }: Entry, how: string, why: string): UnknownInput => {
    const what = `${object.kind} ${object.metadata.name}`;
    return { what, change: how, why, pools: names(pools.after), file: origin?.file, line: origin?.lineOf([]) };
  };
  const [replacedBefore, replacedNow] = [replacedCopies(base), replacedCopies(base && change)];
  const ambiguous = [...new Map([...replacedBefore, ...replacedNow])].flatMap(([id, { entry }]) =>
    isDeepStrictEqual(replacedBefore.get(id)?.copies, replacedNow.get(id)?.copies) ? [] : entry,
  );
  const previous = new Map(base?.entries.map((entry) => [identityOf(entry.object), entry]));
  const nodeEntries = ({ entries, nodes }: Input): Entry[] =>
    entries.filter(({ object }) => object.kind === 'Node' && nodes.includes(object));
  const labelsOf = (entry: Entry | undefined): unknown => entry?.object.metadata.labels;
  const relabelled = (cluster?.nodes.length ? [] : nodeEntries(change)).filter(
    (entry) => !isDeepStrictEqual(labelsOf(entry), labelsOf(previous.get(identityOf(entry.object)))),
  );
  const dropped = (base ? nodeEntries(base) : []).filter(
    ({ object }) => !findNamed(change.nodes, object.metadata.name),
  );
  const enforced = (cluster ? [] : change.entries).filter((entry) => {
    const before = previous.get(identityOf(entry.object));
    return before && enforcementOf(before) !== enforcementOf(entry);
  });
  return [
    ...ambiguous.map((entry) =>
      unknown(entry, 'changed', 'it is one of several of that name, and only the last is planned'),
    ),
    ...relabelled.map((entry) => unknown(entry, 'changed', 'its labels may move it to another pool')),
    ...dropped.map((entry) => unknown(entry, 'removed', 'without those labels it may move to another pool')),
    ...enforced.map((entry) => unknown(entry, 'changed', 'its Policy may start or stop applying it')),
  ];
}

export function findUnknown(inputs: Inputs, pools: Pools, generations: Generations): UnknownInput[] {
  return [...unevaluatedChanges(inputs, pools, generations), ...undecidedChanges(inputs, pools)];
}
