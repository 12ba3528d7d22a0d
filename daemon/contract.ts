/** What the daemon's reconciler, and `mcfg apply`, ask of one node. Nothing here knows about a cluster. */

import type { MachineConfig } from '../shared/api/machine-config.js';
import type { MachineConfigurationSpec } from '../shared/api/machine-configuration.js';
import { errorCode, messageOf, UserError } from '../shared/errors.js';
import { redact } from '../shared/secrets.js';
import type { UpdatePlan } from '../shared/update/model.js';

export interface Finding {
  path: string;
  /** `content`, `mode`, `owner`, `missing`, `type`, `link`, `mask`, `enabled`, `sshKeys`, `kernelArguments`, ... */
  kind: string;
  /** In upstream's words, with detail after them. Never file contents. */
  message: string;
  /** The short form, for a table beside the path: `mode 0644, not 0755`. */
  detail: string;
  /** Whose keys or password. */
  user?: string;
}

export interface Validation {
  specVersion: string;
  findings: Finding[];
  /** Worth saying, but not drift: a unit to enable that the node lacks. */
  warnings: string[];
  /** What is written as the config says and has no effect, with the cause. It is not drift: a repair would not help. */
  notInForce: { path: string; message: string }[];
  managedPaths: number;
}

export function describeDrift(config: string, findings: Finding[]): string {
  return `unexpected on-disk state validating against ${config}: ${findings.map(({ message }) => message).join('; ')}`;
}

/** The reason of an update whose kernel arguments did not boot. */
export const TRIAL_FAILURE = 'TrialBootFailed';

/** An update that cannot be, or could not be, made. The node is still whole, on the config it was on. */
export class UpdateError extends UserError {
  /** Stable and CamelCase; docs/daemon.md lists them. `Unreconcilable` becomes the node state of that name. */
  readonly reason: string;
  /** False once trying again would only disrupt the node again, as when the bounded retries are used up. */
  readonly retryable: boolean;

  constructor(reason: string, message: string, options: { hint?: string; retryable?: boolean } = {}) {
    super(redact(message), options.hint);
    this.reason = reason;
    this.retryable = options.retryable ?? true;
  }
}

export function asUpdateError(error: unknown): UpdateError {
  if (error instanceof UpdateError) return error;
  const isFull = errorCode(error) === 'ENOSPC' || errorCode(error) === 'EDQUOT';
  return new UpdateError(isFull ? 'NoSpace' : 'WriteFailed', messageOf(error));
}

export interface PrepareOptions {
  configuration?: MachineConfigurationSpec;
  /** As the force file asks: rewrite everything, drain and reboot. The file goes only when the update is made. */
  force?: boolean;
  /** Drain and reboot, for this cause, even if nothing changes. */
  reboot?: string;
  /** A person asks, so a target that was given up on is tried again. */
  retry?: boolean;
  /** Names the source MachineConfigs that give a unit. It is asked only to explain a refusal. */
  sourcesOf?: (unit: string) => Promise<string[]>;
}

/** An update that has been checked against the node and has changed nothing yet. */
export interface PreparedUpdate {
  /** The current config's name. Empty on a node that was never managed. */
  from: string;
  target: MachineConfig;
  /** `apply` disrupts the node no more than this. */
  plan: UpdatePlan;
  /** Whether `fetch` has anything to do. */
  fetches: boolean;
  images: string[];
  downloads: (() => Promise<void>)[];
  warnings: string[];
  /** Whatever the plan repairs that was edited by hand. The edited copies are kept. */
  repairs: Finding[];
  /** Where on the node each edited file is kept. */
  keptCopies: { path: string; copy: string }[];
  /** What `prepare` was given. `apply` plans once more with it, since a drain can take hours. */
  options: PrepareOptions & { id: string };
}

export interface RunOptions {
  /** Arms the guard on the host. `attempt` comes back in its record if it fires. */
  guard?: { attempt: string; timeoutSeconds: number };
  /** Awaited when the disk is written and the reboot or service actions come next. If it throws, the update stays pending. */
  beforeActivation?: (plan: UpdatePlan) => Promise<void>;
  /** Leaves the reboot to the caller. */
  skipReboot?: boolean;
}

