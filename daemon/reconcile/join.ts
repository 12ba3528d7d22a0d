import { NodeAnnotation } from '../../shared/api/names.js';
import type { NodeRecord } from '../contract.js';
import { type Context, findConfig } from './context.js';

/** Gives a machine that upstream or the config server set up its own copy of the config that it is on. */
export async function join(context: Context, record: NodeRecord): Promise<NodeRecord> {
  const { machine, reporter, log } = context;
  const { bootstrapAnnotations: served, current, pending } = record;
  if (pending || (current && !served)) return record;
  const { report } = reporter;
  const named = report.current || (served?.[NodeAnnotation.currentConfig] ?? '');
  // With no copy anywhere, the machine starts from an empty config, as one that was never managed does.
  const config = current ?? (await findConfig(context, record, named));
  if (!config) return record;
  // Before the adoption, which puts the server's annotations away.
  if (served && !report.current) {
    await reporter.commit({
      ...report,
      current: config.metadata.name,
      phase: 'Preparing',
      firstPivotConfig: served[NodeAnnotation.firstPivotConfig],
      builtImage: served[NodeAnnotation.currentImage] || undefined,
    });
  }
  await machine.adopt(config);
  log.info({ config: config.metadata.name }, 'adopted the node');
  return machine.inspect();
}
