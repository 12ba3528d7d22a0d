/** All that the daemon knows of a node: files under a root, and ways to run commands and to ask the runtime. */

export interface Ownership {
  uid: number;
  gid: number;
}

export interface Attributes extends Ownership {
  mode: number;
}

export interface Stat extends Attributes {
  kind: 'file' | 'directory' | 'link' | 'special';
  size: number;
  /** Its ctime, in epoch milliseconds. Unset in a draft. */
  changedAt?: number;
  /** Set for a symbolic link. */
  target?: string;
  /** The target's bytes, in base64, if they are not UTF-8. */
  rawTarget?: string;
}

/**
 * Paths are absolute, as the node sees them. Symbolic links are resolved inside the root, so no path leads out of it.
 * A link in the last place is followed only where that is said. One that a user could have made is never followed:
 * nothing exists below it.
 */
export interface Tree {
  /** The same place, named without links or dots. */
  resolve(path: string, followLast?: boolean): string;
  stat(path: string): Stat | undefined;
  /**
   * Follows links. Undefined unless there is a regular file. With `insist`, a user other than root reads their own
   * file whatever its mode, by changing that for a moment.
   */
  read(path: string, insist?: boolean): Buffer | undefined;
  /** Follows links. Empty unless there is a directory. */
  list(path: string): string[];
  sameFile(path: string, other: string): boolean;
}

export interface Volume {
  device: number;
  freeBytes: number;
}

/** Each change is one step that a crash can follow, and none is durable before `sync`. */
export interface Files extends Tree {
  /** Who this process is, unless it is root. Whatever such a process makes is its own, whichever owner it asks for. */
  readonly unprivileged: Ownership | undefined;
  /** Fails if the path exists. */
  create(path: string, contents: Buffer, attributes: Attributes, tail?: Buffer[]): void;
  /** In place, and so not atomic. */
  overwrite(path: string, contents: Buffer): void;
  makeDirectory(path: string, attributes: Attributes): void;
  symlink(path: string, target: string | Buffer, owner: Ownership): void;
  hardLink(path: string, target: string): void;
  setAttributes(path: string, attributes: Attributes): void;
  /** With ACLs and file capabilities, between two files or two empty directories. `to` keeps its mode and owner. */
  copyExtendedAttributes(from: string, to: string): void;
  rename(from: string, to: string): void;
  /** A file, a link or an empty directory. False if nothing was there. */
  remove(path: string): boolean;
  /** Makes a file's contents, or a directory's entries, survive a power cut. */
  sync(path: string): Promise<void>;
  /** The error code that writing to an existing path would meet, such as EROFS. */
  writeError(path: string): string | undefined;
  volume(path: string): Volume;
  /** Best effort. Returns the way to stop. */
  watch(paths: () => string[], onChange: () => void): () => void;
  /** Locks the root until the process ends or `release` is called, or names the process that holds it. */
  lock(): { release(): void } | { heldBy: number };
}

/** The exit status of a command that the node lacks. */
export const NOT_FOUND = 127;

export interface CommandResult {
  /** Undefined when a signal ended the command. */
  exitCode: number | undefined;
  stdout: string;
  stderr: string;
}

export type Run = (argv: string[], stdin?: string, environment?: Record<string, string>) => Promise<CommandResult>;

export interface GrpcReply {
  /** gRPC's status code. 0 is success. */
  status: number;
  /** In protobuf's encoding. */
  message: Buffer;
}

export interface Host {
  files: Files;
  /** Absent for a root that is only a directory, where nothing may be run. */
  run?: Run;
  /** A gRPC call with an empty request, on a Unix socket. Undefined if there is no such socket. */
  call?(socket: string, method: string): Promise<GrpcReply | undefined>;
}
