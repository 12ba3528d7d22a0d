/** Brings paths to their end states: each atomically, and all durably. */
import { posix } from 'node:path';
import { errorCode } from '../../shared/errors.js';
import type { Files, Tree } from '../host/host.js';
import { parentsOf } from '../host/resolve.js';
import { ORIGINAL_SUFFIX, TEMPORARY_NAME } from '../paths.js';
import {
  attributesSource,
  inWritingOrder,
  type PathState,
  PLAIN_DIRECTORY,
  sameState,
  stateAt,
  type Write,
} from './path-state.js';

/** A directory that holds others' files, or is mounted on, stays. */
const DIRECTORY_IN_USE = new Set(['ENOTEMPTY', 'EEXIST', 'EBUSY']);
const UNWRITABLE = new Set(['EPERM', 'EROFS']);

const temporaryIn = (directory: string): string => posix.join(directory, TEMPORARY_NAME);

/** Whether there is no link on the way to a path, or at its end. */
export const isDirect = (files: Tree, path: string): boolean =>
  ![...parentsOf(path), path].some((each) => files.stat(each)?.kind === 'link');

function holds(files: Files, { path, state }: Write): boolean {
  if (state.kind === 'hardLink') return files.sameFile(path, state.target);
  const stat = files.stat(path);
  if (stat?.kind !== state.kind || (state.kind === 'file' && stat.size !== state.contents.length)) return false;
  return sameState(stateAt(files, path), state, files.unprivileged !== undefined);
}

function removeUnlessInUse(files: Files, path: string): void {
  try {
    files.remove(path);
  } catch (error) {
    // In an append-only directory, a temporary file can be made, but neither renamed nor removed.
    if (errorCode(error) === 'EPERM' && path.endsWith(`/${TEMPORARY_NAME}`)) return;
    if (files.stat(path)?.kind !== 'directory' || !DIRECTORY_IN_USE.has(errorCode(error) ?? '')) throw error;
  }
}

/** A user other than root cannot open a file whose mode shuts its owner out. */
async function syncIfAllowed(files: Files, path: string): Promise<void> {
  await files.sync(path).catch((error) => {
    if (!files.unprivileged || errorCode(error) !== 'EACCES') throw error;
  });
}

/** The source is gone if this write is being run again after the end. */
function carryAttributes(files: Files, state: PathState, to: string): void {
  const from = attributesSource(state);
  if (!from || from === to || !isDirect(files, from) || files.stat(from)?.kind !== state.kind) return;
  if (files.list(from).length === 0) files.copyExtendedAttributes(from, to);
}

async function replace(files: Files, { path, state, tail }: Write): Promise<void> {
  const temporary = temporaryIn(posix.dirname(path));
  if (state.kind === 'link')
    files.symlink(temporary, state.rawTarget ? Buffer.from(state.rawTarget, 'base64') : state.target, state);
  if (state.kind === 'hardLink') files.hardLink(temporary, state.target);
  if (state.kind === 'file') {
    files.create(temporary, state.contents, state, tail);
    carryAttributes(files, state, temporary);
    // Before the rename, or a power cut could leave the node an empty file to boot with.
    if (state.contents.length > 0) await syncIfAllowed(files, temporary);
  }
  if (files.stat(path)?.kind === 'directory') files.remove(path);
  try {
    files.rename(temporary, path);
  } catch (error) {
    if (state.kind !== 'file' || errorCode(error) !== 'EBUSY') throw error;
    // A bind mount cannot be replaced. A crash may tear it, and the journal then repairs it.
    files.remove(temporary);
    files.overwrite(path, state.contents);
    files.setAttributes(path, state);
    carryAttributes(files, state, path);
    await syncIfAllowed(files, path);
  }
}

function makeParents(files: Files, path: string, unsynced: Set<string>): void {
  if (files.stat(posix.dirname(path))) return;
  for (const parent of parentsOf(path).filter((each) => !files.stat(each))) {
    files.makeDirectory(parent, PLAIN_DIRECTORY);
    unsynced.add(posix.dirname(parent));
  }
}

async function put(files: Files, write: Write, unsynced: Set<string>): Promise<void> {
  const { path, state } = write;
  // A link on the way means that this path does not exist, and what the link leads to is not ours to touch.
  if (!isDirect(files, posix.dirname(path))) {
    if (state.kind === 'absent' || state.kind === 'attributes') return;
    throw new Error(`a directory above ${path} has become a link`);
  }
  if (state.kind === 'absent') return removeUnlessInUse(files, path);
  if (state.kind === 'attributes') {
    const stat = files.stat(path);
    if (stat?.kind !== 'file') return;
    if (!sameState({ ...stat, kind: 'attributes' }, state, false)) files.setAttributes(path, state);
    return syncIfAllowed(files, path);
  }
  if (!write.tail && holds(files, write)) {
    // A config may have written the original's very bytes. Only a saved copy is sure to have its attributes still.
    // A file that nobody can write was never replaced.
    const isOriginal = attributesSource(state)?.endsWith(ORIGINAL_SUFFIX) && state.kind === 'file';
    if (isOriginal && !UNWRITABLE.has(files.writeError(path) ?? '')) carryAttributes(files, state, path);
    // It may have been written in place by a daemon that died before its sync.
    if (state.kind === 'file') await syncIfAllowed(files, path);
    return;
  }
  makeParents(files, path, unsynced);
  if (state.kind !== 'directory') return replace(files, write);
  if (files.stat(path)?.kind === 'directory') return files.setAttributes(path, state);
  files.remove(path);
  files.makeDirectory(path, state);
  carryAttributes(files, state, path);
}

export async function writeAll(files: Files, writes: Write[]): Promise<void> {
  const unsynced = new Set(writes.map(({ path }) => posix.dirname(path)));
  for (const directory of unsynced) {
    if (isDirect(files, directory) && files.stat(temporaryIn(directory)))
      removeUnlessInUse(files, temporaryIn(directory));
  }
  for (const write of inWritingOrder(writes)) {
    await put(files, write, unsynced);
    if (write.state.kind === 'directory') unsynced.add(write.path);
  }
  for (const directory of unsynced) {
    if (isDirect(files, directory) && files.stat(directory)?.kind === 'directory')
      await syncIfAllowed(files, directory);
  }
}

/** For the daemon's own files, whose directories may lie behind links. */
export function writeOwn(files: Files, writes: Write[]): Promise<void> {
  const direct = writes.map((write) => ({ ...write, path: files.resolve(write.path) }));
  return writeAll(files, direct);
}
