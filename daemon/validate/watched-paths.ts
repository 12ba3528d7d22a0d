import type { Disk } from '../../shared/disk/model.js';
import { FORCE_FILE, SHADOW_FILE, SYSTEMD_DIRECTORY } from '../../shared/disk/paths.js';
import type { Files } from '../host/host.js';
import { keyFilesOf } from '../os/ssh-keys.js';
import { dependencyDirectories } from '../os/unit-links.js';
import { Users } from '../os/users.js';

function unitPaths(files: Files, { units }: Disk): string[] {
  const declared = [...units].filter(([, { enabled, masked }]) => enabled !== undefined || masked !== undefined);
  if (declared.length === 0) return [];
  const directories = [SYSTEMD_DIRECTORY, ...dependencyDirectories(files)];
  return declared.flatMap(([name]) => directories.map((directory) => `${directory}/${name}`));
}

function accountPaths(files: Files, { accounts }: Disk): string[] {
  if (accounts.size === 0) return [];
  const users = new Users(files);
  return [...accounts].flatMap(([name, { sshKeys, passwordHash }]) => [
    ...(sshKeys.length > 0 ? Object.values(keyFilesOf(users.findOrAssume(name))) : []),
    ...(passwordHash ? [SHADOW_FILE] : []),
  ]);
}

/** Where a change could alter the verdict of a validation. */
export function watchedPaths(files: Files, disk: Disk): string[] {
  return [FORCE_FILE, ...disk.entries.keys(), ...unitPaths(files, disk), ...accountPaths(files, disk)];
}
