/** The parts of a change that may reach nodes and cannot be evaluated. A plan never says "no change" of them. */
import { isDeepStrictEqual } from 'node:util';
import { isA, kindOf } from '../../shared/api/kinds.js';
import type { KubeObject } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { Nodes } from '../../shared/api/resources.js';
import { dig, isObject } from '../../shared/ignition/json.js';
import type { JsonObject } from '../../shared/ignition/types.js';
import { groupBy } from '../../shared/lists.js';
import { type Entry, type Input, identityOf } from '../input/input.js';
import { fileMadeFrom, isUnset, nodeFieldsOf } from '../input/node-objects.js';
import { lastApplied } from '../input/overlay.js';
import type { Unevaluated } from '../input/unevaluated.js';
import { type Generations, unevaluatedAfter } from './generated.js';
import type { UnknownInput } from './model.js';

export interface Inputs {
  /** Unset when only the base is known. */
  cluster?: Input;
  change: Input;
  base?: Input;
  /** What is wrong with the base as a whole. */
  baseFault?: { what: string; why: string };
}

/** A change to an object that mcfg cannot turn into files. */
export interface Unseen extends UnknownInput {
  /** What the object now says, for the plan's digest. It may be secret. */
  content: unknown;
  /** What it does to nodes, where that is known: it reboots them, or it changes this one file. */
  effect?: 'Reboot' | { path: string };
}

interface Pools {
  before: MachineConfigPool[];
  after: MachineConfigPool[];
}

function covers(stored: unknown, given: unknown): boolean {
  if (stored === undefined) return isUnset(given);
  if (Array.isArray(given)) {
    return (
      Array.isArray(stored) && stored.length === given.length && given.every((item, at) => covers(stored[at], item))
    );
  }
  if (!isObject(given)) return (stored ?? null) === (given ?? null);
  return isObject(stored) && Object.entries(given).every(([key, value]) => covers(stored[key], value));
}

/** What a manifest declares. A Secret's `stringData` is stored as `data`. */
function declared(object: KubeObject): { labels?: unknown; annotations?: unknown; body: object } {
  const fields = nodeFieldsOf(object as KubeObject & JsonObject);
  if (fields) return { body: { ...fields.reboots, ...fields.unknown } };
  const { apiVersion, kind, metadata, status, stringData, ...body } = object as KubeObject & Record<string, unknown>;
  const encoded = Object.entries(stringData ?? {}).map(([key, text]) => [
    key,
    Buffer.from(String(text)).toString('base64'),
  ]);
  if (encoded.length > 0) body.data = { ...Object(body.data), ...Object.fromEntries(encoded) };
  return { labels: metadata.labels ?? {}, annotations: metadata.annotations ?? {}, body };
}

/**
 * A field that only the stored object has may be a default, or one that the new manifest drops. kubectl's record of the
 * last manifest tells which. Without that record, the two objects must be equal.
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

/** The pools that an unchanged object starts or stops selecting, because their labels or selectors change. */
function reselected(input: Unevaluated, pools: Pools): string[] {
  const [before = [], after = []] = [pools.before, pools.after].map((all) => {
    const some = reached([input], all);
    return some.length < all.length ? some : [];
  });
  return names(pools.after).filter((name) => before.includes(name) !== after.includes(name));
}

/** One object in the change, in the base and in the cluster. */
type Copies = Partial<Record<'now' | 'before' | 'live', Unevaluated>>;

function isSame({ now, before, live }: Copies): boolean {
  if ([now, before, live].every((copy) => !copy || copy.isBlank)) return true;
  // A cluster stays on its release when nothing asks for another.
  if ((now ?? before)?.object?.kind === 'ClusterVersion') {
    const wanted = dig(now?.object, 'spec', 'desiredUpdate', 'version');
    if (!now || now.isBlank || (wanted && wanted === dig(live?.object, 'status', 'desired', 'version'))) return true;
  }
  if (before && isDeepStrictEqual(before.content, now?.content)) return true;
  return Boolean(now?.object && live?.object && !Array.isArray(now.content) && isApplied(now.object, live.object));
}

function effectOf({ now, before, live }: Copies, { cluster, base }: Inputs): Unseen['effect'] {
  const path = fileMadeFrom({ ...(now ?? before)?.object });
  if (path) return { path };
  const [was, is] = [before, now].map((copy) => copy?.rebootsFor ?? {});
  if (base && (before || !live)) return isDeepStrictEqual(was, is) ? undefined : 'Reboot';
  // A dump that lacks the object may only have left out its kind.
  return (live || cluster?.listed) && !covers(live?.rebootsFor ?? {}, is) ? 'Reboot' : undefined;
}

