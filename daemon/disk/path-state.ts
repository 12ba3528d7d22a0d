import { UpdateError } from '../contract.js';
import type { Attributes, Ownership, Tree } from '../host/host.js';
import { anyOf, COUNT, object, oneOf, PATH, type Schema, TEXT, type TypeOf } from '../records/format.js';

/** Where a file's contents lie in a journal. Reading the journal puts the bytes in its place. */
export const EXTENT = object({ offset: COUNT, length: COUNT });
const OWNER = { uid: COUNT, gid: COUNT };
/** Set on an original, wherever it goes: the path on the disk whose extended attributes belong with it. */
const ORIGINAL = { attributesOf: PATH };

/** All that there is to say about one path. */
const PATH_STATE = anyOf(
  object({ kind: oneOf('absent') }),
  object(
    { kind: oneOf('file'), contents: EXTENT as Schema<unknown> as Schema<Buffer>, mode: COUNT, ...OWNER },
    ORIGINAL,
  ),
  object({ kind: oneOf('directory'), mode: COUNT, ...OWNER }, ORIGINAL),
  object({ kind: oneOf('link'), target: TEXT, ...OWNER }, { rawTarget: TEXT }),
  object({ kind: oneOf('hardLink'), target: PATH }),
  /** A file that is changed in place, and whose contents are someone else's. */
  object({ kind: oneOf('attributes'), mode: COUNT, ...OWNER }),
);
export type PathState = TypeOf<typeof PATH_STATE>;
export type FileState = Extract<PathState, { kind: 'file' }>;

/** A path, named without links, and the state that it should end in. Putting it there twice does no harm. */
export interface Write {
  path: string;
  state: PathState;
  /** Written after a file's contents, where joining them would take too much memory. */
  tail?: Buffer[];
}

export const STEP = object({ path: PATH, before: PATH_STATE, after: PATH_STATE });
export type Step = TypeOf<typeof STEP>;

export const ABSENT: PathState = { kind: 'absent' };
export const ROOT: Ownership = { uid: 0, gid: 0 };
export const PLAIN_DIRECTORY: Attributes = { ...ROOT, mode: 0o755 };
export const PRIVATE_DIRECTORY: Attributes = { ...ROOT, mode: 0o700 };

/** What a file held goes into the journal, by way of memory. */
const MAX_FILE_MIB = 256;

export function fileState(contents: Buffer | string, mode: number, owner = ROOT): PathState {
  const { uid, gid } = owner;
  return { kind: 'file', contents: typeof contents === 'string' ? Buffer.from(contents) : contents, mode, uid, gid };
}

export function stateAt(tree: Tree, path: string): PathState {
  const stat = tree.stat(path);
  if (!stat) return ABSENT;
  const { kind, mode, uid, gid, size, target = '', rawTarget } = stat;
  if (kind === 'directory') return { kind, mode, uid, gid };
  if (kind === 'link') return { kind, target, uid, gid, ...(rawTarget && { rawTarget }) };
  if (kind === 'file' && size <= MAX_FILE_MIB * 2 ** 20) return fileState(tree.read(path, true) ?? '', mode, stat);
  const what = kind === 'file' ? `is larger than ${MAX_FILE_MIB} MiB` : 'is a device, a socket or a pipe';
  throw new UpdateError('PathConflict', `${path} ${what}, which could not be put back later`, {
    hint: 'Move it away on the node, or choose another path.',
  });
}

/** `anyOwner` is for a process that cannot give files away. */
export function sameState(a: PathState, b: PathState, anyOwner: boolean): boolean {
  if (a.kind !== b.kind) return false;
  if ('uid' in a && 'uid' in b && !anyOwner && (a.uid !== b.uid || a.gid !== b.gid)) return false;
  if ('mode' in a && 'mode' in b && a.mode !== b.mode) return false;
  if (a.kind === 'link' && b.kind === 'link' && a.rawTarget !== b.rawTarget) return false;
  if ('target' in a && 'target' in b) return a.target === b.target;
  return a.kind !== 'file' || b.kind !== 'file' || a.contents.equals(b.contents);
}

export const forwards = (steps: Step[]): Write[] => steps.map(({ path, after }) => ({ path, state: after }));
export const backwards = (steps: Step[]): Write[] => steps.map(({ path, before }) => ({ path, state: before }));

/** Removals from the leaves up, the rest from the root down, and hard links once their targets are there. */
export function inWritingOrder(writes: Write[]): Write[] {
  const sorted = writes.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  return [
    ...sorted.filter(({ state }) => state.kind === 'absent').reverse(),
    ...sorted.filter(({ state }) => state.kind !== 'absent' && state.kind !== 'hardLink'),
    ...sorted.filter(({ state }) => state.kind === 'hardLink'),
  ];
}

/** The same state, to be written with the extended attributes that `path` has then. */
export function withAttributesOf(path: string, state: PathState): PathState {
  return state.kind === 'file' || state.kind === 'directory' ? { ...state, attributesOf: path } : state;
}

export const attributesSource = (state: PathState): string | undefined =>
  'attributesOf' in state ? state.attributesOf : undefined;

/** A file with other contents, and the mode, owner and extended attributes that it has. */
export function rewritten(path: string, file: FileState, contents: Buffer): FileState {
  return { ...file, contents, attributesOf: file.attributesOf ?? path };
}

/** Others' files are edited as latin1, one character a byte, so that any bytes survive. This is our own text in that form. */
export const asBytes = (text: string): string => Buffer.from(text).toString('latin1');
export const asText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();
