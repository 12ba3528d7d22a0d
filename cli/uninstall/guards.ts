/** A guard that is armed when its daemon stops would undo the update and reboot, long after the uninstall. */
import { GUARD_DIRECTORY } from '../../daemon/paths.js';
import type { Node } from '../../shared/api/kubernetes.js';
import { NodeAnnotation } from '../../shared/api/names.js';
import { healthCheckOf, updateProgressOf } from '../../shared/api/node-protocol.js';
import { annotationOf, isDegraded, openRequest } from '../../shared/api/node-state.js';
import { Nodes } from '../../shared/api/resources.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { pollUntilNone } from './poll.js';

/** A daemon arms the guard after its drain, and disarms it before it asks for the uncordon or says Done. */
export function mayBeArmed(node: Node): boolean {
  const stage = updateProgressOf(node)?.stage;
  if (stage === 'Reverted' || openRequest(node) || annotationOf(node, 'state') === 'Done') return false;
  return stage !== undefined || !isDegraded(node);
}

export const isGuarded = (node: Node): boolean => healthCheckOf(node)?.guard === true;

/**
 * Withdraws the health checks, upon which each daemon disarms its guard and arms no new one. The controller must have
 * stopped. Returns a warning for each node that did not answer in time: it may be cut off, and then needs its guard.
 */
export async function standDownGuards(client: KubeClient, timeoutMs: number): Promise<string[]> {
  const nodes = async (): Promise<Node[]> => (await client.list(Nodes)).items;
  const guarded = new Set((await nodes()).filter(isGuarded).map(({ metadata }) => metadata.name));
  if (guarded.size === 0) return [];
  const withdrawal = { metadata: { annotations: { [NodeAnnotation.healthCheck]: null } } };
  for (const name of guarded) await client.patch(Nodes, name, withdrawal);
  const armed = async (): Promise<Node[]> =>
    (await nodes()).filter((node) => guarded.has(node.metadata.name) && mayBeArmed(node));
  return (await pollUntilNone(armed, timeoutMs)).map(
    ({ metadata }) =>
      `${metadata.name} did not confirm that its guard is off, so it may undo its update and reboot unless you delete ${GUARD_DIRECTORY}/armed on it`,
  );
}
