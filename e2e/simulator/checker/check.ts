/** Judges a recorded run. Of the product's code, this folder imports only the API's types and names. */

import type { MachineConfig } from '../../../shared/api/machine-config.js';
import type { MachineConfigNode } from '../../../shared/api/machine-config-node.js';
import { eventsOf, type HistoryEvent } from '../history.js';
import { checkCanaries } from './canary.js';
import { diskDifferences, type NodeDisk } from './disk.js';
import { checkCordons, checkDrains } from './drain.js';
import { checkGate } from './gate.js';
import { Replay, saysDone } from './replay.js';
import { checkMachineStatus, checkPoolStatus } from './status.js';
import type { Violation } from './violation.js';

export interface StoredConfig {
  name: string;
  rendered: boolean;
  /** The resourceVersion that it had when it was stored. */
  written: string;
  /** The one that it has now, unless it is gone. */
  found?: string;
}

export interface Evidence {
  events: readonly HistoryEvent[];
  /** When the history began, in epoch milliseconds. */
  startedAt: number;
  stored: StoredConfig[];
  configs: ReadonlyMap<string, MachineConfig>;
  disks: ReadonlyMap<string, NodeDisk>;
  /** Only those of a cluster at rest whose daemons can write them. */
  machines: MachineConfigNode[];
}

function checkSources(stored: StoredConfig[]): Violation[] {
  return (
    stored
      // Pruning may delete a rendered config.
      .filter(({ rendered, written, found }) => found !== written && !(rendered && found === undefined))
      .map(({ name, written, found }) => ({
        rule: 'sources',
        message: found ? `${name} went from resourceVersion ${written} to ${found}` : `${name} was deleted`,
      }))
  );
}

function checkDisks({ events, configs, disks }: Evidence): Violation[] {
  const visited = new Map<string, Set<string>>();
  for (const { node, facts } of eventsOf(events, 'node')) {
    if (facts) visited.set(node, (visited.get(node) ?? new Set<string>()).add(facts.current).add(facts.desired));
  }
  return [...Replay.of(events).nodes].flatMap(([name, facts]) => {
    const found = disks.get(name);
    const config = configs.get(facts.current);
    if (!found || !config || !saysDone(facts)) return [];
    const others = [...(visited.get(name) ?? [])].flatMap(
      (other) => (other !== facts.current && configs.get(other)) || [],
    );
    return diskDifferences(found, config, others, facts.labels).map(
      (difference): Violation => ({
        rule: 'disk',
        message: `${name} says Done on ${facts.current}, but ${difference}`,
      }),
    );
  });
}

export function check(evidence: Evidence): Violation[] {
  const { events } = evidence;
  return [
    ...checkGate(events, evidence.startedAt),
    ...checkCanaries(events),
    ...checkDrains(events),
    ...checkCordons(events),
    ...checkSources(evidence.stored),
    ...checkDisks(evidence),
    ...checkPoolStatus(events),
    ...checkMachineStatus(events, evidence.machines),
    ...eventsOf(events, 'crash').map(
      ({ at, component, message }): Violation => ({ rule: 'crash', at, message: `${component} crashed: ${message}` }),
    ),
  ];
}
