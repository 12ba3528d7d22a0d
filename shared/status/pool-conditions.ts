/** Upstream's five pool conditions, with upstream's words, and InProgress. */
import type { Condition, Severity } from '../api/kubernetes.js';
import { someOf } from './conditions.js';
import { failureCauses, type Groups, haltIn, type PoolFacts } from './pool-facts.js';
import { describeHalt, progressCondition } from './pool-progress.js';
import type { DegradedReason } from './pool-reasons.js';

function updated({ target, failure }: PoolFacts, complete: boolean): Condition {
  // Upstream stays True here, and so tells `kubectl wait` that a config which never rendered is on every node.
  if (failure) return { type: 'Updated', status: 'False', message: 'The latest sources have not been rendered' };
  if (!complete) return { type: 'Updated', status: 'False' };
  return { type: 'Updated', status: 'True', message: `All nodes are updated with MachineConfig ${target.name}` };
}

function updating(facts: PoolFacts, complete: boolean): Condition {
  const { pool, target } = facts;
  if (complete || !target.name) return { type: 'Updating', status: 'False' };
  const stop = (pool.spec.paused && 'paused') || (haltIn(facts) && 'halted');
  if (stop) {
    return {
      type: 'Updating',
      status: 'False',
      message: `Pool is ${stop}; will not update to MachineConfig ${target.name}`,
    };
  }
  return { type: 'Updating', status: 'True', message: `All nodes are updating to MachineConfig ${target.name}` };
}

function nodeDegraded(facts: PoolFacts, { failed }: Groups): Condition {
  const causes = failureCauses(
    failed.filter(({ degraded }) => degraded),
    facts,
  );
  if (!causes[0]) return { type: 'NodeDegraded', status: 'False' };
  return {
    type: 'NodeDegraded',
    status: 'True',
    reason: `${causes.length} nodes are reporting degraded status on sync`,
    message: someOf(causes.map(({ node, message }) => `Node ${node} is reporting: ${JSON.stringify(message)}`)),
    severity: causes[0].severity,
  };
}

function renderDegraded({ pool, failure }: PoolFacts): Condition {
  if (!failure) return { type: 'RenderDegraded', status: 'False' };
  return {
    type: 'RenderDegraded',
    status: 'True',
    reason: failure.reason,
    message: `Failed to render configuration for pool ${pool.metadata.name}: ${failure.message}`,
    severity: 'Error',
  };
}

function degraded(facts: PoolFacts, nodes: Condition, render: Condition): Condition {
  const causes: { reason: DegradedReason; message?: string; severity?: Severity }[] = [];
  const halt = haltIn(facts);
  if (halt) {
    causes.push({ reason: 'Halted', message: describeHalt(halt, facts.pool.metadata.name), severity: 'Error' });
  }
  if (nodes.status === 'True') causes.push({ ...nodes, reason: 'NodeDegraded' });
  if (render.status === 'True') causes.push({ ...render, reason: 'RenderDegraded' });
  if (!causes[0]) return { type: 'Degraded', status: 'False' };
  return {
    type: 'Degraded',
    status: 'True',
    reason: causes[0].reason,
    message: causes.map(({ message }) => message).join('; '),
    severity: causes.some(({ severity }) => severity === 'Error') ? 'Error' : 'Warning',
  };
}

/** Present only while a node says that a part of its config has no effect, such as SSH keys that sshd would not read. */
function leftOut({ nodes }: PoolFacts): Condition[] {
  const each = nodes.filter((node) => node.leftOut).map((node) => `Node ${node.name}: ${node.leftOut}`);
  if (each.length === 0) return [];
  return [
    { type: 'ConfigWarning', status: 'True', reason: 'LeftOut', message: someOf(each, '; '), severity: 'Warning' },
  ];
}

/** `complete`: every node is on the target and in service. */
export function poolConditions(facts: PoolFacts, groups: Groups, complete: boolean): Condition[] {
  const [nodes, render] = [nodeDegraded(facts, groups), renderDegraded(facts)];
  return [
    updated(facts, complete),
    updating(facts, complete),
    nodes,
    render,
    degraded(facts, nodes, render),
    progressCondition(facts, groups),
    ...leftOut(facts),
  ];
}
