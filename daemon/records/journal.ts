/** The whole of one update, forwards and back, made durable before its first change. */

import type { OsSettings } from '../../shared/disk/model.js';
import type { UpdatePlan } from '../../shared/update/model.js';
import type { Files, Tree } from '../host/host.js';
import { JOURNAL, STATE_DIRECTORY, UNDO_JOURNAL } from '../paths.js';
import { damaged, digestOf, FORMAT_VERSION, parseRecord } from './format.js';
import { ABSENT, fileState, type PathState, type Step } from './path-state.js';
import type { Ledger } from './state.js';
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
  /** The OS settings change to what has booted, so a deployment that waits for the next boot is unwanted. */
  discardsPending?: boolean;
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
  const contents = Buffer.concat([...extents.keys()]);
  const line = `${JSON.stringify({ version: FORMAT_VERSION, ...header, digest: digestOf(contents) })}\n`;
  return Buffer.concat([Buffer.from(line), contents]);
}

function decode(bytes: Buffer, path: string): Journal {
  const start = bytes.indexOf('\n') + 1;
  const [line, contents] = [bytes.toString('utf8', 0, start || undefined), bytes.subarray(start)];
  const { digest, ...header } = parseRecord<Journal & { digest?: string }>('journal', line, path);
  const lost = (): Error =>
    damaged(path, 'its files are not as they were written', 'Move it away, and repair the node.');
  if (digest !== undefined && digest !== digestOf(contents)) throw lost();
  return mapContents(header, ({ offset, length }: Extent): Buffer => {
    if (offset + length > contents.length) throw lost();
    return contents.subarray(offset, offset + length);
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
