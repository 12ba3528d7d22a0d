/** A MachineConfigNode's whole status, from what its daemon knows. */

import { stampConditions, truncateMessage } from '../api/conditions.js';
import type { Condition } from '../api/kubernetes.js';
import {
  type MachineConfigNode,
  type MachineConfigNodeStatus,
  ordersOf,
  reportFields,
} from '../api/machine-config-node.js';
import {
  type MachineProblem,
  type Orders,
  openRequest,
  problemOf,
  type Report,
  waitProblem,
} from '../api/node-protocol.js';
import { PHASE_WAITS, phaseConditions, shapeOfConditions, type UpdateShape } from './machine-phases.js';

/** What the status tells people, beside the report that the controller acts on. */
export interface MachineDetails extends Pick<MachineConfigNodeStatus, 'drift' | 'lastReboot'> {
  /** Unset when this process has not planned an update. The stored conditions then say what the last one involved. */
  shape?: UpdateShape;
  /** The config that the guard on the host undid, or whose trial boot failed. */
  reverted?: { config: string; bootFailed?: boolean };
  warnings?: string[];
}

/** Why the node is not ready, the worst cause first. */
function worstCause(orders: Orders, report: Report): MachineProblem | undefined {
  const { phase, current, desired } = report;
  const { drainBlock, hold } = openRequest(orders, report) ? orders : ({} as Orders);
  if (report.problem) return problemOf(orders, report);
  if (drainBlock) return { reason: 'DrainBlocked', message: drainBlock.message, severity: 'Warning' };
  if (hold) return { reason: 'DisruptionHeld', message: hold.message, severity: 'Info' };
  if (orders.wait) return waitProblem(orders.wait);
  const waiting = phase === 'Idle' && current !== desired ? 'Preparing' : phase;
  if (waiting !== 'Idle') return { reason: waiting, message: `${PHASE_WAITS[waiting]} (${desired})`, severity: 'Info' };
  if (!current) return { reason: 'NoConfig', message: 'No pool has given this node a config yet', severity: 'Info' };
  return undefined;
}

/** Conditions that are present only while they have something to say. */
function notices({ problem, leftOut }: Report, { drift, reverted, warnings = [] }: MachineDetails): Condition[] {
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
  if (leftOut || warnings.length > 0) {
    conditions.push({
      type: 'ConfigWarning',
      status: 'True',
      message: [leftOut ?? [], warnings.filter((each) => !leftOut?.includes(each))].flat().join('; '),
      ...(leftOut ? { reason: 'LeftOut', severity: 'Warning' } : { reason: 'NotApplicable', severity: 'Info' }),
    });
  }
  return conditions;
}

/** Any daemon can read the status, so what it says is cut and redacted. */
function withSafeWords(report: Report): Report {
  const { problem, hostProblem, leftOut } = report;
  return {
    ...report,
    problem: problem && { ...problem, message: truncateMessage(problem.message) },
    hostProblem: hostProblem && { ...hostProblem, message: truncateMessage(hostProblem.message) },
    leftOut: leftOut && truncateMessage(leftOut),
  };
}

export function machineStatus(
  report: Report,
  details: MachineDetails,
  stored: MachineConfigNode,
  now: Date,
): MachineConfigNodeStatus {
  const { current, desired, phase } = report;
  const [orders, previous] = [ordersOf(stored), stored.status];
  const sameUpdate = previous?.configVersion?.desired === desired;
  const shape = details.shape ?? (sameUpdate ? shapeOfConditions(previous?.conditions) : undefined);
  const [cause, problem] = [worstCause(orders, report), problemOf(orders, report)];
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
    ...notices(report, details),
  ];
  return {
    ...reportFields(withSafeWords(report)),
    // Upstream's runs one ahead, and must not go back.
    observedGeneration: Math.max(stored.metadata.generation ?? 0, previous?.observedGeneration ?? 0),
    conditions: stampConditions(conditions, previous?.conditions, now),
    drift: details.drift,
    lastReboot: details.lastReboot,
  };
}
