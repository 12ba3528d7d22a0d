import { isUtf8 } from 'node:buffer';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { errorCode } from '../../shared/errors.js';
import { STATE_DIRECTORY, TEMPORARY_NAME } from '../paths.js';
import type { Attributes, Files, Ownership, Stat, Volume } from './host.js';
import { lockDirectory } from './lock.js';
import { isExposed, resolveLinks } from './resolve.js';
import { watchPaths } from './watch.js';

const { O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_DIRECTORY } = fs.constants;
const { S_IRUSR, S_IWUSR, W_OK } = fs.constants;
const IS_LINUX = process.platform === 'linux';
const fsync = promisify(fs.fsync);

function unlessMissing<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (errorCode(error) === 'ENOTDIR' || errorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}

function statAt(real: string): Stat | undefined {
  const stats = unlessMissing(() => fs.lstatSync(real, { throwIfNoEntry: false }));
  if (!stats) return undefined;
  const common = {
    mode: stats.mode & 0o7777,
    uid: stats.uid,
    gid: stats.gid,
    size: stats.size,
    changedAt: stats.ctimeMs,
  };
  if (!stats.isSymbolicLink())
    return { kind: stats.isFile() ? 'file' : stats.isDirectory() ? 'directory' : 'special', ...common };
  const bytes = fs.readlinkSync(real, 'buffer');
  return {
    kind: 'link',
    ...common,
    target: bytes.toString(),
    ...(!isUtf8(bytes) && { rawTarget: bytes.toString('base64') }),
  };
}

const open = (real: string, flags: number): number => fs.openSync(real, flags | O_NOFOLLOW | O_NONBLOCK, 0o600);