function unevaluatedChanges(inputs: Inputs, pools: Pools, generations: Generations): Unseen[] {
  const listIn = unevaluatedAfter(generations);
  const byId = (input?: Input): Map<string, Unevaluated> => new Map(listIn(input).map((each) => [each.id, each]));
  const [given, previous, stored] = [byId(inputs.change), byId(inputs.base), byId(inputs.cluster)];
  const deleted = new Set(
    generations.after.results.flatMap(({ object, state }) => (state === 'Deleted' ? identityOf(object) : [])),
  );
  const deletedByFlag = [...stored].filter(
    ([id, { object }]) => deleted.has(id) && !object?.metadata.deletionTimestamp,
  );
  return [...new Map([...deletedByFlag, ...previous, ...given])].flatMap(([id, input]): Unseen[] => {
    const [now, before, live] = [given.get(id), previous.get(id), stored.get(id)];
    const stays = isSame({ now, before, live });
    const affected = stays ? reselected(input, pools) : reached([now, before, live], pools.after);
    if (affected.length === 0) return [];
    const { label: what, why, file, line } = input;
    const edit = before || live ? 'changed' : 'applied';
    const change = stays ? 'selects other pools' : now ? edit : 'removed';
    const effect = effectOf(stays ? { now } : { now, before, live }, inputs);
    return [{ what, change, why, pools: affected, file, line, content: [id, now?.content], effect }];
  });
}

/** The fields by which an ACM Policy applies what it holds, or only reports on it. */
function enforcementOf({ embeddedIn }: Entry): string {
  return String(JSON.stringify(embeddedIn ?? {}).match(/"(?:remediationAction|disabled)":[^,}]+/g) ?? '');
}

/** Each object of a kind that is evaluated, with its copies, as when the overlays of several clusters are read together. */
function copiesIn(input: Input | undefined): Map<string, Entry[]> {
  const isEvaluated = ({ object }: Entry): boolean =>
    kindOf(object)?.role === 'declared' && !nodeFieldsOf(object as KubeObject & JsonObject);
  return groupBy(input?.entries.filter(isEvaluated) ?? [], ({ object }) => identityOf(object));
}

/** Only the last copy of an object is planned. This lists where all copies are, and what the differing ones hold. */
function unplanned(copies: Entry[] = []): string[] {
  const last = copies.at(-1);
  const each = copies.map((copy) =>
    JSON.stringify([copy.origin?.place, isDeepStrictEqual(copy.object, last?.object) || copy.object]),
  );
  return new Set(each).size > 1 ? [...new Set(each)].sort() : [];
}

/** Objects of kinds that are evaluated, where these inputs do not tell what their change does. */
function undecidedChanges({ cluster, change, base }: Inputs, pools: Pools): Unseen[] {
  const unknown = ({ object, origin }: Entry, how: string, why: string, more?: unknown): Unseen => {
    const what = `${object.kind} ${object.metadata.name}`;
    const content = [how, object, more];
    return { what, change: how, why, pools: names(pools.after), file: origin?.file, line: origin?.lineOf([]), content };
  };
  const [before, now] = [copiesIn(base), copiesIn(base && change)];
  const ofCopies = [...new Map([...before, ...now])].flatMap(([id, [entry]]) => {
    const [was, is] = [before.get(id), now.get(id)];
    if (!entry) return [];
    if (!isDeepStrictEqual(unplanned(was), unplanned(is)))
      return unknown(
        entry,
        'changed',
        'it is one of several of that name, and only the last is planned',
        unplanned(is),
      );
    const [enforced, enforces] = [was, is].map((copies) => copies?.map(enforcementOf).sort().join());
    if (cluster || !was || !is || enforced === enforces) return [];
    return unknown(entry, 'changed', 'its Policy may start or stop applying it', enforces);
  });
  const nodesOf = (input: Input | undefined): Map<string, Entry> =>
    new Map(input?.entries.flatMap((entry) => (isA(Nodes, entry.object) ? [[entry.object.metadata.name, entry]] : [])));
  const [oldNodes, newNodes] = [nodesOf(base), nodesOf(change)];
  const relabelled = [...(cluster?.nodes.length ? [] : newNodes)].filter(
    ([name, { object }]) => !isDeepStrictEqual(object.metadata.labels, oldNodes.get(name)?.object.metadata.labels),
  );
  const dropped = [...oldNodes].filter(([name]) => !newNodes.has(name));
  return [
    ...ofCopies,
    ...relabelled.map(([, entry]) => unknown(entry, 'changed', 'its labels may move it to another pool')),
    ...dropped.map(([, entry]) => unknown(entry, 'removed', 'without those labels it may move to another pool')),
  ];
}

export function findUnseen(inputs: Inputs, pools: Pools, generations: Generations): Unseen[] {
  const { baseFault, change } = inputs;
  const ofBase = (fault: NonNullable<Inputs['baseFault']>): Unseen => ({
    ...fault,
    change: 'not compared',
    pools: names(pools.after),
    content: [
      [...copiesIn(change).values()].flat().map(({ object }) => object),
      change.unevaluated.map(({ content }) => content),
    ],
  });
  return [
    ...(baseFault ? [ofBase(baseFault)] : []),
    ...unevaluatedChanges(inputs, pools, generations),
    ...undecidedChanges(inputs, pools),
  ];
}
