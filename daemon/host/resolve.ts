import type { Attributes, Ownership, Stat } from './host.js';

/** The kernel's own limit. */
const MAX_LINKS = 40;
const [GROUP_WRITE, OTHERS_WRITE, STICKY] = [0o020, 0o002, 0o1000];

type StatOf = (resolved: string) => Stat | undefined;

/** Whether anyone but root, or `self`, can change what is at a path. An ACL that grants writing shows as GROUP_WRITE. */
export function isExposed(path: string, statOf: StatOf, self: Ownership | undefined): boolean {
  const isOurs = (stat: Attributes | undefined): boolean =>
    stat !== undefined && (stat.uid === 0 || stat.uid === self?.uid);
  const chain = parentsOf(path);
  return chain.some((directory, index) => {
    const stat = statOf(directory);
    if (!stat || stat.kind === 'link' || !isOurs(stat)) return stat !== undefined;
    const isWritable = stat.mode & OTHERS_WRITE || (stat.mode & GROUP_WRITE && stat.gid !== self?.gid);
    return isWritable && !(stat.mode & STICKY && isOurs(statOf(chain[index + 1] ?? path)));
  });
}

/**
 * Resolves a path as the kernel would after a chroot, which Node cannot call. Missing parts are kept as they are, and so
 * is a link that anyone but root, or `self`, could have made.
 */
export function resolveLinks(path: string, followLast: boolean, statOf: StatOf, self: Ownership | undefined): string {
  const ahead = partsOf(path);
  let resolved = '';
  let links = 0;
  // Nothing below a link that is not followed may be looked at, since the kernel would follow it.
  let isCutOff = false;
  for (let part = ahead.shift(); part !== undefined; part = ahead.shift()) {
    if (part === '..') {
      resolved = resolved.slice(0, Math.max(resolved.lastIndexOf('/'), 0));
      continue;
    }
    const next = `${resolved}/${part}`;
    const stat: Stat | undefined = (followLast || ahead.length > 0) && !isCutOff ? statOf(next) : undefined;
    const { target, rawTarget, uid } = stat ?? {};
    if (!target || rawTarget || (uid !== 0 && uid !== self?.uid) || isExposed(next, statOf, self)) {
      isCutOff ||= stat?.kind === 'link';
      resolved = next;
      continue;
    }
    if (++links > MAX_LINKS) throw Object.assign(new Error(`ELOOP: a loop of links at ${path}`), { code: 'ELOOP' });
    if (target.startsWith('/')) resolved = '';
    ahead.unshift(...partsOf(target));
  }
  return resolved || '/';
}

function partsOf(path: string): string[] {
  return path.split('/').filter((part) => part !== '' && part !== '.');
}

/** The directories above a path, outermost first, without `/`. */
export function parentsOf(path: string): string[] {
  const parents: string[] = [];
  for (let end = path.indexOf('/', 1); end > 0; end = path.indexOf('/', end + 1)) parents.push(path.slice(0, end));
  return parents;
}
