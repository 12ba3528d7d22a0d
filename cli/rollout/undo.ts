import type { MachineConfigPool, Revision } from '../../shared/api/pool.js';
import { MachineConfigs, Pools } from '../../shared/api/resources.js';
import { describeDiagnostic, isError } from '../../shared/diagnostic.js';
import { readDisk } from '../../shared/disk/read.js';
import { UserError } from '../../shared/errors.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { joinRecord, setPin } from '../../shared/runtime/rollout-requests.js';
import type { Change } from '../../shared/update/model.js';
import { planUpdate } from '../../shared/update/plan.js';
import { checkReconcilable } from '../../shared/update/reconcilable.js';
import { getRequired, withCluster } from '../cluster/access.js';
import { type Forecast, forecastOf, forecastText, readConfiguration } from '../cluster/disruption.js';
import { printResult } from '../cluster/print-result.js';
import {
  describeSources,
  failureOf,
  pinAdvice,
  type SourceChanges,
  sourcesBetween,
  undoTarget,
} from '../cluster/revisions.js';
import { parseSubject } from '../cluster/subject.js';
import { type Suggest, suggestFor } from '../cluster/suggest.js';
import type { ConnectionOptions } from '../options.js';
import { printMessages } from '../output/print.js';
import { printable, table } from '../output/text.js';
import { type Elsewhere, elsewhere, heldUpgradeLines, otherPoolsLines } from './other-pools.js';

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

interface Undo extends Preview, Elsewhere {
  pool: string;
  dryRun: boolean;
  paused: boolean;
  from: string;
  to: string;
  revision: number;
  /** The sources of the revision, against those of the present target. */
  sources?: SourceChanges;
  /** Why the revision is not known to be good. */
  warning?: string;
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

function warningAbout(pool: MachineConfigPool, { revision, name, ran }: Revision): string | undefined {
  const failure = failureOf(pool, name);
  if (failure) return `revision ${revision} failed on node ${failure.node}: ${failure.check}`;
  return ran === false ? `no node has run revision ${revision}` : undefined;
}

function view(result: Undo, pool: MachineConfigPool, suggest: Suggest): string[] {
  const { dryRun, paused, from, to, revision, sources, changes, disruption, otherPools } = result;
  const subject = `mcp/${result.pool}`;
  const inSources = describeSources(sources);
  return [
    `${subject} ${dryRun ? 'would be' : 'is'} pinned to revision ${revision}, ${to}`,
    ...(from === to ? ['That is its target already, so no node changes.'] : []),
    ...(inSources.length > 0 ? [`Sources: ${inSources.join('; ')}`] : []),
    ...table(changes.map(({ change, path }) => [`  ${change}`, path])),
    ...(disruption && changes.length > 0
      ? [`On each node that has the present target: ${forecastText(disruption)}`]
      : []),
    ...(paused && !dryRun
      ? [`The pool is paused, so no node moves until: ${suggest.mcfg('rollout', 'resume', subject)}`]
      : []),
    ...(paused && dryRun ? ['The pool is paused, so no node would move until it is resumed.'] : []),
    ...otherPoolsLines(otherPools, 'undo', suggest),
    ...heldUpgradeLines(result.heldUpgrade),
    ...(dryRun
      ? []
      : [
          `No source was edited, and changes to the sources do not roll out while the pin stays. ${pinAdvice(pool, suggest)}`,
        ]),
  ];
}

export async function undo(subject: string, options: UndoOptions): Promise<void> {
  const { name } = parseSubject(subject, ['mcp']);
  const suggest = suggestFor(options);
  await withCluster(options, async (client) => {
    const pool = await joinRecord(client, await getRequired(client, Pools, name));
    const revision = undoTarget(pool, options.to, suggest);
    const [from, to] = [pool.spec.configuration?.name ?? '', revision.name];
    const result: Undo = {
      pool: name,
      dryRun: !options.confirm,
      paused: pool.spec.paused ?? false,
      from,
      to,
      revision: revision.revision,
      sources: sourcesBetween(pool, from, to),
      ...(await preview(client, pool, to)),
      ...(await elsewhere(client, name, suggest)),
      warning: warningAbout(pool, revision),
    };
    if (options.confirm) await setPin(client, pool, to);
    printResult(options.output, result, (safe) => view(safe, pool, suggest));
    if (result.warning) printMessages([printable(`warning: ${result.warning}`)]);
    if (result.dryRun) printMessages(['This was a dry run. Add --confirm to pin the pool.']);
  });
}
