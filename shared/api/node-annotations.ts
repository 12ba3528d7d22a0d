/**
 * A node's state as Node annotations. Upstream and mcfg 0.1 kept it there, so it is read from them until a daemon of
 * this protocol takes the node over. From then on, the controller keeps upstream's annotations as a copy, for other tools.
 */

import { parseJson } from '../ignition/json.js';
import type { Node } from './kubernetes.js';
import { GRANT_TAINT, GROUP, type NodeAnnotation } from './names.js';
import {
  type DisruptionRequest,
  type HealthCheck,
  isGranted,
  type MachinePhase,
  needsDrain,
  type Orders,
  type Progress,
  problemOf,
  type Report,
} from './node-protocol.js';
import { annotationOf, type DaemonState, hasTaint, isCordonedByDrain } from './node-state.js';

/** Null removes an annotation, and undefined leaves it alone. */
export type Annotations = Partial<Record<keyof typeof NodeAnnotation, string | null>>;

/** Those of mcfg 0.1 that have moved to the MachineConfigNode. */
export const MOVED_ANNOTATIONS = [
  'healthCheck',
  'updateProgress',
  'readyDaemonSets',
  'drainBlockedBy',
  'driftPolicy',
  'disruptionRequested',
  'disruptionGranted',
  'leftOut',
  'automaticRepairs',
].map((name) => `${GROUP}/${name}`);

/** The id of an operation, and of its request, that began before the takeover. */
const INHERITED = 'inherited';
/** How the reason of a drifted node starts, from upstream's daemon and from ours. */
const DRIFT_WORDS = 'unexpected on-disk state';

const textOf = (node: Node, name: string): string => node.metadata.annotations?.[`${GROUP}/${name}`] ?? '';

type Types = { string: string; number: number; boolean: boolean; names: string[] };
type Fields = Record<string, keyof Types>;
type Read<Shape extends Fields> = { [Name in keyof Shape]: Types[Shape[Name]] };

/** Anyone may edit an annotation, so one that lacks a required field counts as absent, as does a field of another type. */
function jsonOf<Required extends Fields, Optional extends Fields>(
  node: Node,
  name: string,
  required: Required,
  optional: Optional,
): (Read<Required> & Partial<Read<Optional>>) | undefined {
  const value = parseJson(textOf(node, name) || '{}');
  if (value?.version !== 1) return undefined;
  const fits = ([field, type]: [string, keyof Types]): boolean => {
    const found = value[field];
    if (type === 'names') return Array.isArray(found) && found.every((each) => typeof each === 'string');
    return type === 'number' ? Number.isSafeInteger(found) : typeof found === type;
  };
  if (!Object.entries(required).every(fits)) return undefined;
  const fields = Object.entries({ ...optional, ...required }).filter(fits);
  return Object.fromEntries(fields.map(([field]) => [field, value[field]])) as Read<Required> & Partial<Read<Optional>>;
}

const among = <T extends string>(value: string | undefined, ...allowed: T[]): T | undefined =>
  allowed.find((each) => each === value);

function checkIn(node: Node): { check?: HealthCheck; daemonSets?: string[] } {
  const stored = jsonOf(
    node,
    'healthCheck',
    { config: 'string', previous: 'string', attempt: 'string', timeoutSeconds: 'number', daemonSets: 'names' },
    { guard: 'boolean', bootId: 'string', startedAt: 'string', verdict: 'string', failedCheck: 'string' },
  );
  if (stored?.config !== annotationOf(node, 'desiredConfig'))
    return { daemonSets: textOf(node, 'readyDaemonSets').match(/[^,]+/g) ?? undefined };
  const { config, daemonSets, guard = false, verdict, ...check } = stored;
  return { check: { ...check, guard, verdict: among(verdict, 'Healthy', 'Failed') }, daemonSets };
}

/** An answered request counts as started, since its daemon may have acted on it. */
function requestIn(node: Node, singleNode: boolean): DisruptionRequest | undefined {
  const [drain, token] = [annotationOf(node, 'desiredDrain'), textOf(node, 'disruptionRequested')];
  const request = { id: INHERITED, operation: INHERITED, level: 'Reboot' } as const;
  if (drain.startsWith('drain-')) {
    const started = drain === annotationOf(node, 'lastAppliedDrain');
    return { ...request, config: drain.slice('drain-'.length), started };
  }
  const started = singleNode && token === textOf(node, 'disruptionGranted') && hasTaint(node, GRANT_TAINT);
  return token ? { ...request, config: annotationOf(node, 'desiredConfig'), started } : undefined;
}

