/** The files that mcfg reads out of a must-gather's gigabytes, whether it is unpacked or not. */
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { ReadEntry } from 'tar';
import { KINDS, type Kind } from '../../shared/api/kinds.js';
import { UserError } from '../../shared/errors.js';
import {
  cannotRead,
  isDirectory,
  MAX_FILE_BYTES,
  MAX_TOTAL_BYTES,
  manifestsIn,
  SIZE_LIMITS,
  subdirectories,
} from './files.js';

const CLUSTER_SCOPED = 'cluster-scoped-resources';

/** A must-gather has a directory for each image that gathered, and is often unpacked inside one or two more. */
function findRoots(directory: string, depth: number): string[] {
  if (isDirectory(join(directory, CLUSTER_SCOPED))) return [directory];
  return depth === 0 ? [] : subdirectories(directory).flatMap((child) => findRoots(child, depth - 1));
}

/** A resource is kept as one list, or as a directory with a file for each object. */
function filesOf(...parts: string[]): string[] {
  const path = join(...parts);
  const lists = [`${path}.yaml`, `${path}.json`].filter((file) => existsSync(file));
  return isDirectory(path) ? [...lists, ...manifestsIn(path, { recursive: true })] : lists;
}

const groupOf = ({ apiVersion }: Kind): string => (apiVersion.includes('/') ? dirname(apiVersion) : 'core');

function filesOfKind(folder: string, kind: Kind): string[] {
  const { plural } = kind;
  const files = filesOf(folder, groupOf(kind), plural);
  // Pods are also kept beside their logs.
  return files.length === 0 && plural === 'pods' ? filesOf(folder, plural) : files;
}

/** Undefined for a directory that is no must-gather. */
export function mustGatherFiles(directory: string): string[] | undefined {
  const roots = findRoots(directory, 3);
  if (roots.length === 0) return undefined;
  return roots.flatMap((root) =>
    Object.values<Kind>(KINDS).flatMap((kind) => {
      const folders = kind.namespaced ? subdirectories(join(root, 'namespaces')) : [join(root, CLUSTER_SCOPED)];
      return folders.flatMap((folder) => filesOfKind(folder, kind));
    }),
  );
}

export const isArchive = (path: string): boolean => /\.(?:tar(?:\.\w+)?|tgz|zip)$/i.test(path);

/** The same files as above, by their paths in the archive. It is streamed, and nothing is written to disk. */
export async function readMustGatherArchive(file: string): Promise<Map<string, Buffer>> {
  const { list } = await import('tar');
  const folders = Object.values<Kind>(KINDS).map(
    (kind) => `${kind.namespaced ? 'namespaces/[^/]+' : CLUSTER_SCOPED}/${groupOf(kind)}/${kind.plural}`,
  );
  const wanted = new RegExp(`(?:^|/)(?:${folders.join('|')}|namespaces/[^/]+/pods)(?:/[^./][^/]*)*\\.(?:ya?ml|json)$`);
  const chunks = new Map<string, Buffer[]>();
  let room = MAX_TOTAL_BYTES;
  const onReadEntry = (entry: ReadEntry): void => {
    if (entry.type !== 'File' || !wanted.test(entry.path)) return;
    room -= entry.size > MAX_FILE_BYTES ? MAX_TOTAL_BYTES : entry.size;
    const own: Buffer[] = [];
    if (room > 0) chunks.set(entry.path, own);
    if (room > 0) entry.on('data', (chunk) => own.push(chunk));
  };
  await list({ file, strict: true, onReadEntry }).catch((error: unknown) => {
    const hint = 'give a whole .tar.gz or .tar, or unpack it and give the directory';
    throw new UserError(cannotRead(file, error).message, hint);
  });
  if (room <= 0) throw new UserError(`the objects in ${file} are past the limit of ${SIZE_LIMITS}`);
  if (chunks.size === 0) throw new UserError(`${file} is no must-gather: it has no ${CLUSTER_SCOPED} that mcfg reads`);
  const isListedToo = (path: string): boolean =>
    chunks.has(path.replace(/(namespaces\/[^/]+)\/pods\/.*/, '$1/core/pods.yaml'));
  const paths = [...chunks.keys()].filter((path) => !/namespaces\/[^/]+\/pods\//.test(path) || !isListedToo(path));
  return new Map(paths.sort().map((path) => [path, Buffer.concat(chunks.get(path) ?? [])]));
}
