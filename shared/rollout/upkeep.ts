/** What a node needs from the controller apart from its turn in a rollout, its passage through the gate and its verdict. */
import type { Node } from '../api/kubernetes.js';
import { NO_CONFIG } from '../api/machine-config.js';
import { type MachineConfigNode, NOT_SET, speaksProtocol } from '../api/machine-config-node.js';
import { GRANT_TAINT, STARTUP_TAINTS, UPDATE_TAINT } from '../api/names.js';
import { MOVED_ANNOTATIONS } from '../api/node-annotations.js';
import { needsDrain, type Orders, PROTOCOL, type Report } from '../api/node-protocol.js';
import { annotationOf, hasTaint } from '../api/node-state.js';
import type { MachineConfigPool } from '../api/pool.js';
import { needsResolving } from '../node/resolve.js';
import { owedPoolLabels } from '../pool/membership.js';
import { type NodeObjects, type NodeView, protocolOf } from '../pool/node.js';
import { findNamed, type Snapshot } from '../pool/snapshot.js';
import { completedConfig, haltOf, isProven } from '../pool/state.js';
import { holdScaleDown } from './autoscalers.js';
import { takeOut } from './gate.js';
import { type NodeChange, takeOverSpec, withMachine } from './node-change.js';
import { moveChange, repairChange } from './operation.js';

const DEFAULT_TOPOLOGY = 'HighlyAvailable';

interface Subject extends Required<NodeObjects> {
  view: NodeView;
  pool?: MachineConfigPool;
  orders: Orders;
  report?: Report;
}

/** The taint steers evicted pods towards nodes that will not be drained again. */
function awaitsItsTurn({ node, view: { desired }, pool }: Subject): boolean {
  const target = pool?.spec.configuration?.name;
  if (!pool || !target || !desired || desired === target || haltOf(pool, target)) return false;
  return pool.spec.paused || pool.metadata.deletionTimestamp ? hasTaint(node, UPDATE_TAINT) : true;
}

/** What follows from the cluster and the node's pool, whichever daemon the node has. */
function membership(snapshot: Snapshot, subject: Subject): NodeChange {
  const { node, view, pool } = subject;
  const labels = owedPoolLabels(node, snapshot.pools);
  const known = annotationOf(node, 'controlPlaneTopology') || DEFAULT_TOPOLOGY;
  const topology = snapshot.controllerConfig?.spec?.infra?.status?.controlPlaneTopology || known;
  return {
    labels,
    taints: { [UPDATE_TAINT]: awaitsItsTurn(subject) ? '' : null },
    annotations: {
      customPoolLabelsApplied: labels && 'true',
      // The default is left unwritten, so that taking a cluster over changes no Node.
      controlPlaneTopology: pool && topology !== known ? topology : undefined,
    },
    spec: {
      pool: { name: view.pool ?? NOT_SET },
      registration: { uid: node.metadata.uid ?? '', machineID: node.status?.nodeInfo?.machineID, master: view.master },
      repairDrift: pool?.spec.rollout?.drift === 'Repair' || null,
      singleNode: topology === 'SingleReplica' || null,
      builtImage: annotationOf(node, 'currentImage') || annotationOf(node, 'desiredImage') || null,
    },
  };
}

/** Once the daemon has said that it speaks our protocol, the annotations can change no more, and are read for the last time. */
function takeOver({ node, machine, view }: Subject): NodeChange {
  if (machine.status?.protocol !== PROTOCOL) return { spec: { configVersion: { desired: view.desired || NOT_SET } } };
  // Upstream leaves no mark on the cordon of its drain, which would pass for an administrator's.
  const isMidDrain = view.cordoned && view.drain && view.current !== view.desired && !view.hold;
  const marks = { annotations: { cordonedBy: 'controller' }, taints: { [GRANT_TAINT]: '' } };
  return { ...(isMidDrain && !annotationOf(node, 'cordonedBy') && marks), spec: takeOverSpec(node) };
}

const hasRegisteredAgain = ({ node, machine }: Subject): boolean =>
  (machine.spec.registration?.uid ?? node.metadata.uid) !== node.metadata.uid;

/** While its Node was gone, another may have become the canary. So a turn that has not begun is given up. */
function hasLostItsTurn(subject: Subject): boolean {
  const { view, pool, orders } = subject;
  if (!pool || !hasRegisteredAgain(subject) || orders.grant || view.stage) return false;
  return isProven(pool, view.current) && !isProven(pool, orders.desired);
}

