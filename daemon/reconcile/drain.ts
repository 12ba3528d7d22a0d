/** The daemon's half of upstream's handshake: it asks in desiredDrain, and the controller echoes in lastAppliedDrain. */
import { randomUUID } from 'node:crypto';
import type { Context } from './context.js';
import { type Annotations, type OwnNode, Superseded } from './own-node.js';

const isAnswered = (node: OwnNode): boolean => node.read('desiredDrain') === node.read('lastAppliedDrain');
const asksForDrain = (node: OwnNode): boolean => node.read('desiredDrain').startsWith('drain-');

/** The config that the last drain was asked for, while that request stands. */
export function drainTarget(node: OwnNode): string {
  return asksForDrain(node) ? node.read('desiredDrain').slice('drain-'.length) : '';
}

export function hasOpenDrainRequest(node: OwnNode): boolean {
  return asksForDrain(node) || !isAnswered(node);
}

/** A single node has nowhere to send its pods. */
export function canDrain(node: OwnNode): boolean {
  return node.read('controlPlaneTopology') !== 'SingleReplica';
}

/** Stops a drain that is still evicting pods for an update that will not be made. */
export function callOffDrain(node: OwnNode): Annotations {
  return asksForDrain(node) && !isAnswered(node) ? { desiredDrain: `uncordon-${node.read('desiredConfig')}` } : {};
}

/** `annotations` go out in the same write as the request. Throws Superseded if desiredConfig changes. */
export async function drain(
  { node, reporter }: Context,
  desired: string,
  annotations: Annotations = {},
): Promise<void> {
  const request = `drain-${desired}`;
  // Someone has uncordoned the node since it was drained, so the old answer no longer holds.
  if (node.read('lastAppliedDrain') === request && !node.object.spec?.unschedulable) await uncordon(node, desired);
  reporter.enter('Draining');
  const isNew = node.read('desiredDrain') !== request;
  await node.write({ ...annotations, desiredDrain: request }, { whileDesired: desired });
  if (isNew) void reporter.event('Normal', 'Drain', `Draining the node for ${desired}`);
  await node.waitUntil(() => isAnswered(node) || node.read('desiredDrain') !== request, desired);
  if (node.read('desiredDrain') !== request) throw new Superseded('the drain request was edited');
}

export async function uncordon(node: OwnNode, desired: string, annotations: Annotations = {}): Promise<void> {
  await node.write({ ...annotations, desiredDrain: `uncordon-${desired}` });
  await node.waitUntil(() => isAnswered(node), desired);
}

/**
 * Whether the node may leave service. Setting desiredConfig allows an update. A repair has to ask, or drift on
 * many nodes would take them all down at once.
 */
export async function mayDisrupt({ node, reporter }: Context): Promise<boolean> {
  if (node.read('currentConfig') !== node.read('desiredConfig') || asksForDrain(node)) return true;
  const token = node.read('disruptionRequested') || randomUUID();
  if (node.read('disruptionGranted') === token) return true;
  reporter.enter('AwaitingBudget');
  await node.write({ disruptionRequested: token });
  return false;
}
