/** A pool's InProgress condition: what is happening, or what blocks it. */

import { someOf, timestamp } from '../api/conditions.js';
import type { Condition, Severity } from '../api/kubernetes.js';
import type { Halt } from '../api/pool.js';
import { type NodeView, usesBudget } from '../pool/node.js';
import { pinOf } from '../pool/state.js';
import { unavailableLimit } from '../rollout/budget.js';
import { hasDrainFailed } from '../rollout/drain.js';
import { namesIn } from '../rollout/source-change.js';
import { describeWindow } from '../rollout/windows.js';
import { describeLost, failureCauses, type Groups, haltIn, listed, type PoolFacts } from './pool-facts.js';
import type { ProgressReason } from './pool-reasons.js';

interface Progress {
  reason: ProgressReason;
  message: string;
  severity?: Severity;
  /** Nothing moves until someone acts. */
  stopped?: boolean;
}

const namesOf = (nodes: NodeView[]): string => someOf(nodes.map(({ name }) => name));
const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);
const timeOf = (milliseconds: number): string => timestamp(new Date(milliseconds));

const REMEDIES = {
  Node: 'Repair or remove the node',
  Reboot: 'Repair the node',
  Inputs: 'Correct the labels that its values come from',
};

export function describeHalt(halt: Halt, pool: string): string {
  const { node, config, check, cause, revertedTo } = halt;
  const blamed = namesIn(halt);
  const remedy = blamed.length > 0 ? `Correct or take back the change to ${someOf(blamed)}` : 'Change the sources';
  return [
    `Node ${node} failed its health check ${cause === 'Reboot' ? 'after a reboot' : `on ${config}`}: ${check}.`,
    ...(revertedTo ? [`${cause ? 'It is' : 'Nodes that took it are'} sent back to ${revertedTo}.`] : []),
    `${cause ? REMEDIES[cause] : remedy}, or try again with: mcfg rollout resume mcp/${pool}`,
  ].join(' ');
}

function trouble(facts: PoolFacts, { failed, updating }: Groups): Progress | undefined {
  const { pool, target, now } = facts;
  const halt = haltIn(facts);
  if (halt) {
    const message = describeHalt(halt, pool.metadata.name);
    return { reason: 'Halted', message, severity: 'Error', stopped: true };
  }
  const lost = describeLost(facts);
  if (lost) return { reason: 'NodeLost', message: lost, severity: 'Error', stopped: true };
  const [worst] = failureCauses(failed, facts);
  const blocked = [...failed, ...updating].filter(({ drainBlock }) => drainBlock);
  const blocks = blocked.map(({ name, drainBlock }) => `The drain of ${name} is blocked: ${drainBlock?.message}`);
  if (worst) {
    const message = [...blocks.slice(0, 1), `Node ${worst.node}: ${worst.message}`].join('. ');
    const stopped = facts.nodes.every(({ desired, inFlight, asks }) => desired === target.name && !inFlight && !asks);
    return { reason: 'NodeFailed', message, severity: worst.severity, stopped };
  }
  const hooks = updating.flatMap(({ name, wait }) =>
    wait?.reason === 'HookFailed' ? `Node ${name}: ${wait.message}` : [],
  );
  if (hooks.length > 0) return { reason: 'HookFailed', message: someOf(hooks, '. '), severity: 'Error' };
  if (blocked.length === 0) return undefined;
  const severity = blocked.some(({ drainBlock }) => hasDrainFailed(drainBlock, now)) ? 'Error' : 'Warning';
  return { reason: 'DrainBlocked', message: someOf(blocks, '. '), severity };
}

function activity(facts: PoolFacts, groups: Groups): Progress | undefined {
  const { pool, target, nodes, decision, readyOf } = facts;
  const updating = groups.updating.filter(({ hold }) => !hold);
  const waiting = groups.waiting.count + groups.updating.length - updating.length;
  if (pool.spec.paused) {
    const finishing = updating.length > 0 ? `; already started: ${namesOf(updating)}` : '';
    const message = `Pool is paused, with ${waiting} of ${nodes.size} nodes waiting${finishing}`;
    return { reason: 'Paused', message, severity: 'Info', stopped: updating.length === 0 };
  }
  const { node, check, isPending } = decision.holds.unhealthyCanary ?? {};
  if (node && (isPending || waiting > 0 || decision.due)) {
    const message = `Node ${node} is not healthy ${isPending ? 'yet ' : ''}on ${target.name}: ${check}`;
    return { reason: 'CanaryUnhealthy', message, severity: isPending ? 'Info' : 'Warning' };
  }
  const first = updating.find(({ wait }) => wait) ?? updating[0] ?? decision.moves[0]?.node;
  if (!first) return undefined;
  const ready = readyOf(first.name);
  const detail = first.wait?.message ?? (ready?.status === 'False' && ready.message);
  const doing = detail ? `: ${detail}` : ' is updating';
  const tally =
    decision.due === undefined
      ? `${groups.updated.count} of ${nodes.size} nodes are on ${target.name}`
      : `Nodes that wait for their turn: ${decision.due}`;
  const message = `${tally}. Node ${first.name}${doing}`;
  return { reason: 'Updating', message, severity: 'Info' };
}