/** Turns what was written on the Node, by hand or by a controller that stopped halfway, into an operation. */
function nextOperation(snapshot: Snapshot, subject: Subject, now: Date): NodeChange {
  const { node, view, pool, orders, report } = subject;
  const config = (!hasLostItsTurn(subject) && view.desired) || view.current;
  // Orders that were taken over from annotations have none.
  const lacksInputs = !orders.operation?.inputs && needsResolving(findNamed(snapshot.configs, config) ?? NO_CONFIG);
  if (config !== orders.desired || lacksInputs) {
    const change = moveChange(
      snapshot,
      view.desired && config !== orders.desired ? pool : undefined,
      { node: view, config },
      now,
    );
    const builtImage = view.desired ? undefined : report?.builtImage;
    return merge(change, { annotations: { currentImage: builtImage }, spec: { builtImage } });
  }
  const annotations = { desiredConfig: config || undefined };
  const [asked, operation] = [annotationOf(node, 'repairRequested'), orders.operation];
  if (!asked) return { annotations, spec: { operation: operation && { ...operation, repair: undefined } } };
  if (config && operation?.repair !== asked) return { annotations, ...repairChange(view, orders, asked, now) };
  const isOver = !config || report?.repaired === operation?.id;
  return { annotations: { ...annotations, repairRequested: isOver ? null : undefined } };
}

/** Keeps the marks of a node that is out of service true, and takes them off when its daemon has finished. */
function service(subject: Subject): NodeChange {
  const { node, view, orders, report } = subject;
  const { request } = report ?? {};
  const spec = view.asks ? {} : { hold: null, drainBlock: null };
  if (!request) {
    const uncordon = view.cordonedByDrain ? { annotations: { cordonedBy: null }, unschedulable: false } : {};
    // A hook may wait for pods that must come back to the node, so only the taint holds its place in the budget.
    if (orders.hooks) return { ...uncordon, spec: { ...spec, hooks: { ...orders.hooks, stage: 'afterReturn' } } };
    if (!view.granted && !view.cordonedByDrain) return { spec };
    return {
      ...uncordon,
      annotations: { cordonedBy: null },
      taints: { [GRANT_TAINT]: null },
      spec: { ...spec, grant: null },
    };
  }
  const drains = needsDrain(orders, request.level);
  if (hasRegisteredAgain(subject) && orders.grant && request.started)
    return { ...takeOut(view, request.level, drains), spec };
  if (view.cordoned) return { spec };
  // Someone has lifted the cordon. Any later one is theirs, and pods may have come, so the drain no longer counts.
  const cordonedBy = annotationOf(node, 'cordonedBy') === 'controller' ? 'admin' : undefined;
  return {
    annotations: { cordonedBy },
    spec: { ...spec, grant: drains && hasTaint(node, GRANT_TAINT) ? null : undefined },
  };
}

function startUp({ view, pool }: Subject): NodeChange {
  const isTarget = pool && view.current === pool.spec.configuration?.name && !haltOf(pool);
  const isConfigured =
    view.done && (isTarget || (pool && view.current === (pool.status?.newNodeConfig ?? completedConfig(pool))));
  return isConfigured ? { taints: Object.fromEntries(STARTUP_TAINTS.map((key) => [key, null])) } : {};
}

function isSoaking({ desired, round }: NodeView, pool: MachineConfigPool | undefined): boolean {
  if (!pool || desired !== pool.spec.configuration?.name || haltOf(pool)) return false;
  return round ? round === pool.status?.round?.since : !isProven(pool, desired);
}

/** A later change wins, where it says anything. */
function merge(...changes: NodeChange[]): NodeChange {
  const all = (parts: (object | undefined)[]): object =>
    Object.fromEntries(parts.flatMap((part) => Object.entries(part ?? {})).filter(([, value]) => value !== undefined));
  const nested = (['annotations', 'otherAnnotations', 'taints', 'spec'] as const).map((field) => [
    field,
    all(changes.map((each) => each[field])),
  ]);
  return { ...all(changes), ...Object.fromEntries(nested) };
}

/** A new Node with an old name may be another machine, of which the old record says nothing true. */
export function isOfAnotherMachine({ spec }: MachineConfigNode, node: Node): boolean {
  const [before, now] = [spec.registration?.machineID, node.status?.nodeInfo?.machineID];
  return spec.registration?.uid !== node.metadata.uid && Boolean(before && now) && before !== now;
}

/** It reads the node's pods only to start an operation. */
export function upkeepChange(snapshot: Snapshot, name: string, now: Date): NodeChange | undefined {
  const [view, found] = [snapshot.nodes.get(name), snapshot.nodes.objects(name)];
  if (!view || !found) return undefined;
  const objects = withMachine(found);
  const subject = { ...objects, ...protocolOf(objects), view, pool: findNamed(snapshot.pools, view.pool) };
  const { machine } = objects;
  const common = membership(snapshot, subject);
  if (machine.spec.protocol === undefined) return merge(common, takeOver(subject));
  if (!speaksProtocol(machine) || !machine.status?.phase) return common;
  return merge(
    common,
    { otherAnnotations: Object.fromEntries(MOVED_ANNOTATIONS.map((key) => [key, null])), spec: { inherited: null } },
    { annotations: { rebootRequested: view.rebootRequested ?? null } },
    holdScaleDown(objects.node, view.inFlight || isSoaking(view, subject.pool)),
    service(subject),
    nextOperation(snapshot, subject, now),
    startUp(subject),
  );
}
