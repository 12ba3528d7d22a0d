import { type Condition, findCondition } from '../../shared/api/kubernetes.js';
import { NAMESPACE } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { selectSources } from '../../shared/render/sources.js';
import { hasObserved, recordsVersions } from '../../shared/status/config-holding.js';
import { haltInForce, pinOf } from '../../shared/status/pool-holds.js';
import type { ProgressReason } from '../../shared/status/pool-reasons.js';
import type { Suggest } from '../cluster/suggest.js';
import type { NodeReport } from './node-report.js';
import type { Problem, ReportContext } from './problem.js';

const WAITS: ReadonlySet<string> = new Set<ProgressReason>([
  'Settling',
  'Soaking',
  'CanaryUnhealthy',
  'OutsideWindow',
  'NodesUnavailable',
  'TargetMissing',
]);

export interface PoolReport {
  name: string;
  state: 'Degraded' | 'Paused' | 'Updating' | 'Unavailable' | 'Updated';
  target: string;
  machineCount: number;
  updatedMachineCount: number;
  /** Those of the pool itself. Each node has its own. */
  problems: Problem[];
  conditions: Condition[];
  nodes: NodeReport[];
}

export const validateCommand = (suggest: Suggest): string =>
  `${suggest.kubectl('get', 'mc,mcp', '-o', 'yaml')} | mcfg validate -f -`;

export const controllerPodsCommand = (suggest: Suggest): string => suggest.kubectl('get', 'pods', '-n', NAMESPACE);

function nextForDegraded({ type, reason }: Condition, pool: string, suggest: Suggest): string {
  if (reason === 'PinnedConfigMissing') return suggest.reading('rollout', 'history', `mcp/${pool}`);
  const sourcesAtFault = type === 'RenderDegraded' && reason !== 'WriteRefused' && reason !== 'Irreconcilable';
  return sourcesAtFault ? validateCommand(suggest) : suggest.kubectl('describe', 'mcp', pool);
}

/** RenderDegraded, and those that upstream has for parts that mcfg lacks. The nodes speak for NodeDegraded. */
function degradedConditions(pool: MachineConfigPool, suggest: Suggest): Problem[] {
  return (pool.status?.conditions ?? [])
    .filter(({ type, status }) => status === 'True' && /.Degraded$/.test(type) && type !== 'NodeDegraded')
    .map((condition) => ({
      reason: condition.type,
      severity: condition.severity ?? 'Error',
      message: condition.message ?? '',
      next: nextForDegraded(condition, pool.metadata.name, suggest),
    }));
}

function holds(pool: MachineConfigPool, suggest: Suggest): Problem[] {
  const rollout = (verb: string): string => suggest.mcfg('rollout', verb, `mcp/${pool.metadata.name}`);
  const problems: Problem[] = [];
  const halt = haltInForce(pool);
  if (halt) {
    const back = halt.revertedTo ? `; its nodes were sent back to ${halt.revertedTo}` : '';
    const message = `${halt.config} failed on node ${halt.node}: ${halt.check}${back}`;
    problems.push({
      reason: 'Halted',
      severity: 'Error',
      message,
      next: suggest.reading('rollout', 'history', `mcp/${pool.metadata.name}`),
    });
  }
  if (pool.spec.paused) {
    problems.push({ reason: 'Paused', severity: 'Info', message: 'no node starts an update', next: rollout('resume') });
  }
  const pin = pinOf(pool);
  if (pin) {
    const message = `the target is held at ${pin}, whatever the sources say`;
    problems.push({ reason: 'Pinned', severity: 'Info', message, next: rollout('resume') });
  }
  return problems;
}

function staleness(pool: MachineConfigPool, { state, suggest }: ReportContext): Problem[] {
  const behind = (pool.status?.observedGeneration ?? 0) < (pool.metadata.generation ?? 0);
  // A dump need not hold the MachineConfigs.
  const canCompare = recordsVersions(pool) && state.configs.length > 0;
  if (!behind && !(canCompare && !hasObserved(pool, selectSources(pool, state.configs)))) return [];
  const message = 'the controller has not yet acted on the latest change; if that lasts, it is not running';
  return [{ reason: 'NotObserved', severity: 'Info', message, next: controllerPodsCommand(suggest) }];
}

/** What only the controller knows of why nodes wait. Its other reasons show on the nodes, or among the holds. */
function progress(pool: MachineConfigPool, nodes: NodeReport[], suggest: Suggest): Problem[] {
  const { reason = '', severity = 'Info', message = '' } = findCondition(pool, 'InProgress') ?? {};
  if (!WAITS.has(reason)) return [];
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
  const behind = problems.some(({ reason }) => reason === 'NotObserved');
  if (!behind && nodes.every(({ state }) => state === 'Updated')) return 'Updated';
  if (!behind && nodes.every((node) => isUpdated(node, pool))) return 'Unavailable';
  return pool.spec.paused ? 'Paused' : 'Updating';
}

/** Counted from the nodes, which stay true while the controller is down. */
export function poolReport(pool: MachineConfigPool, allNodes: NodeReport[], context: ReportContext): PoolReport {
  const { name } = pool.metadata;
  const target = pool.spec.configuration?.name ?? '';
  const nodes = allNodes.filter((node) => node.pool === name);
  const problems = [
    ...degradedConditions(pool, context.suggest),
    ...holds(pool, context.suggest),
    ...staleness(pool, context),
    ...progress(pool, nodes, context.suggest),
  ];
  return {
    name,
    state: stateOf(pool, problems, nodes),
    target,
    machineCount: nodes.length,
    updatedMachineCount: nodes.filter((node) => isUpdated(node, pool)).length,
    problems,
    conditions: pool.status?.conditions ?? [],
    nodes,
  };
}
