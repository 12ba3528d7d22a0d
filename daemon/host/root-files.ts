import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { errorCode } from '../../shared/errors.js';
import { STATE_DIRECTORY } from '../paths.js';
import type { Attributes, Files, Ownership, Stat, Volume } from './host.js';
import { lockDirectory } from './lock.js';
import { resolveLinks } from './resolve.js';
import { watchPaths } from './watch.js';

const { O_RDONLY, O_WRONLY, O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK, S_IRUSR, S_IWUSR, W_OK } = fs.constants;
const fsync = promisify(fs.fsync);

function lstat(real: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(real, { throwIfNoEntry: false });
  } catch (error) {
    if (errorCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

function kindOf(stats: fs.Stats): Stat['kind'] {
  if (stats.isFile()) return 'file';
  if (stats.isDirectory()) return 'directory';
  return stats.isSymbolicLink() ? 'link' : 'special';
}

function withOpen<T>(real: string, flags: number, use: (descriptor: number) => T): T {
  const descriptor = fs.openSync(real, flags | O_NOFOLLOW | O_NONBLOCK, 0o600);
  try {
    return use(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

function unprivilegedUser(): Ownership | undefined {
  const uid = process.geteuid?.() ?? 0;
  return uid === 0 ? undefined : { uid, gid: process.getegid?.() ?? 0 };
}

/** Real files under a root. Only `sync` waits for the disk; the other calls cost less than a trip to the thread pool. */
export class RootFiles implements Files {
  readonly unprivileged = unprivilegedUser();
  /** Empty for `/`. */
  private readonly prefix: string;
  /** Where each directory really is. Forgotten at the next `await`, and whenever a link may have come or gone. */
  private readonly directories = new Map<string, string>();

  /** A running node has a cp of its own. */
  private readonly isRunning: boolean;

  constructor(root: string, isRunning = false) {
    this.isRunning = isRunning;
    this.prefix = fs.realpathSync(root).replace(/\/$/, '');
  }

  resolve(path: string, followLast = false): string {
    return (followLast ? this.follow(path).real : this.real(path)).slice(this.prefix.length);
  }

  stat(path: string): Stat | undefined {
    const real = this.real(path);
    const stats = lstat(real);
    if (!stats) return undefined;
    const kind = kindOf(stats);
    const target = kind === 'link' ? fs.readlinkSync(real) : undefined;
    return { kind, mode: stats.mode & 0o7777, uid: stats.uid, gid: stats.gid, size: stats.size, target };
  }

  read(path: string, insist = false): Buffer | undefined {
    const { real, stats } = this.follow(path);
    if (!stats?.isFile()) return undefined;
    const isShutOut = insist && stats.uid === this.unprivileged?.uid && (stats.mode & S_IRUSR) === 0;
    if (isShutOut) fs.chmodSync(real, stats.mode | S_IRUSR);
    try {
      return withOpen(real, O_RDONLY, (descriptor) => fs.readFileSync(descriptor));
    } finally {
      if (isShutOut) fs.chmodSync(real, stats.mode);
    }
  }

  list(path: string): string[] {
    const { real, stats } = this.follow(path);
    return stats?.isDirectory() ? fs.readdirSync(real) : [];
  }

  sameFile(path: string, other: string): boolean {
    if (!this.stat(path) || !this.stat(other)) return false;
    const [a, b] = [path, other].map((each) => fs.lstatSync(this.real(each), { bigint: true }));
    return a?.ino === b?.ino && a?.dev === b?.dev;
  }

  create(path: string, contents: Buffer, attributes: Attributes): void {
    withOpen(this.real(path), O_WRONLY | O_CREAT | O_EXCL, (descriptor) => {
      fs.writeFileSync(descriptor, contents);
      this.applyAttributes(descriptor, attributes);
    });
  }

  overwrite(path: string, contents: Buffer): void {
    withOpen(this.real(path), O_WRONLY, (descriptor) => {
      fs.writeFileSync(descriptor, contents);
      fs.ftruncateSync(descriptor, contents.length);
    });
  }

  makeDirectory(path: string, attributes: Attributes): void {
    fs.mkdirSync(this.real(path), 0o700);
    this.setAttributes(path, attributes);
  }

  symlink(path: string, target: string, owner: Ownership): void {
    const real = this.real(path);
    const { uid, gid } = this.unprivileged ?? owner;
    this.directories.clear();
    fs.symlinkSync(target, real);
    fs.lchownSync(real, uid, gid);
  }

  hardLink(path: string, target: string): void {
    fs.linkSync(this.real(target), this.real(path));
    this.directories.clear();
  }

  setAttributes(path: string, attributes: Attributes): void {
    withOpen(this.real(path), O_RDONLY, (descriptor) => this.applyAttributes(descriptor, attributes));
  }

  /** Node has no call for extended attributes, so this takes GNU cp. */
  copyExtendedAttributes(from: string, to: string): void {
    if (process.platform !== 'linux') return;
    const mode = fs.lstatSync(this.real(to)).mode & 0o7777;
    const isConfined = this.isRunning && this.prefix !== '';
    const paths = [from, to].map((path) => (isConfined ? this.resolve(path) : this.real(path)));
    const copy = ['cp', '--attributes-only', '--preserve=mode,xattr', '-RT', '--', ...paths];
    const [command = '', ...args] = isConfined ? ['chroot', this.prefix, ...copy] : copy;
    // A user other than root must be allowed to open it. chmod, unlike chown, leaves file capabilities alone.
    if (this.unprivileged) fs.chmodSync(this.real(to), mode | S_IWUSR);
    const { status, stderr, error } = spawnSync(command, args, { encoding: 'utf8' });
    fs.chmodSync(this.real(to), mode);
    const isShutOut = this.unprivileged && (fs.lstatSync(this.real(from)).mode & S_IRUSR) === 0;
    if (status === 0 || isShutOut) return;
    throw new Error(`cannot keep the extended attributes of ${from}: ${error?.message ?? stderr.trim()}`);
  }

  rename(from: string, to: string): void {
    fs.renameSync(this.real(from), this.real(to));
    this.directories.clear();
  }

  remove(path: string): boolean {
    const real = this.real(path);
    const stats = lstat(real);
    if (stats?.isDirectory()) fs.rmdirSync(real);
    else if (stats) fs.unlinkSync(real);
    if (stats?.isSymbolicLink()) this.directories.clear();
    return stats !== undefined;
  }

  async sync(path: string): Promise<void> {
    const descriptor = fs.openSync(this.follow(path).real, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    try {
      await fsync(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
  }

  writeError(path: string): string | undefined {
    try {
      fs.accessSync(this.follow(path).real, W_OK);
      return undefined;
    } catch (error) {
      return errorCode(error);
    }
  }

  volume(path: string): Volume {
    const { real, stats } = this.follow(path);
    const { bavail, bfree, bsize, blocks } = fs.statfsSync(real);
    // Some filesystems, such as ramfs, report no size at all.
    const freeBytes = blocks === 0 ? Number.POSITIVE_INFINITY : (this.unprivileged ? bavail : bfree) * bsize;
    return { device: stats?.dev ?? 0, freeBytes };
  }

  watch(paths: () => string[], onChange: () => void): () => void {
    return watchPaths(() => paths().map((path) => this.real(path)), onChange);
  }

  lock(): ReturnType<Files['lock']> {
    // A root with no /run is not given one.
    const run = this.follow('/run');
    return lockDirectory(run.stats?.isDirectory() ? run.real : this.follow(STATE_DIRECTORY).real);
  }

  /** The owner comes first, since changing it clears the setuid and setgid bits. */
  private applyAttributes(descriptor: number, attributes: Attributes): void {
    const { uid, gid } = this.unprivileged ?? attributes;
    fs.fchownSync(descriptor, uid, gid);
    fs.fchmodSync(descriptor, attributes.mode);
  }

  private walk(path: string): string {
    return resolveLinks(path, true, (resolved) => {
      const real = this.prefix + resolved;
      return lstat(real)?.isSymbolicLink() ? fs.readlinkSync(real) : undefined;
    });
  }

  private real(path: string): string {
    const cut = path.lastIndexOf('/');
    const name = path.slice(cut + 1);
    if (name === '' || name === '.' || name === '..') return this.prefix + this.walk(path);
    return `${cut > 0 ? this.realDirectory(path.slice(0, cut)) : this.prefix}/${name}`;
  }

  private realDirectory(path: string): string {
    let real = this.directories.get(path);
    if (real === undefined) {
      real = this.follow(path).real.replace(/\/$/, '');
      if (this.directories.size === 0) queueMicrotask(() => this.directories.clear());
      this.directories.set(path, real);
    }
    return real;
  }

  private follow(path: string): { real: string; stats: fs.Stats | undefined } {
    const real = this.real(path);
    const stats = lstat(real);
    if (!stats?.isSymbolicLink()) return { real, stats };
    const end = this.prefix + this.walk(real.slice(this.prefix.length));
    return { real: end, stats: lstat(end) };
  }
}
