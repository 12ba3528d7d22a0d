/** A journal's steps on the disk, in either direction. */

import { isWithin } from '../../shared/disk/paths.js';
import type { NodeContext } from '../context.js';
import { backwards, fileState, type PathState, PRIVATE_DIRECTORY, type Step, type Write } from '../disk/path-state.js';
import { isDirect, writeAll, writeOwn } from '../disk/write.js';
import { parentsOf } from '../host/resolve.js';
import { relabel } from '../os/systemd.js';
import { copyPath, EDITED_COPIES, NO_ORIGINALS, ORIGINALS } from '../paths.js';
import type { Journal } from '../records/journal.js';

/** A file that matches neither side of its step was edited while the update lay unfinished. */
export async function keepLaterEdits(node: NodeContext, { id, steps }: Journal): Promise<void> {
  const { files } = node;
  const copies = steps.flatMap(({ path, before, after }): Write[] => {
    if (after.kind === 'attributes') return [];
    const contents = isDirect(files, path) ? files.read(path, true) : undefined;
    const explains = (state: PathState): boolean =>
      state.kind === 'hardLink' || (state.kind === 'file' && contents?.equals(state.contents) === true);
    if (!contents?.length || explains(before) || explains(after)) return [];
    return [{ path: copyPath(`${id}-unfinished`, path), state: fileState(contents, 0o600) }];
  });
  await keepCopies(node, copies, 'kept files that were edited during an unfinished update');
}

/** A link that has been put in the way does not hold up an undo. What should have gone back behind it is kept aside. */
export async function writeBackwards(node: NodeContext, { id, steps, record }: Journal): Promise<void> {
  const own = new Set(steps.map(({ path }) => path));
  const isCutOff = ({ path }: Step): boolean =>
    parentsOf(path).some((each) => !own.has(each) && node.files.stat(each)?.kind === 'link');
  const copies = steps
    .filter(isCutOff)
    .flatMap(({ path, before }) =>
      before.kind === 'file'
        ? { path: copyPath(`${id}-unfinished`, path), state: fileState(before.contents, 0o600) }
        : [],
    );
  await keepCopies(node, copies, 'kept files that cannot go back, as a directory above them has become a link');
  await writeSteps(node, backwards([...steps.filter((step) => !isCutOff(step)), record]));
}

async function keepCopies({ files, log }: NodeContext, copies: Write[], why: string): Promise<void> {
  if (copies.length === 0) return;
  await writeOwn(files, [{ path: EDITED_COPIES, state: { kind: 'directory', ...PRIVATE_DIRECTORY } }, ...copies]);
  log.warn({ copies: copies.map(({ path }) => path) }, why);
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
