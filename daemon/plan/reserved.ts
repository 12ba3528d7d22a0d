import { posix } from 'node:path';
import type { DiskEntry } from '../../shared/disk/model.js';
import { FORCE_FILE } from '../../shared/disk/paths.js';
import { UpdateError } from '../contract.js';
import type { Tree } from '../host/host.js';
import {
  CURRENT_CONFIG,
  GUARD_UNIT_PREFIX,
  NO_ORIGINALS,
  ORIGINALS,
  STATE_DIRECTORY,
  TEMPORARY_NAME,
} from '../paths.js';

const OURS = [STATE_DIRECTORY, CURRENT_CONFIG, ORIGINALS, NO_ORIGINALS, FORCE_FILE];
const KERNELS = ['/proc', '/sys'];

const isWithin = (path: string, directory: string): boolean => `${path}/`.startsWith(`${directory}/`);

/** A config that could write the daemon's own records could make its own removal impossible. */
export function refuseReserved(tree: Tree, { path, kind }: DiskEntry): void {
  const real = tree.resolve(path);
  if (KERNELS.some((directory) => isWithin(real, directory))) {
    throw new UpdateError('ReservedPath', `${path} belongs to the kernel, and would not outlast a reboot`, {
      hint: 'Set it with a file in /etc/sysctl.d, /etc/tmpfiles.d or /etc/udev/rules.d.',
    });
  }
  const clashes = (own: string): boolean => isWithin(real, own) || (kind !== 'directory' && isWithin(own, real));
  const isOurs = OURS.some((own) => clashes(own) || clashes(tree.resolve(own)));
  if (isOurs || real.startsWith(GUARD_UNIT_PREFIX) || posix.basename(real) === TEMPORARY_NAME) {
    throw new UpdateError('ReservedPath', `${path} is where the daemon keeps its own files`, {
      hint: 'Choose another path.',
    });
  }
}