function reportIn(node: Node, request: DisruptionRequest | undefined): Report | undefined {
  const [current, desired] = [annotationOf(node, 'currentConfig'), annotationOf(node, 'desiredConfig')];
  const [state, message] = [annotationOf(node, 'state'), annotationOf(node, 'reason')];
  if (!state && !current) return undefined;
  const isRebooting = annotationOf(node, 'postConfigAction') === 'Rebooting';
  const working: MachinePhase = isRebooting ? 'Rebooting' : request?.started === false ? 'Draining' : 'Applying';
  const degraded = message.includes(DRIFT_WORDS) ? 'Drift' : state;
  const stored = jsonOf(
    node,
    'updateProgress',
    { config: 'string', attempt: 'string', stage: 'string' },
    { problem: 'string' },
  );
  const stage = among<Progress['stage']>(stored?.stage, 'Activating', 'AwaitingHealth', 'Reverted');
  const unchecked = isRebooting ? ({ config: desired, attempt: INHERITED, stage: 'Activating' } as const) : undefined;
  return {
    current,
    desired,
    phase: state === 'Working' ? working : 'Idle',
    problem: among(state, 'Degraded', 'Unreconcilable') && { reason: degraded, message, severity: 'Error' },
    request,
    progress: stored && stage ? { config: stored.config, attempt: stored.attempt || INHERITED, stage } : unchecked,
    hostProblem: stored?.problem ? { message: stored.problem, definite: false } : undefined,
    leftOut: textOf(node, 'leftOut') || undefined,
    automaticRepairs: jsonOf(
      node,
      'automaticRepairs',
      { config: 'string', count: 'number', lastAt: 'string' },
      { stopped: 'boolean' },
    ),
  };
}

/** The orders that the annotations amount to, with the report as `inherited`. */
export function ordersInAnnotations(node: Node): Orders {
  const singleNode = annotationOf(node, 'controlPlaneTopology') === 'SingleReplica';
  const request = requestIn(node, singleNode);
  const { check, daemonSets } = checkIn(node);
  const hold = jsonOf(node, 'disruptionHeldBy', { rule: 'string', message: 'string' }, {});
  const rule = among(hold?.rule, 'halt', 'pause', 'window', 'quorum', 'budget');
  return {
    desired: annotationOf(node, 'desiredConfig'),
    operation: { id: INHERITED, cause: 'Update', check },
    grant: request?.started ? { id: request.id } : undefined,
    hold: hold && rule && { rule, message: hold.message },
    drainBlock: jsonOf(
      node,
      'drainBlockedBy',
      { message: 'string' },
      { pod: 'string', budget: 'string', master: 'string', since: 'string' },
    ),
    baseline: daemonSets && { daemonSets },
    singleNode: singleNode || undefined,
    inherited: reportIn(node, request),
  };
}

/** `isOut`: the node still has the gate's taint, so it is not Done, whatever its daemon says. */
export function stateOf({ problem, phase }: Report, isOut = false): DaemonState {
  if (problem) return problem.reason === 'Unreconcilable' ? 'Unreconcilable' : 'Degraded';
  return phase === 'Idle' && !isOut ? 'Done' : 'Working';
}

function drainAnnotations(node: Node, orders: Orders, { current, request }: Report): Annotations {
  const [asked, answered] = [annotationOf(node, 'desiredDrain'), annotationOf(node, 'lastAppliedDrain')];
  if (request && needsDrain(orders, request.level)) {
    const desiredDrain = `drain-${request.config}`;
    if (isGranted(orders, request)) return { desiredDrain, lastAppliedDrain: desiredDrain };
    return { desiredDrain, lastAppliedDrain: answered === desiredDrain && !request.started ? null : undefined };
  }
  const hasArrived = current === orders.desired && current !== annotationOf(node, 'currentConfig');
  if (!hasArrived && !asked.startsWith('drain-') && asked === answered) return {};
  const desiredDrain = `uncordon-${orders.desired}`;
  return {
    desiredDrain,
    lastAppliedDrain: isCordonedByDrain(node) && hasTaint(node, GRANT_TAINT) ? undefined : desiredDrain,
  };
}

/** Upstream's annotations, as its controller and daemon would have them for a node in this state. */
export function mirrorOf(node: Node, orders: Orders, report: Report): Annotations {
  const { current, request, problem, progress, firstPivotConfig } = report;
  const isRebooting = request?.level === 'Reboot' && isGranted(orders, request) && progress?.stage !== 'AwaitingHealth';
  return {
    currentConfig: current || null,
    state: stateOf(report, hasTaint(node, GRANT_TAINT)),
    reason: problemOf(orders, report)?.message ?? '',
    postConfigAction: isRebooting && !problem ? 'Rebooting' : '',
    firstPivotConfig,
    disruptionHeldBy: orders.hold
      ? JSON.stringify({ version: 1, rule: orders.hold.rule, message: orders.hold.message })
      : null,
    ...drainAnnotations(node, orders, report),
  };
}
