import type { Account, Disk } from '../../../shared/disk/model.js';
import { isWithin, sshKeysPath } from '../../../shared/disk/paths.js';
import type { Finding } from '../../contract.js';
import type { Files } from '../../host/host.js';
import { parentsOf } from '../../host/resolve.js';
import { familyOf } from '../../os/packaged.js';
import { askSshd } from '../../os/sshd.js';
import { Users } from '../../os/users.js';
import { isManaged } from '../../records/state.js';
import { type Inspection, mismatch, octal } from '../resource.js';
import { isKey, isOversized, keyFilesOf, keysIn, sshdKeyFile, sshdSettings, tooLarge } from './key-files.js';

export const KEY_FILE_MODE = 0o600;

function checkKeyFile({ tree, users, findings }: Inspection, name: string, path: string): void {
  const stat = tree.stat(path);
  if (stat?.kind !== 'file') return;
  if (stat.mode !== KEY_FILE_MODE) {
    findings.push(mismatch('mode', 'file', path, `mode ${octal(stat.mode)}, not ${octal(KEY_FILE_MODE)}`));
  }
  if (!users.owns(users.findOrAssume(name), stat)) {
    findings.push(mismatch('owner', 'file', path, `owner ${stat.uid}:${stat.gid}, not ${name}`));
  }
}

/** sshd reads the file as the user. Returns the first path on the way to it that shuts the user out. */
function obstacleTo({ tree, users }: Inspection, name: string, file: string): string | undefined {
  const real = tree.resolve(file);
  return [...parentsOf(real), real].find((path) => {
    const stat = tree.stat(path);
    return stat && !users.may(name, path === real ? 'read' : 'search', stat);
  });
}

/** With StrictModes, the first path from the file up to the home that another user owns or can write. */
function tooOpen({ tree, users }: Inspection, name: string, file: string): string | undefined {
  const user = users.findOrAssume(name);
  if (sshdSettings(tree, name, user)('strictmodes')?.[0] === 'no') return undefined;
  const [real, home] = [tree.resolve(file), tree.resolve(user.home, true)];
  return [real, ...parentsOf(real).filter((path) => !isWithin(real, home) || isWithin(path, home))].find((path) => {
    const stat = tree.stat(path);
    // Debian's sshd accepts a group that is the user's own.
    const writable = stat?.gid === user.gid && familyOf(tree) === 'debian' ? 0o002 : 0o022;
    return stat && (stat.mode & writable || (stat.uid !== 0 && !users.owns({ uid: user.uid, gid: stat.gid }, stat)));
  });
}

function leaveOut({ warnings, notInForce }: Inspection, user: string, reason: string): void {
  warnings.push(`the SSH keys of ${user} are left out: ${reason}`);
  notInForce.push({ path: sshKeysPath(user), message: `the SSH keys of ${user} are not in place: ${reason}` });
}

function checkKeys(inspection: Inspection, name: string, wanted: string[]): void {
  const { tree, users, state, findings } = inspection;
  const record = state.ledger.accounts.find(({ user }) => user === name);
  const { managed, older } = keyFilesOf(users.findOrAssume(name));
  const [managedKeys, olderKeys] = [keysIn(tree, managed), keysIn(tree, older)];
  // With no record of whose they are: upstream stopped minding the older file when it began to write the other.
  const ownKeys = record?.ownKeys ?? (tree.stat(managed) ? olderKeys : []);

  const read = sshdKeyFile(tree, name, users.findOrAssume(name));
  const shared = record?.sharedFile?.path;
  const inPlace = shared ? keysIn(tree, shared) : [...managedKeys, ...olderKeys];
  const lacking = wanted.filter((key) => !inPlace.includes(key));
  const unknown = (keys: string[]): string[] => keys.filter((key) => !wanted.includes(key));
  const report = (path: string, count: number, what: string): void => {
    const detail = `${count} ${count === 1 ? 'key' : 'keys'} of ${name} ${what}`;
    if (count > 0) findings.push(mismatch('sshKeys', 'file', path, detail));
  };
  for (const path of [managed, shared ?? older].filter((each) => isOversized(tree, each))) {
    findings.push(mismatch('sshKeys', 'file', path, tooLarge(path)));
  }
  report(shared ?? managed, lacking.length, 'missing');
  report(managed, unknown(managedKeys).length, 'not in the config');
  // A user adds keys of their own to the file that sshd reads.
  if (!shared) report(older, unknown(olderKeys).filter((key) => !ownKeys.includes(key)).length, 'not in the config');
  if (record?.wroteKeys) checkKeyFile(inspection, name, managed);
  if (findings.length > 0) return;
  if (read !== managed && !wanted.every((key) => read && keysIn(tree, read).includes(key))) {
    leaveOut(inspection, name, read ? `sshd reads ${read}, which lacks them` : 'sshd reads no file of that user');
    return;
  }
  const file = read === managed && !wanted.every((key) => managedKeys.includes(key)) ? older : (read ?? managed);
  const obstacle = obstacleTo(inspection, name, file);
  if (obstacle) report(file, wanted.length, `unusable, as ${name} may not read ${obstacle}`);
  const open = !obstacle && tooOpen(inspection, name, file);
  if (open) leaveOut(inspection, name, `sshd's StrictModes refuses them, as others own or can write ${open}`);
}

