/** Where a config, an object that makes configs, or a pool's whole target has got to, with the command to run next. */
import { CONTROLLER_CONFIG_NAME } from '../../shared/api/controller-config.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { Pools } from '../../shared/api/resources.js';
import { describeDiagnostic } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { summaryOf, warningsOf } from '../../shared/generators/status.js';
import { findNamed } from '../../shared/pool/snapshot.js';
import { pinOf } from '../../shared/pool/state.js';
import { isRenderedConfig } from '../../shared/render/sources.js';
import { releaseOf } from '../../shared/status/config-holding.js';
import {
  type ConfigProgress,
  type Obstacle,
  type PoolProgress,
  progressOfConfig,
  progressOfPool,
  type TargetIsCurrent,
} from '../../shared/status/config-progress.js';
import { INSTALL_STATES, type NodeProgress } from '../../shared/status/config-progress-node.js';
import { byName } from '../cluster/state.js';
import type { Subject } from '../cluster/subject.js';
import { findRequired, findSubject } from '../cluster/subject.js';
import type { Suggest } from '../cluster/suggest.js';
import { nextFor } from './pool-report.js';
import {
  controllerPodsCommand,
  controllerProblem,
  nodesInNoPool,
  nodesNotInDump,
  type Problem,
  type ReportContext,
} from './report.js';

export interface ConfigReport extends Subject {
  exists: boolean;
  generation?: number;
  /** Every node's name, under its state. */
  nodes: Record<NodeProgress['state'], string[]>;
  /** What is wrong with the config itself. */
  problem?: Problem;
  pools: (Omit<PoolProgress, 'obstacle'> & { problem?: Problem })[];
  /** For an object that configs are generated from: what it made, and what is doubtful in it. */
  generated?: string[];
  warnings?: string[];
  inNoPool?: Problem;
  /** Set while no controller is running. */
  controller?: Problem;
}

function nextPast({ reason, node }: Obstacle, pool: MachineConfigPool, suggest: Suggest): string {
  if (reason === 'RenderFailed') return nextFor('RenderDegraded', pool, suggest);
  if (reason === 'NotRendered') return controllerPodsCommand(suggest);
  if (reason === 'Paused' || reason === 'Pinned') return nextFor(reason, pool, suggest);
  return suggest.reading('status', reason === 'NodeFailed' && node ? `node/${node}` : `mcp/${pool.metadata.name}`);
}

function reportOf(kind: string, { pools, ...progress }: ConfigProgress, context: ReportContext): ConfigReport {
  const all = pools.flatMap((pool) => pool.nodes).sort(byName);
  const namesIn = (wanted: string): string[] => [
    ...new Set(all.filter((node) => node.state === wanted).map((node) => node.name)),
  ];
  return {
    kind,
    ...progress,
    nodes: Object.fromEntries(INSTALL_STATES.map((each) => [each, namesIn(each)])) as ConfigReport['nodes'],
    pools: pools.sort(byName).map(({ obstacle, ...each }) => {
      const pool = findRequired(context.state.pools, Pools.kind, each.name);
      const problem = obstacle && {
        reason: obstacle.reason,
        severity: obstacle.severity,
        message: obstacle.message,
        next: nextPast(obstacle, pool, context.suggest),
      };
      const missing = problem?.severity === 'Error' ? undefined : nodesNotInDump(pool, context);
      return { ...each, nodes: each.nodes.sort(byName), problem: missing ?? problem };
    }),
    inNoPool: nodesInNoPool(context),
    controller: controllerProblem(context),
  };
}

