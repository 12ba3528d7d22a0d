import type { MachineConfig } from '../../shared/api/machine-config.js';
import { MachineConfigs } from '../../shared/api/resources.js';
import { type NodeRecord, UpdateError } from '../contract.js';
import type { Context } from './context.js';

/** The node's own copy where it has one, so that a config deleted from the cluster strands nobody. */
export async function findConfig(
  { client }: Context,
  record: NodeRecord,
  name: string,
): Promise<MachineConfig | undefined> {
  if (!name) return undefined;
  return record.current?.metadata.name === name ? record.current : client.get(MachineConfigs, name);
}

export async function requireConfig(context: Context, record: NodeRecord, name: string): Promise<MachineConfig> {
  const config = await findConfig(context, record, name);
  if (config) return config;
  throw new UpdateError('ConfigNotFound', `the desired config ${name} is not in the cluster`, {
    hint: "The controller makes a pool's target again; check that it is running and that the node is in a pool.",
  });
}
