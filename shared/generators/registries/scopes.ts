/** A scope is a registry, a path in one, or `*.domain`. */

const HOST_LABEL = /^[a-z\d](?:[a-z\d-]*[a-z\d])?$/i;
const PATH_PART = /^[a-z\d]+(?:(?:[._]|__|-+)[a-z\d]+)*$/;
const MAX_LENGTH = 512;

export const isWildcard = (scope: string): boolean => scope.startsWith('*.');
const isHost = (host: string): boolean => host.split('.').every((label) => HOST_LABEL.test(label));

/** `host[:port][/path]`. */
export function isLocation(text: string): boolean {
  const [host = '', ...path] = text.split('/');
  return text.length <= MAX_LENGTH && isHost(host.replace(/:\d+$/, '')) && path.every((part) => PATH_PART.test(part));
}

export function isScope(text: string): boolean {
  return isWildcard(text) ? text.length <= MAX_LENGTH && isHost(text.slice(2)) : isLocation(text);
}

export function isInside(scope: string, outer: string): boolean {
  if (scope === outer || scope.startsWith(`${outer}/`)) return true;
  return isWildcard(outer) && scope.replace(/[:/].*/, '').endsWith(outer.slice(1));
}

/** Every other scope that this one is inside. */
export function scopesAround(scope: string): string[] {
  const [parts, labels] = [scope.split('/'), scope.replace(/[:/].*/, '').split('.')];
  const paths = parts.slice(1).map((_, index) => parts.slice(0, index + 1).join('/'));
  const wildcards = labels.slice(1).map((_, index) => `*.${labels.slice(index + 1).join('.')}`);
  return [...paths, ...wildcards].filter((outer) => outer !== scope);
}

/** An image without its tag and digest. */
export function repositoryOf(image: string): string {
  return image.replace(/@.*/, '').replace(/(\/[^/:]+):[^/]*$/, '$1');
}

/** Where a mirror of `outer` keeps `scope`. */
export function onMirror(scope: string, outer: string, mirror: string): string {
  return mirror + (isWildcard(outer) ? scope.replace(/^[^/]*/, '') : scope.slice(outer.length));
}
