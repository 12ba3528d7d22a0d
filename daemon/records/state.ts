/** What the daemon remembers about a node between updates. */
import type { OsSettings } from '../../shared/disk/model.js';
import type { Change } from '../../shared/update/model.js';
import type { Files, Tree } from '../host/host.js';
import { STATE } from '../paths.js';
import { FORMAT_VERSION, parseRecord } from './format.js';
import { fileState } from './path-state.js';
import { writeOwn } from './write.js';

/** How often one config may disrupt a node without coming into force. */
export const MAX_TRIES = 3;

export { TRIAL_FAILURE } from '../contract.js';

export interface AccountRecord {
  user: string;
  /** Keys in the older authorized_keys that no config put there. */
  ownKeys: string[];
  wroteKeys?: boolean;
  /** The file of the user's own that the keys were added to, because sshd reads that one, and whether it was made for them. */
  sharedFile?: { path: string; created: boolean };
  /** An update has changed this account. Until then, one other than core is the first boot's business. */
  managed?: boolean;
  /** The account's hash before a config gave it one. For core, only how it was locked. */
  lockedAs?: string;
}

/** What removal needs to know, beside the originals of files. */
export interface Ledger {
  /** The config of our last update. Any other current config was written by someone else. */
  config?: string;
  /** Directories made to hold something, which go once they are empty. */
  created: string[];
  /** The certificates that we added. Those that upstream left are never removed. */
  certificates: string[];
  /** Each link that was changed to enable, disable or unmask a unit, with its target before, or null. */
  unitLinks: Record<string, string | null>;
  accounts: AccountRecord[];
  /** A digest of each saved original, by the path that it came from, so that its loss is noticed. */
  originals?: Record<string, string>;
  /** Paths that no config names, whose original waits for a directory there to be empty. */
  waiting?: string[];
  /** The saved originals and markers that no config explained at the last update. Upstream leaves some. */
  strays?: string[];
}

/** Written just before the reboot or service actions of the journal with this id. */
export interface Activation {
  journal: string;
  boot: string;
  tries: number;
}

export interface State {
  ledger: Ledger;
  activation?: Activation;
  /** The id of a journal that is complete, and is kept for the guard or the trial. */
  completed?: string;
  lastReboot?: { config: string; cause: string };
  /** The id of a complete journal whose kernel arguments are still on trial. */
  trial?: string;
  reverted?: { config: string; attempt: string; bootFailed?: boolean };
  /** Disruptive tries at one config that had to be undone. */
  failures?: { config: string; count: number; reason: string; message: string };
  /** The settings of an undone update that the booted OS still has. */
  bootedOs?: OsSettings;
  /** The changes that take back an undone update, whose files this boot had already read. */
  undone?: { boot: string; changes: Change[] };
  /** The units that the last update changed. */
  changedUnits?: string[];
  /** The last update was made on a root that was not running, so its OS settings were not applied. */
  osOnlyReported?: boolean;
}

export function readState(tree: Tree): State {
  const bytes = tree.read(STATE);
  if (bytes) return parseRecord('state', bytes.toString(), STATE);
  return { ledger: { created: [], certificates: [], unitLinks: {}, accounts: [] } };
}

export function writeState(files: Files, state: State): Promise<void> {
  const text = `${JSON.stringify({ version: FORMAT_VERSION, ...state })}\n`;
  return writeOwn(files, [{ path: STATE, state: fileState(text, 0o600) }]);
}

export function activationOf({ activation }: State, journal: { id: string }): Activation | undefined {
  return activation?.journal === journal.id ? activation : undefined;
}

/** Any user but core was set up by Ignition at the first boot, and is left alone until an update changes the account. */
export const isManaged = ({ user, managed }: Pick<AccountRecord, 'user' | 'managed'>): boolean =>
  user === 'core' || !!managed;
