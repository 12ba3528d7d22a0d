import { isDeepStrictEqual } from 'node:util';
import type { Disk } from '../../../shared/disk/model.js';
import { isWithin } from '../../../shared/disk/paths.js';
import { emptyDisk } from '../../../shared/disk/read.js';
import { messageOf } from '../../../shared/errors.js';
import { UpdateError } from '../../contract.js';
import { Draft } from '../../disk/draft.js';
import { restoreOriginal, saveOriginal } from '../../disk/originals.js';
import {
  ABSENT,
  asBytes,
  asText,
  type FileState,
  fileState,
  PLAIN_DIRECTORY,
  rewritten,
} from '../../disk/path-state.js';
import type { Tree } from '../../host/host.js';
import { parentsOf } from '../../host/resolve.js';
import { Users } from '../../os/users.js';
import type { AccountRecord, Ledger } from '../../records/state.js';
import type { Claim, Planning } from '../resource.js';
import { isKey, isOversized, keyFilesOf, keysIn, sshdKeyFile, tooLarge } from './key-files.js';
import { askAboutKeys, checkAccounts, KEY_FILE_MODE, keyPaths } from './verify.js';

type KeyPlanning = Pick<Planning, 'to' | 'users' | 'draft' | 'ledger' | 'edited' | 'warnings'>;

const keysOf = (disk: Disk, user: string): string[] => disk.accounts.get(user)?.sshKeys ?? [];

/** Takes note of the keys that are somebody's own, for each user whose keys are not managed yet. */
function recordAccounts(tree: Tree, users: Users, ledger: Ledger, current: Disk, names: string[]): AccountRecord[] {
  return names.map((user) => {
    const record = ledger.accounts.find((each) => each.user === user);
    const managed = keysOf(current, user);
    if (record && !record.awaitsUser && (managed.length > 0 || record.wroteKeys)) return { ...record };
    const account = users.findOrAssume(user);
    const { managed: ours, older } = keyFilesOf(account);
    const paths = new Set([older, sshdKeyFile(tree, user, account) ?? older]);
    const present = [...paths].flatMap((path) => (path === ours ? [] : keysIn(tree, path)));
    return { ...record, user, ownKeys: present.filter((key) => !managed.includes(key)) };
  });
}

/** Keys that someone else wrote, and that are right, are left where they are. */
function needsKeyWork({ node, users, from, to, drift }: Planning, record: AccountRecord): boolean {
  const { user, wroteKeys, awaitsUser } = record;
  record.awaitsUser = (node.run && !users.find(user) && keysOf(to, user).length > 0) || undefined;
  if (node.run && !users.find(user)) return false;
  const [before, after] = [keysOf(from, user), keysOf(to, user)].map((keys) => keys.toSorted().join('\n'));
  return (
    wroteKeys ||
    awaitsUser ||
    before !== after ||
    drift.some((finding) => finding.user === user && finding.kind !== 'password')
  );
}

/** The daemon is root, and must not be led out of a directory that the user controls. */
function refuseLinks({ draft, to, users }: KeyPlanning, user: string, keyFile: string): void {
  const directories = parentsOf(keyFile).filter((path) => path.startsWith(`${users.findOrAssume(user).home}/`));
  const link = directories.find((path) => draft.stat(path)?.kind === 'link' && !to.entries.has(path));
  if (link) throw new UpdateError('PathConflict', `${link} is a link`, { hint: 'Make it a directory on the node.' });
}

function editKeys(path: string, file: FileState, isUnwanted: (line: string) => boolean, added: string[]): FileState {
  const lines = file.contents.toString('latin1').split(/(?<=\n)/);
  const kept = lines.filter((line) => !isUnwanted(asText(line).trim())).join('');
  const lineBreak = added.length > 0 && /[^\n]$/.test(kept) ? '\n' : '';
  return rewritten(
    path,
    file,
    Buffer.from(kept + lineBreak + added.map((key) => `${asBytes(key)}\n`).join(''), 'latin1'),
  );
}

/** A revoked key must not live on in the older file, and an sshd that reads only that file must get the new keys. */
function updateOlderFile({ draft, from, to }: Planning, { user, ownKeys }: AccountRecord, path: string): void {
  const state = draft.stat(path)?.kind === 'file' ? draft.stateAt(path) : undefined;
  if (state?.kind !== 'file') return;
  const [present, wanted] = [keysIn(draft, path), keysOf(to, user)];
  const isStale = (line: string): boolean => isKey(line) && !ownKeys.includes(line) && !wanted.includes(line);
  const inUse = present.some((key) => keysOf(from, user).includes(key) && !ownKeys.includes(key));
  const added = inUse ? wanted.filter((key) => isKey(key) && !present.includes(key)) : [];
  if (added.length === 0 && !present.some(isStale)) return;
  draft.set(path, editKeys(draft.resolve(path), state, isStale, added));
}

/** In a file that is the user's own, only the lines that a config added ever go. */
function leaveSharedFile({ draft, from }: Planning, record: AccountRecord): void {
  const { user, ownKeys, sharedFile } = record;
  record.sharedFile = undefined;
  const state = sharedFile && draft.stateAt(sharedFile.path);
  if (!sharedFile || state?.kind !== 'file') return;
  const isOurs = (line: string): boolean => keysOf(from, user).includes(line) && !ownKeys.includes(line);
  const left = editKeys(draft.resolve(sharedFile.path), state, isOurs, []);
  draft.set(sharedFile.path, left.contents.length === 0 && sharedFile.created ? ABSENT : left);
  record.ownKeys = keysIn(draft, sharedFile.path);
}

