/** What the reports on nodes, pools and configs share. */
import type { Condition, Severity } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { type Snapshot, snapshotOf } from '../../shared/pool/snapshot.js';
import { degradedPools, releaseToRender } from '../../shared/pool/upgrade-gate.js';
import type { ClusterState } from '../cluster/live.js';
import type { SourceOptions } from '../cluster/state.js';
import { type Suggest, suggestFor } from '../cluster/suggest.js';
import { count, someOf } from '../output/text.js';

/** Something wrong, or something being waited for. */
export interface Problem {
  reason: string;
  severity: Severity;
  message: string;
  /** The command to run next. Only a wait that ends by itself has none. */
  next?: string;
}

export interface ReportContext {
  state: ClusterState;
  snapshot: Snapshot;
  suggest: Suggest;
  isDump: boolean;
  /** In epoch milliseconds. For a dump, the last time that it mentions. */
  now: number;
}

function timeOfDump({ nodes, pools }: ClusterState): number {
  const conditions: (Condition & { lastHeartbeatTime?: string })[] = [...nodes, ...pools].flatMap(
    ({ status }) => status?.conditions ?? [],
  );
  const times = conditions.flatMap(({ lastHeartbeatTime, lastTransitionTime }) => [
    lastHeartbeatTime,
    lastTransitionTime,
  ]);
  return times.reduce((latest, time) => Math.max(latest, Date.parse(time ?? '') || 0), 0);
}

export function contextOf(state: ClusterState, options: SourceOptions): ReportContext {
  const snapshot = snapshotOf(state);
  const stored = new Set(state.configs);
  // A generated config that the controller has yet to write is no version that any pool has on record.
  snapshot.configs = snapshot.configs.map((config) =>
    stored.has(config) ? config : { ...config, metadata: { ...config.metadata, uid: undefined } },
  );
  const isDump = options.from !== undefined;
  const now = isDump ? timeOfDump(state) : Date.now();
  return { state: { ...state, pools: snapshot.pools }, snapshot, suggest: suggestFor(options), isDump, now };
}

export const controllerPodsCommand = (suggest: Suggest): string =>
  suggest.kubectl('get', 'pods', '-A', '-l', 'k8s-app=machine-config-controller');

export function controllerProblem({ state: { noController }, suggest }: ReportContext): Problem | undefined {
  if (!noController) return undefined;
  const message = `no controller is running, so nothing renders or rolls out: ${noController}`;
  return { reason: 'NoController', severity: 'Warning', message, next: controllerPodsCommand(suggest) };
}

/** Set while the upgrade gate keeps a release waiting. */
export function heldUpgrade({ state, suggest }: Pick<ReportContext, 'state' | 'suggest'>): Problem | undefined {
  const { held, release } = releaseToRender(state.controllerConfig, state.pools);
  if (!held) return undefined;
  const degraded = degradedPools(state.pools).map(({ metadata }) => `mcp/${metadata.name}`);
  const cause = degraded.length > 0 ? ` by ${someOf(degraded)}` : '';
  const message = `the upgrade from ${release.version || 'the present release'} to ${held.version || 'the new one'} is held${cause}. It starts, on every node, as soon as no pool is Degraded`;
  return {
    reason: 'UpgradeHeld',
    severity: 'Warning',
    message,
    next: suggest.reading('status', ...degraded.slice(0, 1)),
  };
}

/** Windows nodes are in no pool by design. */
export function nodesInNoPool({ snapshot, suggest }: ReportContext): Problem | undefined {
  const isLinux = (name: string): boolean =>
    snapshot.nodes.object(name)?.metadata.labels?.['kubernetes.io/os'] !== 'windows';
  const nodes = snapshot.nodes.members(undefined).list();
  const names = nodes.filter(({ name, conflict }) => !conflict && isLinux(name)).map(({ name }) => name);
  if (!names[0] || snapshot.pools.length === 0) return undefined;
  const message = `no pool selects ${count(names.length, 'node')}, so no config reaches ${someOf(names)}`;
  const next = suggest.kubectl('label', 'node', names[0], 'node-role.kubernetes.io/worker=', '--overwrite');
  return { reason: 'NodeInNoPool', severity: 'Warning', message, next };
}

/** Set if the pool's own status counts nodes that the dump does not hold. */
export function nodesNotInDump({ metadata, status }: MachineConfigPool, context: ReportContext): Problem | undefined {
  const missing = (status?.machineCount ?? 0) - context.snapshot.nodes.members(metadata.name).size;
  if (!context.isDump || missing <= 0) return undefined;
  const message = `the dump lacks ${missing} of the pool's ${count(status?.machineCount ?? 0, 'node')}, so only the pool's own status speaks for them`;
  const next = context.suggest.kubectl('get', 'mc,mcp,nodes,controllerconfig,machineconfignodes', '-o', 'yaml');
  return { reason: 'NodesNotInDump', severity: 'Warning', message, next };
}
