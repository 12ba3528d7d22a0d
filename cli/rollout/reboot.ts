import { Nodes, Pools } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import type { NodeView } from '../../shared/pool/node.js';
import { findNamed, type Snapshot, snapshotOf } from '../../shared/pool/snapshot.js';
import { haltOf } from '../../shared/pool/state.js';
import { requestReboots } from '../../shared/runtime/rollout-requests.js';
import { recordsVersions } from '../../shared/status/config-holding.js';
import { withCluster } from '../cluster/access.js';
import { clusterState } from '../cluster/live.js';
import { printResult } from '../cluster/print-result.js';
import { findRequired, notFound, parseSubject, type Subject } from '../cluster/subject.js';
import { type Suggest, suggestFor } from '../cluster/suggest.js';
import type { ConnectionOptions } from '../options.js';
import { printMessages } from '../output/print.js';
import { count, someOf } from '../output/text.js';

export interface RebootOptions extends ConnectionOptions {
  cancel?: boolean;
  confirm?: boolean;
  output: string;
}

interface Reboots {
  pool: string;
  dryRun: boolean;
  cancel: boolean;
  nodes: string[];
  /** What keeps some or all of them waiting for a person. */
  waits: string[];
}

function membersOf({ kind, name }: Subject, { pools, nodes }: Snapshot): NodeView[] {
  if (kind === 'mcp') return nodes.members(findRequired(pools, Pools.kind, name).metadata.name).list();
  const node = nodes.get(name);
  if (!node) throw notFound(Nodes.kind, name, []);
  if (node.pool) return [node];
  throw new UserError(
    `node/${name} is in no pool, so no budget or health check would guard its reboot`,
    'Label it for one pool.',
  );
}

function reboots(subject: Subject, snapshot: Snapshot, { cancel = false, confirm }: RebootOptions): Reboots {
  const members = membersOf(subject, snapshot);
  const name = members[0]?.pool ?? subject.name;
  const pool = findNamed(snapshot.pools, name);
  if (!pool || !recordsVersions(pool))
    throw new UserError(`mcp/${name} is not run by mcfg's controller, so nothing would act on the request`);
  const those = (test: (node: NodeView) => boolean, what: string): string[] =>
    members.some(test) ? [`${what}: ${someOf(members.filter(test).map((node) => node.name))}`] : [];
  const waits = [
    ...(pool.spec.paused ? ['The pool is paused'] : []),
    ...(haltOf(pool) ? ['The pool is halted'] : []),
    ...those((node) => node.cordoned && !node.cordonedByDrain, 'A cordoned node waits until it is uncordoned'),
    ...those((node) => node.degraded, 'A Degraded node waits until it is repaired'),
  ];
  const nodes = members.filter((node) => !cancel || node.rebootRequested).map((node) => node.name);
  return { pool: name, dryRun: !confirm, cancel, nodes, waits: cancel ? [] : waits };
}

function view({ pool, dryRun, cancel, nodes, waits }: Reboots, suggest: Suggest): string[] {
  if (nodes.length === 0) return [cancel ? 'No reboot is waiting.' : `mcp/${pool} has no nodes.`];
  const which = `${count(nodes.length, 'node')} of mcp/${pool}`;
  const will = dryRun ? 'would' : 'will';
  if (cancel) return [`${which} ${will} not be rebooted, unless that has begun: ${someOf(nodes)}`];
  return [
    `${which} ${will} be drained and rebooted once, as in an update: ${someOf(nodes)}`,
    ...waits,
    ...(dryRun ? [] : [`Follow it with: ${suggest.mcfg('wait', `mcp/${pool}`)}`]),
  ];
}

export async function reboot(text: string, options: RebootOptions): Promise<void> {
  const subject = parseSubject(text, ['mcp', 'node']);
  const result = await withCluster(options, async (client) => {
    const snapshot = snapshotOf(await clusterState(client));
    const planned = reboots(subject, snapshot, options);
    // A node that still waits for an earlier request would otherwise reboot twice.
    const names = planned.nodes.filter((name) => options.cancel || !snapshot.nodes.get(name)?.rebootRequested);
    if (options.confirm) await requestReboots(client, names, options.cancel ? null : new Date().toISOString());
    return planned;
  });
  printResult(options.output, result, (safe) => view(safe, suggestFor(options)));
  if (result.dryRun && result.nodes.length > 0) printMessages(['This was a dry run. Add --confirm to go ahead.']);
}
