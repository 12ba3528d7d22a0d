import { MACHINE_CONFIGURATION_NAME } from '../../shared/api/machine-configuration.js';
import { type HealthCheck, type UpdateProgress, updateProgressOf } from '../../shared/api/node-protocol.js';
import { MachineConfigurations } from '../../shared/api/resources.js';
import type { UpdateShape } from '../../shared/status/machine-phases.js';
import type { UpdatePlan } from '../../shared/update/model.js';
import {
  type NodeRecord,
  type PendingUpdate,
  type PreparedUpdate,
  type RunOptions,
  type RunResult,
  UpdateError,
} from '../contract.js';
import { type Context, findConfig } from './context.js';
import { callOffDrain, canDrain, drain, mayDisrupt } from './drain.js';
import type { Annotations } from './own-node.js';

export function progressAnnotation(check: HealthCheck | undefined, stage: UpdateProgress['stage']): Annotations {
  if (!check) return {};
  const progress: UpdateProgress = { version: 1, config: check.config, attempt: check.attempt, stage };
  return { updateProgress: JSON.stringify(progress) };
}

function shapeOf({ node }: Context, target: string, plan: UpdatePlan): UpdateShape {
  return {
    drain: plan.drain && canDrain(node),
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
  const isNewAttempt = check !== undefined && check.attempt !== updateProgressOf(node.object)?.attempt;
  return isNewAttempt || node.read('repairRequested') !== '';
}

/** Finds all that can be known beforehand, so that an update which cannot work never drains the node. */
export async function prepareUpdate(
  context: Context,
  record: NodeRecord,
  desired: string,
  force: boolean,
): Promise<PreparedUpdate> {
  const [target, configuration] = await Promise.all([
    findConfig(context, record, desired),
    context.client.get(MachineConfigurations, MACHINE_CONFIGURATION_NAME),
  ]);
  if (!target) {
    throw new UpdateError('ConfigNotFound', `the desired config ${desired} is not in the cluster`, {
      hint: "The controller makes a pool's target again; check that it is running and that the node is in a pool.",
    });
  }
  return context.machine.prepare(target, {
    configuration: configuration?.spec,
    force,
    retry: isAskedAgain(context, desired),
  });
}

/** `retrying`: the node stays Degraded through a retry of what just failed, rather than flap. */
export async function makeUpdate(
  context: Context,
  record: NodeRecord,
  update: PreparedUpdate,
  retrying: boolean,
): Promise<RunResult | 'waiting'> {
  const { node, machine, reporter, log } = context;
  const { plan, warnings, repairs } = update;
  const target = update.target.metadata.name;
  const shape = shapeOf(context, target, plan);
  reporter.note({ shape, warnings });
  if (shape.drain && !(await mayDisrupt(context))) return 'waiting';

  log.info(
    { config: target, changes: plan.changes.length, actions: plan.actions, causes: plan.causes.slice(0, 5) },
    'updating',
  );
  if (!retrying) reporter.note({ problem: undefined });
  const begun: Annotations = {
    currentConfig: record.current?.metadata.name,
    ...(!retrying && { state: 'Working', reason: '' }),
  };
  if (shape.drain) await drain(context, target, begun);
  else await node.write({ ...begun, ...callOffDrain(node) }, { whileDesired: target });

  reporter.enter('Applying');
  // The guard would go back to a config that this update is about to leave behind.
  if (record.guardArmed) await machine.disarmGuard();
  const result = await machine.apply(update, runOptions(context, target));
  if (repairs.length > 0) {
    void reporter.event(
      'Normal',
      'DriftRepaired',
      `Put back, keeping the edited copies: ${repairs.map(({ path }) => path).join(', ')}`,
    );
  }
  return result;
}

/** Carries on an update that a reboot or a crash interrupted. */
export async function resumeUpdate(context: Context, { target, plan, disruptive }: PendingUpdate): Promise<RunResult> {
  const { node, machine, reporter } = context;
  const shape = shapeOf(context, target, plan);
  reporter.note({ shape });
  if (disruptive && shape.drain) await drain(context, node.read('desiredConfig'));
  reporter.enter(disruptive || !shape.reboot ? 'Applying' : 'Rebooting');
  return machine.resume(runOptions(context, target));
}
