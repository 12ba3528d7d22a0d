/** A MachineConfigNode's whole status, from what its daemon knows. */
import type { Condition, Severity } from '../api/kubernetes.js';
import { type MachineConfigNode, NOT_SET } from '../api/machine-config-node.js';
import type { DrainBlock, GateHold } from '../api/node-protocol.js';
import { stampConditions } from './conditions.js';
import {
  AT_THE_GATE,
  type MachinePhase,
  PHASE_WAITS,
  phaseConditions,
  shapeOfConditions,
  type UpdateShape,
} from './machine-phases.js';

export type MachineStatus = NonNullable<MachineConfigNode['status']>;

export interface MachineProblem {
  /** Stable and CamelCase; docs/daemon.md lists them. */
  reason: string;
  message: string;
  severity: Severity;
}

export interface MachineFacts {
  /** Empty on a node that was never managed. */
  current: string;
  desired: string;
  phase: MachinePhase;
  /** Unset when this process has not planned an update. The stored conditions then say what the last one involved. */
  shape?: UpdateShape;
  problem?: MachineProblem;
  drainBlock?: DrainBlock;
  hold?: GateHold;
  drift?: MachineStatus['drift'];
  lastReboot?: MachineStatus['lastReboot'];
  /** The config that the guard on the host undid, or whose trial boot failed. */
  reverted?: { config: string; bootFailed?: boolean };
  warnings?: string[];
  /** What of the current config could not be put in place, though the node is Done. */
  leftOut?: string;
}

/** Why the node is not ready, the worst cause first. */
function worstCause({ problem, phase, drainBlock, hold, current, desired }: MachineFacts): MachineProblem | undefined {
  if (problem) return problem;
  if (phase === 'Draining' && drainBlock)
    return { reason: 'DrainBlocked', message: drainBlock.message, severity: 'Warning' };
  if (hold && AT_THE_GATE.includes(phase)) return { reason: 'DisruptionHeld', message: hold.message, severity: 'Info' };
  if (phase !== 'Idle') return { reason: phase, message: `${PHASE_WAITS[phase]} (${desired})`, severity: 'Info' };
  if (!current) return { reason: 'NoConfig', message: 'No pool has given this node a config yet', severity: 'Info' };
  return undefined;
}

/** Conditions that are present only while they have something to say. */
function notices({ drift, problem, reverted, warnings, leftOut }: MachineFacts): Condition[] {
  const conditions: Condition[] = [];
  if (drift) {
    const message = `${drift.count} of ${drift.managedPaths} managed paths differ`;
    conditions.push({
      type: 'Drifted',
      status: 'True',
      reason: 'OnDiskStateMismatch',
      message,
      severity: problem?.severity ?? 'Info',
    });
  }
  if (reverted) {
    const cause = reverted.bootFailed
      ? { reason: 'TrialBootFailed', message: `The node did not stay up on ${reverted.config}, and went back` }
      : {
          reason: 'GuardFired',
          message: `The guard on the host undid ${reverted.config}, since its health was not confirmed in time`,
        };
    conditions.push({ type: 'Reverted', status: 'True', ...cause, severity: 'Info' });
  }
  if (warnings?.length) {
    conditions.push({
      type: 'ConfigWarning',
      status: 'True',
      message: warnings.join('; '),
      ...(leftOut ? { reason: 'LeftOut', severity: 'Warning' } : { reason: 'NotApplicable', severity: 'Info' }),
    });
  }
  return conditions;
}

export function machineStatus(facts: MachineFacts, stored: MachineConfigNode, now: Date): MachineStatus {
  const { current, desired, problem, phase, drift, lastReboot } = facts;
  const previous = stored.status;
  const observedGeneration = Math.max(stored.metadata.generation ?? 0, previous?.observedGeneration ?? 0);
  const sameUpdate = previous?.configVersion?.desired === desired;
  const shape = facts.shape ?? (sameUpdate ? shapeOfConditions(previous?.conditions) : undefined);
  const cause = worstCause(facts);
  const verdict: Omit<Condition, 'type'> = cause
    ? { status: 'False', ...cause }
    : { status: 'True', reason: 'Updated', message: `The node is on ${current}, and its disk matches` };
  const conditions: Condition[] = [
    { type: 'Ready', ...verdict },
    { type: 'Updated', ...verdict },
    ...phaseConditions(phase, shape, cause),
    problem
      ? { type: 'NodeDegraded', status: 'True', ...problem }
      : { type: 'NodeDegraded', status: 'False', reason: 'AsExpected', message: 'No failure' },
    ...notices(facts),
  ];
  return {
    observedGeneration,
    configVersion: { current: current || NOT_SET, desired: desired || NOT_SET },
    conditions: stampConditions(conditions, previous?.conditions, now),
    ...(drift && { drift }),
    ...(lastReboot && { lastReboot }),
  };
}
