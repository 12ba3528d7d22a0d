/** Where a user's keys are kept, and where sshd looks for them. */

import { posix } from 'node:path';
import { MIB } from '../../../shared/limits.js';
import type { Tree } from '../../host/host.js';
import { globMatches } from '../../os/unit-links.js';
import type { User } from '../../os/users.js';

const SSHD_CONFIG = '/etc/ssh/sshd_config';

/** The file that the daemon writes, and the one that older releases wrote and that people add to. */
export function keyFilesOf({ home }: User): { managed: string; older: string } {
  return { managed: `${home}/.ssh/authorized_keys.d/ignition`, older: `${home}/.ssh/authorized_keys` };
}

/** The lines of sshd's config that apply to every user, with each Include in its place. */
function sshdLines(tree: Tree, path: string, depth = 0): string[][] {
  const lines = (tree.read(path)?.toString().split('\n') ?? []).map((line) => line.trim().split(/[\s=]+/));
  const end = lines.findIndex(([keyword = '']) => keyword.toLowerCase() === 'match');
  return (end < 0 ? lines : lines.slice(0, end)).flatMap(([keyword = '', ...values]) => {
    if (keyword.toLowerCase() !== 'include' || depth > 8) return [[keyword.toLowerCase(), ...values]];
    return values.flatMap((value) => {
      const { dir, base } = posix.parse(posix.resolve('/etc/ssh', value));
      const names = tree.list(dir).filter((name) => globMatches(base, name));
      return names.sort().flatMap((name) => sshdLines(tree, `${dir}/${name}`, depth + 1));
    });
  });
}

/**
 * Where sshd looks for a user's keys: the daemon's own file if it can, as on CoreOS, and otherwise the first that is that
 * user's alone. Undefined if there is none. The first setting counts; see sshd_config(5).
 */
export function sshdKeyFile(tree: Tree, name: string, user: User): string | undefined {
  const { managed } = keyFilesOf(user);
  if (!tree.stat(SSHD_CONFIG)) return managed;
  const lines = sshdLines(tree, SSHD_CONFIG);
  const setting = (keyword: string): string[] | undefined => lines.find(([each]) => each === keyword)?.slice(1);
  if (setting('authorizedkeyscommand')?.[0]?.endsWith('/ssh-key-dir')) return managed;
  const tokens: Record<string, string> = { h: user.home, u: name, U: String(user.uid), '%': '%' };
  const paths = (setting('authorizedkeysfile') ?? ['.ssh/authorized_keys'])
    .map((pattern) => pattern.replaceAll('"', '').replace(/^~\//, ''))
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
