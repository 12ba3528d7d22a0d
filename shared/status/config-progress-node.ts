/** Where one node stands with one source config. */
import { findCondition } from '../api/kubernetes.js';
import type { MachineConfig } from '../api/machine-config.js';
import type { MachineConfigNode } from '../api/machine-config-node.js';
import type { Halt } from '../api/pool.js';
import type { Disk } from '../disk/model.js';
import { readDisk } from '../disk/read.js';
import { UserError } from '../errors.js';
import type { NodeView } from '../pool/node.js';
import type { Holding } from './config-holding.js';

export const INSTALL_STATES = ['installed', 'installing', 'waiting', 'failed', 'removing'] as const;

export interface NodeProgress {
  name: string;
  state: (typeof INSTALL_STATES)[number];
  detail?: string;
  /** The node's own daemon confirms the failure, so it is not left over from an earlier target. */
  confirmed?: boolean;
}

export interface NodeQuestion {
  node: NodeView;
  /** Someone has asked the node to try again, and its daemon has not yet begun. */
  retryPending: boolean;
  machine: MachineConfigNode | undefined;
  /** The config, if the node's pool selects it, or `all` for the whole target. Unset asks whether it has gone. */
  wanted: MachineConfig | 'all' | undefined;
  target: string;
  halt: Halt | undefined;
  holding(rendered: string): Holding;
}

type Verdict = Omit<NodeProgress, 'name'>;

/** A node that was given a new target says Degraded about its last target until its daemon takes up the new one. */
function failureOf({ node, machine, target, retryPending }: NodeQuestion): Verdict | undefined {
  const { desired, reason: detail } = node;
  if (!node.degraded || desired !== target || retryPending) return undefined;
  if (!findCondition(machine, 'Ready')) return { state: 'failed', detail };
  const degraded = findCondition(machine, 'NodeDegraded');
  if (machine?.status?.configVersion?.desired !== desired || degraded?.status !== 'True') return undefined;
  return { state: 'failed', detail: degraded.message || detail, confirmed: true };
}

/** A source need not describe a whole disk by itself: a later one may supply what it lacks. */
function diskOf(config: MachineConfig): Disk | undefined {
  try {
    return readDisk(config);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

/** Whether the node's drift is known to lie wholly in what other configs set. */
function driftIsElsewhere(config: MachineConfig, machine: MachineConfigNode | undefined): boolean {
  const drift = machine?.status?.drift;
  const disk = drift && diskOf(config);
  if (!disk || new Set(drift.paths.map(({ path }) => path)).size < drift.count) return false;
  const { entries, units, accounts, os } = disk;
  const setsOs = os.image !== '' || os.kernelType !== 'default' || os.kernelArguments.length + os.extensions.length > 0;
  return drift.paths.every(({ path, kind }) => {
    if (kind === 'sshKeys' || kind === 'password') return accounts.size === 0;
    if (entries.has(path) || units.has(path.slice(path.lastIndexOf('/') + 1))) return false;
    return path.startsWith('/') || kind === 'enabled' || !setsOs;
  });
}

function underWay({ node, machine }: NodeQuestion): string | undefined {
  const ready = findCondition(machine, 'Ready');
  return (
    (node.drainBlock ?? node.hold ?? node.wait)?.message ?? (ready?.severity === 'Info' ? ready.reason : undefined)
  );
}

function installation(question: NodeQuestion, config: MachineConfig | 'all'): Verdict {
  const { node, machine, holding, halt } = question;
  const { current, desired } = node;
  // The node that halted the rollout may have been sent back since, or be unable to speak for itself.
  if (halt?.node === node.name && holding(halt.config) === 'this' && holding(current) !== 'this') {
    return { state: 'failed', detail: halt.check };
  }
  if (holding(desired) !== 'this') {
    return { state: 'waiting', ...(holding(current) === 'other' && { detail: 'has another version of it' }) };
  }
  if (config === 'all' && (node.rebootRequested || node.staleInputs) && node.done)
    return { state: 'waiting', detail: node.staleInputs ? 'its values have changed' : 'a reboot was requested' };
  // A node on its way between two configs that both hold it has it throughout.
  const inPlace = current !== desired || node.done || (config !== 'all' && driftIsElsewhere(config, machine));
  if (holding(current) === 'this' && inPlace) {
    const lacksAccounts = node.leftOut && config !== 'all' && diskOf(config)?.accounts.size;
    return lacksAccounts
      ? { state: 'failed', detail: node.leftOut, confirmed: true }
      : { state: 'installed', detail: node.leftOut };
  }
  return failureOf(question) ?? { state: 'installing', detail: underWay(question) };
}

function removal(question: NodeQuestion, countUnknown: boolean): Verdict | undefined {
  const { node, machine, holding } = question;
  const { current, desired } = node;
  const holds = (rendered: string): boolean =>
    holding(rendered) === 'unknown' ? countUnknown : holding(rendered) !== 'none';
  // A node called back from an update may hold parts of it until it says Done.
  const calledBack = countUnknown && current !== '' && current === desired && !node.done && !machine?.status?.drift;
  if (!holds(current) && !holds(desired) && !calledBack) return undefined;
  if (holding(current) === 'unknown' && current === desired) {
    return { state: 'removing', detail: `may have it: the sources of ${current} are not recorded` };
  }
  if (holds(desired)) return { state: 'removing', detail: 'not started' };
  return failureOf(question) ?? { state: 'removing', detail: underWay(question) };
}

/** Undefined for a node that neither has the config nor should. With `countUnknown`, one that may have it counts. */
export function nodeProgress(question: NodeQuestion, countUnknown: boolean): NodeProgress | undefined {
  const verdict = question.wanted ? installation(question, question.wanted) : removal(question, countUnknown);
  return verdict && { name: question.node.name, ...verdict };
}

/** The node's failure on its pool's target, whether or not this config has a part in it. */
export function confirmedFailure(question: NodeQuestion): NodeProgress | undefined {
  const failure = failureOf(question);
  return failure?.confirmed ? { name: question.node.name, ...failure } : undefined;
}
