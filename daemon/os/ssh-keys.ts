import type { Tree } from '../host/host.js';
import type { User } from './users.js';

/** The file that the daemon writes, and the one that older releases wrote and that people add to. */
export function keyFilesOf({ home }: User): { managed: string; older: string } {
  return { managed: `${home}/.ssh/authorized_keys.d/ignition`, older: `${home}/.ssh/authorized_keys` };
}

export const isKey = (line: string): boolean => line !== '' && !line.startsWith('#');

/** A link is not followed: the user may make one, to a file that is not theirs. */
export function keysIn(tree: Tree, path: string): string[] {
  if (tree.stat(path)?.kind !== 'file') return [];
  const lines = tree.read(path)?.toString().split('\n') ?? [];
  return lines.map((line) => line.trim()).filter(isKey);
}