/** Upstream writes no keys for a user that the OS lacks. A root that is not running may yet be given the user. */
function leavesKeysOut({ node, tree, users, state }: Inspection, name: string): boolean {
  if (node.run) return true;
  const wroteKeys = state.ledger.accounts.some((record) => record.user === name && record.wroteKeys);
  const hasFiles = Object.values(keyFilesOf(users.findOrAssume(name))).some((path) => tree.stat(path));
  return users.find('root') !== undefined && !wroteKeys && !hasFiles;
}

function checkAccount(inspection: Inspection, name: string, { sshKeys }: Account): void {
  if (sshKeys.length === 0) return;
  const isUnknown = !inspection.users.find(name);
  if (isUnknown && leavesKeysOut(inspection, name)) {
    leaveOut(inspection, name, '/etc/passwd has no such user');
    return;
  }
  if (inspection.state.ledger.accounts.some(({ user, awaitsUser }) => user === name && awaitsUser)) {
    leaveOut(inspection, name, 'the user was made after the update. The next update, or mcfg repair, writes them');
    return;
  }
  if (isUnknown) inspection.warnings.push(`the SSH keys of ${name} belong to root: /etc/passwd has no such user`);
  checkKeys(inspection, name, sshKeys.filter(isKey));
}

export function checkAccounts(inspection: Inspection, disk: Disk): void {
  for (const [user, account] of disk.accounts) {
    if (!isManaged(inspection.state.ledger, user)) continue;
    const findings: Finding[] = [];
    checkAccount({ ...inspection, findings }, user, account);
    inspection.findings.push(...findings.map((finding) => ({ ...finding, user })));
  }
}

export function keyPaths(files: Files, { accounts }: Disk): string[] {
  const users = new Users(files);
  return [...accounts].flatMap(([name, { sshKeys }]) => {
    const user = users.findOrAssume(name);
    return sshKeys.length > 0 ? [...Object.values(keyFilesOf(user)), sshdKeyFile(files, name, user) ?? []].flat() : [];
  });
}

/** The files cannot tell all, such as a group that only LDAP knows. */
export async function askAboutKeys(inspection: Inspection, { accounts }: Disk): Promise<void> {
  const { node, tree, users, state, findings, notInForce } = inspection;
  for (const { user } of state.ledger.accounts.filter(({ wroteKeys }) => wroteKeys)) {
    const isFaulty =
      findings.some((each) => each.user === user) || notInForce.some(({ path }) => path === sshKeysPath(user));
    const settings = !isFaulty && (await askSshd(node, user));
    if (!settings) continue;
    const read = sshdKeyFile(tree, user, users.findOrAssume(user), (keyword) => settings.get(keyword));
    const present = read ? keysIn(tree, read) : [];
    if (settings.get('pubkeyauthentication')?.[0] === 'no')
      leaveOut(inspection, user, 'sshd has PubkeyAuthentication off');
    else if (!accounts.get(user)?.sshKeys.every((key) => !isKey(key) || present.includes(key)))
      leaveOut(inspection, user, `sshd -T says that it reads ${read ?? 'no file of that user'}`);
  }
}
