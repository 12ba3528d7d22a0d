/** What happened in a simulated cluster, as plain data. The checker and the report read nothing else of the run. */

import { findCondition, type LabelSelector, type Node } from '../../shared/api/kubernetes.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { GRANT_TAINT, PoolAnnotation, STARTUP_TAINTS } from '../../shared/api/names.js';
import { annotationOf } from '../../shared/api/node-state.js';
import type { MachineConfigPool, PoolStatus, RolloutSpec } from '../../shared/api/pool.js';
import { type Clock, systemClock } from '../../shared/runtime/clock.js';

export interface RecordedNode {
  labels: Record<string, string>;
  current: string;
  desired: string;
  state: string;
  reason: string;
  ready: boolean;
  cordoned: boolean;
  cordonedBy: string;
  desiredDrain: string;
  lastAppliedDrain: string;
  drainBlocked: boolean;
  /** It has the taint by which the controller lets a node leave service. */
  granted: boolean;
  /** That taint lets it restart services, and no more. */
  restartOnly: boolean;
  /** It has a start-up taint, so it has never been in service. */
  unconfigured: boolean;
  /** A person has asked for a repair. */
  repairRequested: boolean;
  awaitingHealth: boolean;
  /** The config on which its daemon reports that it is at rest. The annotations follow with a later write. */
  restsOn?: string;
  singleReplica: boolean;
}

export interface RecordedPool {
  nodeSelector?: LabelSelector;
  maxUnavailable?: number | string;
  paused: boolean;
  rollout?: RolloutSpec;
  /** The `since` of the halt that a person has lifted. */
  resumed?: string;
  generation: number;
  target: string;
  /** The target's sources, each with its role label at the time, where that is known. */
  sources: Record<string, string | undefined>;
  status: PoolStatus;
}

export function recordNode(node: Node, machine?: MachineConfigNode): RecordedNode {
  const status = machine?.status;
  const grant = node.spec?.taints?.find(({ key }) => key === GRANT_TAINT);
  return {
    labels: node.metadata.labels ?? {},
    current: annotationOf(node, 'currentConfig'),
    desired: annotationOf(node, 'desiredConfig'),
    state: annotationOf(node, 'state'),
    reason: annotationOf(node, 'reason'),
    ready: (findCondition(node, 'Ready')?.status ?? 'True') === 'True',
    cordoned: node.spec?.unschedulable === true,
    cordonedBy: annotationOf(node, 'cordonedBy'),
    desiredDrain: annotationOf(node, 'desiredDrain'),
    lastAppliedDrain: annotationOf(node, 'lastAppliedDrain'),
    drainBlocked: machine?.spec.drainBlock !== undefined,
    granted: grant !== undefined,
    restartOnly: grant?.value === 'Restart',
    unconfigured: STARTUP_TAINTS.some((taint) => node.spec?.taints?.some(({ key }) => key === taint)),
    repairRequested: annotationOf(node, 'repairRequested') !== '',
    awaitingHealth: status?.phase === 'AwaitingHealth',
    restsOn: status?.phase === 'Idle' && !status.problem ? status.configVersion?.current : undefined,
    singleReplica: annotationOf(node, 'controlPlaneTopology') === 'SingleReplica',
  };
}

export function recordPool(
  { metadata, spec, status = {} }: MachineConfigPool,
  roleOf?: (source: string) => string | undefined,
): RecordedPool {
  const { observedSources: _sources, revisions: _revisions, configuration, ...summary } = status;
  return {
    nodeSelector: spec.nodeSelector,
    maxUnavailable: spec.maxUnavailable,
    paused: spec.paused === true,
    rollout: spec.rollout,
    resumed: metadata.annotations?.[PoolAnnotation.resumeHalt],
    generation: metadata.generation ?? 0,
    target: spec.configuration?.name ?? '',
    sources: Object.fromEntries(spec.configuration?.source?.map(({ name }) => [name, roleOf?.(name)]) ?? []),
    status: { ...summary, configuration: { name: configuration?.name } },
  };
}

/** `version` is the resourceVersion, which orders events of every kind. No `facts` means that the object was deleted. */
export type NodeEvent = { type: 'node'; node: string; version: number; facts?: RecordedNode };
export type PoolEvent = { type: 'pool'; pool: string; version: number; facts?: RecordedPool };

export interface RebootEvent {
  type: 'reboot';
  node: string;
  by: 'daemon' | 'guard' | 'power-cut';
  cordoned: boolean;
  /** The pods on the node that a drain would evict, and the resourceVersion at which each was placed there. */
  pods: { name: string; placedAt: number }[];
}

export type Happening =
  | NodeEvent
  | PoolEvent
  | RebootEvent
  | { type: 'boot'; node: string }
  | { type: 'service'; node: string; action: 'restart' | 'reload' | 'daemon-reload'; unit?: string }
  | { type: 'change'; description: string }
  /** This version of the Node was written by the scenario or test, as an administrator. */
  | { type: 'edit'; node: string; version: number }
  | { type: 'fault'; description: string; node?: string }
  | { type: 'crash'; component: string; message: string };

/** `at` is in milliseconds since the history began. */
export type HistoryEvent = Happening & { at: number };
export type EventOf<Type extends HistoryEvent['type']> = Extract<HistoryEvent, { type: Type }>;

export function eventsOf<Type extends HistoryEvent['type']>(
  events: readonly HistoryEvent[],
  type: Type,
): EventOf<Type>[] {
  return events.filter((event): event is EventOf<Type> => event.type === type);
}

export class History {
  readonly events: HistoryEvent[] = [];
  /** In epoch milliseconds. */
  readonly startedAt: number;
  private readonly clock: Pick<Clock, 'now'>;
  private readonly listeners = new Set<(event: HistoryEvent) => void>();

  constructor(clock: Pick<Clock, 'now'> = systemClock) {
    this.clock = clock;
    this.startedAt = clock.now();
  }

  now(): number {
    return this.clock.now() - this.startedAt;
  }

  record(happening: Happening): void {
    const event = { at: this.now(), ...happening };
    this.events.push(event);
    for (const listener of this.listeners) listener(event);
  }

  /** Returns the way to stop listening. */
  onEvent(listener: (event: HistoryEvent) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export const PHASES = [
  'idle',
  'draining',
  'blocked',
  'applying',
  'rebooting',
  'checking',
  'degraded',
  'not-ready',
] as const;
export type Phase = (typeof PHASES)[number];

/** One word for what a node is doing, for the live view, the report and a scenario's `when`. */
export function phaseOf(facts: RecordedNode, poweredOff: boolean): Phase {
  if (poweredOff) return 'rebooting';
  if (!facts.ready) return 'not-ready';
  if (facts.desiredDrain.startsWith('drain-') && facts.desiredDrain !== facts.lastAppliedDrain) {
    return facts.drainBlocked ? 'blocked' : 'draining';
  }
  if (facts.state === 'Degraded' || facts.state === 'Unreconcilable') return 'degraded';
  if (facts.awaitingHealth) return 'checking';
  return facts.state === 'Working' || facts.current !== facts.desired ? 'applying' : 'idle';
}
