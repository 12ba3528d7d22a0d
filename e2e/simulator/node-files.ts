/** Reads and edits a node's files from outside, as a person with a shell on it would. */

import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  rmSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCode, messageOf, UserError } from '../../shared/errors.js';
import type { Found } from './checker/disk.js';

const MAX_LINKS = 40;

export function statIfThere(file: string): Stats | undefined {
  try {
    return lstatSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if (errorCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/**
 * Where a node's path is on this machine, with links followed as the node would follow them. It is written apart from
 * the daemon's own resolver, so that the checker does not inherit a mistake in it.
 */
export function locate(root: string, path: string, { followLast = true } = {}): string {
  const pending = path.split('/').reverse();
  let reached: string[] = [];
  for (let links = 0; pending.length > 0; ) {
    const name = pending.pop() ?? '';
    if (name === '..') reached.pop();
    if (name === '' || name === '.' || name === '..') continue;
    const file = join(root, ...reached, name);
    if (!statIfThere(file)?.isSymbolicLink() || (pending.length === 0 && !followLast)) {
      reached.push(name);
      continue;
    }
    if (++links > MAX_LINKS) throw new UserError(`${path} leads through too many links`);
    const target = readlinkSync(file);
    if (target.startsWith('/')) reached = [];
    pending.push(...target.split('/').reverse());
  }
  return join(root, ...reached);
}

export function lookOnNode(root: string, path: string): Found | undefined {
  const file = locate(root, path, { followLast: false });
  const stats = statIfThere(file);
  if (!stats) return undefined;
  const found = { mode: stats.mode & 0o7777, inode: stats.ino };
  if (stats.isSymbolicLink()) return { ...found, kind: 'link', data: readlinkSync(file, 'buffer') };
  if (stats.isDirectory()) return { ...found, kind: 'directory' };
  // Without root, a file of mode 0200 cannot be read back.
  const readable = stats.isFile() && (process.getuid?.() === 0 || (stats.mode & 0o400) !== 0);
  return { ...found, kind: 'file', data: readable ? readFileSync(file) : undefined };
}

export function readOnNode(root: string, path: string): Buffer | undefined {
  const file = locate(root, path);
  return statIfThere(file)?.isFile() ? readFileSync(file) : undefined;
}

export interface HandEdit {
  contents?: string;
  mode?: number;
  remove?: boolean;
}

export function editByHand(root: string, path: string, { contents, mode, remove }: HandEdit): void {
  try {
    const file = locate(root, path, { followLast: !remove });
    if (remove) rmSync(file);
    if (contents !== undefined) {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, contents);
    }
    if (mode !== undefined) chmodSync(file, mode);
  } catch (error) {
    throw new UserError(`cannot edit ${path}: ${errorCode(error) ?? messageOf(error)}`);
  }
}
