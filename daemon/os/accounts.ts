/** Users and groups, and where their SSH keys and passwords are kept. */
import { posix } from 'node:path';
import type { Owner } from '../../shared/disk/model.js';
import { SHADOW_FILE } from '../../shared/disk/paths.js';
import { errorCode } from '../../shared/errors.js';
import type { Files, Host, Ownership, Stat, Tree } from '../host/host.js';
import type { PasswordChange } from '../records/journal.js';
import { commandFailure } from './command.js';
import { globMatches } from './unit-links.js';

const SSHD_CONFIG = '/etc/ssh/sshd_config';

export interface User extends Ownership {
  home: string;
}

/** The fields of each line, by the name in the first. CoreOS keeps its system accounts under /usr/lib. */
function readDatabase(files: Files, name: string): Map<string, string[]> {
  const lines = [`/etc/${name}`, `/usr/lib/${name}`].flatMap((path) => files.read(path)?.toString().split('\n') ?? []);
  const rows = lines.map((line) => line.split(':')).filter((fields) => /^\d+$/.test(fields[2] ?? ''));
  return new Map(rows.reverse().map((fields) => [fields[0] ?? '', fields]));
}

/** The users and groups of a root, as its own files name them. */
export class Users {
  private readonly files: Files;
  private readonly passwd: Map<string, string[]>;
  private readonly groups: Map<string, string[]>;

  constructor(files: Files) {
    this.files = files;
    this.passwd = readDatabase(files, 'passwd');
    this.groups = readDatabase(files, 'group');
  }

  find(name: string): User | undefined {
    const [, , uid, gid, , home] = this.passwd.get(name) ?? [];
    if (uid === undefined) return undefined;
    return { uid: Number(uid), gid: Number(gid ?? uid), home: home?.startsWith('/') ? home : `/home/${name}` };
  }

  /** For a user that the root lacks, the usual home directory, owned by root. */
  findOrAssume(name: string): User {
    return this.find(name) ?? { ...this.root, home: name === 'root' ? '/root' : `/home/${name}` };
  }

  get root(): Ownership {
    return { uid: this.idOf('user', {}) ?? 0, gid: this.idOf('group', {}) ?? 0 };
  }

  /** Undefined for an unknown name. A root with no such list at all is not an OS yet, and there core means root. */
  idOf(kind: 'user' | 'group', { id, name = 'root' }: Owner): number | undefined {
    if (id !== undefined) return id;
    const database = kind === 'user' ? this.passwd : this.groups;
    const found = database.get(name)?.[2];
    if (found !== undefined) return Number(found);
    if (kind === 'group' && database.size === 0 && this.passwd.has(name)) return this.find(name)?.gid;
    return name === 'root' || (name === 'core' && database.size === 0) ? 0 : undefined;
  }

  /** Going by the mode alone, since an ACL cannot be read from here. */
  may(name: string, access: 'read' | 'search', stat: Stat): boolean {
    const { uid, gid } = this.findOrAssume(name);
    const isMember = [...this.groups.values()].some(
      ([, , id, members = '']) => Number(id) === stat.gid && members.split(',').includes(name),
    );
    const isOwner = stat.uid === uid || stat.uid === this.files.unprivileged?.uid;
    const shift = isOwner ? 6 : stat.gid === gid || isMember ? 3 : 0;
    return uid === 0 || ((stat.mode >> shift) & (access === 'read' ? 4 : 1)) !== 0;
  }

  /** Its own files pass for a process that cannot give them away. */
  owns(owner: Ownership, { uid, gid }: Stat): boolean {
    return (uid === owner.uid && gid === owner.gid) || uid === this.files.unprivileged?.uid;
  }
}

/** The file that the daemon writes, and the one that older releases wrote and that people add to. */
export function keyFilesOf({ home }: User): { managed: string; older: string } {
  return { managed: `${home}/.ssh/authorized_keys.d/ignition`, older: `${home}/.ssh/authorized_keys` };
}

