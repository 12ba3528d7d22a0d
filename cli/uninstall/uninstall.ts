import type { KubeClient } from '../../shared/runtime/client.js';
import { ownNamespace } from '../../shared/runtime/namespace.js';
import { withCluster } from '../cluster/access.js';
import { printResult } from '../cluster/print-result.js';
import type { ConnectionOptions } from '../options.js';
import { printMessages } from '../output/print.js';
import { type Found, findInstallation, type Installation } from './find.js';
import { standDownGuards } from './guards.js';
import { releaseOf, warningFor } from './release-node.js';
import { deleteAll, deleteEvents, releaseNode, stopWorkloads } from './remove.js';
import { type UninstallResult, uninstallView } from './view.js';

export interface UninstallOptions extends ConnectionOptions {
  confirm?: boolean;
  purge?: boolean;
  nodesOnly?: boolean;
  timeout: number;
  output: string;
}

const DAEMON = 'machine-config-daemon';
const NOTHING: Installation = { workloads: [], bindings: [], nodes: [], machines: new Map(), rest: [], kept: [] };

function describe(
  { workloads, bindings, nodes, machines, rest, kept }: Installation,
  options: UninstallOptions,
): UninstallResult {
  const releases = nodes.flatMap((node) => releaseOf(node, options, machines.get(node.metadata.name)) ?? []);
  return {
    dryRun: !options.confirm,
    objects: [...workloads, ...bindings, ...rest].map(({ resource: { kind }, object: { metadata } }) => {
      return { kind, name: metadata.name, namespace: metadata.namespace };
    }),
    nodes: releases.map(({ name, uncordon }) => ({ name, uncordon })),
    kept,
    warnings: nodes.flatMap((node) => warningFor(node, machines.get(node.metadata.name)) ?? []),
  };
}

/** The daemons go last, since only they can disarm a guard. Returns warnings. */
async function stopProcesses(client: KubeClient, workloads: Found[], timeoutMs: number): Promise<string[]> {
  const where = { namespace: workloads[0]?.object.metadata.namespace ?? ownNamespace(), timeoutMs };
  const daemons = workloads.filter(({ object }) => object.metadata.name === DAEMON);
  const others = workloads.filter((workload) => !daemons.includes(workload));
  const unanswered = await stopWorkloads(client, others, { ...where, selector: `k8s-app!=${DAEMON}` });
  const guardWarnings = await standDownGuards(client, timeoutMs);
  unanswered.push(...(await stopWorkloads(client, daemons, { ...where, selector: `k8s-app=${DAEMON}` })));
  return [
    ...guardWarnings,
    ...[...new Set(unanswered)].map(
      (node) => `a pod on ${node} did not stop in time; it has lost its access to the cluster`,
    ),
  ];
}

async function remove(
  client: KubeClient,
  { workloads, bindings }: Installation,
  options: UninstallOptions,
): Promise<UninstallResult> {
  if (workloads.length > 0) printMessages(['Stopping the controller and the daemons...']);
  const warnings = await stopProcesses(client, workloads, options.timeout);
  await deleteAll(client, bindings);

  // They were writing until now, so what they made is looked for again.
  const left = (await findInstallation(client, options)) ?? NOTHING;
  const result = describe({ ...left, workloads, bindings }, options);
  for (const { name } of result.nodes) await releaseNode(client, name, options, left.machines.get(name));
  if (!options.nodesOnly) await deleteEvents(client);
  await deleteAll(client, left.rest);
  result.warnings.push(...warnings);
  return result;
}

export async function uninstall(options: UninstallOptions): Promise<void> {
  const result = await withCluster(options, async (client) => {
    const found = await findInstallation(client, options);
    return found && options.confirm ? remove(client, found, options) : describe(found ?? NOTHING, options);
  });
  printResult(options.output, result, uninstallView);
}
