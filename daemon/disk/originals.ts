/** What each managed path held before, in upstream's layout: a copy under orig/, or an empty marker under noorig/. */

import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { isWithin } from '../../shared/disk/paths.js';
import type { Tree } from '../host/host.js';
import { parentsOf } from '../host/resolve.js';
import { isShipped, setAside } from '../os/packaged.js';
import { NO_ORIGINALS, ORIGINAL_SUFFIX, ORIGINALS } from '../paths.js';
import { digestOf } from '../records/format.js';
import type { Planning } from '../resources/resource.js';
import type { Draft } from './draft.js';
import {
  ABSENT,
  attributesSource,
  fileState,
  type PathState,
  PRIVATE_DIRECTORY,
  withAttributesOf,
} from './path-state.js';
import { isDirect } from './write.js';

/** Leaves room for a suffix within the 255 bytes of a name. */
const MAX_NAME_BYTES = 240;

export function recordsOf(path: string): { copy: string; marker: string } {
  const { dir, base } = posix.parse(path);
  const name = Buffer.byteLength(base) > MAX_NAME_BYTES ? createHash('sha256').update(base).digest('hex') : base;
  return {
    copy: posix.join(ORIGINALS, dir, name + ORIGINAL_SUFFIX),
    marker: posix.join(NO_ORIGINALS, dir, `${name}.mcdnoorig`),
  };
}

/** Every copy and marker. */
function listRecords(tree: Tree, directories = [ORIGINALS, NO_ORIGINALS]): string[] {
  return directories
    .flatMap((directory) => tree.list(directory).map((name) => `${directory}/${name}`))
    .flatMap((path) =>
      /\.mcd(no)?orig$/.test(path) ? path : listRecords(tree, tree.stat(path)?.kind === 'directory' ? [path] : []),
    );
}

export function lostOriginal(path: string): string {
  return `the original of ${path} cannot come back: ${recordsOf(path).copy} is lost`;
}

type Originals = Pick<Planning, 'draft' | 'ledger' | 'edited' | 'warnings'>;

const digestOfState = (state: PathState): string =>
  digestOf(state.kind === 'file' ? state.contents : 'target' in state ? state.target : state.kind);

/** A file that this draft has just restored still has its extended attributes on the saved copy, so that stays their source. */
function originalAt(draft: Draft, path: string): PathState {
  const state = draft.stateAt(path);
  if (state.kind === 'hardLink') return originalAt(draft, state.target);
  return withAttributesOf(attributesSource(state) ?? draft.resolve(path), state);
}

/** Records what is at `path`. If there is a record already, what is there is a config's or an edit, and no original. */
export function saveOriginal({ draft, ledger, edited }: Originals, path: string): void {
  const { copy, marker } = recordsOf(path);
  if (draft.stat(copy) || draft.stat(marker)) {
    edited.add(path);
    return;
  }
  const present = originalAt(draft, path);
  draft.makeParents(ORIGINALS);
  // The directories are private, since the file's own may have been all that kept it secret.
  if (present.kind === 'absent') draft.set(marker, fileState('', 0o644), PRIVATE_DIRECTORY);
  else {
    draft.set(copy, present, PRIVATE_DIRECTORY);
    ledger.originals[path] = digestOfState(present);
    if (present.kind === 'file' && path.startsWith('/etc/') && isShipped(draft, path, present.contents))
      ledger.stock.push(path);
  }
}

