import type { Node } from '../../shared/api/kubernetes.js';
import { type MachineConfigNode, ordersOf, reportOf, speaksProtocol } from '../../shared/api/machine-config-node.js';
import { GRANT_TAINT, NodeAnnotation, UPDATE_TAINT } from '../../shared/api/names.js';
import { type Annotations, MOVED_ANNOTATIONS, stateOf } from '../../shared/api/node-annotations.js';
import { problemOf } from '../../shared/api/node-protocol.js';
import { annotationOf, isCordonedByDrain } from '../../shared/api/node-state.js';
import { isGuarded, mayBeArmed } from './guards.js';

/** These say what is on the disk, and upstream reads them if it is given the node back. */
const DESCRIBING_THE_DISK = [
  'currentConfig',
  'desiredConfig',
  'state',
  'reason',
  'currentImage',
  'desiredImage',
  'firstPivotConfig',
];

const BEFORE_ANY_CHANGE = ['Idle', 'Preparing', 'Fetching', 'AwaitingBudget', 'Draining'];

export interface NodeRelease {
  name: string;
  uncordon: boolean;
  /** A merge patch, guarded by the Node's resourceVersion. */
  patch: object;
}

/** The controller stops before the daemons, so the Node's copy of a daemon's report may be behind. */
function finalState(machine: MachineConfigNode | undefined): Annotations {
  const report = speaksProtocol(machine) ? reportOf(machine) : undefined;
  if (!machine || !report?.current) return {};
  const { current, desired, phase, problem, request, progress } = report;
  const settledOn = (config: string): Annotations => ({
    currentConfig: config,
    desiredConfig: config,
    state: 'Done',
    reason: null,
  });
  if (!problem && phase === 'Uncordoning') return settledOn(desired);
  // An update that has changed nothing is called off. Whoever manages the node next gives it a turn and a health check.
  if (!problem && !request?.started && !progress && BEFORE_ANY_CHANGE.includes(phase)) return settledOn(current);
  return {
    currentConfig: current,
    state: stateOf(report),
    reason: problemOf(ordersOf(machine), report)?.message ?? null,
  };
}

/** How to take mcfg's marks off a Node, and leave it saying what it is on. Undefined if there is nothing to change. */
export function releaseOf(node: Node, { purge = false }, machine?: MachineConfigNode): NodeRelease | undefined {
  const { name, resourceVersion, annotations = {} } = node.metadata;
  const final = finalState(machine);
  const wanted = Object.entries(NodeAnnotation).map(([short, key]) => {
    const stays = !purge && DESCRIBING_THE_DISK.includes(short);
    return [key, stays ? final[short as keyof Annotations] : null] as const;
  });
  const changes = [...wanted, ...MOVED_ANNOTATIONS.map((key) => [key, null] as const)].filter(
    ([key, value]) => value !== undefined && value !== (annotations[key] ?? null),
  );
  const uncordon = isCordonedByDrain(node);
  const taints = node.spec?.taints?.filter(({ key }) => key !== UPDATE_TAINT && key !== GRANT_TAINT);
  const spec = {
    ...(uncordon && { unschedulable: null }),
    ...(taints?.length !== node.spec?.taints?.length && { taints }),
  };
  if (changes.length === 0 && Object.keys(spec).length === 0) return undefined;
  return { name, uncordon, patch: { metadata: { resourceVersion, annotations: Object.fromEntries(changes) }, spec } };
}

/** What an administrator should know about a node whose update the uninstall cuts short. */
export function warningFor(node: Node, machine?: MachineConfigNode): string | undefined {
  const { name } = node.metadata;
  if (machine && isGuarded(machine) && mayBeArmed(machine)) {
    return `${name} has a guard, which will be disarmed, so it keeps ${annotationOf(node, 'desiredConfig')} though its health is not confirmed`;
  }
  if (machine?.spec.hooks) return `${name} may have run its beforeDrain hooks, and its afterReturn hooks will not run`;
  if ((finalState(machine).state ?? annotationOf(node, 'state')) !== 'Working') return undefined;
  return `${name} is in the middle of an update to ${annotationOf(node, 'desiredConfig')}, and stays as far as it got`;
}
