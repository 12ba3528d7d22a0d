import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type Disk, type DiskEntry, type Edit, editsText, isSaid, type OsSettings, type Owner } from '../disk/model.js';
import { PASSWD_FILE, SHADOW_FILE, SYSTEMD_DIRECTORY, sshKeysPath } from '../disk/paths.js';
import type { Change, ChangeKind } from './model.js';

function keysOfBoth<T>(from: Map<string, T>, to: Map<string, T>): string[] {
  return [...new Set([...from.keys(), ...to.keys()])].sort();
}

function direction(before: unknown, after: unknown): Change['change'] {
  if (before === undefined) return 'added';
  return after === undefined ? 'removed' : 'modified';
}

/** Root is the same owner whether it is unset, named or numbered. */
export function ownerName({ id, name }: Owner): string {
  return id === 0 ? 'root' : String(id ?? name ?? 'root');
}

function differingFields(before: DiskEntry, after: DiskEntry): string[] {
  if (before.kind !== after.kind) return ['type'];
  const differs = {
    contents: before.kind === 'file' && after.kind === 'file' && !before.contents.equals(after.contents),
    target: before.kind === 'link' && after.kind === 'link' && before.target !== after.target,
    type: before.kind === 'link' && after.kind === 'link' && before.hard !== after.hard,
    mode: before.kind !== 'link' && after.kind !== 'link' && before.mode !== after.mode,
    owner: ownerName(before.user) !== ownerName(after.user) || ownerName(before.group) !== ownerName(after.group),
  };
  for (const field of ['contents', 'mode', 'user', 'group'] as const) {
    if (isSaid(before, field) !== isSaid(after, field))
      differs[field === 'user' || field === 'group' ? 'owner' : field] = true;
  }
  return Object.entries(differs).flatMap(([field, isDifferent]) => (isDifferent ? [field] : []));
}

function diffEntry(before: DiskEntry | undefined, after: DiskEntry | undefined): Change[] {
  const entry = after ?? before;
  if (!entry) return [];
  const { kind, path, unit } = entry;
  const change: Change = { kind, path, change: direction(before, after), ...(unit && { unit }) };
  if (!before || !after) return entry.kind === 'file' && entry.mayBeAbsent ? [] : [change];
  const fields = differingFields(before, after);
  return fields.length > 0 ? [{ ...change, fields }] : [];
}

function diffUnit(unit: string, from: Disk, to: Disk): Change[] {
  const [before, after] = [from.units.get(unit), to.units.get(unit)];
  const change = { kind: 'unit', path: unit, unit } as const;
  if (before?.enabled !== after?.enabled) return [{ ...change, change: direction(before?.enabled, after?.enabled) }];
  // A mask of ours is a link among the entries. `mask: false` alone also lifts one that no config made.
  const unmasks = after?.masked === false && before?.masked === undefined;
  const isWritten = to.entries.has(`${SYSTEMD_DIRECTORY}/${unit}`);
  return unmasks && !isWritten ? [{ ...change, change: 'modified', fields: ['mask'] }] : [];
}

/** `before` and `after` are a setting in a comparable form, empty when there is none. */
function diffSetting(change: Omit<Change, 'change'>, before = '', after = ''): Change[] {
  return before === after ? [] : [{ ...change, change: direction(before || undefined, after || undefined) }];
}

function diffAccount(user: string, from: Disk, to: Disk): Change[] {
  const [before, after] = [from.accounts.get(user), to.accounts.get(user)];
  const [oldKeys, newKeys] = [before, after].map((account) => account?.sshKeys.toSorted().join('\n'));
  return [
    ...diffSetting({ kind: 'sshKeys', path: sshKeysPath(user), user }, oldKeys, newKeys),
    ...diffSetting({ kind: 'password', path: SHADOW_FILE, user }, before?.passwordHash, after?.passwordHash),
  ];
}

