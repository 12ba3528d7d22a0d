/**
 * A model of a node and its daemon. One step is one pass of daemon/reconcile/reconciler.ts, up to its next wait, and
 * each function names the code that it follows. What to ask of the gate is decided by the daemon's real functions.
 * The chaos runs make the same moves with the real daemon.
 */
import { callOffDrain, needsUncordon, nextRequest } from '../../daemon/reconcile/gate.js';
import type { Annotations } from '../../daemon/reconcile/own-node.js';
import { progressAnnotation } from '../../daemon/reconcile/update.js';
import { gateHoldOf, type HealthCheck } from '../../shared/api/node-protocol.js';
import { annotationOf } from '../../shared/api/node-state.js';
import { activeCheck } from '../../shared/pool/node.js';
import { applyChange } from '../../shared/rollout/node-change.js';
import { judgeReboot } from './promises.js';
import {
  argumentsOf,
  BAD,
  type Host,
  type Machine,
  named,
  REFUSED,
  type State,
  type Step,
  withMachine,
} from './state.js';

const DRIFT = { state: 'Degraded', reason: 'unexpected on-disk state' };

/** What a pass writes to the Node, and does to the host. */
type Outcome = [Annotations, Partial<Host>?];

const attemptOf = (check: HealthCheck): string => `${check.config} ${check.attempt}`;

function openCheck({ node }: Machine): HealthCheck | undefined {
  const check = activeCheck(node);
  return check?.verdict === 'Healthy' ? undefined : check;
}

/** finish.ts: wait for the verdict, ask for the uncordon, say Done. */
function finish(machine: Machine): Outcome {
  const { node, host } = machine;
  const check = openCheck(machine);
  const arriving = annotationOf(node, 'currentConfig') !== host.config;
  if (check && (arriving || annotationOf(node, 'updateProgress'))) {
    const failed = check.verdict === 'Failed';
    return [
      {
        ...progressAnnotation(check, 'AwaitingHealth'),
        state: failed ? 'Degraded' : 'Working',
        reason: failed ? 'not healthy' : '',
      },
    ];
  }
  const desiredDrain = `uncordon-${host.config}`;
  const isAnswered = [annotationOf(node, 'desiredDrain'), annotationOf(node, 'lastAppliedDrain')].every(
    (each) => each === desiredDrain,
  );
  if ((arriving || needsUncordon(node)) && !isAnswered) return [{ desiredDrain }, { guard: undefined }];
  const spent = { updateProgress: null, disruptionRequested: null, repairRequested: null };
  return [{ currentConfig: host.config, state: 'Done', reason: '', ...spent }, { guard: undefined }];
}

/** update.ts: `passesGate`, then `makeUpdate`. Only a change of kernel arguments, or a repair, needs a reboot here. */
function update(state: State, machine: Machine, desired: string): Outcome {
  const { node, host } = machine;
  const check = openCheck(machine);
  const working = { currentConfig: host.config, state: 'Working', reason: '' };
  const reboots =
    host.drifted || host.forceFile || `${argumentsOf(state, desired)}` !== `${argumentsOf(state, host.config)}`;
  if (reboots) {
    if (annotationOf(node, 'lastAppliedDrain') === `drain-${desired}` && !node.spec?.unschedulable)
      return [{ desiredDrain: `uncordon-${desired}` }];
    const isRepair = host.config === desired && annotationOf(node, 'currentConfig') === desired;
    const request = nextRequest(node, { desired, isRepair, token: `${desired} ${activeCheck(node)?.attempt}` });
    const repairWaits = isRepair && host.drifted && (request?.phase === 'AwaitingBudget' || gateHoldOf(node));
    if (request) return [{ ...(repairWaits ? DRIFT : working), ...request.annotations }];
    judgeReboot(machine);
  }
  const guard = check?.guard ? { attempt: attemptOf(check), previous: host.config } : undefined;
  return [
    { ...working, ...callOffDrain(node), ...progressAnnotation(check, 'Activating') },
    { config: desired, drifted: false, forceFile: false, rebooting: reboots, guard, reverted: undefined },
  ];
}

/** reconciler.ts: `converge` and `plan`, with drift.ts's `checkDrift`. */
function pass(state: State, machine: Machine): Outcome {
  const { node, host } = machine;
  const desired = annotationOf(node, 'desiredConfig');
  if (!desired) return [{ desiredConfig: host.config }];
  const check = activeCheck(node);
  if (host.guard && check?.verdict === 'Healthy') return [{}, { guard: undefined }];
  if (check && host.reverted === attemptOf(check))
    return [{ state: 'Degraded', reason: 'the guard undid the update', ...progressAnnotation(check, 'Reverted') }];

  const mayRepair =
    host.forceFile || annotationOf(node, 'repairRequested') || annotationOf(node, 'driftPolicy') === 'Repair';
  const giveUp = { ...callOffDrain(node), disruptionRequested: null };
  if (host.drifted && !mayRepair) return [{ ...DRIFT, ...giveUp }];
  if (!host.drifted && !host.forceFile && host.config === desired) return finish(machine);
  if (!named(state.configs, desired) || argumentsOf(state, desired).includes(REFUSED))
    return [{ state: 'Degraded', reason: 'the config is refused', repairRequested: null, ...giveUp }];
  return update(state, machine, desired);
}

function afterPass(state: State, machine: Machine): State {
  const [annotations, change] = pass(state, machine);
  return withMachine(state, machine, applyChange(machine.node, { annotations }), change);
}

export function machineSteps(state: State, machine: Machine): Step[] {
  const { node, host } = machine;
  const { name } = node.metadata;
  if (host.down) return [];
  if (host.rebooting)
    return [{ name: `${name} boots`, take: () => withMachine(state, machine, node, { rebooting: false }) }];
  const steps = [{ name: `the daemon of ${name} makes a pass`, take: () => afterPass(state, machine) }];
  // daemon/guard/script.ts. Its timeout is taken to be long enough for a node that is well.
  if (host.guard && argumentsOf(state, host.config).includes(BAD)) {
    const undone = { config: host.guard.previous, reverted: host.guard.attempt, guard: undefined, rebooting: true };
    steps.push({
      name: `the guard of ${name} undoes the update`,
      take: () => withMachine(state, machine, node, undone),
    });
  }
  return steps;
}