function closing<T>(descriptor: number, use: (descriptor: number) => T): T {
  try {
    return use(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Stands in for openat, which Node lacks: the name that `use` gets leads to the open directory, whatever is renamed. */
function inDirectory<T>(real: string, use: (directory: string) => T): T {
  let pinned = real;
  try {
    return closing(open(real, O_RDONLY | O_DIRECTORY), (descriptor) => {
      if (IS_LINUX) pinned = `/proc/self/fd/${descriptor}`;
      if (fs.realpathSync.native(pinned) === real) return use(pinned);
      throw Object.assign(new Error(`ENOTDIR: ${real} is behind a link that a user could have made`), {
        code: 'ENOTDIR',
      });
    });
  } catch (error) {
    const code = pinned === real && errorCode(error) === 'ELOOP' ? 'ENOTDIR' : errorCode(error);
    throw Object.assign(error as Error, {
      code,
      message: (error as Error).message.replaceAll(`${pinned}/`, `${real}/`),
    });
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
  /** Each directory without links, and whether users can change it. Forgotten at the next `await`, and on a change. */
  private readonly directories = new Map<string, { resolved: string; exposed: boolean }>();
  /** A running node has a cp of its own. */
  private readonly isRunning: boolean;

  constructor(root: string, isRunning = false) {
    this.isRunning = isRunning;
    this.prefix = fs.realpathSync(root).replace(/\/$/, '');
  }

  resolve(path: string, followLast = false): string {
    const cut = path.lastIndexOf('/');
    const name = path.slice(cut + 1);
    if (name === '' || name === '.' || name === '..') return this.walk(path);
    const resolved = `${this.directory(path.slice(0, cut)).resolved}/${name}`;
    return followLast && this.stat(resolved)?.kind === 'link' ? this.walk(resolved) : resolved;
  }

  stat(path: string): Stat | undefined {
    return unlessMissing(() => this.at(path, statAt));
  }

  read(path: string, insist = false): Buffer | undefined {
    const file = this.resolve(path, true);
    const stat = this.stat(file);
    if (stat?.kind !== 'file') return undefined;
    const isShutOut = insist && stat.uid === this.unprivileged?.uid && (stat.mode & S_IRUSR) === 0;
    if (isShutOut) this.at(file, (real) => fs.chmodSync(real, stat.mode | S_IRUSR));
    try {
      return this.withOpen(file, O_RDONLY, (descriptor) => fs.readFileSync(descriptor));
    } finally {
      if (isShutOut) this.at(file, (real) => fs.chmodSync(real, stat.mode));
    }
  }

  list(path: string): string[] {
    return unlessMissing(() => this.within(path, (real) => fs.readdirSync(`${real}/`))) ?? [];
  }

  sameFile(path: string, other: string): boolean {
    if (!this.stat(path) || !this.stat(other)) return false;
    const [a, b] = [path, other].map((each) => this.at(each, (real) => fs.lstatSync(real, { bigint: true })));
    return a?.ino === b?.ino && a?.dev === b?.dev;
  }

  create(path: string, contents: Buffer, attributes: Attributes, tail: Buffer[] = []): void {
    this.withOpen(path, O_WRONLY | O_CREAT | O_EXCL, (descriptor) => {
      for (const part of [contents, ...tail]) fs.writeFileSync(descriptor, part);
      this.applyAttributes(path, descriptor, attributes);
    });
  }

  overwrite(path: string, contents: Buffer): void {
    this.withOpen(path, O_WRONLY, (descriptor) => {
      fs.writeFileSync(descriptor, contents);
      fs.ftruncateSync(descriptor, contents.length);
    });
  }

  makeDirectory(path: string, attributes: Attributes): void {
    this.at(path, (real) => fs.mkdirSync(real, 0o700));
    this.setAttributes(path, attributes);
  }

  symlink(path: string, target: string | Buffer, owner: Ownership): void {
    const { uid, gid } = this.unprivileged ?? owner;
    this.at(path, (real) => {
      this.directories.clear();
      fs.symlinkSync(target, real);
      fs.lchownSync(real, uid, gid);
    });
  }

  hardLink(path: string, target: string): void {
    this.at(target, (existing) => this.at(path, (real) => fs.linkSync(existing, real)));
    this.directories.clear();
  }

  setAttributes(path: string, attributes: Attributes): void {
    this.withOpen(path, O_RDONLY, (descriptor) => this.applyAttributes(path, descriptor, attributes));
    this.directories.clear();
  }

  /** Node has no call for extended attributes, so this takes GNU cp. It is handed both ends open, and no path. */
  copyExtendedAttributes(from: string, to: string): void {
    const [source, { mode = 0, kind } = {}] = [this.stat(from), this.stat(to)];
    if (!IS_LINUX || (this.unprivileged && ((source?.mode ?? 0) & S_IRUSR) === 0)) return;
    const ends = [3, 4].map((descriptor) => `/proc/self/fd/${descriptor}${kind === 'directory' ? '/.' : ''}`);
    const copy = ['cp', '--attributes-only', '--preserve=mode,xattr', '-RHT', '--', ...ends];
    const [command = '', ...args] = this.isRunning ? confined(this.prefix, copy) : copy;
    // A user other than root must be allowed to open it. chmod, unlike chown, leaves file capabilities alone.
    if (this.unprivileged) this.at(to, (real) => fs.chmodSync(real, mode | S_IRUSR | S_IWUSR));
    const { status, stderr, error } = this.withOpen(from, O_RDONLY, (first) =>
      this.withOpen(to, O_RDONLY, (second) => {
        const result = spawnSync(command, args, {
          encoding: 'utf8',
          stdio: ['ignore', 'ignore', 'pipe', first, second],
        });
        fs.fchmodSync(second, mode);
        return result;
      }),
    );
    if (status !== 0)
      throw new Error(`cannot keep the extended attributes of ${from}: ${error?.message ?? stderr.trim()}`);
  }

  rename(from: string, to: string): void {
    this.at(from, (source) => this.at(to, (destination) => fs.renameSync(source, destination)));
    this.directories.clear();
  }

  remove(path: string): boolean {
    const kind = this.stat(path)?.kind;
    if (kind) this.at(path, kind === 'directory' ? fs.rmdirSync : fs.unlinkSync);
    if (kind !== 'file') this.directories.clear();
    return kind !== undefined;
  }

  async sync(path: string): Promise<void> {
    const descriptor = this.at(this.resolve(path, true), (real) => open(real, O_RDONLY));
    await fsync(descriptor).finally(() => fs.closeSync(descriptor));
  }

  writeError(path: string): string | undefined {
    try {
      const resolved = this.resolve(path, true);
      this.at(resolved, (real) => fs.accessSync(real, W_OK));
      // access() passes an append-only file. Access mode 3 has open() check for writing, and opens for nothing: see open(2).
      if (IS_LINUX && this.stat(resolved)?.kind === 'file') this.withOpen(resolved, O_WRONLY | O_RDWR, () => undefined);
      return undefined;
    } catch (error) {
      return errorCode(error);
    }
  }

  volume(path: string): Volume {
    const real = this.prefix + this.resolve(path, true);
    const { bavail, bfree, bsize, blocks } = fs.statfsSync(real);
    // Some filesystems, such as ramfs, report no size at all.
    const freeBytes = blocks === 0 ? Number.POSITIVE_INFINITY : (this.unprivileged ? bavail : bfree) * bsize;
    return { device: fs.lstatSync(real).dev, freeBytes };
  }

  watch(paths: () => string[], onChange: () => void): () => void {
    return watchPaths(() => paths().map((path) => this.prefix + this.resolve(path)), onChange);
  }

  lock(): ReturnType<Files['lock']> {
    // A root with no /run is not given one.
    const hasRun = this.stat(this.resolve('/run', true))?.kind === 'directory';
    return lockDirectory(this.prefix + this.resolve(hasRun ? '/run' : STATE_DIRECTORY, true));
  }

  /** The owner comes first, and only if it differs, since chown clears the setuid bit and file capabilities. */
  private applyAttributes(path: string, descriptor: number, attributes: Attributes): void {
    const { uid, gid } = this.unprivileged ?? attributes;
    const present = fs.fstatSync(descriptor);
    if (present.isFile() && present.nlink > 1 && this.directory(path.slice(0, path.lastIndexOf('/'))).exposed) {
      throw new Error(`${path} is a hard link that a user could have made`);
    }
    if (present.uid !== uid || present.gid !== gid) fs.fchownSync(descriptor, uid, gid);
    fs.fchmodSync(descriptor, attributes.mode);
  }

  /** Only to decide which links to follow, and which directories to hold open. */
  private readonly statOf = (resolved: string): Stat | undefined => statAt(this.prefix + resolved);

  private walk(path: string): string {
    return resolveLinks(path, true, this.statOf, this.unprivileged);
  }

  private directory(path: string): { resolved: string; exposed: boolean } {
    if (path === '') return { resolved: '', exposed: false };
    let known = this.directories.get(path);
    if (!known) {
      const resolved = this.resolve(path, true).replace(/\/$/, '');
      known = { resolved, exposed: isExposed(`${resolved}/${TEMPORARY_NAME}`, this.statOf, this.unprivileged) };
      if (this.directories.size === 0) queueMicrotask(() => this.directories.clear());
      this.directories.set(path, known);
    }
    return known;
  }

  /** Where a user could swap a directory for a link after it was checked, it is held open while `use` runs. */
  private within<T>(path: string, use: (real: string) => T): T {
    const { resolved, exposed } = this.directory(path);
    return exposed ? inDirectory(this.prefix + resolved, use) : use(this.prefix + resolved);
  }

  private at<T>(path: string, use: (real: string) => T): T {
    const resolved = this.resolve(path);
    const cut = resolved.lastIndexOf('/');
    return this.within(resolved.slice(0, cut), (directory) => use(directory + resolved.slice(cut)));
  }

  private withOpen<T>(path: string, flags: number, use: (descriptor: number) => T): T {
    return closing(
      this.at(path, (real) => open(real, flags)),
      use,
    );
  }
}

/** A command of the node's own. Without env, BusyBox's chroot would run its own applet of that name. */
export const confined = (root: string, argv: string[]): string[] =>
  root === '' || root === '/' ? argv : ['chroot', root, '/usr/bin/env', ...argv];
