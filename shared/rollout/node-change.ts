/** What the controller writes to a Node, as plain data. */
import type { Node, Taint } from '../api/kubernetes.js';
import { NodeAnnotation, UPDATE_TAINT } from '../api/names.js';
import type { HealthCheck } from '../api/node-protocol.js';
import { annotationOf, hasTaint } from '../api/node-state.js';
import type { MachineConfigPool } from '../api/pool.js';
import { type NodeView, originOf } from '../pool/node.js';
import { findNamed, type Snapshot } from '../pool/snapshot.js';
import { completedConfig, haltOf, rolloutTime } from '../pool/state.js';
import { readyDaemonSets } from './health.js';
import { owedPoolLabels } from './membership.js';
import type { Move } from './schedule.js';

const DEFAULT_TOPOLOGY = 'HighlyAvailable';

type AnnotationName = keyof typeof NodeAnnotation;

/** Null removes an annotation. Whatever is undefined stays as it is. */
export interface NodeChange {
  annotations?: Partial<Record<AnnotationName, string | null>>;
  labels?: Record<string, string>;
  unschedulable?: boolean;
  /** Whether the node has the PreferNoSchedule taint of each key. */
  taints?: Record<string, boolean | undefined>;
}

/** It holds only while the node is still as it was seen. */
export interface ChangeToNode {
  node: NodeView;
  change: NodeChange;
}

export interface NodePatch {
  metadata: { annotations: Record<string, string | null>; labels?: Record<string, string> };
  spec: { unschedulable?: boolean; taints?: Taint[] };
}

/** The merge patch that makes the change, unless the node is so already. */
export function patchFor(node: Node, change: NodeChange): NodePatch | undefined {
  const { annotations = {}, labels, unschedulable, taints = {} } = change;
  const changed = (Object.keys(annotations) as AnnotationName[])
    .filter((name) => annotations[name] !== undefined && (annotations[name] ?? '') !== annotationOf(node, name))
    .map((name) => [NodeAnnotation[name], annotations[name]]);
  const cordons = unschedulable !== undefined && unschedulable !== (node.spec?.unschedulable ?? false);
  const flipped = Object.keys(taints).filter((key) => taints[key] === !hasTaint(node, key));
  if (changed.length === 0 && !cordons && !labels && flipped.length === 0) return undefined;
  const kept = (node.spec?.taints ?? []).filter(({ key }) => !flipped.includes(key));
  const added = flipped.filter((key) => taints[key]).map((key) => ({ key, effect: 'PreferNoSchedule' }));
  return {
    metadata: { annotations: Object.fromEntries(changed), labels },
    spec: { ...(cordons && { unschedulable }), ...(flipped.length > 0 && { taints: [...kept, ...added] }) },
  };
}

/** The node as the API server would leave it: the same object if nothing changes. */
export function applyChange(node: Node, change: NodeChange | undefined): Node {
  const patch = change && patchFor(node, change);
  if (!patch) return node;
  const merged = Object.entries({ ...node.metadata.annotations, ...patch.metadata.annotations });
  const annotations = Object.fromEntries(merged.filter((entry): entry is [string, string] => entry[1] !== null));
  const labels = { ...node.metadata.labels, ...patch.metadata.labels };
  return { ...node, metadata: { ...node.metadata, annotations, labels }, spec: { ...node.spec, ...patch.spec } };
}

/** The default is left unwritten, so that taking a cluster over changes no Node. */
function topologyFor({ controllerConfig }: Snapshot, node: Node): string | undefined {
  const topology = controllerConfig?.spec?.infra?.status?.controlPlaneTopology;
  const known = annotationOf(node, 'controlPlaneTopology') || DEFAULT_TOPOLOGY;
  return topology && topology !== known ? topology : undefined;
}

/** What the health gate and the canary steps need to know of a node before it changes. */
function healthRecord(
  snapshot: Snapshot,
  pool: MachineConfigPool,
  { node, config }: Move,
  now: Date,
): NodeChange['annotations'] {
  const previous = originOf(node, completedConfig(pool));
  // A way back is not judged: there is nowhere further back to go.
  if (config === previous || config !== pool.spec.configuration?.name) return {};
  const timeout = rolloutTime(pool, 'healthTimeout');
  if (timeout === 0 && !pool.spec.rollout?.steps?.length) return {};

  // What the last try broke is not ready now, and must still come back.
  const earlier = (node.inFlight && node.daemonSets) || [];
  const daemonSets = [...new Set([...readyDaemonSets(snapshot.podsOn(node.name)), ...earlier])].sort();
  if (timeout === 0) return { readyDaemonSets: daemonSets.join(',') || null };
  // A node that is already on the config may be silent, so a retry's clock cannot wait for its daemon.
  const isRetryInPlace = config === node.desired && node.stage !== 'Reverted';
  const check: HealthCheck = {
    version: 1,
    config,
    previous,
    attempt: now.toISOString(),
    timeoutSeconds: Math.ceil(timeout / 1000),
    guard: pool.spec.rollout?.onFailure === 'Revert',
    daemonSets,
    bootId: snapshot.nodes.object(node.name)?.status?.nodeInfo?.bootID,
    ...(isRetryInPlace && { startedAt: now.toISOString() }),
  };
  return { healthCheck: JSON.stringify(check) };
}

/** Gives a node its next desired config. */
export function moveChange(snapshot: Snapshot, pool: MachineConfigPool, move: Move, now: Date): NodeChange {
  const node = snapshot.nodes.object(move.node.name);
  return {
    annotations: {
      desiredConfig: move.config,
      healthCheck: null,
      readyDaemonSets: null,
      ...healthRecord(snapshot, pool, move, now),
      controlPlaneTopology: node && topologyFor(snapshot, node),
    },
    taints: { [UPDATE_TAINT]: false },
  };
}

/** The taint steers evicted pods towards nodes that will not be drained again. */
function awaitsItsTurn(node: Node, pool: MachineConfigPool | undefined): boolean {
  const [target, desired] = [pool?.spec.configuration?.name, annotationOf(node, 'desiredConfig')];
  if (!pool || !target || !desired || desired === target || haltOf(pool, target)) return false;
  return pool.spec.paused || pool.metadata.deletionTimestamp ? hasTaint(node, UPDATE_TAINT) : true;
}

/** What a node gets for being in a pool, apart from its turn in a rollout. */
export function upkeepChange(snapshot: Snapshot, node: Node): NodeChange {
  const pool = findNamed(snapshot.pools, snapshot.nodes.get(node.metadata.name)?.pool);
  const labels = owedPoolLabels(node, snapshot.pools);
  return {
    labels,
    taints: { [UPDATE_TAINT]: awaitsItsTurn(node, pool) },
    annotations: {
      customPoolLabelsApplied: labels && 'true',
      controlPlaneTopology: pool && topologyFor(snapshot, node),
      driftPolicy: pool?.spec.rollout?.drift === 'Repair' ? 'Repair' : null,
    },
  };
}
