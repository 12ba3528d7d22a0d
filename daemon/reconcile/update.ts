/** Carries out the steps of an operation that change the machine, or get ready to. */
import { CONTROLLER_CONFIG_NAME } from '../../shared/api/controller-config.js';
import { ordersOf } from '../../shared/api/machine-config-node.js';
import { MACHINE_CONFIGURATION_NAME } from '../../shared/api/machine-configuration.js';
import { type Level, needsDrain, type Orders } from '../../shared/api/node-protocol.js';
import { ControllerConfigs, MachineConfigurations } from '../../shared/api/resources.js';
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
  TRIAL_FAILURE,
  UpdateError,
} from '../contract.js';
import type { Context } from './context.js';
import { desiredConfig } from './desired.js';
import { sourcesOfUnit } from './sources.js';
import { type Activation, activating, openCheck, type Step } from './step.js';

/** What the plan must ask the gate for. A reload interrupts nothing. */
export function levelOf({ actions, drain }: UpdatePlan): Level | undefined {
  const has = (type: string): boolean => actions.some((action) => action.type === type);
  if (has('Reboot')) return 'Reboot';
  if (drain) return 'Drain';
  return has('Restart') || has('Apply') ? 'Restart' : undefined;
}

function shapeOf(orders: Orders, plan: UpdatePlan): UpdateShape {
  const level = levelOf(plan);
  return {
    drain: level !== undefined && needsDrain(orders, level),
    reboot: level === 'Reboot',
    healthCheck: openCheck(orders) !== undefined,
  };
}

async function announceActivation(
  context: Context,
  orders: Orders,
  activation: Activation,
  plan: UpdatePlan,
): Promise<void> {
  const { reporter } = context;
  const { target, reboots } = activation;
  const cause = plan.causes[0] ?? '';
  if (reboots) reporter.note({ lastReboot: { config: target, cause } });
  const events = plan.actions.flatMap((action): [string, string][] => {
    if (action.type === 'Restart')
      return [['ServiceRestart', `Restarting ${action.restart.serviceName} for ${target}`]];
    if (action.type === 'Reload') return [['ServiceReload', `Reloading ${action.reload.serviceName} for ${target}`]];
    return action.type === 'Reboot' ? [['Reboot', `Node will reboot into config ${target}: ${cause}`]] : [];
  });
  // All are awaited, since this process may be about to end.
  await Promise.all([
    reporter.commit(activating(orders, reporter.report, activation)),
    ...events.map(([reason, message]) => reporter.event('Normal', reason, message)),
  ]);
}

function runOptions(context: Context, orders: Orders, target: string, isResumed = false): RunOptions {
  const check = target === orders.desired ? openCheck(orders) : undefined;
  return {
    guard: check?.guard ? { attempt: check.attempt, timeoutSeconds: check.timeoutSeconds } : undefined,
    beforeActivation: (plan) =>
      announceActivation(context, orders, { target, reboots: levelOf(plan) === 'Reboot', isResumed }, plan),
  };
}

/** Gives the OS tool the cluster's proxy, if it has anything to download. */
async function useClusterProxy({ client, machine }: Context, plan: UpdatePlan): Promise<void> {
  if (!plan.changes.some((change) => isOsChange(change) && change.kind !== 'kernelArguments')) return;
  const config = await client.get(ControllerConfigs, CONTROLLER_CONFIG_NAME);
  machine.useProxy(config?.spec?.proxy ?? undefined);
}

/** Finds and fetches all that it can beforehand, so that an update which cannot work never drains the node. */
export async function prepareUpdate(
  context: Context,
  record: NodeRecord,
  { force, reboot, retry }: Extract<Step, { do: 'prepare' }>,
): Promise<PreparedUpdate> {
  const { client, own, machine, reporter } = context;
  const orders = ordersOf(own.object);
  // A node that has failed or is waiting goes on saying so.
  const isFirstTry = !reporter.report.problem && !reporter.report.request;
  if (isFirstTry) reporter.enter('Preparing');
  const [target, configuration] = await Promise.all([
    desiredConfig(context, orders, record),
    client.get(MachineConfigurations, MACHINE_CONFIGURATION_NAME),
  ]);
  const options: PrepareOptions = {
    configuration: configuration?.spec,
    force,
    retry,
    reboot: reboot ? (record.rebootRequired ? 'the OS asks for a reboot' : 'a reboot was requested') : undefined,
    sourcesOf: (unit) => sourcesOfUnit(client, record.current?.metadata.name ?? '', unit),
  };
  const update = await machine.prepare(target, options).catch((error) => {
    // A failed trial boot that has not been asked for again is reported before this.
    if (!(error instanceof UpdateError && error.reason === TRIAL_FAILURE)) throw error;
    return machine.prepare(target, { ...options, retry: true });
  });
  reporter.note({
    shape: shapeOf(orders, update.plan),
    warnings: update.warnings.map((text) => context.secrets.hide(text)),
  });
  await useClusterProxy(context, update.plan);
  if (update.fetches) {
    if (isFirstTry) reporter.enter('Fetching');
    await machine.fetch(update);
  }
  return update;
}

export async function makeUpdate(context: Context, orders: Orders, update: PreparedUpdate): Promise<RunResult> {
  const { machine, reporter, log } = context;
  const { changes, actions, causes } = update.plan;
  log.info({ config: orders.desired, changes: changes.length, actions, causes: causes.slice(0, 5) }, 'updating');
  // A guard would go back to a config that this update is about to leave behind.
  await machine.disarmGuard();
  const result = await machine.apply(update, runOptions(context, orders, orders.desired));
  if (update.repairs.length > 0) {
    const paths = update.repairs.map(({ path }) => path).join(', ');
    void reporter.event('Normal', 'DriftRepaired', `Put back, keeping the edited copies: ${paths}`);
  }
  return result;
}

/** Carries on an update that a reboot or a crash interrupted. */
export async function resumeUpdate(context: Context, orders: Orders, pending: PendingUpdate): Promise<RunResult> {
  context.reporter.note({ shape: shapeOf(orders, pending.plan) });
  if (pending.disruptive) await useClusterProxy(context, pending.plan);
  return context.machine.resume(runOptions(context, orders, pending.target, true));
}
