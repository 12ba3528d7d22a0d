/** Where a user's keys are kept, and where sshd looks for them. */

import { posix } from 'node:path';
import { MIB } from '../../../shared/limits.js';
import type { Tree } from '../../host/host.js';
import { SSHD_CONFIG, sshdLines } from '../../os/sshd.js';
import { globMatches } from '../../os/unit-links.js';
import type { User } from '../../os/users.js';

/** The file that the daemon writes, and the one that older releases wrote and that people add to. */
export function keyFilesOf({ home }: User): { managed: string; older: string } {
  return { managed: `${home}/.ssh/authorized_keys.d/ignition`, older: `${home}/.ssh/authorized_keys` };
}

type Setting = (keyword: string) => string[] | undefined;

export function sshdSettings(tree: Tree, user: string, { groups }: User): Setting {
  const lines = sshdLines(tree, { user, groups });
  return (keyword) => lines.find((line) => line.keyword === keyword)?.values;
}

/**
 * Where sshd looks for a user's keys: the daemon's own file if it can, as on CoreOS, and otherwise the first that is that
 * user's alone. Undefined if there is none.
 */
export function sshdKeyFile(
  tree: Tree,
  name: string,
  user: User,
  setting = sshdSettings(tree, name, user),
): string | undefined {
  const { managed } = keyFilesOf(user);
  if (!tree.stat(SSHD_CONFIG)) return managed;
  if (setting('authorizedkeyscommand')?.[0]?.endsWith('/ssh-key-dir')) return managed;
  const tokens: Record<string, string> = { h: user.home, u: name, U: String(user.uid), '%': '%' };
  const paths = (setting('authorizedkeysfile') ?? ['.ssh/authorized_keys'])
    .map((pattern) => pattern.replace(/^~\//, ''))
    .filter((pattern) => pattern !== 'none' && (!pattern.startsWith('/') || /%[huU]/.test(pattern)))
    .map((pattern) =>
      posix.resolve(
        user.home,
        pattern.replace(/%(.)/g, (whole, key: string) => tokens[key] ?? whole),
      ),
    );
  return paths.some((path) => globMatches(path, managed)) ? managed : paths.find((path) => !/[*?]/.test(path));
}

export const isKey = (line: string): boolean => line !== '' && !line.startsWith('#');

/** A user can make their own file any size, and it is read at every check for drift. */
const MAX_KEY_FILE_MIB = 4;
export const isOversized = (tree: Tree, path: string): boolean => (tree.stat(path)?.size ?? 0) > MAX_KEY_FILE_MIB * MIB;
export const tooLarge = (path: string): string => `${path} is larger than ${MAX_KEY_FILE_MIB} MiB, so it is not read`;

/** A link is not followed: the user may make one, to a file that is not theirs. */
export function keysIn(tree: Tree, path: string): string[] {
  if (tree.stat(path)?.kind !== 'file' || isOversized(tree, path)) return [];
  const lines = tree.read(path)?.toString().split('\n') ?? [];
  return lines.map((line) => line.trim()).filter(isKey);
}
