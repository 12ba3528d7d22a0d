/** The one thing most worth saying about a node, and the command to run next. */
import { findCondition, type Node } from '../../shared/api/kubernetes.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { NAMESPACE } from '../../shared/api/names.js';
import { type DrainBlock, waitProblem } from '../../shared/api/node-protocol.js';
import { annotationOf } from '../../shared/api/node-state.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { FORCE_FILE } from '../../shared/disk/paths.js';
import { hasDaemon, type NodePhase, type NodeView } from '../../shared/pool/node.js';
import { recordsVersions } from '../../shared/status/config-holding.js';
import { findBlockedDrains } from '../cluster/blocked-drains.js';
import { lastGoodRevision } from '../cluster/revisions.js';
import type { Suggest } from '../cluster/suggest.js';
import { someOf } from '../output/text.js';
import type { Problem, ReportContext } from './report.js';

export interface NodeContext extends ReportContext {
  node: NodeView;
  object: Node;
  /** Only one that mcfg's daemon writes: upstream's has no Ready condition, and may be out of date. */
  machine?: MachineConfigNode;
  pool?: MachineConfigPool;
  /** Since when it has not been Ready, if it is lost. */
  lost?: string;
}

const OTHER_PROTOCOL =
  "its daemon is not of the controller's release, so nothing is started on it; apply the CRDs and the DaemonSet of that release";

function nextForFailure({ node, pool, suggest }: NodeContext): string {
  const canGoBack = pool && node.desired !== node.current && node.desired === pool.spec.configuration?.name;
  return canGoBack && lastGoodRevision(pool)
    ? suggest.mcfg('rollout', 'undo', `mcp/${node.pool}`)
    : suggest.kubectl('describe', 'node', node.name);
}

function nextForDrift({ node, machine, pool, suggest }: NodeContext): string {
  const subject = `node/${node.name}`;
  if (machine || !pool || recordsVersions(pool)) return suggest.mcfg('repair', subject);
  const debug = ['debug', subject, '--image=busybox', '--profile=sysadmin'];
  const touch = suggest.kubectl(...debug, '--', 'touch', `/host${FORCE_FILE}`);
  return `${touch}  # upstream's daemon then rewrites every file and reboots`;
}

function blockedDrain({ pod, budget, master, message }: DrainBlock, suggest: Suggest): Problem {
  const [namespace = '', podName = ''] = String(pod).split('/');
  const subject = budget ? ['poddisruptionbudget', String(budget).split('/').at(-1) ?? ''] : ['pod', podName];
  const next = master
    ? suggest.reading('status', `node/${master}`)
    : suggest.kubectl('describe', ...subject, '-n', namespace);
  return { reason: 'DrainBlocked', severity: 'Warning', message: String(message), next };
}

/** Upstream's controller leaves the cause of a stuck drain in its log, so it is worked out from pods and budgets. */
function drainProblem({ node, object, state: { pods = [], budgets = [] }, suggest }: NodeContext): Problem | undefined {
  if (node.drainBlock) return blockedDrain(node.drainBlock, suggest);
  if (node.wait) return waitProblem(node.wait);
  if (node.drain !== 'requested' || node.hold) return undefined;
  const blocked = findBlockedDrains({ pods, budgets }, [object]);
  const message = blocked
    .map(({ pods, budget, reason }) => `the budget ${budget} keeps ${someOf(pods)} from being evicted: ${reason}`)
    .join('; ');
  return blocked[0] && blockedDrain({ pod: blocked[0].pods[0], budget: blocked[0].budget, message }, suggest);
}

function degraded(context: NodeContext): Problem {
  const { node, machine } = context;
  const condition = findCondition(machine, 'NodeDegraded');
  const cause = condition?.status === 'True' ? condition : undefined;
  const message = node.reason || cause?.message || 'the daemon gave no reason';
  const severity = cause?.severity ?? 'Error';
  if (node.drifted) return { reason: cause?.reason || 'Drift', severity, message, next: nextForDrift(context) };
  const reason = cause?.reason || node.state;
  const drain = drainProblem(context);
  return drain
    ? { reason, severity, message: `${message}; ${drain.message}`, next: drain.next }
    : { reason, severity, message, next: nextForFailure(context) };
}

