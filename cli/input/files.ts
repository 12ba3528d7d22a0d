import { createHash } from 'node:crypto';
import { createReadStream, type Dirent, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import picomatch from 'picomatch';
import { attempt, errorCode, messageOf, UserError } from '../../shared/errors.js';
import { MIB } from '../../shared/limits.js';
import { type Decoded, decodeText, readUpTo } from '../../shared/text.js';

export const STDIN = '-';
export const MAX_FILE_BYTES = 256 * MIB;
export const MAX_TOTAL_BYTES = 1024 * MIB;
export const SIZE_LIMITS = `${MAX_FILE_BYTES / MIB} MiB for a file, or ${MAX_TOTAL_BYTES / MIB} MiB for all`;

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file or directory',
  ENOTDIR: 'there is no such file or directory',
  EACCES: 'permission is denied',
  ELOOP: 'its links form a loop',
};

export function cannotRead(path: string, error: unknown): UserError {
  const hint = /^https?:/.test(path) ? 'download it first, or pipe it to -f -' : undefined;
  return new UserError(`cannot read ${path}: ${REASONS[errorCode(error) ?? ''] ?? messageOf(error)}`, hint);
}

const statsOf = (path: string): Stats | undefined => (path === STDIN ? undefined : attempt(() => statSync(path)));

export const isDirectory = (path: string): boolean => statsOf(path)?.isDirectory() ?? false;
export const isFile = (path: string): boolean => statsOf(path)?.isFile() ?? false;

/** Whether `path` is `directory` or below it, going by their text. */
export function isInside(directory: string, path: string): boolean {
  return !/^\.\.(?:$|[/\\])/.test(relative(directory, path));
}

function visibleEntries(directory: string, mayBeClosed = false): Dirent[] {
  try {
    return readdirSync(directory, { withFileTypes: true })
      .filter(({ name }) => !name.startsWith('.'))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    if (mayBeClosed && errorCode(error) === 'EACCES') return [];
    throw cannotRead(directory, error);
  }
}

/** Links to directories are not followed, so a loop of them is harmless. */
export function subdirectories(directory: string): string[] {
  if (!isDirectory(directory)) return [];
  return visibleEntries(directory).flatMap((entry) => (entry.isDirectory() ? join(directory, entry.name) : []));
}

interface Listing {
  recursive: boolean;
  /** Globs. One with no slash matches a name at any depth; others match from the directory or from where mcfg runs. */
  exclude?: string[];
  /** Follows each link to a directory outside the root, though no link behind it, and skips a directory that is closed. */
  isLenient?: boolean;
}

/** The files of a directory, by name, without hidden and excluded entries. */
export function filesIn(root: string, { recursive, exclude = [], isLenient }: Listing): string[] {
  const globs = exclude.map((glob) => glob.replace(/(?<=.)\/+$/, '')).filter(Boolean);
  const matchesPath = picomatch(globs, { dot: true });
  const names = globs.filter((glob) => !glob.includes('/'));
  const matchesName = picomatch(names, { dot: true });
  const leadsOut = (link: string): boolean => isDirectory(link) && !isInside(realpathSync(root), realpathSync(link));
  const list = (directory: string, follows = isLenient): string[] =>
    visibleEntries(directory, isLenient).flatMap((entry) => {
      const path = join(directory, entry.name);
      if (globs.length > 0 && (matchesName(entry.name) || matchesPath(path) || matchesPath(relative(root, path))))
        return [];
      if (follows && entry.isSymbolicLink() && leadsOut(path)) return list(path, false);
      if (!entry.isDirectory()) return path;
      return recursive ? list(path, follows) : [];
    });
  return list(root);
}

const MANIFEST = /\.(?:ya?ml|json|bu)$|(?:^|[/\\])Kustomization$/i;
export const TEMPLATE_NAME = /\.(?:j2|jinja2?|tmpl|tpl|gotmpl|template|envsubst)$/i;

export function manifestsIn(directory: string, listing: Listing): string[] {
  return filesIn(directory, listing).filter((path) => MANIFEST.test(path));
}

/** What `manifestsIn` leaves out that may hold objects: templates, and manifests in subdirectories or behind links to them. */
export function leftOutOf(directory: string, listing: Listing): string[] {
  const read = new Set(manifestsIn(directory, listing));
  return filesIn(directory, { ...listing, recursive: true, isLenient: true }).filter(
    (path) => (MANIFEST.test(path) || TEMPLATE_NAME.test(path)) && !read.has(path),
  );
}

/** Undefined if there are more than `limit` bytes. A pipe or a device is read no further than that. */
export async function readBytes(path: string, limit: number): Promise<Buffer | undefined> {
  try {
    if (path === STDIN) return await readUpTo(process.stdin, limit);
    const stats = statSync(path);
    if (!stats.isFile()) return await readUpTo(createReadStream(path), limit);
    return stats.size > limit ? undefined : readFileSync(path);
  } catch (error) {
    throw cannotRead(path, error);
  }
}

/** For a file that the input only refers to. Undefined unless it is a regular file within the limit. */
export function readReferredFile(path: string): Buffer | undefined {
  const stats = statsOf(path);
  try {
    return stats?.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(path) : undefined;
  } catch (error) {
    throw cannotRead(path, error);
  }
}

export const readReferredText = (path: string): Decoded => decodeText(readReferredFile(path) ?? Buffer.alloc(0));

export function digestOf(contents: Buffer | string): string {
  return createHash('sha256').update(contents).digest('hex');
}
