import { NodeAnnotation } from '../../shared/api/names.js';
import { type NodeRecord, UpdateError } from '../contract.js';
import { type Context, findConfig } from './context.js';
import type { OwnNode } from './own-node.js';

/** Gives the machine its own copy of the config that it is on, and the Node its first annotations. */
export async function join(context: Context, found: NodeRecord): Promise<NodeRecord> {
  const { node } = context;
  const currentImage = found.bootstrapAnnotations?.[NodeAnnotation.currentImage];
  // Before the adoption, which puts the server's annotations away.
  if (currentImage && !node.read('currentConfig')) await node.write({ currentImage });
  const record = (await adopt(context, found)) ? await context.machine.inspect() : found;
  const name = record.current?.metadata.name;
  if (name && !node.read('currentConfig') && !node.read('desiredConfig')) {
    const firstPivotConfig = found.bootstrapAnnotations?.[NodeAnnotation.firstPivotConfig];
    // Working, whatever the server's file says: Done has to wait for validation.
    await node.write(
      { currentConfig: name, desiredConfig: name, firstPivotConfig, state: 'Working' },
      { whileDesired: '' },
    );
  }
  if (name && !node.read('desiredConfig')) await node.write({ desiredConfig: name }, { whileDesired: '' });
  return record;
}

/** Such a node's image is not its config's, and holds some of the config. A repair would take the node off that image. */
export function refuseOnClusterBuild(node: OwnNode): void {
  const image = node.read('currentImage') || node.read('desiredImage');
  if (!image) return;
  throw new UpdateError(
    'OnClusterBuild',
    `the node's image ${image} is an on-cluster build, which mcfg cannot manage`,
    {
      hint: "Hand the node back to upstream. Or remove its currentImage and desiredImage annotations and run `mcfg repair`, which moves it to its config's image.",
    },
  );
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
