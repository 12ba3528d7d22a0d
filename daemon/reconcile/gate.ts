/**
 * How the daemon asks the controller before it takes the node out of service. There are two requests, each a pair of
 * annotations in which the controller echoes what it allows: upstream's desiredDrain and lastAppliedDrain, and a token
 * in disruptionRequested and disruptionGranted.
 */
import type { Node } from '../../shared/api/kubernetes.js';
import { annotationOf } from '../../shared/api/node-state.js';
import { viewOf } from '../../shared/pool/node.js';
import type { Annotations, OwnNode } from './own-node.js';

export interface GateRequest {
  phase: 'AwaitingBudget' | 'Draining';
  annotations: Annotations;
}

/** For when a repair is over, whether it worked or not. */
export const REQUESTS_SPENT: Annotations = { repairRequested: null, disruptionRequested: null };

const isAnswered = (node: Node): boolean =>
  annotationOf(node, 'desiredDrain') === annotationOf(node, 'lastAppliedDrain');

/** The config that the last drain was asked for, while that request stands. */
export function drainTarget(node: Node): string {
  return /^drain-(.*)/.exec(annotationOf(node, 'desiredDrain'))?.[1] ?? '';
}

export const awaitsDrain = (node: Node): boolean => viewOf(node, []).drain === 'requested';

export const needsUncordon = (node: Node): boolean => drainTarget(node) !== '' || !isAnswered(node);

/** A single node has nowhere to send its pods. */
export const canDrain = (node: Node): boolean => annotationOf(node, 'controlPlaneTopology') !== 'SingleReplica';

/** Withdraws a drain that is waiting, or still evicting pods, for an update that will not be made. */
export function callOffDrain(node: Node): Annotations {
  return awaitsDrain(node) ? { desiredDrain: `uncordon-${annotationOf(node, 'desiredConfig')}` } : {};
}

/**
 * What the node has yet to be granted before it may drain or reboot for `desired`, if anything. A repair asks by token
 * before its drain, because the first release's controller carries out any drain at once.
 */
export function nextRequest(
  node: Node,
  { desired, isRepair, token }: { desired: string; isRepair: boolean; token: string },
): GateRequest | undefined {
  const { drain, cordoned } = viewOf(node, []);
  const isDrained = drain === 'done' && cordoned;
  const isAsked = drainTarget(node) === desired;
  const needsToken = !canDrain(node) || (isRepair && !isAsked && !isDrained);
  const isGranted =
    annotationOf(node, 'disruptionRequested') === token && annotationOf(node, 'disruptionGranted') === token;
  if (needsToken && !isGranted) {
    // The controller does not hear a token while a drain stands, even an answered one.
    const desiredDrain = drain && `uncordon-${desired}`;
    return { phase: 'AwaitingBudget', annotations: { desiredDrain, disruptionRequested: token } };
  }
  if (!canDrain(node) || (isAsked && isDrained)) return undefined;
  // A repair that was waiting is now part of this update.
  const disruptionRequested = isRepair ? undefined : null;
  return { phase: 'Draining', annotations: { desiredDrain: `drain-${desired}`, disruptionRequested } };
}

export async function uncordon(node: OwnNode, desired: string, annotations: Annotations = {}): Promise<void> {
  const desiredDrain = `uncordon-${desired}`;
  // Someone may overwrite the request, and the answer to theirs returns no node to service.
  do {
    await node.write({ ...annotations, desiredDrain });
    await node.waitUntil((object) => isAnswered(object) || node.read('desiredDrain') !== desiredDrain, desired);
  } while (node.read('desiredDrain') !== desiredDrain);
}

/** A drain does not count once someone has uncordoned the node. The same request can be made again only after this. */
export async function dropStaleDrain(node: OwnNode, desired: string): Promise<void> {
  if (node.read('lastAppliedDrain') === `drain-${desired}` && !node.object.spec?.unschedulable)
    await uncordon(node, desired);
}
