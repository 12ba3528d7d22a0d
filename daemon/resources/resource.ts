/** What a kind of resource gives the transaction. docs/architecture.md says how to add one. */

import type { DisruptionAction, NodeDisruptionPolicy } from '../../shared/api/machine-configuration.js';
import type { Disk } from '../../shared/disk/model.js';
import { diffDisks } from '../../shared/update/diff.js';
import type { Change, UpdatePlan } from '../../shared/update/model.js';
import { actionsFor } from '../../shared/update/policy.js';
import type { NodeContext } from '../context.js';
import { type Finding, type PreparedUpdate, type PrepareOptions, UpdateError, type Validation } from '../contract.js';
import type { Draft } from '../disk/draft.js';
import type { Step } from '../disk/path-state.js';
import type { Files, Host, Tree } from '../host/host.js';
import { bootOf } from '../os/boot.js';
import type { Users } from '../os/users.js';
import type { KnownConfig } from '../records/config.js';
import type { EffectRecords, Journal } from '../records/journal.js';
import { activationOf, type Ledger, readState, type State } from '../records/state.js';

interface Resource {
  /** Adds to the inspection how its tree differs from `disk`. */
  verify?(inspection: Inspection, disk: Disk): void;
  /** As `verify`, of the running system. */
  readBack?(inspection: Inspection, disk: Disk): Promise<void>;
  /** Where a change could alter what `verify` finds. */
  paths?(files: Files, disk: Disk): string[];
}

type WriteSteps = (steps: Step[]) => Promise<void>;

/** A kind whose work is all paths. It edits the draft and the ledger, and the journal, the undo and the guard follow. */
export interface Claim<Released = unknown> extends Resource {
  /** Gives back what `from` holds. The result is passed to `claim`. */
  release(planning: Planning): Released;
  claim(planning: Planning, released: Released): void;
  /** Tells the paths that a change of this kind consists of. If the node booted with them as they are, it costs nothing. */
  placesOf?(planning: Planning): (change: Change) => string[];
  /** Completes what Ignition or upstream left, on a node that is on `disk` already. */
  adopt?(node: NodeContext, disk: Disk, ledger: Ledger, write: WriteSteps): Promise<void>;
  /** Claims what has arrived with the update's boot or actions. `isNewOs` says that an effect waited for that boot. */
  catchUp?(node: NodeContext, disk: Disk, ledger: Ledger, write: WriteSteps, isNewOs: boolean): Promise<void>;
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
  /** Returns what the journal is to hold. It runs on the finished draft or, if the kind has `provide`, before the claims. */
  plan?(planning: Planning): Promise<EffectRecords>;
  /** Throws UpdateError if the plan is sure to fail. */
  check?(planning: Planning, plan: UpdatePlan): Promise<void>;
  /** Before the drain. */
  fetch?(node: NodeContext, update: PreparedUpdate): Promise<void>;
  /** Before the files are written. They may depend on what it makes, so they are drafted again afterwards. */
  provide?(node: NodeContext, journal: Journal): Promise<void>;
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
  /** `isFetched`: the downloads have run. */
  options: PrepareOptions & { isFetched?: boolean };
  /** With the defaults. */
  policy: NodeDisruptionPolicy;
  /** Set, to the cause, by an effect that needs a reboot whatever the policy says. */
  reboot?: string;
  /** The disruption is that of going from `baseline`, which starts as `from`, to `to`, with `extraChanges`. */
  baseline: Disk;
  extraChanges: Change[];
  /** To pull before the drain. */
  images: string[];
  downloads: PreparedUpdate['downloads'];
  /** What `provide` has yet to make. A package may bring any owner or unit. */
  arriving: { packages: boolean; users: string[] };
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

/** Declared and repaired, as far as the effects planned so far have found them. */
export const changesOf = ({ from, to, extraChanges }: Planning): Change[] => [...diffDisks(from, to), ...extraChanges];

export const policyFor = ({ policy }: Planning, change: Change): DisruptionAction[] => actionsFor(policy, change) ?? [];

/** Whether the journal's actions have begun in this boot. */
export const wasActivated = ({ files, run }: Host, journal: Journal): boolean =>
  run !== undefined && activationOf(readState(files), journal)?.boot === bootOf(files);

/** What came with a takeover is only a warning, as it is no news to whoever runs the node. */
export function reportNotInForce({ state, warnings, notInForce }: Inspection, path: string, message: string): void {
  warnings.push(message);
  if (state.ledger.changed?.includes(path)) notInForce.push({ path, message });
}
