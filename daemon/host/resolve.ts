/** The kernel's own limit. */
const MAX_LINKS = 40;

/** Resolves a path as the kernel would after a chroot, which Node cannot call. Missing parts are kept as they are. */
export function resolveLinks(
  path: string,
  followLast: boolean,
  targetOf: (resolved: string) => string | undefined,
): string {
  const ahead = partsOf(path);
  let resolved = '';
  let links = 0;
  for (let part = ahead.shift(); part !== undefined; part = ahead.shift()) {
    if (part === '..') {
      resolved = resolved.slice(0, Math.max(resolved.lastIndexOf('/'), 0));
      continue;
    }
    const target = followLast || ahead.length > 0 ? targetOf(`${resolved}/${part}`) : undefined;
    if (target === undefined) {
      resolved += `/${part}`;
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
