/** Whether the filesystems will take the steps. */

import { UpdateError } from '../contract.js';
import type { Files, Volume } from '../host/host.js';
import { parentsOf } from '../host/resolve.js';
import { JOURNAL } from '../paths.js';
import type { PathState, Step } from './path-state.js';

const BLOCK_BYTES = 4096;
/** For the state file, the guard's script and directories that grow. */
const MARGIN_BYTES = 256 * 1024;

const REFUSALS: Record<string, string> = {
  EROFS: 'is read-only',
  EPERM: 'is immutable or append-only',
  EACCES: 'may not be written by this user',
};

function sizeOf(state: PathState): number {
  return state.kind === 'absent' ? 0 : BLOCK_BYTES + (state.kind === 'file' ? state.contents.length : 0);
}

/** Not through a link: any that is on the way now is one that the update replaces. */
function nearestDirectory(files: Files, path: string): string {
  const parents = parentsOf(path);
  const end = parents.findIndex((parent) => files.stat(parent)?.kind !== 'directory');
  return (end < 0 ? parents : parents.slice(0, end)).at(-1) ?? '/';
}

function refuseReadOnly(files: Files, path: string, place: string, ignored?: string): void {
  const code = files.writeError(place);
  if (!code || code === ignored || !REFUSALS[code]) return;
  throw new UpdateError('ReadOnlyPath', `cannot write ${path}: ${place === path ? 'it' : place} ${REFUSALS[code]}`, {
    hint: code === 'EACCES' ? 'Run as root, or as its owner.' : 'Choose a path under /etc or /var.',
  });
}

export function checkWritable(files: Files, steps: Step[]): void {
  const volumes = new Map<string, Volume>();
  const needs = new Map<number, number>();
  const reserve = (path: string, bytes: number): number => {
    const directory = nearestDirectory(files, path);
    if (!volumes.has(directory)) refuseReadOnly(files, path, directory);
    const volume = volumes.get(directory) ?? files.volume(directory);
    volumes.set(directory, volume);
    const needed = (needs.get(volume.device) ?? MARGIN_BYTES) + bytes;
    needs.set(volume.device, needed);
    if (bytes === 0 || needed <= volume.freeBytes) return volume.device;
    const kib = (size: number): string => `${Math.ceil(size / 1024)} KiB`;
    const message = `${directory} has ${kib(volume.freeBytes)} free, and needs ${kib(needed)} or more`;
    throw new UpdateError('NoSpace', message, { hint: 'Free some space on the node.' });
  };

  for (const { path, before, after } of steps.toSorted((a, b) => b.path.length - a.path.length)) {
    const device = reserve(path, sizeOf(after));
    // A file is replaced, not opened, so its own mode is no obstacle.
    if (before.kind === 'file' || before.kind === 'attributes') refuseReadOnly(files, path, path, 'EACCES');
    if (after.kind === 'hardLink' && reserve(after.target, 0) !== device) {
      throw new UpdateError('PathConflict', `${path} cannot be a hard link to ${after.target}, on another filesystem`);
    }
  }
  // The journal holds both sides of each step, and the guard the first side again.
  const journalBytes = steps.reduce((sum, { before, after }) => sum + 2 * sizeOf(before) + sizeOf(after), BLOCK_BYTES);
  reserve(files.resolve(JOURNAL), journalBytes);
}
