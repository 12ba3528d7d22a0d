/** The steps of an update or a repair: prepare it, pass the gate, and make it. */
import { CONTROLLER_CONFIG_NAME } from '../../shared/api/controller-config.js';
import { MACHINE_CONFIGURATION_NAME } from '../../shared/api/machine-configuration.js';
import { gateHoldOf, type HealthCheck, type UpdateProgress } from '../../shared/api/node-protocol.js';
import { ControllerConfigs, MachineConfigurations } from '../../shared/api/resources.js';
import { stageOf } from '../../shared/pool/node.js';
import { hasStatus } from '../../shared/runtime/client.js';
import type { UpdateShape } from '../../shared/status/machine-phases.js';
import type { UpdatePlan } from '../../shared/update/model.js';
import { isOsChange } from '../../shared/update/plan.js';
import {
  type NodeRecord,
  type PendingUpdate,
  type PreparedUpdate,
  type PrepareOptions,
  type RunOptions,
  type RunResult,
  UpdateError,
} from '../contract.js';
import { TRIAL_FAILURE } from '../records/state.js';
import { type Context, findConfig } from './context.js';
import { reportWaitingRepair } from './drift.js';
import { callOffDrain, canDrain, dropStaleDrain, nextRequest } from './gate.js';
import type { Annotations } from './own-node.js';
import { sourcesOfUnit } from './sources.js';
import type { Attempt } from './state.js';

export function progressAnnotation(
  check: Pick<HealthCheck, 'config' | 'attempt'> | undefined,
  stage: UpdateProgress['stage'],
  problem?: string,
): Annotations {
  if (!check) return {};
  const progress: UpdateProgress = { version: 1, config: check.config, attempt: check.attempt, stage, problem };
  return { updateProgress: JSON.stringify(progress) };
}

function shapeOf({ node }: Context, target: string, plan: UpdatePlan): UpdateShape {
  return {
    drain: plan.drain && canDrain(node.object),
    reboot: plan.actions.some(({ type }) => type === 'Reboot'),
    healthCheck: node.healthCheckFor(target) !== undefined,
  };
}

async function announceActivation(context: Context, target: string, plan: UpdatePlan): Promise<void> {
  const { node, reporter } = context;
  const progress = progressAnnotation(node.openHealthCheckFor(target), 'Activating');
  if (!shapeOf(context, target, plan).reboot) {
    reporter.enter('RestartingServices');
    for (const action of plan.actions) {
      if (action.type === 'Restart')
        void reporter.event('Normal', 'ServiceRestart', `Restarting ${action.restart.serviceName} for ${target}`);
      if (action.type === 'Reload')
        void reporter.event('Normal', 'ServiceReload', `Reloading ${action.reload.serviceName} for ${target}`);
    }
    return node.write(progress);
  }
  const cause = plan.causes[0] ?? '';
  reporter.enter('Rebooting', { lastReboot: { config: target, cause } });
  // All are awaited, since this process is about to end.
  await Promise.all([
    node.write({ ...progress, postConfigAction: 'Rebooting' }),
    reporter.event('Normal', 'Reboot', `Node will reboot into config ${target}: ${cause}`),
    reporter.flush(),
  ]);
}

function runOptions(context: Context, target: string): RunOptions {
  const check = context.node.openHealthCheckFor(target);
  return {
    guard: check?.guard ? { attempt: check.attempt, timeoutSeconds: check.timeoutSeconds } : undefined,
    beforeActivation: (plan) => announceActivation(context, target, plan),
  };
}

/** Whether a person wants a config tried that the node may have given up on: by a repair, or by resuming the pool. */
function isAskedAgain({ node }: Context, desired: string): boolean {
  const check = node.openHealthCheckFor(desired);
  const isNewAttempt = check !== undefined && !stageOf(node.object, check);
  return isNewAttempt || node.read('repairRequested') !== '';
}

/** Gives the OS tool the cluster's proxy, if it has anything to download. The first release's RBAC does not let a daemon read it. */
async function useClusterProxy({ client, machine }: Context, plan: UpdatePlan): Promise<void> {
  if (!plan.changes.some((change) => isOsChange(change) && change.kind !== 'kernelArguments')) return;
  const config = await client.get(ControllerConfigs, CONTROLLER_CONFIG_NAME).catch((error) => {
    if (!hasStatus(error, 403)) throw error;
  });
  machine.useProxy(config?.spec?.proxy ?? undefined);
}