/** The lines of sshd's config that apply to every user, with each Include in its place. */
function sshdLines(tree: Tree, path: string, depth = 0): string[][] {
  const lines = (tree.read(path)?.toString().split('\n') ?? []).map((line) => line.trim().split(/[\s=]+/));
  const end = lines.findIndex(([keyword = '']) => keyword.toLowerCase() === 'match');
  return (end < 0 ? lines : lines.slice(0, end)).flatMap(([keyword = '', ...values]) => {
    if (keyword.toLowerCase() !== 'include' || depth > 8) return [[keyword.toLowerCase(), ...values]];
    return values.flatMap((value) => {
      const { dir, base } = posix.parse(posix.resolve('/etc/ssh', value));
      const names = tree.list(dir).filter((name) => globMatches(base, name));
      return names.sort().flatMap((name) => sshdLines(tree, `${dir}/${name}`, depth + 1));
    });
  });
}

/**
 * Where sshd looks for a user's keys: the daemon's own file if it can, as on CoreOS, and otherwise the first that is that
 * user's alone. Undefined if there is none. The first setting counts; see sshd_config(5).
 */
export function sshdKeyFile(tree: Tree, name: string, user: User): string | undefined {
  const { managed } = keyFilesOf(user);
  if (!tree.stat(SSHD_CONFIG)) return managed;
  const lines = sshdLines(tree, SSHD_CONFIG);
  const setting = (keyword: string): string[] | undefined => lines.find(([each]) => each === keyword)?.slice(1);
  if (setting('authorizedkeyscommand')?.[0]?.endsWith('/ssh-key-dir')) return managed;
  const tokens: Record<string, string> = { h: user.home, u: name, U: String(user.uid), '%': '%' };
  const paths = (setting('authorizedkeysfile') ?? ['.ssh/authorized_keys'])
    .map((pattern) => pattern.replaceAll('"', '').replace(/^~\//, ''))
    .filter((pattern) => pattern !== 'none' && (!pattern.startsWith('/') || /%[huU]/.test(pattern)))
    .map((pattern) =>
      posix.resolve(
        user.home,
        pattern.replace(/%(.)/g, (whole, key: string) => tokens[key] ?? whole),
      ),
    );
  return paths.some((path) => globMatches(path, managed)) ? managed : paths.find((path) => !/[*?]/.test(path));
}

export const isKey = (line: string): boolean => line !== '' && !line.startsWith('#');

/** A link is not followed: the user may make one, to a file that is not theirs. */
export function keysIn(tree: Tree, path: string): string[] {
  if (tree.stat(path)?.kind !== 'file') return [];
  const lines = tree.read(path)?.toString().split('\n') ?? [];
  return lines.map((line) => line.trim()).filter(isKey);
}

/** No password matches it, and SSH keys still work. */
export const LOCKED = '*';

export const isLockMark = (hash: string): boolean => /^[*!]+$/.test(hash);

/** Undefined if the user has no line, or this process may not look. */
export function passwordHashOf(tree: Tree, user: string): string | undefined {
  try {
    const lines = tree.read(SHADOW_FILE)?.toString().split('\n');
    return lines?.find((line) => line.startsWith(`${user}:`))?.split(':')[1];
  } catch (error) {
    if (errorCode(error) === 'EACCES') return undefined;
    throw error;
  }
}

export function withPasswordHash(shadow: string, user: string, hash: string): string {
  const edit = (line: string): string => (line.startsWith(`${user}:`) ? line.split(':').with(1, hash).join(':') : line);
  return shadow.split('\n').map(edit).join('\n');
}

/** The hash goes by standard input, and what the command says is dropped, as it may repeat it. */
export async function setPasswords(
  { files, run }: Host,
  changes: PasswordChange[],
  side: 'before' | 'after',
): Promise<void> {
  for (const change of changes) {
    if (!run || passwordHashOf(files, change.user) === change[side]) continue;
    const argv = ['chpasswd', '--encrypted'];
    const result = await run(argv, `${change.user}:${change[side]}\n`);
    if (result.exitCode !== 0)
      throw commandFailure('PasswordChangeFailed', argv, { ...result, stdout: '', stderr: '' });
  }
}
