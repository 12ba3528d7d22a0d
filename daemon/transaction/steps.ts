/** A journal's steps on the disk, in either direction. */

import { isWithin } from '../../shared/disk/paths.js';
import type { NodeContext } from '../context.js';
import { fileState, type PathState, PRIVATE_DIRECTORY, type Write } from '../disk/path-state.js';
import { isDirect, writeAll, writeOwn } from '../disk/write.js';
import { relabel } from '../os/systemd.js';
import { copyPath, EDITED_COPIES, NO_ORIGINALS, ORIGINALS } from '../paths.js';
import type { Journal } from '../records/journal.js';

/** A file that matches neither side of its step was edited while the update lay unfinished. */
export async function keepLaterEdits({ files, log }: NodeContext, { id, steps }: Journal): Promise<void> {
  const copies = steps.flatMap(({ path, before, after }): Write[] => {
    const contents = isDirect(files, path) ? files.read(path, true) : undefined;
    const explains = (state: PathState): boolean =>
      state.kind === 'hardLink' || (state.kind === 'file' && contents?.equals(state.contents) === true);
    if (!contents?.length || explains(before) || explains(after)) return [];
    return [{ path: copyPath(`${id}-unfinished`, path), state: fileState(contents, 0o600) }];
  });
  if (copies.length === 0) return;
  await writeOwn(files, [{ path: EDITED_COPIES, state: { kind: 'directory', ...PRIVATE_DIRECTORY } }, ...copies]);
  log.warn({ copies: copies.map(({ path }) => path) }, 'kept files that were edited during an unfinished update');
}

/** Originals are saved before any path changes, and dropped after all have, so that losing the journal loses none. */
export async function writeSteps(node: NodeContext, writes: Write[]): Promise<void> {
  const records = [ORIGINALS, NO_ORIGINALS].map((directory) => node.files.resolve(directory));
  const isRecord = ({ path }: Write): boolean => records.some((each) => isWithin(path, each) || isWithin(each, path));
  const phases: [Write[], Write[], Write[]] = [[], [], []];
  for (const write of writes) phases[isRecord(write) ? (write.state.kind === 'absent' ? 2 : 0) : 1].push(write);
  for (const phase of phases) await writeAll(node.files, phase);
  const written = writes.flatMap(({ path, state }) => (state.kind === 'absent' ? [] : path));
  await relabel(node, written);
}
