import { type HealthCheck, updateProgressOf } from '../../shared/api/node-protocol.js';
import type { NodeRecord } from '../contract.js';
import { TRIAL_FAILURE } from '../records/state.js';
import type { Context } from './context.js';
import { needsUncordon, REQUESTS_SPENT, uncordon } from './gate.js';
import type { OwnNode } from './own-node.js';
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

/** The node remembers a failed trial boot for good. The Node's annotations tell whether anyone has asked again since. */
function isSameTrial(node: OwnNode, { forceFile }: NodeRecord, check: HealthCheck | undefined): boolean {
  const progress = updateProgressOf(node.object);
  const stage =
    progress?.config === node.read('desiredConfig') && progress.attempt === (check?.attempt ?? '') && progress.stage;
  const isUnreported = check ? stage && stage !== 'Reverted' : node.read('postConfigAction') === 'Rebooting';
  return isUnreported || (stage === 'Reverted' && !forceFile && !node.read('repairRequested'));
}

/** If the host itself has undone this attempt at the desired config, says so and returns true. It is not tried again. */
export async function reportRevert({ node, reporter }: Context, record: NodeRecord, config: string): Promise<boolean> {
  const { reverted } = record;
  const check = node.openHealthCheckFor(config);
  if (reverted?.config !== config) return false;
  if (reverted.attempt !== check?.attempt && !(reverted.bootFailed && isSameTrial(node, record, check))) return false;
  const [reason, message] = reverted.bootFailed
    ? [TRIAL_FAILURE, `the node did not stay up on the kernel arguments of ${config}, and has booted its earlier entry`]
    : [
        'Reverted',
        `the guard on the host undid ${config}, since the node was not confirmed healthy within ${check?.timeoutSeconds} s`,
      ];
  const progress = progressAnnotation(
    check ?? { config, attempt: '' },
    'Reverted',
    reverted.bootFailed ? message : undefined,
  );
  await reporter.fail({ reason, message, severity: 'Error' }, 'UpdateReverted', { ...progress, ...REQUESTS_SPENT });
  return true;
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
  if (record.guardArmed || record.onTrial) await machine.keepBoot();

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
    ...REQUESTS_SPENT,
    ...((arriving || node.read('repairRequested')) && { automaticRepairs: null }),
  });
  if (!isNews) return;
  if (record.reverted && !record.reverted.bootFailed)
    void reporter.event('Warning', 'UpdateReverted', `The guard on the host undid ${record.reverted.config}`);
  void reporter.event('Normal', 'NodeDone', `The node is on ${config}`);
}
