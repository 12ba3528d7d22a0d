import { findCondition, type Node } from '../../shared/api/kubernetes.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { NAMESPACE } from '../../shared/api/names.js';
import { type DrainBlock, drainBlockOf } from '../../shared/api/node-protocol.js';
import { annotationOf, isDegraded, isDone, kubeletProblem } from '../../shared/api/node-state.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { FORCE_FILE } from '../../shared/disk/paths.js';
import { activeCheck } from '../../shared/rollout/node-facts.js';
import { recordsVersions } from '../../shared/status/config-holding.js';
import type { Suggest } from '../cluster/suggest.js';
import type { Problem } from './problem.js';

const DRIFT_WORDS = 'unexpected on-disk state';

export type NodeState = 'Failed' | 'Drifted' | 'Unavailable' | 'Updating' | 'Waiting' | 'Updated' | 'Unmanaged';

export interface NodeFacts {
  node: Node;
  /** Only one that mcfg's daemon writes: upstream's has no Ready condition, and may be out of date. */
  machine?: MachineConfigNode;
  pool?: MachineConfigPool;
  conflict?: string[];
}

export interface NodeVerdict {
  state: NodeState;
  problem?: Problem;
}

function nextForFailure({ node, pool }: NodeFacts, suggest: Suggest): string {
  const revisions = pool?.status?.revisions ?? [];
  const desired = annotationOf(node, 'desiredConfig');
  const canGoBack =
    desired !== annotationOf(node, 'currentConfig') && revisions.findIndex(({ name }) => name === desired) > 0;
  if (pool && canGoBack) return suggest.mcfg('rollout', 'undo', `mcp/${pool.metadata.name}`);
  return suggest.kubectl('describe', 'node', node.metadata.name);
}

function nextForDrift({ node, machine, pool }: NodeFacts, suggest: Suggest): string {
  const target = `node/${node.metadata.name}`;
  if (machine || !pool || recordsVersions(pool)) return suggest.mcfg('repair', target);
  const touch = suggest.kubectl(
    'debug',
    target,
    '--image=busybox',
    '--profile=sysadmin',
    '--',
    'touch',
    `/host${FORCE_FILE}`,
  );
  return `${touch}  # upstream's daemon then rewrites every file and reboots`;
}

function degraded(facts: NodeFacts, suggest: Suggest): NodeVerdict {
  const condition = findCondition(facts.machine, 'NodeDegraded');
  const cause = condition?.status === 'True' ? condition : undefined;
  const message = annotationOf(facts.node, 'reason') || cause?.message || 'the daemon gave no reason';
  const severity = cause?.severity ?? 'Error';
  if (message.includes(DRIFT_WORDS) && (cause ? facts.machine?.status?.drift : true)) {
    return {
      state: 'Drifted',
      problem: { reason: cause?.reason || 'Drift', severity, message, next: nextForDrift(facts, suggest) },
    };
  }
  const reason = cause?.reason || annotationOf(facts.node, 'state');
  return { state: 'Failed', problem: { reason, severity, message, next: nextForFailure(facts, suggest) } };
}

function blockedDrain({ pod, budget, master, message }: DrainBlock, suggest: Suggest): Problem {
  const [namespace = '', podName = ''] = String(pod).split('/');
  const subject = budget ? ['poddisruptionbudget', String(budget).split('/').at(-1) ?? ''] : ['pod', podName];
  const next = master
    ? suggest.reading('status', `node/${master}`)
    : suggest.kubectl('describe', ...subject, '-n', namespace);
  return { reason: 'DrainBlocked', severity: 'Warning', message: String(message), next };
}

/** The annotations are enough for a node that upstream runs, and for one whose daemon has not yet written more. */
function phaseOf({ node, machine }: NodeFacts): Problem {
  const desired = annotationOf(node, 'desiredConfig');
  const ready = findCondition(machine, 'Ready');
  if (ready?.severity === 'Info' && machine?.status?.configVersion?.desired === desired) {
    return { reason: ready.reason ?? '', severity: 'Info', message: ready.message ?? '' };
  }
  const wait = (reason: string, what: string): Problem => ({
    reason,
    severity: 'Info',
    message: `${what} (${desired})`,
  });
  const drain = annotationOf(node, 'desiredDrain');
  if (annotationOf(node, 'postConfigAction') === 'Rebooting') return wait('Rebooting', 'Waiting for the node to boot');
  if (drain.startsWith('drain-') && drain !== annotationOf(node, 'lastAppliedDrain')) {
    return wait('Draining', 'Waiting for the controller to drain the node');
  }
  if (annotationOf(node, 'state') === 'Working') return wait('Applying', 'The daemon is making the update');
  return wait('Starting', 'Waiting for the daemon to take up the update');
}

function updating(facts: NodeFacts, suggest: Suggest): Problem {
  const block = drainBlockOf(facts.node);
  if (block) return blockedDrain(block, suggest);
  const phase = phaseOf(facts);
  const kubelet = kubeletProblem(facts.node);
  if (!kubelet) return phase;
  // A node is expected to be down while it reboots, but this is also how one that never comes back looks.
  const next = suggest.kubectl('describe', 'node', facts.node.metadata.name);
  return { ...phase, message: `${phase.message}; ${kubelet}`, next };
}

function outOfService({ node }: NodeFacts, suggest: Suggest): Problem | undefined {
  const { name } = node.metadata;
  const warning = (reason: string, message: string, ...words: string[]): Problem => ({
    reason,
    severity: 'Warning',
    message,
    next: suggest.kubectl(...words),
  });
  const kubelet = kubeletProblem(node);
  if (kubelet) return warning('NodeNotReady', kubelet, 'describe', 'node', name);
  if (!annotationOf(node, 'state') && !annotationOf(node, 'currentConfig')) {
    const pods = ['get', 'pods', '-n', NAMESPACE, '--field-selector', `spec.nodeName=${name}`];
    return warning('NoDaemon', 'no daemon has reported from the node', ...pods);
  }
  return node.spec?.unschedulable
    ? warning('Cordoned', 'cordoned, and not for an update', 'uncordon', name)
    : undefined;
}

/** The one thing most worth saying about a node. */
export function judgeNode(facts: NodeFacts, suggest: Suggest): NodeVerdict {
  const { node, pool, conflict } = facts;
  if (conflict) {
    const message = `matches the pools ${conflict.join(' and ')}, so none updates it; remove the label for all but one`;
    const next = suggest.kubectl('get', 'node', node.metadata.name, '--show-labels');
    return { state: 'Unmanaged', problem: { reason: 'NodeInSeveralPools', severity: 'Error', message, next } };
  }
  if (isDegraded(node)) return degraded(facts, suggest);
  // A node that has lost its network cannot say so itself.
  const check = activeCheck(node);
  if (check?.verdict === 'Failed' && !isDone(node)) {
    const next = nextForFailure(facts, suggest);
    return {
      state: 'Failed',
      problem: { reason: 'HealthCheckFailed', severity: 'Error', message: String(check.failedCheck), next },
    };
  }
  const desired = annotationOf(node, 'desiredConfig');
  if (desired && !isDone(node)) return { state: 'Updating', problem: updating(facts, suggest) };
  if (!pool) return { state: 'Unmanaged' };
  const problem = outOfService(facts, suggest);
  if (problem) return { state: 'Unavailable', problem };
  return { state: desired && desired === pool.spec.configuration?.name ? 'Updated' : 'Waiting' };
}
