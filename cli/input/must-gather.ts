import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { GROUP } from '../../shared/api/names.js';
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

function namespaceFiles(namespace: string): string[] {
  const pods = filesOf(namespace, 'core/pods');
  return [
    ...(pods.length > 0 ? pods : filesOf(namespace, 'pods')),
    ...filesOf(namespace, 'policy/poddisruptionbudgets'),
  ];
}

/** The files of a must-gather that mcfg reads, out of its gigabytes. Undefined for any other directory. */
export function mustGatherFiles(directory: string): string[] | undefined {
  const roots = findRoots(directory, 3);
  if (roots.length === 0) return undefined;
  return roots.flatMap((root) => [
    ...filesOf(root, CLUSTER_SCOPED, GROUP),
    ...filesOf(root, CLUSTER_SCOPED, 'core/nodes'),
    ...filesOf(root, CLUSTER_SCOPED, 'operator.openshift.io/machineconfigurations'),
    ...subdirectories(join(root, 'namespaces')).flatMap(namespaceFiles),
  ]);
}
