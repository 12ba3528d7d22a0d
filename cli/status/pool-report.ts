import { type Condition, findCondition } from '../../shared/api/kubernetes.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { sourcesOf } from '../../shared/pool/sources.js';
import { haltOf, pinOf } from '../../shared/pool/state.js';
import { hasObserved, hasObservedRelease, recordsVersions, releaseOf } from '../../shared/status/config-holding.js';
import { WAIT_REASONS } from '../../shared/status/pool-reasons.js';
import { failureOf } from '../cluster/revisions.js';
import type { Suggest } from '../cluster/suggest.js';
import type { NodeReport } from './node-report.js';
import { groupBy } from './parts-view.js';
import { controllerPodsCommand, nodesNotInDump, type Problem, type ReportContext } from './report.js';

export interface PoolReport {
  name: string;
  state: 'Degraded' | 'Paused' | 'Updating' | 'Unavailable' | 'Updated';
  target: string;
  /** The release of the target, and how many nodes are on each release. */
  release?: string;
  releases: Record<string, number>;
  machineCount: number;
  updatedMachineCount: number;
  /** Those of the pool itself. Each node has its own. */
  problems: Problem[];
  conditions: Condition[];
  nodes: NodeReport[];
}

/** A command that shows what is wrong, or that releases the pool where that lets no failed config back in. */
export function nextFor(problem: string, pool: MachineConfigPool, suggest: Suggest): string {
  const { name } = pool.metadata;
  const history = suggest.reading('rollout', 'history', `mcp/${name}`);
  // Resume lifts a halt as well.
  if (problem === 'Paused') return haltOf(pool) ? history : suggest.mcfg('rollout', 'resume', `mcp/${name}`);
  if (problem === 'Pinned') {
    return failureOf(pool, pool.status?.revisions?.at(-1)?.name)
      ? history
      : suggest.mcfg('rollout', 'unpin', `mcp/${name}`);
  }
  const reason = problem === 'RenderDegraded' ? findCondition(pool, problem)?.reason : problem;
  const { cause, node } = pool.status?.halt ?? {};
  if (reason === 'Halted' && cause) return suggest.kubectl('describe', 'node', node ?? '');
  if (reason === 'Halted' || reason === 'PinnedConfigMissing') return history;
  // `plan` runs the controller's own steps, so it meets the same refusal, and shows it in full with its hint.
  const isAboutSources = problem === 'RenderDegraded' && reason !== 'WriteRefused';
  return isAboutSources ? suggest.reading('plan') : suggest.kubectl('describe', 'mcp', name);
}

/** RenderDegraded, SyncDegraded, and those that upstream has for parts that mcfg lacks. The nodes speak for NodeDegraded, if they are all known. */
function degradedConditions(pool: MachineConfigPool, suggest: Suggest, nodesKnown: boolean): Problem[] {
  return (pool.status?.conditions ?? [])
    .filter(
      ({ type, status }) => status === 'True' && /.Degraded$/.test(type) && !(nodesKnown && type === 'NodeDegraded'),
    )
    .map((condition) => ({
      reason: condition.type,
      severity: condition.severity ?? 'Error',
      message: condition.message ?? '',
      next: nextFor(condition.type, pool, suggest),
    }));
}

function holds(pool: MachineConfigPool, suggest: Suggest): Problem[] {
  const hold = (reason: string, severity: Problem['severity'], message: string): Problem[] => [
    { reason, severity, message, next: nextFor(reason, pool, suggest) },
  ];
  const [halt, pin] = [haltOf(pool), pinOf(pool)];
  const back = halt?.revertedTo ? `; its nodes were sent back to ${halt.revertedTo}` : '';
  const what = halt?.cause === 'Reboot' ? 'a reboot' : halt?.config;
  return [
    ...(halt ? hold('Halted', 'Error', `${what} failed on node ${halt.node}: ${halt.check}${back}`) : []),
    ...(pool.spec.paused ? hold('Paused', 'Info', 'no node starts an update') : []),
    ...(pin ? hold('Pinned', 'Info', `the target is held at ${pin}, whatever the sources say`) : []),
  ];
}

