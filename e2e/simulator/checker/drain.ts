import { type EventOf, eventsOf, type HistoryEvent, type RecordedNode } from '../history.js';
import { isDrainOpen, saysDone } from './replay.js';
import type { Violation } from './violation.js';

interface Cordon {
  version: number;
  /** It was there before any drain was asked for. */
  byAdministrator: boolean;
}

interface Watched {
  facts: RecordedNode;
  cordon?: Cordon;
}

function follow(before: Watched | undefined, facts: RecordedNode, version: number): Watched {
  if (!facts.cordoned) return { facts };
  return { facts, cordon: before?.cordon ?? { version, byAdministrator: !isDrainOpen(facts) } };
}

function whyUndrained({ cordoned, pods }: EventOf<'reboot'>, cordon: Cordon | undefined): string | undefined {
  if (!cordoned) return 'it was not cordoned';
  // No drain can know of a pod that was put on the node past its cordon.
  const left = pods.filter(({ placedAt }) => !cordon || placedAt < cordon.version);
  return left.length > 0 ? `it still ran ${left.map(({ name }) => name).join(', ')}` : undefined;
}

/** Only the daemon's reboots need a drain: the guard and a power cut cannot ask for one, and a single node has none. */
export function checkDrains(events: readonly HistoryEvent[]): Violation[] {
  const nodes = new Map<string, Watched>();
  const violations: Violation[] = [];
  for (const event of events) {
    if (event.type === 'node' && event.facts)
      nodes.set(event.node, follow(nodes.get(event.node), event.facts, event.version));
    if (event.type !== 'reboot' || event.by !== 'daemon' || nodes.get(event.node)?.facts.singleReplica) continue;
    const why = whyUndrained(event, nodes.get(event.node)?.cordon);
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
