/** What a node's disk should hold. Configs of either spec version are read into this one model. */
import type { HostEdit, HostPackage } from '../api/host.js';

/** A numeric id beats a name. With neither, the owner is root, resolved by name on the node. */
export interface Owner {
  id?: number;
  name?: string;
}

interface EntryBase {
  path: string;
  user: Owner;
  group: Owner;
  /** The unit that this path belongs to, as its file, a drop-in or its mask (a link to /dev/null). */
  unit?: string;
  /** What the config leaves as the node has it. The entry's own values for these apply only if the path is new. */
  unsaid?: ('contents' | 'mode' | 'user' | 'group')[];
}

export interface FileEntry extends EntryBase {
  kind: 'file';
  mode: number;
  contents: Buffer;
  /** An empty spec 3 drop-in: the path may be absent, or an empty file. */
  mayBeAbsent?: boolean;
}

export interface DirectoryEntry extends EntryBase {
  kind: 'directory';
  mode: number;
}

export interface LinkEntry extends EntryBase {
  kind: 'link';
  target: string;
  hard: boolean;
}

export type DiskEntry = FileEntry | DirectoryEntry | LinkEntry;

export const isSaid = ({ unsaid }: DiskEntry, field: NonNullable<DiskEntry['unsaid']>[number]): boolean =>
  !unsaid?.includes(field);

/** Unset means that the config does not say. */
export interface UnitState {
  enabled?: boolean;
  masked?: boolean;
}

export interface Account {
  /** In order, without repeats. Compared as a set. */
  sshKeys: string[];
  passwordHash?: string;
}

/** Part of a file that others own. At most one of `block`, `line` and `commentOut` is set. */
export type Edit = Omit<HostEdit, 'path'>;

export const editsText = ({ block, line, commentOut }: Edit): boolean => (block ?? line ?? commentOut) !== undefined;

export type Package = Omit<HostPackage, 'name'>;

/** A user who is to exist. The keys are among the accounts. */
export interface UserSettings {
  /** Sorted. The user may be in others too. */
  groups: string[];
  shell?: string;
}

export interface OsSettings {
  /** Empty when the config leaves the image alone. */
  image: string;
  extensionsImage: string;
  /** One argument an item, in order, repeats and quotes kept. */
  kernelArguments: string[];
  extensions: string[];
  kernelType: 'default' | 'realtime' | '64k-pages';
  fips: boolean;
}

export interface Disk {
  /** The Ignition version that the config declares. */
  specVersion: string;
  /** By absolute path: files, directories, links, unit files, drop-ins, masks and networkd units. */
  entries: Map<string, DiskEntry>;
  /** Every unit that the config names. */
  units: Map<string, UnitState>;
  accounts: Map<string, Account>;
  /** By absolute path, in the order in which they are made. */
  edits: Map<string, Edit[]>;
  packages: Map<string, Package>;
  users: Map<string, UserSettings>;
  os: OsSettings;
}
