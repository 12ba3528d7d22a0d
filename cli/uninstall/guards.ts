/** A guard that is armed when its daemon stops would undo the update and reboot, long after the uninstall. */
import { GUARD_DIRECTORY } from '../../daemon/paths.js';
import { type MachineConfigNode, reportOf } from '../../shared/api/machine-config-node.js';
import { MachineConfigNodes } from '../../shared/api/resources.js';
import { type KubeClient, unlessStatus } from '../../shared/runtime/client.js';
import { pollUntilNone } from './poll.js';

const UNARMED_PHASES = ['Preparing', 'Fetching', 'AwaitingBudget', 'Draining', 'Uncordoning', 'Idle'];

/** A daemon arms the guard after its drain, and disarms it before it asks for the uncordon or says Done. */
export function mayBeArmed(machine: MachineConfigNode): boolean {
  const { phase = 'Idle', progress, problem } = reportOf(machine) ?? {};
  if (progress?.stage === 'Reverted' || UNARMED_PHASES.includes(phase)) return false;
  return progress !== undefined || !problem;
}

export const isGuarded = ({ spec }: MachineConfigNode): boolean => spec.operation?.check?.guard === true;

/**
 * Withdraws the health checks, upon which each daemon disarms its guard and arms no new one. The controller must have
 * stopped. Returns a warning for each node that did not answer in time: it may be cut off, and then needs its guard.
 */
export async function standDownGuards(client: KubeClient, timeoutMs: number): Promise<string[]> {
  const machines = async (): Promise<MachineConfigNode[]> =>
    (await unlessStatus(client.list(MachineConfigNodes), 404))?.items ?? [];
  const guarded = new Set((await machines()).filter(isGuarded).map(({ metadata }) => metadata.name));
  if (guarded.size === 0) return [];
  for (const name of guarded) await client.patch(MachineConfigNodes, name, { spec: { operation: { check: null } } });
  const armed = async (): Promise<MachineConfigNode[]> =>
    (await machines()).filter((machine) => guarded.has(machine.metadata.name) && mayBeArmed(machine));
  return (await pollUntilNone(armed, timeoutMs)).map(
    ({ metadata }) =>
      `${metadata.name} did not confirm that its guard is off, so it may undo its update and reboot unless you delete ${GUARD_DIRECTORY}/armed on it`,
  );
}
