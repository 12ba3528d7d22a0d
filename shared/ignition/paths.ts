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

/** As `systemd-escape --path`. */
export function escapePath(path: string): string {
  const names = path.split('/').filter((name) => name && name !== '.');
  const hex = (text: string): string => Buffer.from(text).toString('hex').replace(/../g, '\\x$&');
  const escaped = names.join('/').replace(/^\.|[^\w:./]/gu, hex);
  return escaped.replaceAll('/', '-') || '-';
}

export class PathSet {
  private readonly paths: Set<string>;
  /** Looking up every ancestor of a deep path is quadratic, so only those of a member's length are tried. */
  private readonly lengths: Set<number>;

  constructor(paths: readonly string[] = []) {
    this.paths = new Set(paths);
    this.lengths = new Set(paths.map(({ length }) => length));
  }

  has(path: string): boolean {
    return this.paths.has(path);
  }

  /** The nearest member that is a directory above `path`. */
  above(path: string): string | undefined {
    if (this.paths.size === 0) return undefined;
    for (let end = path.lastIndexOf('/'); end > 0; end = path.lastIndexOf('/', end - 1)) {
      if (this.lengths.has(end) && this.paths.has(path.slice(0, end))) return path.slice(0, end);
    }
    return undefined;
  }
}
