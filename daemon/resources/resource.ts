/** What a kind of resource gives the transaction. docs/daemon.md says how to add one. */

import type { Disk } from '../../shared/disk/model.js';
import type { Change, UpdatePlan } from '../../shared/update/model.js';
import type { NodeContext } from '../context.js';
import { type Finding, type PreparedUpdate, type PrepareOptions, UpdateError, type Validation } from '../contract.js';
import type { Draft } from '../disk/draft.js';
import type { Step } from '../disk/path-state.js';
import type { Files, Tree } from '../host/host.js';
import type { Users } from '../os/users.js';
import type { KnownConfig } from '../records/config.js';
import type { EffectRecords, Journal } from '../records/journal.js';
import type { Ledger, State } from '../records/state.js';

interface Resource {
  /** Adds to the inspection how its tree differs from `disk`. */
  verify?(inspection: Inspection, disk: Disk): void;
  /** Where a change could alter what `verify` finds. */
  paths?(files: Files, disk: Disk): string[];
}

type WriteSteps = (steps: Step[]) => Promise<void>;

/** A kind whose work is all paths. It edits the draft and the ledger, and the journal, the undo and the guard follow. */
export interface Claim<Released = unknown> extends Resource {
  /** Gives back what `from` holds. The result is passed to `claim`. */
  release(planning: Planning): Released;
  claim(planning: Planning, released: Released): void;
  /** Completes what Ignition or upstream left, on a node that is on `disk` already. */
  adopt?(node: NodeContext, disk: Disk, ledger: Ledger, write: WriteSteps): Promise<void>;
  /** Claims what has arrived with a boot into another OS. */
  afterBoot?(node: NodeContext, disk: Disk, ledger: Ledger, write: WriteSteps): Promise<void>;
}

/** An effect's part of the guard. */
export interface UndoScript {
  /** Shell that runs once the files are back. `$root` is the node's root. */
  commands: string;
  needsMount?: string;
  /** The guard's reboot leads to another /etc, which needs the files put back too. */
  restoresAfterBoot?: boolean;
}

/** A kind that acts through commands. Each call may be made again after a crash. They are listed in their order. */
export interface Effect extends Resource {
  /** Runs on the finished draft, and returns what the journal is to hold. */
  plan?(planning: Planning): Promise<EffectRecords>;
  /** Throws UpdateError if the plan is sure to fail. */
  check?(planning: Planning, plan: UpdatePlan): Promise<void>;
  /** Before the drain. */
  fetch?(node: NodeContext, update: PreparedUpdate): Promise<void>;
  /** After the files are written. */
  apply?(node: NodeContext, journal: Journal): Promise<void>;
  /** In place of the reboot, if the plan has none. */
  activate?(node: NodeContext, journal: Journal): Promise<void>;
  /** Whether the running boot has the change. Undefined if the effect waits for no boot. */
  confirm?(node: NodeContext, journal: Journal): Promise<boolean | undefined>;
  /** What the state is to hold once the update is complete. */
  record?(node: NodeContext, journal: Journal, earlier: State): Partial<State>;
  /** Makes last what `record` marked as a `trial`. */
  keep?(node: NodeContext): Promise<void>;
  /** Set, to what the state should note, if a boot has shown that the update must be undone. */
  failure?(node: NodeContext, journal: Journal): Promise<Partial<State> | undefined>;
  /** After the files are back. Returns what the state should note. */
  undo?(node: NodeContext, journal: Journal): Promise<Partial<State> | undefined>;
  undoScript?(node: NodeContext, journal: Journal): UndoScript | undefined;
  /** As `verify`, of the running system. */
  readBack?(inspection: Inspection, disk: Disk): Promise<void>;
}

/** What the resources share while an update is planned. */
export interface Planning {
  node: NodeContext;
  users: Users;
  from: Disk;
  to: Disk;
  /** Where the disk differs from `from`. */
  drift: Finding[];
  /** Upstream or Ignition put `from` on the node, so the ledger does not tell all that they did. */
  inherited: boolean;
  draft: Draft;
  /** Edited in place, to become the ledger after the update. */
  ledger: Ledger & Required<Pick<Ledger, 'originals' | 'waiting' | 'stock' | 'inPlace'>>;
  /** Paths that may hold somebody's edit. If one is overwritten, a copy is kept. */
  edited: Set<string>;
  warnings: string[];
  state: State;
  target: KnownConfig;
  options: PrepareOptions;
  /** The disruption is that of going from `baseline`, which starts as `from`, to `to`, with `extraChanges`. */
  baseline: Disk;
  extraChanges: Change[];
  /** To pull before the drain. */
  images: string[];
}

/** What one validation looks at, and what it has found so far. */
export interface Inspection extends Omit<Validation, 'specVersion' | 'managedPaths'> {
  node: NodeContext;
  /** The disk, or the disk as an update would leave it. */
  tree: Tree;
  users: Users;
  state: State;
}

export const quote = (text: string): string => JSON.stringify(text);
export const octal = (mode: number): string => mode.toString(8).padStart(4, '0');

/** People search for upstream's words, such as `content mismatch for file`, so each message starts with them. */
export function mismatch(kind: string, noun: string, path: string, detail: string): Finding {
  const subject = `${kind} mismatch for ${noun}${kind === 'mode' ? ':' : ''} ${quote(path)}`;
  return { path, kind, detail, message: detail === kind ? subject : `${subject}; ${detail}` };
}

export function refusal(reason: string, { message, hint }: { message: string; hint: string }): UpdateError {
  return new UpdateError(reason, message, { hint: `${hint.charAt(0).toUpperCase()}${hint.slice(1)}.` });
}
