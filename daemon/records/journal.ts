/** The whole of one update, forwards and back, made durable before its first change. */

import type { OsSettings } from '../../shared/disk/model.js';
import type { UpdatePlan } from '../../shared/update/model.js';
import type { Files, Tree } from '../host/host.js';
import { JOURNAL, STATE_DIRECTORY, UNDO_JOURNAL } from '../paths.js';
import { ABSENT, fileState, type PathState, type Step } from './path-state.js';
import { FORMAT_VERSION, type Ledger, parseVersioned, unreadable } from './state.js';
import { writeOwn } from './write.js';

export interface PasswordChange {
  user: string;
  before: string;
  after: string;
}

/** An end state, so that staging can start again from whatever has booted. */
export interface OsChange {
  to: OsSettings;
  /** The id of the deployment that the update began on. */
  previous: string;
  dropPackages: string[];
  /** Absent when the arguments stay. Of those that either config names, the OS's own are `foreign`, and are kept. */
  kernelArguments?: { named: string[]; foreign: string[] };
}

export interface Journal {
  id: string;
  /** The names of the two configs. */
  from: string;
  target: string;
  /** The boot in which the update began. */
  boot: string;
  plan: UpdatePlan;
  force: boolean;
  steps: Step[];
  passwords: PasswordChange[];
  os?: OsChange;
  /** The node's copy of its config, which is written last. */
  record: Step;
  ledger: { before: Ledger; after: Ledger };
}

/** Where a file's contents lie among the bytes that follow the first line. */
interface Extent {
  offset: number;
  length: number;
}

function mapContents<From, To>(journal: Journal, convert: (contents: From) => To): Journal {
  const state = (each: PathState): PathState =>
    each.kind === 'file' ? { ...each, contents: convert(each.contents as From) as Buffer } : each;
  const step = ({ path, before, after }: Step): Step => ({ path, before: state(before), after: state(after) });
  return { ...journal, steps: journal.steps.map(step), record: step(journal.record) };
}

function encode(journal: Journal): Buffer {
  const extents = new Map<Buffer, Extent>();
  let size = 0;
  const header = mapContents(journal, (contents: Buffer): Extent | undefined => {
    if (!extents.has(contents)) {
      extents.set(contents, { offset: size, length: contents.length });
      size += contents.length;
    }
    return extents.get(contents);
  });
  const line = `${JSON.stringify({ version: FORMAT_VERSION, ...header })}\n`;
  return Buffer.concat([Buffer.from(line), ...extents.keys()]);
}

function decode(bytes: Buffer, path: string): Journal {
  const start = bytes.indexOf('\n') + 1;
  const header = parseVersioned<Journal>(bytes.toString('utf8', 0, start || undefined), path);
  return mapContents(header, ({ offset, length }: Extent): Buffer => {
    if (start + offset + length > bytes.length) throw unreadable(path, 'Move it away, and repair the node.');
    return bytes.subarray(start + offset, start + offset + length);
  });
}

export function readJournal(tree: Tree, path = JOURNAL): Journal | undefined {
  const bytes = tree.read(path);
  return bytes && decode(bytes, path);
}

export function writeJournal(files: Files, journal: Journal): Promise<void> {
  return writeOwn(files, [{ path: JOURNAL, state: fileState(encode(journal), 0o600) }]);
}

/** By a rename, which works on a full disk. */
export async function markForUndo(files: Files): Promise<void> {
  if (files.stat(JOURNAL)) files.rename(JOURNAL, UNDO_JOURNAL);
  await files.sync(STATE_DIRECTORY);
}

export function removeJournal(files: Files, path = JOURNAL): Promise<void> {
  return writeOwn(files, [{ path, state: ABSENT }]);
}
