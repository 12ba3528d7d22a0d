import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { KINDS, type Kind } from '../../shared/api/kinds.js';
import { isDirectory, manifestsIn, subdirectories } from './files.js';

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

function filesOfKind(folder: string, { apiVersion, plural }: Kind): string[] {
  const files = filesOf(folder, apiVersion.includes('/') ? dirname(apiVersion) : 'core', plural);
  // Pods are also kept beside their logs.
  return files.length === 0 && plural === 'pods' ? filesOf(folder, plural) : files;
}

/** The files of a must-gather that mcfg reads, out of its gigabytes. Undefined for any other directory. */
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