/** What Ignition wrote has no record. An ostree host still has the OS's own version of it, under /usr/etc. */
function originalOf({ draft, ledger, edited, warnings }: Originals, path: string): PathState {
  const { copy, marker } = recordsOf(path);
  if (draft.stat(marker)) return ABSENT;
  const [saved, digest] = [originalAt(draft, copy), ledger.originals[path]];
  if (digest && saved.kind === 'absent') {
    warnings.push(lostOriginal(path));
    edited.add(path);
  } else if (digest && digest !== digestOfState(saved)) {
    warnings.push(`${copy} is not as it was saved, and is taken as the original of ${path} all the same`);
  }
  if (saved.kind === 'absent') return path.startsWith('/etc/') ? originalAt(draft, `/usr${path}`) : saved;
  if (saved.kind !== 'file') return saved;
  for (const other of [...(ledger.stock.includes(path) ? [`/usr${path}`] : []), ...setAside(draft, path)]) {
    const contents = draft.read(other);
    if (!contents || contents.equals(saved.contents)) continue;
    if (ledger.stock.includes(path) && isShipped(draft, path, contents)) return { ...saved, contents };
    warnings.push(`${path} is put back as it was, and a package has left another version in ${other}`);
  }
  return saved;
}

function dropRecord({ draft, ledger }: Originals, path: string): void {
  for (const record of Object.values(recordsOf(path))) draft.set(record, ABSENT);
  ledger.stock = ledger.stock.filter((each) => each !== path);
  delete ledger.originals[path];
}

/** For a file that someone else has written since. It stays, and the outdated original is kept among the edited files. */
export function dropOriginal(planning: Originals, path: string): void {
  planning.edited.add(recordsOf(path).copy);
  dropRecord(planning, path);
}

/** Puts back what was there, and drops the record. False if a directory with files in it, or a link above, is in the way. */
export function restoreOriginal(planning: Originals, path: string): boolean {
  const { draft, ledger } = planning;
  const original = originalOf(planning, path);
  const isCutOff = parentsOf(draft.resolve(path)).some((each) => draft.stat(each)?.kind === 'link');
  const mustStay = original.kind !== 'directory' && draft.holdsFiles(path);
  if ((mustStay || isCutOff) && original.kind !== 'absent') {
    ledger.waiting.push(path);
    return false;
  }
  if (mustStay) draft.created.add(draft.resolve(path));
  else draft.set(path, original);
  dropRecord(planning, path);
  return !mustStay;
}

/** For a ledger that does not list them: a directory lies where the saved original was something else. */
export function findWaiting(tree: Tree): string[] {
  return listRecords(tree, [ORIGINALS])
    .filter((copy) => tree.stat(copy)?.kind !== 'directory')
    .map((copy) => copy.slice(ORIGINALS.length, -ORIGINAL_SUFFIX.length))
    .filter((path) => isDirect(tree, path) && tree.stat(path)?.kind === 'directory');
}

/** Tries the restores that had to wait. Whatever somebody has put at such a path since is left there. */
export function restoreWaiting(planning: Planning, paths: string[]): void {
  const { from, to, draft, ledger } = planning;
  for (const path of paths.filter((each) => !from.entries.has(each))) {
    const isFree =
      draft.stat(posix.dirname(path))?.kind === 'directory' && (draft.stat(path)?.kind ?? 'directory') === 'directory';
    const isNeeded = [...to.entries.keys()].some((each) => isWithin(each, path));
    if (isFree && !isNeeded) restoreOriginal(planning, path);
    else ledger.waiting.push(path);
  }
}

/**
 * Notes the records that no config explains. New ones are left by an update whose journal or config was lost. Their paths
 * are only named, since upstream keeps such records for files that a node needs.
 */
export function noteStrays({ to, draft, ledger, inherited, warnings }: Planning, claimed: string[]): void {
  ledger.waiting = [...new Set(ledger.waiting)].filter((path) => !to.entries.has(path));
  const managed = [...claimed, ...ledger.waiting];
  const explained = new Set(managed.flatMap((path) => Object.values(recordsOf(path))));
  const known = inherited ? undefined : ledger.strays;
  ledger.strays = listRecords(draft).filter((record) => !explained.has(record));
  for (const record of ledger.strays.filter((each) => known && !known.includes(each))) {
    warnings.push(`an update whose journal or config is lost wrote the path of ${record}, which stays as it is`);
  }
}
