/**
 * Spec 2 applies entries in order and allows repeats; spec 3 allows none. These functions leave one entry for each
 * identity. Files and units come out last first, as upstream's do: the order decides the rendered name.
 */
import { ACCOUNT_FIELDS } from './fields-spec2.js';
import type { Place } from './findings.js';
import { compact } from './json.js';
import type { Dropin, Spec2File, Spec2Unit, Unit, User } from './types.js';

export function lastFiles(files: Spec2File[], list: Place): Spec2File[] {
  const kept = new Map<string, { file: Spec2File; index: number }>();
  for (const [index, file] of [...files.entries()].reverse()) {
    const later = kept.get(file.path);
    if (!later) kept.set(file.path, { file, index });
    else if (later.file.append) {
      const message = `the entry appends to files[${index}], and only the last entry for a path can be kept`;
      list.at(later.index, file.path).at('append').error('lost-append', message);
    } else list.at(index, file.path).warn('repeated-entry', `files[${later.index}] has the same path and replaces it`);
  }
  return [...kept.values()].map(({ file }) => file);
}

/**
 * A later entry decides each field that it writes. Spec 2 cannot say "unmasked" or, with `enable`, "disabled", so a
 * false there takes back what an earlier entry said and leaves the field unset.
 */
export function overlayUnit(earlier: Unit | undefined, { name, contents, enable, enabled, mask }: Spec2Unit): Unit {
  return {
    name,
    contents: contents || earlier?.contents,
    enabled: enabled ?? (enable === false && earlier?.enabled ? undefined : enable || earlier?.enabled),
    mask: (mask ?? earlier?.mask) || undefined,
  };
}

/** Drop-ins from all entries are kept, the last of each name. */
export function foldUnits(units: Spec2Unit[], list: Place): Unit[] {
  const folded = new Map<string, Unit>();
  for (const entry of units) folded.set(entry.name, overlayUnit(folded.get(entry.name), entry));
  const kept = new Map<string, Map<string, Dropin>>();
  for (const [index, { name, contents, dropins: written = [] }] of [...units.entries()].reverse()) {
    const place = list.at(index, name);
    const later = kept.get(name);
    const dropins = later ?? new Map<string, Dropin>();
    if (contents && contents !== folded.get(name)?.contents) {
      place.at('contents').warn('repeated-entry', 'a later entry for the unit replaces these contents');
    } else if (contents === '' && folded.get(name)?.contents) {
      place.at('contents').warn('ignored-override', 'empty contents count as unset, so those of another entry stay');
    }
    for (const dropin of lastDropins(written, place.at('dropins'), !later)) {
      if (!dropins.has(dropin.name)) dropins.set(dropin.name, dropin.contents ? dropin : { name: dropin.name });
    }
    kept.set(name, dropins);
  }
  return [...kept].map(([name, dropins]) => compact({ name, ...folded.get(name), dropins: [...dropins.values()] }));
}

/** Upstream refuses a repeat in a unit's last entry only, so clusters may hold one in an earlier entry. */
function lastDropins(dropins: Dropin[], list: Place, refuseRepeats: boolean): Iterable<Dropin> {
  const byName = new Map<string, Dropin>();
  for (const [index, dropin] of dropins.entries()) {
    if (byName.has(dropin.name)) {
      const place = list.at(index, dropin.name);
      if (refuseRepeats) place.error('duplicate-entry', 'the drop-in is listed twice in one unit');
      else place.warn('repeated-entry', 'the drop-in is listed twice in one unit, and the last one counts');
    }
    byName.set(dropin.name, dropin);
  }
  return byName.values();
}

/** One `core` entry: the last, with the keys of all and the last password. An empty password in an earlier entry counts as unset. */
export function foldUsers(users: User[], list: Place, emptyHashIsUnset: boolean): User[] {
  const last = users.at(-1);
  if (!last) return [];
  for (const [index, user] of users.entries()) reportUserLosses(user, last, list.at(index, user.name));
  const hashed = users.findLast(({ passwordHash }) => (emptyHashIsUnset ? passwordHash : passwordHash !== undefined));
  const passwordHash = hashed === last ? last.passwordHash : hashed?.passwordHash || undefined;
  const keys = new Set(users.toReversed().flatMap((user) => user.sshAuthorizedKeys ?? []));
  return [compact({ ...last, create: undefined, passwordHash, sshAuthorizedKeys: [...keys] })];
}

function reportUserLosses(user: User, last: User, place: Place): void {
  if (user.name !== 'core') {
    place.at('name').error('no-spec3-form', 'a spec 2 config can only name the user core');
    return;
  }
  if (user.create) place.at('create').warn('dropped-field', 'spec 3 has no create block, so its settings are dropped');
  for (const field of Object.keys(ACCOUNT_FIELDS)) {
    if (user[field] !== undefined && last[field] === undefined) {
      const message = `${field} is dropped, because the last entry for the user does not set it`;
      place.at(field).warn('dropped-field', message, 'move it to the last entry');
    }
  }
}
