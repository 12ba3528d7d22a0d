import type { Owner } from '../../shared/disk/model.js';
import type { Files, Ownership, Stat } from '../host/host.js';

export interface User extends Ownership {
  home: string;
  groups: string[];
}

/** The fields of each line, by the name in the first. CoreOS keeps its system accounts under /usr/lib. */
export function readDatabase(files: Files, name: string): Map<string, string[]> {
  const lines = [`/etc/${name}`, `/usr/lib/${name}`].flatMap((path) => files.read(path)?.toString().split('\n') ?? []);
  const rows = lines.map((line) => line.split(':')).filter((fields) => /^\d+$/.test(fields[2] ?? ''));
  return new Map(rows.reverse().map((fields) => [fields[0] ?? '', fields]));
}

/** The users and groups of a root, as its own files name them. */
export class Users {
  /** Tells a user or group that the update has yet to make. Until then, root stands in for it as an owner. */
  isExpected = (_name: string): boolean => false;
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
    const groups = [...this.groups].flatMap(([group, [, , id, members = '']]) =>
      id === gid || members.split(',').includes(name) ? group : [],
    );
    return { uid: Number(uid), gid: Number(gid ?? uid), groups, home: home?.startsWith('/') ? home : `/home/${name}` };
  }

  /** For a user that the root lacks, the usual home directory, owned by root. */
  findOrAssume(name: string): User {
    return this.find(name) ?? { ...this.root, groups: [], home: name === 'root' ? '/root' : `/home/${name}` };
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
    return name === 'root' || this.isExpected(name) || (name === 'core' && database.size === 0) ? 0 : undefined;
  }

  /** Going by the mode alone, since an ACL cannot be read from here. */
  may(name: string, access: 'read' | 'search', stat: Stat): boolean {
    const { uid, gid, groups } = this.findOrAssume(name);
    const isMember = groups.some((group) => this.idOf('group', { name: group }) === stat.gid);
    const isOwner = stat.uid === uid || stat.uid === this.files.unprivileged?.uid;
    const shift = isOwner ? 6 : stat.gid === gid || isMember ? 3 : 0;
    return uid === 0 || ((stat.mode >> shift) & (access === 'read' ? 4 : 1)) !== 0;
  }

  /** Its own files pass for a process that cannot give them away. */
  owns(owner: Ownership, { uid, gid }: Stat): boolean {
    return (uid === owner.uid && gid === owner.gid) || uid === this.files.unprivileged?.uid;
  }
}
