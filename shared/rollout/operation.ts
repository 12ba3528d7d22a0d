/** Starts an operation on a node: an update, a reboot or a repair. */
import { UPDATE_TAINT } from '../api/names.js';
import type { Baseline, HealthCheck, Operation } from '../api/node-protocol.js';
import type { MachineConfigPool } from '../api/pool.js';
import { type NodeView, originOf } from '../pool/node.js';
import type { Snapshot } from '../pool/snapshot.js';
import { completedConfig, isProven, rolloutOf, rolloutTime } from '../pool/state.js';
import { holdScaleDown } from './autoscalers.js';
import { readyDaemonSets, readyStaticPods } from './health.js';
import type { NodeChange } from './node-change.js';
import type { Move } from './schedule.js';

const union = (a: string[] = [], b: string[] = []): string[] => [...new Set([...a, ...b])].sort();

/** What an unproven config has broken is not ready now, and must still come back. */
function baselineOf(snapshot: Snapshot, node: NodeView): Baseline {
  const pods = snapshot.podsOn(node.name);
  const ranWell = !node.inFlight && snapshot.pools.some((each) => isProven(each, node.current));
  const earlier = ranWell ? undefined : node.baseline;
  return {
    config: ranWell ? node.current : earlier?.config,
    daemonSets: union(readyDaemonSets(pods), earlier?.daemonSets),
    staticPods: union(readyStaticPods(pods), earlier?.staticPods),
    pressure: node.pressure.filter((type) => !earlier || earlier.pressure?.includes(type)),
  };
}

function judging(
  snapshot: Snapshot,
  pool: MachineConfigPool,
  { node, config, round }: Move,
  now: Date,
): { check?: HealthCheck; baseline?: Baseline } {
  const previous = originOf(node, completedConfig(pool));
  // A way back is not judged: there is nowhere further back to go.
  if (!round && (config === previous || config !== pool.spec.configuration?.name)) return {};
  const timeout = rolloutTime(pool, 'healthTimeout');
  if (timeout === 0 && !rolloutOf(pool).steps?.length) return {};

  const baseline = baselineOf(snapshot, node);
  if (timeout === 0) return { baseline };
  // A node that is already on the config may be silent, so a retry's clock cannot wait for its daemon.
  const isRetryInPlace =
    config === node.desired && !node.staleInputs && node.haltCause !== undefined && node.stage !== 'Reverted';
  const check: HealthCheck = {
    previous,
    attempt: now.toISOString(),
    timeoutSeconds: Math.ceil(timeout / 1000),
    guard: rolloutOf(pool).onFailure === 'Revert' && config !== previous,
    bootId: snapshot.nodes.object(node.name)?.status?.nodeInfo?.bootID,
    startedAt: isRetryInPlace ? now.toISOString() : undefined,
  };
  return { check, baseline };
}

function start(operation: Omit<Operation, 'id'>, config: string, now: Date): NonNullable<NodeChange['spec']> {
  return {
    configVersion: { desired: config },
    operation: { id: `${operation.cause} ${config} ${now.toISOString()}`, ...operation },
    hold: null,
    drainBlock: null,
  };
}

/** Gives a node its next desired config, or a reboot. A node in no pool gets no health check. */
export function moveChange(snapshot: Snapshot, pool: MachineConfigPool | undefined, move: Move, now: Date): NodeChange {
  const { check, baseline } = pool ? judging(snapshot, pool, move, now) : {};
  const { node, config, reboot, round } = move;
  const { annotations, otherAnnotations } = holdScaleDown(snapshot.nodes.object(node.name), true);
  return {
    otherAnnotations,
    // A request that has been served must go before the daemon forgets that reboot's name.
    annotations: { ...annotations, desiredConfig: config, rebootRequested: node.rebootRequested ?? null },
    taints: { [UPDATE_TAINT]: null },
    spec: { ...start({ cause: reboot && round ? 'Reboot' : 'Update', check, reboot, round }, config, now), baseline },
  };
}

/** An update that is under way keeps its health check, so a repair cannot undo a failed verdict. */
export function repairChange(node: NodeView, repair: string, now: Date): NodeChange {
  const { check, reboot, round, desired } = node;
  return { spec: start({ cause: 'Repair', repair, check, reboot, round }, desired, now) };
}