function sourceReport(name: string, context: ReportContext, targetIsCurrent: TargetIsCurrent): ConfigReport {
  const { snapshot, suggest } = context;
  const config = findNamed(snapshot.configs, name);
  if (config && isRenderedConfig(config)) {
    throw new UserError(
      `${name} is a rendered config, not a source`,
      `See which nodes are on it with: ${suggest.reading('status')}`,
    );
  }
  const report = reportOf('mc', progressOfConfig(name, snapshot, targetIsCurrent), context);
  if (!config || report.pools.some((pool) => pool.selects)) return report;
  const message = "no pool selects it: its labels match no pool's machineConfigSelector";
  const next = suggest.kubectl('get', 'mc', name, '--show-labels');
  return { ...report, problem: { reason: 'Unselected', severity: 'Warning', message, next } };
}

/** A pool stands with the object as it does with the least advanced of the object's configs. */
function generatorReport(subject: Subject, context: ReportContext, targetIsCurrent: TargetIsCurrent): ConfigReport {
  const { snapshot, state, suggest } = context;
  const { kind, name } = subject;
  const object = findSubject(subject, state);
  const result = snapshot.generation.results.find((each) => each.object === object && each.state !== 'Deleted');
  if (!result) {
    // Nothing records which configs held a deleted object, so it is gone only where the whole pool is up to date.
    const behind = snapshot.pools
      .map((pool) => progressOfPool(pool, snapshot, targetIsCurrent))
      .filter(({ obstacle }) => obstacle);
    return reportOf(
      kind,
      { name, exists: false, pools: behind.map((pool) => ({ ...pool, selects: false, nodes: [] })) },
      context,
    );
  }
  const all = result.configs.flatMap((config) => progressOfConfig(config, snapshot, targetIsCurrent).pools);
  const leastAdvancedLast = all.sort((a, b) => Number(Boolean(a.obstacle)) - Number(Boolean(b.obstacle)));
  const pools = [...new Map(leastAdvancedLast.map((pool) => [pool.name, pool])).values()];
  const next = suggest.kubectl('get', kind, name, '-o', 'yaml');
  return {
    ...reportOf(kind, { name, exists: true, generation: result.object.metadata.generation, pools }, context),
    problem:
      result.state === 'Generated'
        ? undefined
        : { reason: result.state, severity: 'Error', message: summaryOf(result), next },
    generated: result.configs,
    warnings: warningsOf(result).map((warning) => describeDiagnostic({ ...warning, config: undefined })),
  };
}

/** Every pool is there once it is on a config of that release. */
function releaseReport(name: string, context: ReportContext, targetIsCurrent: TargetIsCurrent): ConfigReport {
  const { snapshot, suggest } = context;
  const pools = snapshot.pools.map((pool): PoolProgress => {
    const [progress, pin] = [progressOfPool(pool, snapshot, targetIsCurrent), pinOf(pool)];
    if (!pin || releaseOf(pool, pin, snapshot.configs) === name) return progress;
    const message = `the pool is pinned to ${pin}, which is of another release`;
    return { ...progress, obstacle: { reason: 'Pinned', severity: 'Error', message } };
  });
  const { version } = snapshot.release;
  if (version === name) return reportOf('release', { name, exists: true, pools }, context);
  const message = `the cluster's release is ${version || 'not named'}`;
  const next = suggest.kubectl('describe', 'controllerconfig', CONTROLLER_CONFIG_NAME);
  const problem: Problem = { reason: 'OtherRelease', severity: 'Info', message, next };
  return { ...reportOf('release', { name, exists: true, pools: [] }, context), problem };
}

export function configReport(
  { kind, name }: Subject,
  context: ReportContext,
  targetIsCurrent: TargetIsCurrent,
): ConfigReport {
  if (kind === 'mc') return sourceReport(name, context, targetIsCurrent);
  if (kind === 'release') return releaseReport(name, context, targetIsCurrent);
  if (kind !== 'mcp') return generatorReport({ kind, name }, context, targetIsCurrent);
  const pool = findNamed(context.snapshot.pools, name);
  const pools = pool ? [progressOfPool(pool, context.snapshot, targetIsCurrent)] : [];
  return reportOf(kind, { name, exists: pool !== undefined, generation: pool?.metadata.generation, pools }, context);
}
