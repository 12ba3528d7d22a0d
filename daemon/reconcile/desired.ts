import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { Orders } from '../../shared/api/node-protocol.js';
import { MachineConfigs } from '../../shared/api/resources.js';
import { owesInputs } from '../../shared/node/inputs.js';
import { needsResolving, resolve, resolvedFor, ValueError } from '../../shared/node/resolve.js';
import { secretsUsed } from '../../shared/node/secrets.js';
import { secretId } from '../../shared/node/values.js';
import { type NodeRecord, UpdateError } from '../contract.js';
import type { Context } from './context.js';

/** No failure: the controller answers on the MachineConfigNode, which starts another pass. */
export const AWAITING_VALUES = 'AwaitingValues';

async function withValues(
  { secrets, reporter }: Context,
  orders: Orders,
  rendered: MachineConfig,
): Promise<MachineConfig> {
  const inputs = orders.operation?.inputs;
  if (!inputs) throw new UpdateError(AWAITING_VALUES, "the controller has not read the node's labels yet");
  const needed = secretsUsed(rendered, inputs).map(secretId);
  const publicKey = needed.length > 0 ? await secrets.publicKey() : reporter.report.publicKey;
  if (publicKey !== reporter.report.publicKey) await reporter.commit({ ...reporter.report, publicKey });
  const sealed = new Set(orders.sealed?.filter(({ to }) => to === publicKey).map(({ id }) => id));
  if (!needed.every((id) => sealed.has(id)))
    throw new UpdateError(AWAITING_VALUES, "the controller has not sealed the node's Secrets yet");
  await secrets.open(orders.sealed);
  try {
    return resolve(rendered, inputs, (secret) => secrets.values.get(secretId(secret)));
  } catch (error) {
    throw error instanceof ValueError ? new UpdateError('MissingValue', error.message, { hint: error.hint }) : error;
  }
}

/** What this node is to hold. Its own copy comes first, so that it can be repaired if the config is gone from the cluster. */
export async function desiredConfig(context: Context, orders: Orders, { current }: NodeRecord): Promise<MachineConfig> {
  const { desired } = orders;
  if (current?.metadata.name === desired && !owesInputs(orders, { inputs: resolvedFor(current) })) return current;
  const rendered = desired && (await context.client.get(MachineConfigs, desired));
  if (!rendered) {
    throw new UpdateError('ConfigNotFound', `the desired config ${desired} is not in the cluster`, {
      hint: "The controller makes a pool's target again; check that it is running and that the node is in a pool.",
    });
  }
  return needsResolving(rendered) ? withValues(context, orders, rendered) : rendered;
}
