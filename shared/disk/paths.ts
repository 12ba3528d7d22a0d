import { posix } from 'node:path';
import { UserError } from '../errors.js';

export const SYSTEMD_DIRECTORY = '/etc/systemd/system';
export const NETWORKD_DIRECTORY = '/etc/systemd/network';
export const MASK_TARGET = '/dev/null';
export const FORCE_FILE = '/run/machine-config-daemon-force';
export const PASSWD_FILE = '/etc/passwd';
export const SHADOW_FILE = '/etc/shadow';

/** Where a user's keys are kept, for a home directory in the usual place. */
export function sshKeysPath(user: string): string {
  return `${user === 'root' ? '/root' : `/home/${user}`}/.ssh/authorized_keys.d/ignition`;
}

/** Without `.`, `..`, or a repeated or final slash. */
export function simplifyPath(path: string): string {
  return posix.normalize(path).replace(/(?<=.)\/$/, '');
}

/** Whether a path is the directory, or below it. */
export function isWithin(path: string, directory: string): boolean {
  return (path.length === directory.length || path[directory.length] === '/') && path.startsWith(directory);
}

/** The absolute path that a link names, going by its text alone. */
export function linkDestination({ path, target }: { path: string; target: string }): string {
  return posix.resolve(posix.dirname(path), target);
}

/** The one spelling of a path on the node, so that two spellings are one entry. */
export function nodePath(path: string): string {
  const simple = simplifyPath(path);
  if (!simple.startsWith('/') || simple === '/' || simple.includes('\0')) {
    throw new UserError(`${JSON.stringify(path)} is not an absolute path below /`);
  }
  return simple;
}

/** A name becomes one component of a path. */
export function plainName(name: string, what: string): string {
  if (/^\.{0,2}$|[/\p{Cc}]/u.test(name)) {
    throw new UserError(`${JSON.stringify(name)} cannot be the name of a ${what}`, 'give a name, not a path');
  }
  return name;
}

/** A name that is also an argument of a command, where it must not pass for an option or a pattern. */
export function argumentName(name: string, what: string): string {
  // systemd's own names for the root mount and the root slice.
  const isRootUnit = name === '-.mount' || name === '-.slice';
  if (/^-|[*?[]/.test(name) && !isRootUnit) {
    throw new UserError(
      `${JSON.stringify(name)} cannot be the name of a ${what}`,
      'a name does not start with a dash, and holds no wildcard',
    );
  }
  return plainName(name, what);
}
