/** Starts an operation on a node: an update, a reboot or a repair. */
import { UPDATE_TAINT } from '../api/names.js';
import type { Baseline, HealthCheck, Operation, Orders } from '../api/node-protocol.js';
import type { MachineConfigPool } from '../api/pool.js';
import { inputsId, queryFor, readInputs } from '../node/inputs.js';
import { reachOf } from '../node/reach.js';
import { type NodeObjects, type NodeView, originOf, protocolOf } from '../pool/node.js';
import { findNamed, type Snapshot } from '../pool/snapshot.js';
import { completedConfig, isProven, rolloutOf, rolloutTime } from '../pool/state.js';
import { holdScaleDown } from './autoscalers.js';
import { readyDaemonSets, readyStaticPods } from './health.js';
import type { NodeChange } from './node-change.js';
import type { Move } from './schedule.js';

const union = (a: string[] = [], b: string[] = []): string[] => [...new Set([...a, ...b])].sort();

const objectsOf = ({ nodes }: Snapshot, { name }: NodeView): NodeObjects => nodes.objects(name) as NodeObjects;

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
  { node, config, round, reboot }: Move,
  now: Date,
): Pick<Operation, 'check' | 'wayBack'> & { baseline?: Baseline } {
  const previous = originOf(node, completedConfig(pool));
  // A way back is not judged: there is nowhere further back to go.
  if (!round && (config === previous || config !== pool.spec.configuration?.name))
    return { wayBack: config === previous || isProven(pool, config) || undefined };
  const reach =
    round || reboot || node.staleInputs
      ? undefined
      : reachOf(...[previous, config].map((name) => findNamed(snapshot.configs, name)));
  if (reach?.(objectsOf(snapshot, node).node).length === 0) return {};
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
    guard: rolloutOf(pool).onFailure === 'Revert' && (config !== previous || !reboot),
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

/** The Node is read once for each operation, so that a label which changes later waits for a turn of its own. */
function inputsOf(snapshot: Snapshot, { node, config, round, back }: Move): Partial<Operation> {
  const [objects, rendered] = [objectsOf(snapshot, node), findNamed(snapshot.configs, config)];
  const query = rendered && queryFor(rendered, objects.node);
  if (!query) return {};
  const { inputs, earlierInputs } = protocolOf(objects).orders.operation ?? {};
  if (back) return { query, inputs: earlierInputs ?? inputs, triedInputs: inputsId(inputs) };
  const before = node.inFlight ? (earlierInputs ?? inputs) : inputs;
  return { query, inputs: readInputs(query, objects.node), earlierInputs: round ? before : undefined };
}

/** Gives a node its next desired config, or a reboot. A node in no pool gets no health check. */
export function moveChange(snapshot: Snapshot, pool: MachineConfigPool | undefined, move: Move, now: Date): NodeChange {
  const { baseline, ...judged } = pool ? judging(snapshot, pool, move, now) : {};
  const { node, config, reboot, round } = move;
  const { annotations, otherAnnotations } = holdScaleDown(snapshot.nodes.object(node.name), true);
  return {
    otherAnnotations,
    // A request that has been served must go before the daemon forgets that reboot's name.
    annotations: { ...annotations, desiredConfig: config, rebootRequested: node.rebootRequested ?? null },
    taints: { [UPDATE_TAINT]: null },
    spec: {
      ...start(
        { cause: reboot && round ? 'Reboot' : 'Update', ...judged, reboot, round, ...inputsOf(snapshot, move) },
        config,
        now,
      ),
      baseline,
    },
  };
}

/** An update that is under way keeps its health check, so a repair cannot undo a failed verdict. */
export function repairChange(node: NodeView, { operation }: Orders, repair: string, now: Date): NodeChange {
  const { id, ...standing } = operation ?? {};
  return { spec: start({ ...standing, cause: 'Repair', repair }, node.desired, now) };
}
