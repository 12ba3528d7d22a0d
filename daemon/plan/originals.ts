/** What each managed path held before, in upstream's layout: a copy under orig/, or an empty marker under noorig/. */
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { NO_ORIGINALS, ORIGINALS } from '../paths.js';
import { ABSENT, fileState, type PathState, PRIVATE_DIRECTORY } from '../records/path-state.js';
import type { Draft } from './draft.js';

/** Leaves room for a suffix within the 255 bytes of a name. */
const MAX_NAME_BYTES = 240;

function recordsOf(path: string): { copy: string; marker: string } {
  const { dir, base } = posix.parse(path);
  const name = Buffer.byteLength(base) > MAX_NAME_BYTES ? createHash('sha256').update(base).digest('hex') : base;
  return {
    copy: posix.join(ORIGINALS, dir, `${name}.mcdorig`),
    marker: posix.join(NO_ORIGINALS, dir, `${name}.mcdnoorig`),
  };
}

/** Records what is at `path` now. False if an earlier original is kept in its place. */
export function saveOriginal(draft: Draft, path: string): boolean {
  const { copy, marker } = recordsOf(path);
  if (draft.stat(copy) && !draft.stat(marker)) return false;
  const present = draft.stateAt(path);
  draft.makeParents(ORIGINALS);
  // The directories are private, since the file's own may have been all that kept it secret.
  draft.set(copy, present.kind === 'hardLink' ? draft.stateAt(present.target) : present, PRIVATE_DIRECTORY);
  draft.set(marker, present.kind === 'absent' ? fileState('', 0o644) : ABSENT, PRIVATE_DIRECTORY);
  return true;
}

/** What Ignition wrote has no record. An ostree host still has the OS's own version of it, under /usr/etc. */
function originalOf(draft: Draft, path: string): PathState {
  const { copy, marker } = recordsOf(path);
  if (draft.stat(marker)) return ABSENT;
  return draft.stateAt(draft.stat(copy) || !path.startsWith('/etc/') ? copy : `/usr${path}`);
}

/** Puts back what was there, and drops the record. False for a directory that must stay for the files in it. */
export function restoreOriginal(draft: Draft, path: string): boolean {
  const { copy, marker } = recordsOf(path);
  const original = originalOf(draft, path);
  draft.set(marker, ABSENT);
  if (original.kind !== 'directory' && draft.holdsFiles(path)) {
    if (original.kind === 'absent') draft.created.add(draft.resolve(path));
    return false;
  }
  draft.set(path, original);
  draft.set(copy, ABSENT);
  return true;
}