/** The annotations are enough for a node that upstream runs, and for one whose daemon has not yet written more. */
function step({ node, object, machine }: NodeContext): Problem {
  const ready = findCondition(machine, 'Ready');
  if (ready?.severity === 'Info' && machine?.status?.configVersion?.desired === node.desired) {
    return { reason: ready.reason ?? '', severity: 'Info', message: ready.message ?? '' };
  }
  const wait = (reason: string, what: string): Problem => ({
    reason,
    severity: 'Info',
    message: `${what} (${node.desired})`,
  });
  if (annotationOf(object, 'postConfigAction') === 'Rebooting')
    return wait('Rebooting', 'Waiting for the node to boot');
  if (node.drain === 'requested')
    return wait('Draining', node.hold?.message ?? 'Waiting for the controller to drain the node');
  if (node.state === 'Working') return wait('Applying', 'The daemon is making the update');
  return wait('Starting', 'Waiting for the daemon to take up the update');
}

function updating(context: NodeContext): Problem {
  const { node, suggest } = context;
  if (node.foreign) return warningAbout(context) ?? step(context);
  const blocked = drainProblem(context);
  if (blocked) return blocked;
  const problem = step(context);
  if (!node.kubeletProblem) return problem;
  // A node is expected to be down while it reboots, but this is also how one that never comes back looks.
  const next = suggest.kubectl('describe', 'node', node.name);
  return { ...problem, message: `${problem.message}; ${node.kubeletProblem}`, next };
}

function warningAbout({ node, suggest }: NodeContext): Problem | undefined {
  const warning = (reason: string, message: string, ...words: string[]): Problem => ({
    reason,
    severity: 'Warning',
    message,
    next: suggest.kubectl(...words),
  });
  if (node.kubeletProblem) return warning('NodeNotReady', node.kubeletProblem, 'describe', 'node', node.name);
  const pods = ['get', 'pods', '-n', NAMESPACE, '--field-selector', `spec.nodeName=${node.name}`];
  if (!hasDaemon(node)) return warning('NoDaemon', 'no daemon has reported from the node', ...pods);
  if (node.foreign) return warning('OtherProtocol', OTHER_PROTOCOL, ...pods);
  if (node.hostProblem) return warning('HostUnhealthy', node.hostProblem.message, 'describe', 'node', node.name);
  if (node.cordoned) return warning('Cordoned', 'cordoned, and not for an update', 'uncordon', node.name);
  return node.leftOut ? warning('LeftOut', node.leftOut, 'describe', 'machineconfignode', node.name) : undefined;
}

function workDue({ node, pool, suggest }: NodeContext): Problem | undefined {
  const info = (reason: string, message: string, next?: string): Problem => ({
    reason,
    severity: 'Info',
    message,
    next,
  });
  if (node.leaving) return info('Leaving', 'it is being removed from the cluster, so it is not updated');
  if (node.staleInputs) return info('ValuesChanged', 'its labels or addresses have changed, and it waits for its turn');
  if (node.rebootRequested) return info('RebootRequested', 'it waits for its turn to reboot');
  const byHand = pool?.spec.rollout?.rebootWhenRequired
    ? undefined
    : suggest.mcfg('rollout', 'reboot', `node/${node.name}`);
  return node.rebootRequired ? info('RebootRequired', 'its OS asks for a reboot', byHand) : undefined;
}

export function problemOf(context: NodeContext, phase: NodePhase): Problem | undefined {
  const { node, suggest } = context;
  if (node.conflict) {
    const message = `matches the pools ${node.conflict.join(' and ')}, so none updates it; remove the label for all but one`;
    const next = suggest.kubectl('get', 'node', node.name, '--show-labels');
    return { reason: 'NodeInSeveralPools', severity: 'Error', message, next };
  }
  if (context.lost && !node.degraded) {
    const message = `it has not been Ready since ${context.lost}, and has not come back from its update; look at its console`;
    return { reason: 'NodeLost', severity: 'Error', message, next: suggest.kubectl('describe', 'node', node.name) };
  }
  if (node.degraded) return degraded(context);
  if (phase === 'Failed') {
    const message = String(node.check?.failedCheck);
    return { reason: 'HealthCheckFailed', severity: 'Error', message, next: nextForFailure(context) };
  }
  if (phase === 'Updating') return updating(context);
  return node.pool ? (warningAbout(context) ?? workDue(context)) : undefined;
}
