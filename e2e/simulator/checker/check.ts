/** Judges a recorded run. Nothing here imports the code that decides a rollout or writes status. */
import type { MachineConfig } from '../../../shared/api/machine-config.js';
import type { MachineConfigNode } from '../../../shared/api/machine-config-node.js';
import type { Disk } from '../../../shared/disk/model.js';
import { readDisk } from '../../../shared/disk/read.js';
import { UserError } from '../../../shared/errors.js';
import { eventsOf, type HistoryEvent } from '../history.js';
import { checkBudget } from './budget.js';
import { diskDifferences, type NodeDisk } from './disk.js';
import { checkCordons, checkDrains } from './drain.js';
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

function readableDisk(config: MachineConfig | undefined): Disk | undefined {
  try {
    return config && readDisk(config);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

function checkDisks({ events, configs, disks }: Evidence): Violation[] {
  const read = new Map<string, Disk | undefined>();
  const diskOf = (name: string): Disk | undefined => {
    if (!read.has(name)) read.set(name, readableDisk(configs.get(name)));
    return read.get(name);
  };
  const visited = new Map<string, Set<string>>();
  for (const { node, facts } of eventsOf(events, 'node')) {
    if (facts) visited.set(node, (visited.get(node) ?? new Set<string>()).add(facts.current).add(facts.desired));
  }
  return [...Replay.of(events).nodes].flatMap(([name, facts]) => {
    const found = disks.get(name);
    if (!found || !saysDone(facts) || !configs.has(facts.current)) return [];
    const expected = diskOf(facts.current);
    const earlier = [...(visited.get(name) ?? [])].flatMap((config) => diskOf(config) ?? []);
    const differences = expected ? diskDifferences(found, expected, earlier) : ['that config cannot be read'];
    return differences.map(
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
    ...checkBudget(events),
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
