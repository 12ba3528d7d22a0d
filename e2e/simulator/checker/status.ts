import type { Condition } from '../../../shared/api/kubernetes.js';
import type { MachineConfigNode } from '../../../shared/api/machine-config-node.js';
import type { PoolStatus } from '../../../shared/api/pool.js';
import { eventsOf, type HistoryEvent, type RecordedPool } from '../history.js';
import { isFailed, Replay, saysDone } from './replay.js';
import type { Violation } from './violation.js';

/** What must hold, and the words for when it does not. */
type Claim = [holds: boolean, otherwise: string];

const broken = (claims: Claim[]): string[] => claims.filter(([holds]) => !holds).map(([, otherwise]) => otherwise);
const isTrue = (conditions: Condition[], type: string): boolean =>
  conditions.some((condition) => condition.type === type && condition.status === 'True');

function conditionClaims(conditions: Condition[]): Claim[] {
  const explained = ({ severity, reason, message }: Condition): boolean => !severity || Boolean(reason && message);
  return [
    [new Set(conditions.map(({ type }) => type)).size === conditions.length, 'a condition is listed twice'],
    [conditions.every(explained), 'a condition has a severity, but no reason or no message'],
  ];
}

function countClaims(status: PoolStatus): Claim[] {
  const { machineCount = 0, updatedMachineCount: updated = 0, readyMachineCount: ready = 0 } = status;
  const {
    updatingMachineCount: updating = 0,
    waitingMachineCount: waiting = 0,
    failedMachineCount: failed = 0,
  } = status;
  const { unavailableMachineCount: unavailable = 0, degradedMachineCount: degraded = 0 } = status;
  const named = status.nodes ?? { updating: [], waiting: [], failed: [] };
  const names = [named.updating, named.waiting, named.failed].flatMap((list) => list ?? []);
  const fits = (list: string[] | undefined, count: number): boolean =>
    (list?.length ?? 0) <= count && Boolean(list?.length) === count > 0;
  return [
    [ready <= updated, 'more nodes are ready than updated'],
    [ready + unavailable <= machineCount && degraded <= machineCount, 'a count exceeds machineCount'],
    [
      updated + updating + waiting + failed === machineCount,
      'updated, updating, waiting and failed do not add up to machineCount',
    ],
    [
      fits(named.updating, updating) && fits(named.waiting, waiting) && fits(named.failed, failed),
      'a list of nodes disagrees with its count',
    ],
    [new Set(names).size === names.length, 'a node is in two lists'],
  ];
}

function poolClaims({ status, generation, target }: RecordedPool): Claim[] {
  const {
    conditions = [],
    machineCount,
    readyMachineCount,
    degradedMachineCount = 0,
    observedGeneration = 0,
    halt,
  } = status;
  const is = (type: string): boolean => isTrue(conditions, type);
  const hasLostNode = conditions.some(({ reason }) => reason === 'NodeLost') && Boolean(status.unavailableMachineCount);
  const current = observedGeneration === generation;
  return [
    ...conditionClaims(conditions),
    ...countClaims(status),
    [observedGeneration <= generation, 'observedGeneration is ahead of the generation'],
    [!is('Updated') || readyMachineCount === machineCount, 'Updated is True, but not every node is ready'],
    [!is('Updated') || !is('Updating'), 'Updated and Updating are both True'],
    [
      !is('Updated') || !current || status.configuration?.name === target,
      'Updated is True, but the pool is not on its target',
    ],
    [is('NodeDegraded') === degradedMachineCount > 0, 'NodeDegraded disagrees with degradedMachineCount'],
    [
      is('Degraded') || !(is('NodeDegraded') || is('RenderDegraded')),
      'Degraded is not True, though one of its causes is',
    ],
    [
      !is('Degraded') || is('NodeDegraded') || is('RenderDegraded') || halt !== undefined || hasLostNode,
      'Degraded is True with no cause',
    ],
  ];
}

/** Judges every status that the controller wrote, not only the last. */
export function checkPoolStatus(events: readonly HistoryEvent[]): Violation[] {
  const found = new Map<string, Violation>();
  for (const { pool, facts, at } of eventsOf(events, 'pool')) {
    // A status without our counts came with the dump.
    if (facts?.status.waitingMachineCount === undefined) continue;
    for (const problem of broken(poolClaims(facts))) {
      const message = `pool ${pool}: ${problem}`;
      if (!found.has(message)) found.set(message, { rule: 'status', at, message });
    }
  }
  return [...found.values()];
}

/** Judges the MachineConfigNodes of a cluster at rest, against themselves and their Nodes. */
export function checkMachineStatus(events: readonly HistoryEvent[], machines: MachineConfigNode[]): Violation[] {
  const { nodes } = Replay.of(events);
  return machines.flatMap(({ metadata: { name }, status }) => {
    const node = nodes.get(name);
    if (!node || !status?.conditions) return [];
    const { conditions, configVersion } = status;
    const ready = conditions.find(({ type }) => type === 'Ready');
    const isReady = ready?.status === 'True';
    return broken([
      ...conditionClaims(conditions),
      [isReady || ready?.severity !== undefined, 'Ready is not True, and has no severity'],
      [!isReady || !isTrue(conditions, 'NodeDegraded'), 'Ready and NodeDegraded are both True'],
      [!isReady || configVersion?.current === configVersion?.desired, 'Ready is True between two configs'],
      [!saysDone(node) || configVersion?.current === node.current, 'its current config is not the one on the Node'],
      [isFailed(node) === isTrue(conditions, 'NodeDegraded'), "NodeDegraded disagrees with the Node's state"],
    ]).map((problem): Violation => ({ rule: 'status', message: `MachineConfigNode ${name}: ${problem}` }));
  });
}