/** Finds and fetches all that it can beforehand, so that an update which cannot work never drains the node. */
export async function prepareUpdate(
  context: Context,
  record: NodeRecord,
  { desired, failure, isWaiting }: Attempt,
  force: boolean,
): Promise<PreparedUpdate> {
  const { client, machine, reporter } = context;
  // A node that has failed or is waiting goes on saying so.
  const isFirstTry = !failure && !isWaiting;
  if (isFirstTry) reporter.enter('Preparing');
  const [target, configuration] = await Promise.all([
    findConfig(context, record, desired),
    client.get(MachineConfigurations, MACHINE_CONFIGURATION_NAME),
  ]);
  if (!target) {
    throw new UpdateError('ConfigNotFound', `the desired config ${desired} is not in the cluster`, {
      hint: "The controller makes a pool's target again; check that it is running and that the node is in a pool.",
    });
  }
  const options: PrepareOptions = {
    configuration: configuration?.spec,
    force,
    retry: isAskedAgain(context, desired),
    sourcesOf: (unit) => sourcesOfUnit(client, record.current?.metadata.name ?? '', unit),
  };
  const update = await machine.prepare(target, options).catch((error) => {
    // A failed trial boot that has not been asked for again is reported before this.
    if (!(error instanceof UpdateError && error.reason === TRIAL_FAILURE)) throw error;
    return machine.prepare(target, { ...options, retry: true });
  });
  reporter.note({ shape: shapeOf(context, desired, update.plan), warnings: update.warnings });
  await useClusterProxy(context, update.plan);
  if (update.fetches) {
    if (isFirstTry) reporter.enter('Fetching');
    await machine.fetch(update);
  }
  return update;
}

/** Through a retry of what has just failed the node stays Degraded, rather than flap. */
function sayWorking({ reporter }: Context, { current }: NodeRecord, { failure }: Attempt): Annotations {
  if (!failure) reporter.note({ problem: undefined });
  return { currentConfig: current?.metadata.name, ...(!failure && { state: 'Working', reason: '' }) };
}

/** Whether the node may leave service now. If not, it has asked, and the controller's answer will start another pass. */
export async function passesGate(context: Context, record: NodeRecord, attempt: Attempt): Promise<boolean> {
  const { node, reporter } = context;
  const { desired, failure, edits } = attempt;
  await dropStaleDrain(node, desired);
  const request = nextRequest(node.object, attempt);
  if (!request) return true;

  const { phase, annotations } = request;
  const hold = gateHoldOf(node.object);
  const isNewDrain = phase === 'Draining' && annotations.desiredDrain !== node.read('desiredDrain');
  if (attempt.isRepair && edits.length > 0 && !failure && (phase === 'AwaitingBudget' || hold)) {
    reporter.note({ phase });
    await node.write(annotations, { whileDesired: desired });
    await reportWaitingRepair(context, desired, edits, hold);
  } else {
    const working = sayWorking(context, record, attempt);
    reporter.enter(phase);
    await node.write({ ...working, ...annotations }, { whileDesired: desired });
  }
  // The controller's last answer may already fit this request, and then no new one comes.
  if (!nextRequest(node.object, attempt)) context.wake(0);
  if (isNewDrain) void reporter.event('Normal', 'Drain', `Asking for a drain, for ${desired}`);
  return false;
}

export async function makeUpdate(
  context: Context,
  record: NodeRecord,
  attempt: Attempt,
  update: PreparedUpdate,
): Promise<RunResult> {
  const { node, machine, reporter, log } = context;
  const { plan, repairs } = update;
  const { desired } = attempt;
  const { changes, actions, causes } = plan;
  log.info({ config: desired, changes: changes.length, actions, causes: causes.slice(0, 5) }, 'updating');
  await node.write(
    { ...sayWorking(context, record, attempt), ...callOffDrain(node.object) },
    { whileDesired: desired },
  );

  reporter.enter('Applying');
  // The guard would go back to a config that this update is about to leave behind.
  if (record.guardArmed) await machine.disarmGuard();
  const result = await machine.apply(update, runOptions(context, desired));
  if (repairs.length > 0) {
    const paths = repairs.map(({ path }) => path).join(', ');
    void reporter.event('Normal', 'DriftRepaired', `Put back, keeping the edited copies: ${paths}`);
  }
  return result;
}

/** Carries on an update that a reboot or a crash interrupted. */
export async function resumeUpdate(context: Context, { target, plan, disruptive }: PendingUpdate): Promise<RunResult> {
  const shape = shapeOf(context, target, plan);
  if (disruptive) await useClusterProxy(context, plan);
  context.reporter.enter(disruptive || !shape.reboot ? 'Applying' : 'Rebooting', { shape });
  return context.machine.resume(runOptions(context, target));
}