/**
 * `complete` means validated and recorded as current. After `rebooting`, the next start finds it pending. A config that
 * is in force but was edited since is recorded as current too, and throws an UpdateError with the reason `Drift`.
 */
export type RunResult = 'complete' | 'rebooting';

/** An update that the journal shows as begun and not complete. */
export interface PendingUpdate {
  target: string;
  plan: UpdatePlan;
  /** Whether `resume` will reboot or restart anything. If not, it only validates and records. */
  disruptive: boolean;
}

export interface NodeRecord {
  /** The node's own copy of the last config completed, ours or upstream's. Unset on a node never managed. */
  current?: MachineConfig;
  pending?: PendingUpdate;
  /** This boot has read the files of an update that was undone since. An update to the current config puts that right. */
  staleBoot: boolean;
  forceFile: boolean;
  /** The OS asks for a reboot, by /run/reboot-required. */
  rebootRequired: boolean;
  /** The attempt that the guard is armed for. */
  guardArmed?: string;
  /** The current config's kernel arguments last for this boot only, until `keepBoot`. */
  onTrial: boolean;
  /** Left by the guard when it fired, or by a trial boot that failed, until the next update begins. */
  reverted?: { config: string; attempt: string; bootFailed?: boolean };
  /** The first annotations, from the config server, until `adopt` has run. */
  bootstrapAnnotations?: Record<string, string>;
  lastReboot?: { config: string; cause: string };
}

/** A reason why the host cannot be called healthy. */
export interface HealthProblem {
  message: string;
  /** Waiting will not cure it. */
  definite: boolean;
}

export interface ProxySettings {
  httpProxy?: string;
  httpsProxy?: string;
  noProxy?: string;
}

/** One node, locked against other daemons until it is closed. */
export interface ManagedNode {
  /** Reads the node's state, first finishing any undo that a crash interrupted. */
  inspect(): Promise<NodeRecord>;
  /** Records `config` as current, changing no managed path: for a node that upstream or Ignition wrote. */
  adopt(config: MachineConfig): Promise<void>;
  /** All drift from `config`, read in its own spec version. */
  validate(config: MachineConfig): Promise<Validation>;
  /**
   * Plans the way from the current config (empty if there is none) to `target`, including whatever on the real disk
   * has drifted, so that the result validates. With the current config as target, that is a repair. Throws UpdateError.
   */
  prepare(target: MachineConfig, options?: PrepareOptions): Promise<PreparedUpdate>;
  /** Pulls the update's images and packages, so that the node need not be drained meanwhile. It stages nothing. Throws UpdateError. */
  fetch(update: PreparedUpdate): Promise<void>;
  /** Makes the update; the node must be drained if the plan says so. On failure it undoes all, and throws UpdateError. */
  apply(update: PreparedUpdate, options?: RunOptions): Promise<RunResult>;
  /** Carries the pending update on. The node must be drained if it is disruptive and its plan says so. */
  resume(options?: RunOptions): Promise<RunResult>;
  /**
   * Undoes the pending update unless it is in force or its reboot has begun. Returns false if it is too late, and
   * `resume` must run. Afterwards the record may say `staleBoot`.
   */
  abandon(): Promise<boolean>;
  disarmGuard(): Promise<void>;
  /** Says that the node is healthy on its config: disarms the guard, and makes kernel arguments on trial last. */
  keepBoot(): Promise<void>;
  /** Empty if the host can run pods, and the units that the last update touched are up. Nothing announces a change. */
  health(): Promise<HealthProblem[]>;
  /** For every later command, in place of this process's own proxy variables. */
  useProxy(proxy: ProxySettings | undefined): void;
  /** Calls back when a path that `config` manages, the force file or /run/reboot-required may have changed. Returns the way to stop. */
  watch(config: MachineConfig, onChange: () => void): () => void;
  close(): Promise<void>;
}
