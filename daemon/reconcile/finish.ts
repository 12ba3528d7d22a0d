import type { HealthCheck } from '../../shared/api/node-protocol.js';
import type { NodeRecord } from '../contract.js';
import type { Context } from './context.js';
import { needsUncordon, uncordon } from './gate.js';
import { progressAnnotation } from './update.js';

const HEALTH_POLL_MS = 5000;

/** Stays out of service, so that no pod lands on a node that may yet be sent back. */
async function awaitHealth({ node, machine, reporter, wake }: Context, check: HealthCheck): Promise<void> {
  const problem = (await machine.failedServices())
    .map(
      ({ unit, role, state }) =>
        `${role === 'runtime' ? 'the container runtime' : 'the changed unit'} ${unit} is ${state}`,
    )
    .join('; ');
  // systemd sends no event here when a unit fails or recovers.
  if (problem || !check.verdict) wake(HEALTH_POLL_MS);
  const progress = progressAnnotation(check, 'AwaitingHealth', problem || undefined);
  if (check.verdict !== 'Failed') {
    reporter.enter('AwaitingHealth', { problem: undefined });
    return node.write({ ...progress, state: 'Working', reason: '', postConfigAction: '' });
  }
  reporter.note({ phase: 'AwaitingHealth' });
  const message = `the node was not healthy within ${check.timeoutSeconds} s on ${check.config}: ${check.failedCheck ?? 'no check is named'}`;
  await reporter.fail({ reason: 'HealthCheckFailed', message, severity: 'Error' }, 'HealthCheckFailed', progress);
}

export function reportRevert({ reporter }: Context, check: HealthCheck): Promise<void> {
  const message = `the guard on the host undid ${check.config}, since the node was not confirmed healthy within ${check.timeoutSeconds} s`;
  const problem = { reason: 'Reverted', message, severity: 'Error' } as const;
  return reporter.fail(problem, 'UpdateReverted', progressAnnotation(check, 'Reverted'));
}

/** The disk is on the desired config and validates. All that is left is to return to service and say Done. */
export async function finish(context: Context, record: NodeRecord): Promise<void> {
  const { node, machine, reporter } = context;
  const config = record.current?.metadata.name ?? '';
  const arriving = node.read('currentConfig') !== config;
  reporter.note({ drift: undefined });

  const check = node.openHealthCheckFor(config);
  const judged = arriving || node.read('updateProgress') !== '';
  if (check && judged) return awaitHealth(context, check);
  if (record.guardArmed) await machine.disarmGuard();

  if (config && (arriving || needsUncordon(node.object))) {
    reporter.enter('Uncordoning', { problem: undefined });
    await uncordon(node, config, { postConfigAction: '' });
  }
  const isNews = config !== '' && (arriving || node.read('state') !== 'Done');
  reporter.enter('Idle', { problem: undefined });
  await reporter.flush();
  await node.write({
    currentConfig: config,
    state: 'Done',
    reason: '',
    postConfigAction: '',
    leftOut: reporter.leftOut || null,
    updateProgress: null,
    disruptionRequested: null,
    repairRequested: null,
    ...((arriving || node.read('repairRequested')) && { automaticRepairs: null }),
  });
  if (!isNews) return;
  if (record.reverted)
    void reporter.event('Warning', 'UpdateReverted', `The guard on the host undid ${record.reverted.config}`);
  void reporter.event('Normal', 'NodeDone', `The node is on ${config}`);
}