function staleness(pool: MachineConfigPool, { state, snapshot, suggest }: ReportContext): Problem[] {
  const behind = (pool.status?.observedGeneration ?? 0) < (pool.metadata.generation ?? 0);
  // A dump need not hold the MachineConfigs.
  const canCompare = recordsVersions(pool) && state.configs.length > 0;
  const hasSources = !canCompare || hasObserved(pool, sourcesOf(snapshot, pool));
  if (!behind && hasSources && hasObservedRelease(pool, snapshot)) return [];
  const message = 'the controller has not yet acted on the latest change';
  return [{ reason: 'NotObserved', severity: 'Info', message, next: controllerPodsCommand(suggest) }];
}

/** What only the controller knows of why nodes wait. Its other reasons show on the nodes, or among the holds. */
function progress(pool: MachineConfigPool, nodes: NodeReport[], suggest: Suggest): Problem[] {
  const { reason = '', severity = 'Info', message = '' } = findCondition(pool, 'InProgress') ?? {};
  if (!WAIT_REASONS.has(reason)) return [];
  if (severity === 'Info') return [{ reason, severity, message }];
  const culprit = nodes.find(({ state }) => state === 'Unavailable');
  const next = culprit
    ? suggest.reading('status', `node/${culprit.name}`)
    : suggest.kubectl('describe', 'mcp', pool.metadata.name);
  return [{ reason, severity, message, next }];
}

function isUpdated({ state, currentConfig }: NodeReport, { spec }: MachineConfigPool): boolean {
  return state === 'Updated' || (state === 'Unavailable' && currentConfig === spec.configuration?.name);
}

function stateOf(pool: MachineConfigPool, problems: Problem[], nodes: NodeReport[]): PoolReport['state'] {
  const broken = nodes.some(({ state }) => state === 'Failed' || state === 'Drifted');
  if (broken || problems.some(({ severity }) => severity === 'Error')) return 'Degraded';
  const has = (reason: string): boolean => problems.some((problem) => problem.reason === reason);
  if (has('NodesNotInDump') && findCondition(pool, 'Degraded')?.status === 'True') return 'Degraded';
  const behind = has('NotObserved') || (has('NodesNotInDump') && findCondition(pool, 'Updated')?.status !== 'True');
  if (!behind && nodes.every(({ state }) => state === 'Updated')) return 'Updated';
  if (!behind && nodes.every((node) => isUpdated(node, pool))) return 'Unavailable';
  return pool.spec.paused ? 'Paused' : 'Updating';
}

/** Counted from the nodes, which stay true while the controller is down. */
export function poolReport(pool: MachineConfigPool, allNodes: NodeReport[], context: ReportContext): PoolReport {
  const { name } = pool.metadata;
  const target = pool.spec.configuration?.name ?? '';
  const nodes = allNodes.filter((node) => node.pool === name);
  const missing = nodesNotInDump(pool, context);
  const releases = new Map<string, number>();
  for (const group of groupBy(nodes, ({ currentConfig }) => currentConfig)) {
    const release = releaseOf(pool, group[0].currentConfig, context.state.configs);
    if (release) releases.set(release, (releases.get(release) ?? 0) + group.length);
  }
  const problems = [
    ...(missing ? [missing] : []),
    ...degradedConditions(pool, context.suggest, !missing),
    ...holds(pool, context.suggest),
    ...staleness(pool, context),
    ...progress(pool, nodes, context.suggest),
  ];
  return {
    name,
    state: stateOf(pool, problems, nodes),
    target,
    release: releaseOf(pool, target, context.state.configs),
    releases: Object.fromEntries(releases),
    machineCount: (missing && pool.status?.machineCount) || nodes.length,
    updatedMachineCount: missing
      ? (pool.status?.updatedMachineCount ?? 0)
      : nodes.filter((node) => isUpdated(node, pool)).length,
    problems,
    conditions: pool.status?.conditions ?? [],
    nodes,
  };
}
