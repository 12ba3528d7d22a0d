/** The parts of a disk that both specs describe in the same words. */
import { UserError } from '../errors.js';
import { decodeContents } from '../ignition/data-url.js';
import type { Resource, Spec3Directory, Spec3Link, StorageNode, User } from '../ignition/types.js';
import { CONFIG_LIMITS, MIB } from '../limits.js';
import type { Disk, DiskEntry, FileEntry, Owner } from './model.js';
import { argumentName, MASK_TARGET, nodePath, plainName, SYSTEMD_DIRECTORY } from './paths.js';

const FILE_MODE = 0o644;
const DIRECTORY_MODE = 0o755;

function ownerOf({ id, name }: Owner = {}): Owner {
  if (id !== undefined) return { id };
  return name ? { name } : {};
}

function placeOf({ path, user, group }: StorageNode): Pick<DiskEntry, 'path' | 'user' | 'group'> {
  return { path: nodePath(path), user: ownerOf(user), group: ownerOf(group) };
}

/** A later entry for a path replaces an earlier one. */
export function put(disk: Disk, entry: DiskEntry): void {
  disk.entries.set(entry.path, entry);
}

export type ReadBytes = (path: string, resource: Resource | undefined) => Buffer;

/** Decodes the files of one config, within the limit on them all. No source means an empty file. */
export function contentsReader(): ReadBytes {
  let room: number = CONFIG_LIMITS.decompressedBytes;
  return (path, resource) => {
    try {
      const bytes = resource?.source ? decodeContents(resource) : Buffer.alloc(0);
      if (resource?.compression) room -= bytes.length;
      if (room >= 0) return bytes;
      throw new UserError(
        `the files decompress to more than the limit of ${CONFIG_LIMITS.decompressedBytes / MIB} MiB`,
      );
    } catch (error) {
      throw error instanceof UserError ? new UserError(`${path}: ${error.message}`, error.hint) : error;
    }
  };
}

export function fileEntry(file: StorageNode & { mode?: number }, contents: Buffer): FileEntry {
  return { kind: 'file', ...placeOf(file), mode: file.mode ?? FILE_MODE, contents };
}

function unsaidOf({ mode, user, group }: StorageNode & { mode?: number }): NonNullable<DiskEntry['unsaid']> {
  const isEmpty = (owner?: Owner): boolean => owner?.id === undefined && !owner?.name;
  const isUnsaid = { mode: mode === undefined, user: isEmpty(user), group: isEmpty(group) };
  return (['mode', 'user', 'group'] as const).filter((field) => isUnsaid[field]);
}

/** A file with no source is only made to exist, with whichever of a mode and an owner it names. */
export function sourcelessEntry(file: StorageNode & { mode?: number }): FileEntry {
  return { ...fileEntry(file, Buffer.alloc(0)), unsaid: ['contents', ...unsaidOf(file)] };
}

export function putDirectories(disk: Disk, directories: Spec3Directory[] = []): void {
  for (const directory of directories) {
    const [mode, unsaid] = [directory.mode ?? DIRECTORY_MODE, unsaidOf(directory)];
    put(disk, { kind: 'directory', ...placeOf(directory), mode, ...(unsaid.length > 0 && { unsaid }) });
  }
}

export function putLinks(disk: Disk, links: Spec3Link[] = []): void {
  for (const link of links) {
    const { target, hard = false } = link;
    if (!target) throw new UserError(`${link.path}: the link has no target`);
    put(disk, { kind: 'link', ...placeOf(link), target, hard });
  }
}

export function unitPath(name: string, directory = SYSTEMD_DIRECTORY): string {
  return `${directory}/${argumentName(name, 'unit')}`;
}

export function dropinPath(unitFile: string, name: string): string {
  return `${unitFile}.d/${plainName(name, 'drop-in')}`;
}

export function textEntry(path: string, text = ''): FileEntry {
  return fileEntry({ path }, Buffer.from(text));
}

export function maskEntry(unit: string): DiskEntry {
  return { kind: 'link', path: unitPath(unit), user: {}, group: {}, target: MASK_TARGET, hard: false, unit };
}

/** Keys are united; the last password hash counts. */
export function putUsers(disk: Disk, users: User[] = []): void {
  for (const { name, sshAuthorizedKeys = [], passwordHash, shouldExist } of users) {
    if (shouldExist === false) continue;
    const account = disk.accounts.get(argumentName(name, 'user')) ?? { sshKeys: [] };
    // Keys pasted from a file come with a final newline, or several to an item.
    const keys = sshAuthorizedKeys.flatMap((item) => item.split('\n')).map((key) => key.trim());
    account.sshKeys = [...new Set([...account.sshKeys, ...keys.filter(Boolean)])];
    if (passwordHash) account.passwordHash = passwordHash;
    disk.accounts.set(name, account);
  }
}
