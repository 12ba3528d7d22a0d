import type { MachineConfig } from '../../shared/api/machine-config.js';
import { MachineConfigs } from '../../shared/api/resources.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import type { Clock } from '../../shared/runtime/clock.js';
import type { Logger } from '../../shared/runtime/log.js';
import type { ManagedNode, NodeRecord } from '../contract.js';
import type { OwnMachine } from './own-machine.js';
import type { Reporter } from './reporter.js';
import type { NodeSecrets } from './secrets.js';

/** What every step of the reconciler works with. */
export interface Context {
  client: KubeClient;
  own: OwnMachine;
  /** The machine itself. */
  machine: ManagedNode;
  reporter: Reporter;
  secrets: NodeSecrets;
  log: Logger;
  clock: Clock;
  /** Asks for another pass. */
  wake(afterMs: number): void;
}

/** Prefers the node's own copy, so that the node can still leave a config that was deleted from the cluster. */
export async function findConfig(
  { client }: Context,
  record: NodeRecord,
  name: string,
): Promise<MachineConfig | undefined> {
  if (!name) return undefined;
  return record.current?.metadata.name === name ? record.current : client.get(MachineConfigs, name);
}