function outsideWindow(message: string, opens: number | undefined): Progress {
  const never = opens === Number.POSITIVE_INFINITY;
  return { reason: 'OutsideWindow', message, severity: never ? 'Error' : 'Info', stopped: never };
}

function hold({ decision: { holds, canary, round } }: PoolFacts): Progress | undefined {
  const { settleEnds, soakEnds, windowOpens, partner, otherPool } = holds;
  const wait = (reason: ProgressReason, message: string): Progress => ({ reason, message, severity: 'Info' });
  if (otherPool) {
    const stopped = otherPool.reason === 'SourceHalted';
    return {
      reason: otherPool.reason,
      message: sentence(otherPool.message),
      severity: stopped ? 'Warning' : 'Info',
      stopped,
    };
  }
  if (settleEnds) return wait('Settling', `Nodes start at ${timeOf(settleEnds)}, unless the sources change again`);
  if (soakEnds)
    return wait('Soaking', `Step ${((round ?? canary)?.passedSteps ?? 0) + 1} soaks until ${timeOf(soakEnds)}`);
  if (windowOpens) return outsideWindow(sentence(describeWindow(windowOpens)), windowOpens);
  return partner ? wait('NodesUnavailable', `Node ${partner} shares this quorum, and is out of service`) : undefined;
}

function atGate({ name, hold }: NodeView, { decision }: PoolFacts): Progress {
  const message = `Node ${name} is waiting to leave service: ${hold?.message}`;
  if (hold?.rule === 'halt') return { reason: 'SourceHalted', message, severity: 'Warning', stopped: true };
  if (hold?.rule === 'window') return outsideWindow(message, decision.windowOpens);
  return { reason: 'NodesUnavailable', message, severity: 'Warning' };
}

function whyUnavailable({ name, cordoned, kubeletProblem, leaving }: NodeView): string {
  return `${name} (${leaving ? 'being removed' : (kubeletProblem ?? (cordoned ? 'cordoned' : 'not Done'))})`;
}

function shortage({ pool, nodes, decision }: PoolFacts, { waiting }: Groups): Progress {
  const out = nodes.filter((node) => usesBudget(node) || node.leaving);
  if (waiting.count > 0 && (out.length === 0 || !waiting.hasDaemon)) {
    const message = `No daemon of the controller's release has reported from ${someOf(listed(waiting.first), ', ', waiting.count)}`;
    return { reason: 'WaitingForDaemon', message, severity: 'Info' };
  }
  const limit = unavailableLimit(pool, nodes.size);
  const message = `Out of service, where ${limit} may be: ${someOf(out.map(whyUnavailable))}. Nodes waiting: ${waiting.count + (decision.due ?? 0)}`;
  return { reason: 'NodesUnavailable', message, severity: 'Warning' };
}

function standstill(facts: PoolFacts, groups: Groups): Progress {
  const { pool, target, targetExists, failure, nodes } = facts;
  const behind = groups.waiting.count > 0;
  if (failure && !(behind && target.name)) {
    return { reason: 'RenderFailed', message: failure.message, severity: 'Error', stopped: true };
  }
  if (behind && !targetExists) {
    const message = `${target.name} is not in the cluster, and is made again only once the sources render`;
    return { reason: 'TargetMissing', message, severity: 'Error', stopped: true };
  }
  const held = nodes.find((node) => node.hold);
  if (held) return atGate(held, facts);
  if (behind || facts.decision.due) return hold(facts) ?? shortage(facts, groups);
  if (pinOf(pool)) {
    const message = `Pool is pinned to ${target.name}, whatever its sources say`;
    return { reason: 'Pinned', message, severity: 'Info', stopped: true };
  }
  const out = nodes.filter(usesBudget).map(whyUnavailable);
  const aside = out.length > 0 ? `. Out of service: ${someOf(out)}` : '';
  return { reason: 'Idle', message: `All nodes are on ${target.name}${aside}`, stopped: true };
}

/** A conflict is told whatever else is going on, since the node is in no count. */
function withConflicts(progress: Progress, { conflicts }: PoolFacts): Progress {
  if (conflicts.length === 0) return progress;
  const each = conflicts.map(
    ({ name, conflict = [] }) => `Node ${name} is selected by pools ${conflict.join(' and ')}`,
  );
  const told = `${someOf(each, '. ')}. Such a node is left alone until only one custom pool selects it`;
  if (progress.reason !== 'Idle' && progress.reason !== 'Pinned') {
    return { ...progress, message: `${told}. ${progress.message}` };
  }
  return { reason: 'NodeInSeveralPools', message: told, severity: 'Error', stopped: true };
}

export function progressCondition(facts: PoolFacts, groups: Groups): Condition {
  const progress = trouble(facts, groups) ?? activity(facts, groups) ?? standstill(facts, groups);
  const { stopped, ...rest } = withConflicts(progress, facts);
  return { type: 'InProgress', status: stopped ? 'False' : 'True', ...rest };
}
