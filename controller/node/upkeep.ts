import type { Pod } from '../../shared/api/kubernetes.js';
import { type MachineConfigNode, nameIn } from '../../shared/api/machine-config-node.js';
import { MachineConfigNodes } from '../../shared/api/resources.js';
import { isOfAnotherMachine, upkeepChange } from '../../shared/rollout/upkeep.js';
import { recentPods } from '../cache/node-pods.js';
import { type Context, takeSnapshot, timeOf, type WakeAt } from '../context.js';
import { sealSecrets } from './seal.js';

/** A kubelet registers again after a change of its provider or labels, or when someone deleted its Node by mistake. */
const KEPT_AFTER_DELETION_MS = 24 * 3_600_000;

const remove = ({ client }: Context, { metadata: { name, uid } }: MachineConfigNode): Promise<boolean> =>
  client.delete(MachineConfigNodes, name, { uid });

/** Records that the Node is gone, and deletes its MachineConfigNode a day later, unless quorum still counts it. */
async function keepAfterDeletion(context: Context, machine: MachineConfigNode): Promise<WakeAt> {
  const { nodes, writer } = context;
  const [{ name }, { registration = { uid: '' } }] = [machine.metadata, machine.spec];
  if (!registration.deleted) {
    const down = nodes.departed().find((node) => node.name === name)?.down ?? true;
    const deleted = { since: new Date().toISOString(), down };
    await writer.writeSpec(machine, { ...machine.spec, registration: { ...registration, deleted } });
    return undefined;
  }
  const due = Date.parse(registration.deleted.since) + KEPT_AFTER_DELETION_MS;
  if (due > Date.now()) return due;
  if (nodes.masters().some((master) => master.name === name)) return Date.now() + KEPT_AFTER_DELETION_MS;
  await remove(context, machine);
  return undefined;
}

/** Gives each Node a MachineConfigNode, and keeps the two in step. Returns a time on the system's clock. */
export async function syncUpkeep(context: Context, name: string): Promise<WakeAt> {
  const { client, caches, nodes, writer } = context;
  await writer.settled(name);
  const [node, machine, view] = [caches.nodes.get(name), caches.machineConfigNodes.get(name), nodes.get(name)];
  if (!node || !view) return machine && keepAfterDeletion(context, machine);
  if (machine && isOfAnotherMachine(machine, node)) return void (await remove(context, machine));

  const wasSetByHand = !view.foreign && view.desired !== nameIn(machine?.spec.configVersion.desired);
  const pods: Pod[] | undefined = wasSetByHand ? (await recentPods(client, name)).items : undefined;
  await writer.update(name, () => upkeepChange(takeSnapshot(context, pods && (() => pods)), name, timeOf(context)));
  await sealSecrets(context, name);
  return undefined;
}
