/** Drift, as part of an update. */
import type { Disk } from '../../shared/disk/model.js';
import { changeToRepair } from '../../shared/update/diff.js';
import type { Change } from '../../shared/update/model.js';
import type { Finding, PreparedUpdate } from '../contract.js';
import { fileState, PRIVATE_DIRECTORY } from '../disk/path-state.js';
import type { Tree } from '../host/host.js';
import { bootOf } from '../os/boot.js';
import { copyPath, EDITED_COPIES } from '../paths.js';
import type { State } from '../records/state.js';
import type { Planning } from '../resources/resource.js';

/** So that repairing a path disrupts the node as changing it would. */
export function changesFor(disk: Disk, drift: Finding[]): Change[] {
  const byPath = new Map<string, Change>();
  for (const change of drift.map((finding) => changeToRepair(disk, finding))) {
    const earlier = byPath.get(change.path)?.fields;
    byPath.set(change.path, earlier ? { ...change, fields: [...earlier, ...(change.fields ?? [])] } : change);
  }
  return [...byPath.values()];
}

/** Adds a copy of each edited file whose contents the update would lose. */
export function keepEditedCopies({ draft, edited, node }: Planning, update: string): PreparedUpdate['keptCopies'] {
  const steps = new Map(draft.steps().map((step) => [step.path, step]));
  return [...edited].flatMap((path) => {
    const { before, after } = steps.get(node.files.resolve(path)) ?? {};
    if (before?.kind !== 'file' || (after?.kind === 'file' && after.contents.equals(before.contents))) return [];
    const copy = copyPath(update, path);
    draft.makeParents(EDITED_COPIES);
    draft.set(copy, fileState(before.contents, 0o600), PRIVATE_DIRECTORY);
    return [{ path, copy }];
  });
}

/** What it takes for this boot to forget the files of an update that was undone. */
export function staleChanges(tree: Tree, { undone }: State): Change[] {
  return undone?.boot === bootOf(tree) ? undone.changes : [];
}
