/** What the OS itself ships at a path: an ostree image under /usr/etc, or a Debian package. */

import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import type { OsFamily } from '../../shared/known-files/model.js';
import type { Tree } from '../host/host.js';

const DPKG = '/var/lib/dpkg';

export function familyOf(tree: Tree): OsFamily | undefined {
  if (tree.stat('/etc/debian_version')) return 'debian';
  return tree.stat('/etc/redhat-release') ? 'coreos' : undefined;
}

/** Whether these are the bytes that the installed version ships. dpkg lists a file under /etc in its status. */
export function isShipped(tree: Tree, path: string, contents: Buffer): boolean {
  if (path.startsWith('/etc/') && tree.read(`/usr${path}`)?.equals(contents)) return true;
  if (!tree.stat(`${DPKG}/status`)) return false;
  const sum = createHash('md5').update(contents).digest('hex');
  if (tree.read(`${DPKG}/status`)?.includes(`\n ${path} ${sum}`)) return true;
  const lists = path.startsWith('/etc/') ? [] : tree.list(`${DPKG}/info`).filter((name) => name.endsWith('.md5sums'));
  return lists.some((name) => tree.read(`${DPKG}/info/${name}`)?.includes(`${sum}  ${path.slice(1)}\n`));
}

/** Where an upgrade leaves its version of a file that was changed locally. */
export function setAside(tree: Tree, path: string): string[] {
  const names = tree.list(posix.dirname(path));
  const paths = ['dpkg-dist', 'ucf-dist', 'rpmnew'].map((suffix) => `${path}.${suffix}`);
  return paths.filter((each) => names.includes(posix.basename(each)));
}