function diffEdits(path: string, before?: Edit[], after?: Edit[]): Change[] {
  const parts = {
    contents: (edits: Edit[] = []) =>
      edits.filter(editsText).map(({ mode, ...edit }) => JSON.stringify(Object.entries(edit).sort())),
    mode: (edits: Edit[] = []) => edits.findLast(({ mode }) => mode !== undefined)?.mode,
  };
  const fields = Object.entries(parts).flatMap(([field, of]) =>
    isDeepStrictEqual(of(before), of(after)) ? [] : field,
  );
  return fields.length > 0 ? [{ kind: 'edit', path, change: direction(before, after), fields }] : [];
}

function diffPackage(path: string, from: Disk, to: Disk): Change[] {
  const [before, after] = [from.packages.get(path), to.packages.get(path)];
  if (isDeepStrictEqual(before, after)) return [];
  const fields = (['version', 'absent'] as const).filter((field) => before?.[field] !== after?.[field]);
  return [{ kind: 'package', path, change: direction(before, after), ...(fields.length > 0 && { fields }) }];
}

const diffUser = (user: string, from: Disk, to: Disk): Change[] =>
  diffSetting(
    { kind: 'user', path: PASSWD_FILE, user },
    ...[from, to].map(({ users }) => JSON.stringify(users.get(user))),
  );

/** Each OS setting by its MachineConfig field, as a list of values. */
export const OS_SETTINGS: { kind: ChangeKind; path: string; values: (os: OsSettings) => string[] }[] = [
  { kind: 'osImage', path: 'osImageURL', values: (os) => (os.image ? [os.image] : []) },
  { kind: 'kernelType', path: 'kernelType', values: (os) => [os.kernelType] },
  { kind: 'kernelArguments', path: 'kernelArguments', values: (os) => os.kernelArguments },
  { kind: 'extensions', path: 'extensions', values: (os) => os.extensions },
  {
    kind: 'extensions',
    path: 'baseOSExtensionsContainerImage',
    values: (os) => (os.extensionsImage ? [os.extensionsImage] : []),
  },
  { kind: 'fips', path: 'fips', values: (os) => [String(os.fips)] },
];

/** Paths in order, then edits, packages, users, units, accounts and OS settings. Encoding, order and spec version make no difference. */
export function diffDisks(from: Disk, to: Disk): Change[] {
  return [
    ...keysOfBoth(from.entries, to.entries).flatMap((path) => diffEntry(from.entries.get(path), to.entries.get(path))),
    ...keysOfBoth(from.edits, to.edits).flatMap((path) => diffEdits(path, from.edits.get(path), to.edits.get(path))),
    ...keysOfBoth(from.packages, to.packages).flatMap((name) => diffPackage(name, from, to)),
    ...keysOfBoth(from.users, to.users).flatMap((user) => diffUser(user, from, to)),
    ...keysOfBoth(from.units, to.units).flatMap((unit) => diffUnit(unit, from, to)),
    ...keysOfBoth(from.accounts, to.accounts).flatMap((user) => diffAccount(user, from, to)),
    ...OS_SETTINGS.flatMap(({ kind, path, values }) =>
      diffSetting({ kind, path }, values(from.os).join('\0'), values(to.os).join('\0')),
    ),
  ];
}

const REPAIRED_FIELDS: Record<string, string> = { content: 'contents', edit: 'contents', link: 'target' };

/** The change that repairs one finding of drift. */
export function changeToRepair(
  disk: Disk,
  { kind, path, user }: { kind: string; path: string; user?: string },
): Change {
  const [change, entry, fields] = ['modified' as const, disk.entries.get(path), [REPAIRED_FIELDS[kind] ?? kind]];
  if (kind === 'password' || kind === 'user') return { kind, path, change, user };
  if (user || kind === 'sshKeys') return { kind: 'sshKeys', path: user ? sshKeysPath(user) : path, change, user };
  const setting = OS_SETTINGS.find((each) => each.kind === kind)?.kind;
  if (setting || kind === 'package') return { kind: setting ?? 'package', path, change };
  if (kind === 'edit' || (!entry && disk.edits.has(path))) return { kind: 'edit', path, change, fields };
  if (!entry) return { kind: 'unit', path: posix.basename(path), unit: posix.basename(path), change, fields };
  const place = { kind: entry.kind, path, ...(entry.unit && { unit: entry.unit }) };
  return kind === 'missing' ? { ...place, change: 'added' } : { ...place, change, fields };
}
