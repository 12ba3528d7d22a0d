/** Programs that change the OS and reboot the node by themselves, with no drain and outside any budget. */

import { SYSTEMD_DIRECTORY } from '../../../shared/disk/paths.js';
import type { Tree } from '../../host/host.js';
import { filesAmong, findUnitFile, VENDOR_DIRECTORIES } from '../../os/unit-files.js';
import { enablingLinks } from '../../os/unit-links.js';
export const ZINCATI = 'zincati.service';
const APT_SETTINGS = '/etc/apt/apt.conf.d';

export function otherUpdaters(tree: Tree): string[] {
  const installed = [ZINCATI, 'bootc-fetch-apply-updates.timer'].filter(
    (unit) => findUnitFile(tree, unit)?.masked === false,
  );
  const units = installed.filter(
    (unit) => enablingLinks(tree, [SYSTEMD_DIRECTORY, ...VENDOR_DIRECTORIES])(unit).length > 0,
  );
  const apt = filesAmong(tree, [APT_SETTINGS], '').map((path) => tree.read(path)?.toString() ?? '');
  const [, reboots] = [...apt.join('\n').matchAll(/^\s*Unattended-Upgrade::Automatic-Reboot\s+"(\w+)"/gm)].at(-1) ?? [];
  return [
    ...units.map((unit) => `${unit} can reboot this node with no drain. Mask it`),
    ...(reboots === 'true'
      ? [`unattended-upgrades can reboot this node with no drain. Turn off Automatic-Reboot in ${APT_SETTINGS}`]
      : []),
  ];
}
