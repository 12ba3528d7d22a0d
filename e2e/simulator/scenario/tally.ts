import { eventsOf, type HistoryEvent, type NodeFacts } from '../history.js';

export interface Tally {
  /** Nodes that were aimed at another config. */
  touched: number;
  drains: number;
  /** By the daemon or the guard. */
  reboots: number;
  serviceActions: number;
}

export interface NodeChange {
  at: number;
  node: string;
  before: NodeFacts;
  now: NodeFacts;
}

/** Each change to a Node from the event at `first` on, with what the Node was before it. */
export function nodeChanges(events: readonly HistoryEvent[], first = 0): NodeChange[] {
  const last = new Map<string, NodeFacts | undefined>();
  return events.flatMap((event, index) => {
    if (event.type !== 'node') return [];
    const before = last.get(event.node);
    last.set(event.node, event.facts);
    return index >= first && before && event.facts ? { at: event.at, node: event.node, before, now: event.facts } : [];
  });
}

/** What happened to nodes from the event at `first` on. */
export function tally(events: readonly HistoryEvent[], first = 0): Tally {
  const changes = nodeChanges(events, first);
  const later = events.slice(first);
  return {
    touched: new Set(changes.filter(({ before, now }) => now.desired !== before.desired).map(({ node }) => node)).size,
    drains: changes.filter(
      ({ before, now }) => now.desiredDrain.startsWith('drain-') && !before.desiredDrain.startsWith('drain-'),
    ).length,
    reboots: eventsOf(later, 'reboot').filter(({ by }) => by !== 'power-cut').length,
    serviceActions: eventsOf(later, 'service').filter(({ action }) => action !== 'daemon-reload').length,
  };
}
