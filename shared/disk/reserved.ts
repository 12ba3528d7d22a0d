/** The paths that no config may name. One that could write the daemon's records could make its own removal impossible. */
import type { DiskEntry } from './model.js';
import { FORCE_FILE, isWithin } from './paths.js';

/** Not all of it is reserved: upstream's base configs keep files of their own there. */
const RECORDS = '/etc/machine-config-daemon';

/** Reserved with all that is below them. What is above them can only be a directory. */
export const RESERVED_PATHS: readonly string[] = [
  '/var/lib/machine-config-daemon',
  '/var/cache/mcfg-apt',
  `${RECORDS}/currentconfig`,
  `${RECORDS}/orig`,
  `${RECORDS}/noorig`,
  `${RECORDS}/node-annotations.json`,
  `${RECORDS}/node-annotation.json.bak`,
  '/etc/mcs-machine-config-content.json',
  '/etc/ignition-machine-config-encapsulated.json',
  '/etc/ignition-machine-config-encapsulated.json.bak',
  '/etc/yum.repos.d/coreos-extensions.repo',
  '/etc/default/grub.d/zz-mcfg.cfg',
  '/boot/grub/custom.cfg',
  '/boot/grub/grubenv',
  FORCE_FILE,
  '/run/ostree-booted',
  '/run/mco-extensions',
  '/run/ostree/auth.json',
];

const RESERVED_NAMES = [
  /^\/run\/(?:mcfg-|machine-config-daemon\.lock)/,
  // The guard's units, their drop-ins, and the links that enable them.
  /^(?:\/etc|\/run|\/usr\/lib)\/systemd\/system\/(?:.*\/)?mcfg-guard/s,
  // Files are written under this name, and then renamed.
  /\/\.mcfg-tmp(?:\/|$)/,
  // The saved original of a path has this suffix, so it cannot also be a directory of other originals.
  /\.mcd(?:no)?orig\//,
];

const KERNEL_DIRECTORIES = ['/proc', '/sys'];

/** Why an entry cannot be at this path, if so. On a node, `resolve` follows the links that lead to a path. */
export function reservedReason(
  path: string,
  kind: DiskEntry['kind'],
  resolve?: (written: string) => string,
): { message: string; hint: string } | undefined {
  const real = resolve?.(path) ?? path;
  if (KERNEL_DIRECTORIES.some((directory) => isWithin(real, directory))) {
    return {
      message: `${path} belongs to the kernel, and would not outlast a reboot`,
      hint: 'set it with a file in /etc/sysctl.d, /etc/tmpfiles.d or /etc/udev/rules.d',
    };
  }
  const clashes = (own: string): boolean => isWithin(real, own) || (kind !== 'directory' && isWithin(own, real));
  const isReserved =
    RESERVED_PATHS.some((own) => clashes(own) || (resolve && clashes(resolve(own)))) ||
    RESERVED_NAMES.some((name) => name.test(real));
  return isReserved
    ? { message: `${path} is where the daemon keeps its own files`, hint: 'choose another path' }
    : undefined;
}
