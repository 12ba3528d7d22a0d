import { PoolAnnotation } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { MachineConfigs, Pools } from '../../shared/api/resources.js';
import { describeDiagnostic, isError } from '../../shared/diagnostic.js';
import { readDisk } from '../../shared/disk/read.js';
import { UserError } from '../../shared/errors.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import type { Change } from '../../shared/update/model.js';
import { planUpdate } from '../../shared/update/plan.js';
import { checkReconcilable } from '../../shared/update/reconcilable.js';
import { getRequired, withCluster } from '../cluster/access.js';
import { type Forecast, forecastOf, forecastText, readConfiguration } from '../cluster/disruption.js';
import { printResult } from '../cluster/print-result.js';
import { type Suggest, suggestFor } from '../cluster/suggest.js';
import { parseTarget } from '../cluster/target.js';
import type { ConnectionOptions } from '../options.js';
import { printMessages } from '../output/print.js';
import { printable, table } from '../output/text.js';
import { undoTarget } from './undo-target.js';

export interface UndoOptions extends ConnectionOptions {
  to?: string;
  confirm?: boolean;
  output: string;
}

interface Preview {
  changes: Change[];
  /** For a node on the present target. Unset if that config is gone. */
  disruption?: Forecast;
}

interface Undo extends Preview {
  pool: string;
  dryRun: boolean;
  paused: boolean;
  from: string;
  to: string;
  revision: number;
}

/** Throws if the nodes could not go back: a pin that they refuse would only degrade them. */
async function preview(client: KubeClient, { spec }: MachineConfigPool, name: string): Promise<Preview> {
  const [from, to, configuration] = await Promise.all([
    spec.configuration?.name ? client.get(MachineConfigs, spec.configuration.name) : undefined,
    client.get(MachineConfigs, name),
    readConfiguration(client),
  ]);
  if (!to)
    throw new UserError(`${printable(name)} has been deleted from the cluster`, 'Choose another revision with --to.');
  if (!from) return { changes: [] };
  const refusals = checkReconcilable(from, to, configuration?.irreconcilableValidationOverrides).filter(isError);
  if (refusals.length > 0) {
    throw new UserError(printable(`nodes cannot go back to ${name}: ${refusals.map(describeDiagnostic).join('; ')}`));
  }
  const plan = planUpdate(readDisk(from), readDisk(to), { policy: configuration?.nodeDisruptionPolicy });
  return { changes: plan.changes, disruption: forecastOf(plan) };
}

function view({ pool, dryRun, paused, to, revision, changes, disruption }: Undo, suggest: Suggest): string[] {
  const resume = suggest.mcfg('rollout', 'resume', `mcp/${pool}`);
  return [
    `mcp/${pool} ${dryRun ? 'would be' : 'is'} pinned to revision ${revision}, ${to}`,
    ...table(changes.map(({ change, path }) => [`  ${change}`, path])),
    ...(disruption && changes.length > 0
      ? [`On each node that has the present target: ${forecastText(disruption)}`]
      : []),
    ...(paused ? [`The pool is paused, so no node moves until: ${resume}`] : []),
    ...(dryRun ? [] : [`No source was edited. Once the sources are mended, release the pin with: ${resume}`]),
  ];
}

export async function undo(subject: string, options: UndoOptions): Promise<void> {
  const { name } = parseTarget(subject, ['mcp']);
  const suggest = suggestFor(options);
  const result = await withCluster(options, async (client): Promise<Undo> => {
    const pool = await getRequired(client, Pools, name);
    const { name: to, revision } = undoTarget(pool, options.to, suggest);
    const effects = await preview(client, pool, to);
    if (options.confirm)
      await client.patch(Pools, name, { metadata: { annotations: { [PoolAnnotation.pinnedConfig]: to } } });
    const from = pool.spec.configuration?.name ?? '';
    return { pool: name, dryRun: !options.confirm, paused: pool.spec.paused ?? false, from, to, revision, ...effects };
  });
  printResult(options.output, result, (safe) => view(safe, suggest));
  if (result.dryRun) printMessages(['This was a dry run. Add --confirm to pin the pool.']);
}
