/** A journal's steps on the disk, in either direction. */
import type { NodeContext } from '../context.js';
import { setPasswords } from '../os/accounts.js';
import { relabel } from '../os/services.js';
import { copyPath, EDITED_COPIES } from '../paths.js';
import type { Journal } from '../records/journal.js';
import {
  backwards,
  fileState,
  forwards,
  type PathState,
  PRIVATE_DIRECTORY,
  type Write,
} from '../records/path-state.js';
import { isDirect, writeAll, writeOwn } from '../records/write.js';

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

async function write(node: NodeContext, writes: Write[]): Promise<void> {
  await writeAll(node.files, writes);
  await relabel(
    node,
    writes.filter(({ state }) => state.kind !== 'absent').map(({ path }) => path),
  );
}

export async function writeForwards(node: NodeContext, { steps, passwords }: Journal): Promise<void> {
  await write(node, forwards(steps));
  await setPasswords(node, passwords, 'after');
}

export async function writeBackwards(node: NodeContext, { steps, record, passwords }: Journal): Promise<void> {
  await write(node, backwards([...steps, record]));
  await setPasswords(node, passwords, 'before');
}
