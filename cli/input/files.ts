import { createReadStream, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, messageOf, UserError } from '../../shared/errors.js';

export const STDIN = '-';

const REASONS: Record<string, string> = {
  ENOENT: 'there is no such file or directory',
  ENOTDIR: 'there is no such file or directory',
  EACCES: 'permission is denied',
};

function cannotRead(path: string, error: unknown): UserError {
  const hint = /^https?:/.test(path) ? 'download it first, or pipe it to -f -' : undefined;
  return new UserError(`cannot read ${path}: ${REASONS[errorCode(error) ?? ''] ?? messageOf(error)}`, hint);
}

export function isDirectory(path: string): boolean {
  return path !== STDIN && existsSync(path) && statSync(path).isDirectory();
}

function visibleEntries(directory: string): { path: string; isDirectory: boolean }[] {
  try {
    return readdirSync(directory, { withFileTypes: true })
      .filter(({ name }) => !name.startsWith('.'))
      .map((entry) => ({ path: join(directory, entry.name), isDirectory: entry.isDirectory() }))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
  } catch (error) {
    throw cannotRead(directory, error);
  }
}

/** Links to directories are not followed, so a loop of them is harmless. */
export function subdirectories(directory: string): string[] {
  if (!isDirectory(directory)) return [];
  return visibleEntries(directory).flatMap((entry) => (entry.isDirectory ? entry.path : []));
}

/** The YAML and JSON files of a directory, by name. */
export function manifestsIn(directory: string, { recursive }: { recursive: boolean }): string[] {
  return visibleEntries(directory).flatMap((entry) => {
    if (entry.isDirectory) return recursive ? manifestsIn(entry.path, { recursive }) : [];
    return /\.(?:ya?ml|json)$/i.test(entry.path) ? entry.path : [];
  });
}

async function readStream(stream: AsyncIterable<Buffer>, limit: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Undefined if there are more than `limit` bytes. A pipe or a device is read no further than that. */
export async function readBytes(path: string, limit: number): Promise<Buffer | undefined> {
  try {
    if (path === STDIN) return await readStream(process.stdin, limit);
    const stats = statSync(path);
    if (!stats.isFile()) return await readStream(createReadStream(path), limit);
    return stats.size > limit ? undefined : readFileSync(path);
  } catch (error) {
    throw cannotRead(path, error);
  }
}
