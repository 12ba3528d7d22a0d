import { NodeAnnotation } from '../../shared/api/names.js';
import { MachineConfigs, Nodes } from '../../shared/api/resources.js';
import { readDisk } from '../../shared/disk/read.js';
import { UserError } from '../../shared/errors.js';
import type { KubeClient } from '../../shared/runtime/client.js';
import { recordsVersions } from '../../shared/status/config-holding.js';
import { changeToRepair } from '../../shared/update/diff.js';
import { planUpdate } from '../../shared/update/plan.js';
import { withCluster } from '../cluster/access.js';
import { type Forecast, forecastOf, forecastText, readConfiguration } from '../cluster/disruption.js';
import { clusterState } from '../cluster/live.js';
import { printResult } from '../cluster/print-result.js';
import { parseSubject } from '../cluster/subject.js';
import { type Suggest, suggestFor } from '../cluster/suggest.js';
import type { ConnectionOptions } from '../options.js';
import { printMessages } from '../output/print.js';
import { singleNodeReport } from '../status/cluster-report.js';
import type { Drift, NodeReport } from '../status/node-report.js';
import { driftHeadline, driftTable } from '../status/parts-view.js';
import { contextOf } from '../status/report.js';

export interface RepairOptions extends ConnectionOptions {
  confirm?: boolean;
  output: string;
}

interface Repair {
  node: string;
  dryRun: boolean;
  config: string;
  /** The node's desired config, if that is another. The repair is then part of that update. */
  updatingTo?: string;
  drift?: Drift;
  /** The node failed an update, which a request makes it try again at once. */
  failed: boolean;
  /** Unset when the cluster does not hold enough to tell. */
  disruption?: Forecast;
}

/** A node with another desired config repairs its drift as part of that update, so that is what is predicted. */
async function forecast(
  client: KubeClient,
  { drift, currentConfig, desiredConfig }: NodeReport,
): Promise<Forecast | undefined> {
  if (!drift || new Set(drift.paths.map(({ path }) => path)).size < drift.count) return undefined;
  const [from, to, configuration] = await Promise.all([
    client.get(MachineConfigs, currentConfig),
    client.get(MachineConfigs, desiredConfig),
    readConfiguration(client),
  ]);
  if (!from || !to) return undefined;
  const disk = readDisk(from);
  // The status does not say whose key file has another mode or owner.
  const userOf = (path: string): string | undefined =>
    path.includes('/.ssh/') && !disk.entries.has(path) ? [...disk.accounts.keys()][0] : undefined;
  const extraChanges = drift.paths.map((finding) => changeToRepair(disk, { ...finding, user: userOf(finding.path) }));
  return forecastOf(planUpdate(disk, readDisk(to), { policy: configuration?.nodeDisruptionPolicy, extraChanges }));
}

async function requestRepair(client: KubeClient, name: string, options: RepairOptions): Promise<Repair> {
  const state = await clusterState(client);
  const node = singleNodeReport(name, contextOf(state, options));
  const pool = state.pools.find(({ metadata }) => metadata.name === node.pool);
  if (pool && !recordsVersions(pool)) {
    const status = suggestFor(options).mcfg('status', `node/${name}`);
    throw new UserError(
      `node/${name} is not run by mcfg's daemon, so nothing would act on the request`,
      `For what to do instead: ${status}`,
    );
  }
  const disruption = await forecast(client, node);
  if (options.confirm) {
    await client.patch(Nodes, name, {
      metadata: { annotations: { [NodeAnnotation.repairRequested]: new Date().toISOString() } },
    });
  }
  return {
    node: name,
    dryRun: !options.confirm,
    config: node.currentConfig,
    updatingTo: node.desiredConfig === node.currentConfig ? undefined : node.desiredConfig,
    drift: node.drift,
    failed: node.state === 'Failed',
    disruption,
  };
}

function findings({ node, config, updatingTo, drift, failed, disruption }: Repair): string[] {
  if (!drift) {
    return [
      `node/${node} reports no drift, so there is nothing to repair.${failed ? ' A request makes it try its failed update again.' : ''}`,
    ];
  }
  const takes = disruption ? forecastText(disruption) : 'whatever the disruption policy asks, which may be a reboot';
  return [
    driftHeadline(drift, config),
    ...driftTable(drift),
    `To put that back${updatingTo ? `, and go on to ${updatingTo}` : ''}: ${takes}`,
  ];
}

function view(repair: Repair, suggest: Suggest): string[] {
  if (repair.dryRun) return findings(repair);
  const follow = suggest.mcfg('status', `node/${repair.node}`, '-w');
  return [
    ...findings(repair),
    `The node is asked to check its disk and repair it, keeping any edited copies. Follow it with: ${follow}`,
  ];
}

export async function repair(subject: string, options: RepairOptions): Promise<void> {
  const { name } = parseSubject(subject, ['node']);
  const result = await withCluster(options, (client) => requestRepair(client, name, options));
  printResult(options.output, result, (safe) => view(safe, suggestFor(options)));
  if (result.dryRun && (result.drift || result.failed))
    printMessages(['This was a dry run. Add --confirm to go ahead.']);
}
