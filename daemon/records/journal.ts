/** The whole of one update, forwards and back, made durable before its first change. */

import type { DisruptionAction, MachineConfigurationSpec } from '../../shared/api/machine-configuration.js';
import { ABSENT, type EXTENT, fileState, type PathState, STEP, type Step } from '../disk/path-state.js';
import { writeOwn } from '../disk/write.js';
import type { Files, Tree } from '../host/host.js';
import { JOURNAL, STATE_DIRECTORY, UNDO_JOURNAL } from '../paths.js';
import {
  anyOf,
  damaged,
  digestOf,
  FLAG,
  FORMAT_VERSION,
  listOf,
  object,
  oneOf,
  PATH,
  parseRecord,
  type Schema,
  TEXT,
  type TypeOf,
} from './format.js';
import { CHANGES, LEDGER, OS, SYSCTL } from './state.js';

const SERVICE = object({ serviceName: TEXT });
const ACTION: Schema<DisruptionAction> = anyOf(
  object({ type: oneOf('Reload'), reload: SERVICE }),
  object({ type: oneOf('Restart'), restart: SERVICE }),
  object({ type: oneOf('None', 'Reboot', 'Drain', 'DaemonReload', 'Special', 'Apply') }),
);

/** An end state, so that staging can start again from whatever has booted. */
const OS_CHANGE = object(
  /** `previous` is the id of the deployment that the update began on. */
  { to: OS, previous: TEXT, dropPackages: listOf(TEXT) },
  /** Absent when the arguments stay. Of those that either config names, the OS's own are `foreign`, and are kept. */
  { kernelArguments: object({ named: listOf(TEXT), foreign: listOf(TEXT) }) },
);
export type OsChange = TypeOf<typeof OS_CHANGE>;

/** A version on each side, or none where the package is not installed. */
const PACKAGE_CHANGE = object({ name: TEXT }, { before: TEXT, after: TEXT });
export type PackageChange = TypeOf<typeof PACKAGE_CHANGE>;

/** `expiry` is the field of /etc/shadow. An empty `shell` is left as it is. */
const LOGIN = object({ groups: listOf(TEXT), shell: TEXT, expiry: TEXT });
export type Login = TypeOf<typeof LOGIN>;

/** What the effects store. Only the effect that sets a field reads it. */
const EFFECT_FIELDS = {
  /** `changes` has the dependencies too, and `named` does not. `archives` are the downloads of the earlier versions. */
  packages: object({
    changes: listOf(PACKAGE_CHANGE),
    named: listOf(TEXT),
    holds: listOf(object({ name: TEXT, before: FLAG, after: FLAG })),
    archives: listOf(PATH),
  }),
  users: listOf(object({ name: TEXT, before: LOGIN, after: LOGIN })),
  passwords: listOf(object({ user: TEXT, before: TEXT, after: TEXT })),
  os: OS_CHANGE,
  /** The OS settings change to what has booted, so a deployment that waits for the next boot is unwanted. */
  discardsPending: FLAG,
  /** What the health check is to watch. `dependants` are restarted by systemd along with a unit that the plan restarts. */
  units: object({ watched: listOf(TEXT), dependants: listOf(TEXT) }),
  /** The known files that change, and those of them that the action Apply puts in force. */
  settings: object({ changed: listOf(PATH), applied: listOf(PATH) }),
  /** The keys to set again. Where no file has one, it gets its value from `after`, or in an undo from `before`. */
  sysctls: object({ keys: listOf(TEXT), before: listOf(SYSCTL), after: listOf(SYSCTL) }),
  modules: object({ load: listOf(TEXT), unload: listOf(TEXT) }),
};

const JOURNAL_SCHEMA = object(
  {
    id: TEXT,
    /** The names of the two configs. */
    from: TEXT,
    target: TEXT,
    /** The boot in which the update began. */
    boot: TEXT,
    plan: object({ changes: CHANGES, actions: listOf(ACTION), drain: FLAG, causes: listOf(TEXT) }),
    force: FLAG,
    steps: listOf(STEP),
    /** The node's copy of its config, which is written last. */
    record: STEP,
    ledger: object({ before: LEDGER, after: LEDGER }),
  },
  {
    ...EFFECT_FIELDS,
    digest: TEXT,
    /** Set until packages and users are in place. There are no steps yet: they are drafted then, from this. */
    draftLater: object({ ledger: LEDGER, configuration: { type: 'object' } as Schema<MachineConfigurationSpec> }),
  },
);
export type Journal = TypeOf<typeof JOURNAL_SCHEMA>;
export type EffectRecords = Pick<Journal, keyof typeof EFFECT_FIELDS>;

type Extent = TypeOf<typeof EXTENT>;

function mapContents<From, To>(journal: Journal, convert: (contents: From) => To): Journal {
  const state = (each: PathState): PathState =>
    each.kind === 'file' ? { ...each, contents: convert(each.contents as From) as Buffer } : each;
  const step = ({ path, before, after }: Step): Step => ({ path, before: state(before), after: state(after) });
  return { ...journal, steps: journal.steps.map(step), record: step(journal.record) };
}

export function writeJournal(files: Files, journal: Journal): Promise<void> {
  const extents = new Map<Buffer, Extent>();
  let size = 0;
  const header = mapContents(journal, (contents: Buffer): Extent | undefined => {
    if (!extents.has(contents)) {
      extents.set(contents, { offset: size, length: contents.length });
      size += contents.length;
    }
    return extents.get(contents);
  });
  const tail = [...extents.keys()];
  const line = `${JSON.stringify({ version: FORMAT_VERSION, ...header, digest: digestOf(tail) })}\n`;
  return writeOwn(files, [{ path: JOURNAL, state: fileState(line, 0o600), tail }]);
}

function decode(bytes: Buffer, path: string): Journal {
  const start = bytes.indexOf('\n') + 1;
  const [line, contents] = [bytes.toString('utf8', 0, start || undefined), bytes.subarray(start)];
  const { digest, ...header } = parseRecord(JOURNAL_SCHEMA, line, path);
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

/** By a rename, which works on a full disk. */
export async function markForUndo(files: Files): Promise<void> {
  if (files.stat(JOURNAL)) files.rename(JOURNAL, UNDO_JOURNAL);
  await files.sync(STATE_DIRECTORY);
}

export function removeJournal(files: Files, path = JOURNAL): Promise<void> {
  return writeOwn(files, [{ path, state: ABSENT }]);
}
