import type { Node } from '../../shared/api/kubernetes.js';
import type { MachineConfigNode } from '../../shared/api/machine-config-node.js';
import { GRANT_TAINT, NodeAnnotation, UPDATE_TAINT } from '../../shared/api/names.js';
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

export interface NodeRelease {
  name: string;
  uncordon: boolean;
  /** A merge patch, guarded by the Node's resourceVersion. */
  patch: object;
}

/** How to take mcfg's marks off a Node. Undefined if it has none. */
export function releaseOf(node: Node, { purge = false }): NodeRelease | undefined {
  const { name, resourceVersion, annotations = {} } = node.metadata;
  const removed = Object.entries(NodeAnnotation)
    .filter(([short, key]) => key in annotations && (purge || !DESCRIBING_THE_DISK.includes(short)))
    .map(([, key]) => [key, null]);
  const uncordon = isCordonedByDrain(node);
  const taints = node.spec?.taints?.filter(({ key }) => key !== UPDATE_TAINT && key !== GRANT_TAINT);
  const spec = {
    ...(uncordon && { unschedulable: null }),
    ...(taints?.length !== node.spec?.taints?.length && { taints }),
  };
  if (removed.length === 0 && Object.keys(spec).length === 0) return undefined;
  return { name, uncordon, patch: { metadata: { resourceVersion, annotations: Object.fromEntries(removed) }, spec } };
}

/** What an administrator should know about a node whose update the uninstall cuts short. */
export function warningFor(node: Node, machine?: MachineConfigNode): string | undefined {
  const { name } = node.metadata;
  if (machine && isGuarded(machine) && mayBeArmed(machine)) {
    return `${name} has a guard, which will be disarmed, so it keeps ${annotationOf(node, 'desiredConfig')} though its health is not confirmed`;
  }
  if (annotationOf(node, 'state') !== 'Working') return undefined;
  return `${name} is in the middle of an update to ${annotationOf(node, 'desiredConfig')}, and stays as far as it got`;
}
