import { type EventOf, eventsOf, type HistoryEvent, type RecordedNode } from '../history.js';
import { isDrained, isDrainOpen, saysDone } from './replay.js';
import type { Violation } from './violation.js';

interface Cordon {
  version: number;
  byAdministrator: boolean;
}

interface Watched {
  facts: RecordedNode;
  cordon?: Cordon;
  /** Someone lifted the cordon after the drain, which the daemon may not hear of before it reboots. */
  uncordonedByHand?: boolean;
}

function follow(before: Watched | undefined, facts: RecordedNode, version: number): Watched {
  if (!facts.cordoned) {
    const wasDrained = before !== undefined && (isDrained(before.facts) || before.uncordonedByHand);
    return { facts, uncordonedByHand: wasDrained && facts.lastAppliedDrain === before.facts.lastAppliedDrain };
  }
  // A node that is first seen in mid-drain may have been cordoned by upstream, which leaves no mark.
  const byDrain = isDrainOpen(facts) && (!before || facts.cordonedBy === 'controller');
  const cordon = before?.cordon ?? { version, byAdministrator: !byDrain };
  // The documented way to keep a node cordoned once its drain has begun.
  const isClaimed = facts.cordonedBy === 'admin' && before?.facts.cordonedBy === 'controller';
  return { facts, cordon: isClaimed ? { ...cordon, byAdministrator: true } : cordon };
}

function whyUndrained({ cordoned, pods }: EventOf<'reboot'>, node: Watched | undefined): string | undefined {
  // A single node has nowhere to send its pods, but it still asks.
  if (node?.facts.singleReplica)
    return node.facts.granted && !node.facts.restartOnly ? undefined : 'the controller had not allowed it';
  if (node?.uncordonedByHand) return undefined;
  if (!cordoned) return 'it was not cordoned';
  // No drain can know of a pod that was put on the node past its cordon.
  const left = pods.filter(({ placedAt }) => !node?.cordon || placedAt < node.cordon.version);
  return left.length > 0 ? `it still ran ${left.map(({ name }) => name).join(', ')}` : undefined;
}

/** Only the daemon's reboots need a drain: the guard and a power cut cannot ask for one. */
export function checkDrains(events: readonly HistoryEvent[]): Violation[] {
  const nodes = new Map<string, Watched>();
  const violations: Violation[] = [];
  for (const event of events) {
    if (event.type === 'node' && event.facts)
      nodes.set(event.node, follow(nodes.get(event.node), event.facts, event.version));
    if (event.type !== 'reboot' || event.by !== 'daemon') continue;
    const why = whyUndrained(event, nodes.get(event.node));
    if (why) violations.push({ rule: 'drain', at: event.at, message: `${event.node} was rebooted while ${why}` });
  }
  return violations;
}

/** A drain's cordon ends with the update, and an administrator's outlasts it. */
export function checkCordons(events: readonly HistoryEvent[]): Violation[] {
  const nodes = new Map<string, Watched>();
  const violations: Violation[] = [];
  for (const { node, facts, version, at } of eventsOf(events, 'node')) {
    const before = nodes.get(node);
    if (!facts) {
      nodes.delete(node);
      continue;
    }
    const now = follow(before, facts, version);
    nodes.set(node, now);
    const answersDaemon = facts.lastAppliedDrain !== before?.facts.lastAppliedDrain;
    if (before?.cordon?.byAdministrator && !facts.cordoned && answersDaemon) {
      violations.push({
        rule: 'cordon',
        at,
        message: `${node} was uncordoned, though an administrator had cordoned it`,
      });
    }
    if (now.cordon && !now.cordon.byAdministrator && saysDone(facts) && before && !saysDone(before.facts)) {
      violations.push({ rule: 'cordon', at, message: `${node} said Done while its drain's cordon was still on` });
    }
  }
  return violations;
}
