import { posix } from 'node:path';
import { SYSTEMD_DIRECTORY } from '../disk/paths.js';

const UNCLEAN = /\/\/|\/\.\.?(?:\/|$)|.\/$/s;

/** An absolute path without `.`, `..`, doubled or trailing slashes. */
export function cleanPath(path: string): string {
  return UNCLEAN.test(path) ? posix.resolve('/', path) : path;
}

export function unitPath(unit: string, dropin?: string): string {
  return dropin === undefined ? `${SYSTEMD_DIRECTORY}/${unit}` : `${SYSTEMD_DIRECTORY}/${unit}.d/${dropin}`;
}

/** The nearest directory above `path` that is in `paths`. */
export function findAncestor(path: string, paths: { has(path: string): boolean }): string | undefined {
  for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1)) {
    const ancestor = path.slice(0, end);
    if (paths.has(ancestor)) return ancestor;
  }
  return undefined;
}
