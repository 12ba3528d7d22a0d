/** What the daemon remembers about a node between updates. */

import type { OsSettings } from '../../shared/disk/model.js';
import type { Change, ChangeKind } from '../../shared/update/model.js';
import { fileState } from '../disk/path-state.js';
import { writeOwn } from '../disk/write.js';
import type { Files, Tree } from '../host/host.js';
import { STATE } from '../paths.js';
import {
  anyOf,
  byPath,
  COUNT,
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

/** How often one config may disrupt a node without coming into force. */
export const MAX_TRIES = 3;

export const OS: Schema<OsSettings> = object({
  image: TEXT,
  extensionsImage: TEXT,
  kernelArguments: listOf(TEXT),
  extensions: listOf(TEXT),
  kernelType: oneOf('default', 'realtime', '64k-pages'),
  fips: FLAG,
});

export const CHANGES: Schema<Change[]> = listOf(
  object(
    { kind: TEXT as Schema<ChangeKind>, path: TEXT, change: oneOf('added', 'removed', 'modified') },
    { fields: listOf(TEXT), unit: TEXT, user: TEXT },
  ),
);

/** With no value, the kernel lacked the key, as before its module is loaded. */
export const SYSCTL = object({ key: TEXT }, { value: TEXT });
export type Sysctl = TypeOf<typeof SYSCTL>;

const ACCOUNT = object(
  {
    user: TEXT,
    /** Keys in the older authorized_keys that no config put there. */
    ownKeys: listOf(TEXT),
  },
  {
    wroteKeys: FLAG,
    /** The keys were left out, since the node had no such user. */
    awaitsUser: FLAG,
    /** The user's own file, which sshd reads and the keys were added to, and whether it was made for them. */
    sharedFile: object({ path: PATH, created: FLAG }),
    /** An update has changed this account. Until then, only core is checked. */
    managed: FLAG,
    /** The account's hash before a config gave it one. */
    lockedAs: TEXT,
  },
);
export type AccountRecord = TypeOf<typeof ACCOUNT>;

const EDIT = object(
  /** For each `line`, the line that each copy of it took the place of, in latin1, or null if it was added. */
  { replaced: listOf(object({ name: TEXT, was: listOf(anyOf(TEXT, oneOf(null))) })) },
  /** The file was made for the edits; its mode before them; its last line, if that had no newline. */
  { created: FLAG, mode: COUNT, unterminated: TEXT },
);
export type EditRecord = TypeOf<typeof EDIT>;

const PACKAGE = object(
  /** How it was before any config named it. */
  { name: TEXT, wasInstalled: FLAG, wasHeld: FLAG },
  /** The version that its last change replaced, and the config that the node was on then. */
  { earlier: object({ config: TEXT, version: TEXT }) },
);
export type PackageRecord = TypeOf<typeof PACKAGE>;

/** What removal needs to know, beside the originals of files. */
export const LEDGER = object(
  {
    /** Directories made to hold something, which go once they are empty. */
    created: listOf(PATH),
    /** The certificates that we added. Those that upstream left are never removed. */
    certificates: listOf(PATH),
    /** Each link that was changed to enable, disable or unmask a unit, with its target before, or null. */
    unitLinks: byPath(anyOf(TEXT, oneOf(null))),
    accounts: listOf(ACCOUNT),
  },
  {
    /** The config of our last update. Any other current config was written by someone else. */
    config: TEXT,
    /** A digest of each saved original, by the path that it came from, so that its loss is noticed. */
    originals: byPath(TEXT),
    /** The saved originals that were just as the OS ships them, so that a newer version may take their place. */
    stock: listOf(PATH),
    /** For each path that was there before and is changed in place, the earlier values of what the config sets. */
    inPlace: byPath(object({}, { mode: COUNT, uid: COUNT, gid: COUNT })),
    /** The paths and units of the config that an update of ours has changed. Only these are read back. */
    changed: listOf(TEXT),
    /** The value that each sysctl of the config had before, by its path below /proc/sys. */
    sysctls: listOf(SYSCTL),
    /** The modules of the config that were not loaded before. */
    modules: listOf(TEXT),
    edits: byPath(EDIT),
    packages: listOf(PACKAGE),
    /** For each declared user, the groups that a config added, and the shell that it replaced. */
    users: listOf(object({ name: TEXT, addedGroups: listOf(TEXT) }, { shell: TEXT })),
    /** Paths that no config names, whose original cannot come back yet, as when a directory there holds files. */
    waiting: listOf(PATH),
    /** The saved originals and markers that no config explained at the last update. Upstream leaves some. */
    strays: listOf(PATH),
  },
);
export type Ledger = TypeOf<typeof LEDGER>;

const STATE_SCHEMA = object(
  { ledger: LEDGER },
  {
    /** Written just before the reboot or service actions of the journal with this id. */
    activation: object({ journal: TEXT, boot: TEXT, tries: COUNT }),
    /** The id of a journal that is complete, and is kept for the guard or the trial. */
    completed: TEXT,
    lastReboot: object({ config: TEXT, cause: TEXT }),
    /** The id of a complete journal whose effects last for this boot only, until they are kept. */
    trial: TEXT,
    reverted: object({ config: TEXT, attempt: TEXT }, { bootFailed: FLAG }),
    /** Disruptive tries at one config that had to be undone. */
    failures: object({ config: TEXT, count: COUNT, reason: TEXT, message: TEXT }),
    /** The settings of an undone update that the booted OS still has. */
    bootedOs: OS,
    /** The changes that take back an undone update, whose files this boot had already read. */
    undone: object({ boot: TEXT, changes: CHANGES }),
    /** The units that the last update changed. */
    changedUnits: listOf(TEXT),
    /** Others that it could have broken: those that it restarted, those that depend on them, and the config's own. */
    watchedUnits: listOf(TEXT),
    /** The node has been found healthy since the last update. */
    confirmed: FLAG,
    /** The last update was made on a root that was not running, so its OS settings were not applied. */
    osOnlyReported: FLAG,
  },
);
export type State = TypeOf<typeof STATE_SCHEMA>;

export function readState(tree: Tree): State {
  const bytes = tree.read(STATE);
  if (bytes) return parseRecord(STATE_SCHEMA, bytes.toString(), STATE);
  return { ledger: { created: [], certificates: [], unitLinks: {}, accounts: [] } };
}

export function writeState(files: Files, state: State): Promise<void> {
  const text = `${JSON.stringify({ version: FORMAT_VERSION, ...state })}\n`;
  return writeOwn(files, [{ path: STATE, state: fileState(text, 0o600) }]);
}

export function activationOf({ activation }: State, journal: { id: string }): State['activation'] {
  return activation?.journal === journal.id ? activation : undefined;
}

/** Any user but core was set up by Ignition at the first boot, and is left alone until an update changes the account. */
export const isManaged = ({ accounts }: Ledger, user: string): boolean =>
  user === 'core' || accounts.some((record) => record.user === user && record.managed);