function joinSharedFile(planning: KeyPlanning, record: AccountRecord, path: string): void {
  const { draft, to, users } = planning;
  refuseLinks(planning, record.user, path);
  const user = users.findOrAssume(record.user);
  const state = draft.stateAt(path);
  if (state.kind !== 'file' && state.kind !== 'absent') {
    throw new UpdateError('PathConflict', `${path}, where sshd reads the keys of ${record.user}, is not a plain file`, {
      hint: 'Make it one on the node.',
    });
  }
  if (to.entries.has(path)) return;
  if (isOversized(draft, path))
    throw new UpdateError('PathConflict', tooLarge(path), { hint: 'Shorten it on the node.' });
  const added = keysOf(to, record.user).filter((key) => isKey(key) && !keysIn(draft, path).includes(key));
  const fresh = fileState(added.map((key) => `${key}\n`).join(''), KEY_FILE_MODE, user);
  draft.set(path, state.kind === 'file' ? editKeys(draft.resolve(path), state, () => false, added) : fresh);
  record.sharedFile = { path, created: state.kind === 'absent' };
}

function release(planning: Planning): AccountRecord[] {
  const { node, from, to, users, ledger } = planning;
  const names = new Set([...from.accounts.keys(), ...to.accounts.keys()]);
  ledger.accounts = recordAccounts(node.files, users, ledger, from, [...names]);
  for (const record of ledger.accounts) {
    if (!isDeepStrictEqual(from.accounts.get(record.user), to.accounts.get(record.user))) record.managed = true;
  }
  const records = ledger.accounts.filter((record) => needsKeyWork(planning, record));
  for (const record of records.filter(({ user, wroteKeys }) => wroteKeys || keysOf(from, user).length > 0)) {
    const { managed, older } = keyFilesOf(users.findOrAssume(record.user));
    refuseLinks(planning, record.user, managed);
    restoreOriginal(planning, managed);
    refuseLinks(planning, record.user, record.sharedFile?.path ?? older);
    if (record.sharedFile) leaveSharedFile(planning, record);
    else updateOlderFile(planning, record, older);
    record.wroteKeys = false;
  }
  return records;
}

/** The directories in a home are its user's. One that a config declares, or one above the home, is left as it is. */
function openWayTo({ to, users, draft }: KeyPlanning, name: string, keyFile: string): void {
  const { uid, gid, home } = users.findOrAssume(name);
  for (const path of parentsOf(keyFile).filter(
    (each) => isWithin(each, home) && home !== '/' && !to.entries.has(each),
  )) {
    const real = draft.resolve(path, true);
    const stat = draft.stat(real);
    if (stat?.kind !== 'directory' || users.may(name, 'search', stat)) continue;
    draft.set(real, { kind: 'directory', uid, gid, mode: stat.mode | 0o700 });
  }
}

function claim(planning: KeyPlanning, records: AccountRecord[]): void {
  const { to, users, draft } = planning;
  for (const record of records.filter(({ user }) => keysOf(to, user).length > 0)) {
    const user = users.findOrAssume(record.user);
    const { managed } = keyFilesOf(user);
    refuseLinks(planning, record.user, managed);
    if (to.entries.has(managed)) {
      throw new UpdateError('PathConflict', `${managed} is both a file of the config and where its SSH keys go`);
    }
    saveOriginal(planning, managed);
    const text = `${keysOf(to, record.user).join('\n')}\n`;
    draft.makeParents(user.home);
    draft.set(managed, fileState(text, KEY_FILE_MODE, user), { uid: user.uid, gid: user.gid, mode: 0o700 });
    const read = sshdKeyFile(draft, record.user, user);
    if (read && read !== managed) joinSharedFile(planning, record, read);
    openWayTo(planning, record.user, managed);
    record.wroteKeys = true;
  }
}

export const keys: Claim<AccountRecord[]> = {
  ...{ release, claim, verify: checkAccounts, paths: keyPaths, readBack: askAboutKeys },
  /** For a user that the update itself has made, as through sysusers.d. */
  async catchUp({ files, log }, to, after, write) {
    const users = new Users(files);
    const arrived = after.accounts
      .filter(({ user, awaitsUser }) => awaitsUser && users.find(user))
      .map(({ user }) => user);
    if (arrived.length === 0) return;
    const ledger = { originals: {}, stock: [], inPlace: {}, waiting: [], ...structuredClone(after) };
    const records = recordAccounts(files, users, ledger, emptyDisk(), arrived).map((record) => ({
      ...record,
      awaitsUser: undefined,
    }));
    const draft = new Draft(files, { ...PLAIN_DIRECTORY, ...users.root }, ledger.created);
    try {
      claim({ to, users, draft, ledger, edited: new Set(), warnings: [] }, records);
    } catch (error) {
      return log.warn({ error: messageOf(error) }, 'the keys of a new user are left out');
    }
    const accounts = [...ledger.accounts.filter(({ user }) => !arrived.includes(user)), ...records];
    Object.assign(after, { ...ledger, accounts, created: [...draft.created] });
    await write(draft.steps());
  },
  async adopt({ files }, disk, ledger) {
    ledger.accounts = recordAccounts(files, new Users(files), ledger, disk, [...disk.accounts.keys()]);
  },
};
