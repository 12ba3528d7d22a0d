import { NodeAnnotation } from '../../shared/api/names.js';
import type { NodeRecord } from '../contract.js';
import { type Context, findConfig } from './context.js';

/** Gives the machine its own copy of the config that it is on, and the Node its first annotations. */
export async function join(context: Context, found: NodeRecord): Promise<NodeRecord> {
  const record = (await adopt(context, found)) ? await context.machine.inspect() : found;
  const { node } = context;
  const name = record.current?.metadata.name;
  if (name && !node.read('currentConfig') && !node.read('desiredConfig')) {
    const firstPivotConfig = found.bootstrapAnnotations?.[NodeAnnotation.firstPivotConfig];
    // Working, whatever the server's file says: Done has to wait for validation.
    await node.write(
      { currentConfig: name, desiredConfig: name, firstPivotConfig, state: 'Working' },
      { whileDesired: '' },
    );
  }
  return record;
}

async function adopt(context: Context, record: NodeRecord): Promise<boolean> {
  const { bootstrapAnnotations, current, pending } = record;
  if (pending || (current && !bootstrapAnnotations)) return false;
  const named = context.node.read('currentConfig') || (bootstrapAnnotations?.[NodeAnnotation.currentConfig] ?? '');
  // With no copy anywhere, the machine starts from an empty config, as one that was never managed does.
  const config = current ?? (await findConfig(context, record, named));
  if (!config) return false;
  await context.machine.adopt(config);
  context.log.info({ config: config.metadata.name }, 'adopted the node');
  return true;
}
