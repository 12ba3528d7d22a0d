import { CONTROLLER_CONFIG_NAME } from '../../shared/api/controller-config.js';
import { findCondition } from '../../shared/api/kubernetes.js';
import { Nodes, Pools } from '../../shared/api/resources.js';
import { summaryOf } from '../../shared/generators/status.js';
import { degradedPools, releaseToRender } from '../../shared/pool/upgrade-gate.js';
import { unavailableLimit } from '../../shared/rollout/budget.js';
import { byName } from '../cluster/state.js';
import { findRequired, notFound, subjectOf } from '../cluster/subject.js';
import { type NodeReport, nodeReports } from './node-report.js';
import { type PoolReport, poolReport } from './pool-report.js';
import { controllerProblem, heldUpgrade, nodesInNoPool, type Problem, type ReportContext } from './report.js';

export interface ClusterReport {
  pools: PoolReport[];
  nodesInNoPool: NodeReport[];
  /** Set while some of those are in no pool for want of a label. */
  inNoPool?: Problem;
  /** Objects such as KubeletConfigs that are not in force as written. */
  refused: Problem[];
  /** Set while the upgrade gate is closed. */
  upgrade?: Problem;
  /** Set while no controller is running. */
  controller?: Problem;
}

export interface SingleNodeReport extends NodeReport {
  target?: string;
  /** How many nodes of its pool cannot start until it, or another like it, is back in service. */
  holdsUp: number;
  /** Set while an upgrade waits for Degraded pools. */
  upgrade?: Problem;
  controller?: Problem;
}

function upgradeProblem({ state, suggest }: ReportContext): Problem | undefined {
  const condition = findCondition(state.controllerConfig, 'Upgradeable');
  if (condition?.status !== 'False') return undefined;
  const { held } = releaseToRender(state.controllerConfig, state.pools);
  const [pool] = degradedPools(state.pools);
  return {
    reason: held ? 'UpgradeHeld' : 'NotUpgradeable',
    severity: held ? 'Error' : 'Warning',
    message: condition.message ?? '',
    next: pool
      ? suggest.reading('status', `mcp/${pool.metadata.name}`)
      : suggest.kubectl('describe', 'controllerconfig', CONTROLLER_CONFIG_NAME),
  };
}

function refusedObjects({ snapshot, suggest }: ReportContext, pool?: string): Problem[] {
  return snapshot.generation.results.flatMap((result): Problem[] => {
    const subject = subjectOf(result.object);
    if (!subject || result.state !== 'Refused' || (pool && !result.pools.includes(pool))) return [];
    const name = `${subject.kind}/${subject.name}`;
    return [
      {
        reason: 'Refused',
        severity: 'Error',
        message: `${name}: ${summaryOf(result)}`,
        next: suggest.reading('status', name),
      },
    ];
  });
}

export function clusterReport(context: ReportContext): ClusterReport {
  const nodes = nodeReports(context);
  return {
    pools: context.state.pools.map((pool) => poolReport(pool, nodes, context)).sort(byName),
    nodesInNoPool: nodes.filter(({ pool }) => pool === undefined),
    inNoPool: nodesInNoPool(context),
    refused: refusedObjects(context),
    upgrade: upgradeProblem(context),
    controller: controllerProblem(context),
  };
}

/** The same shape as for the whole cluster. A node that this pool claims, but does not get, is its concern too. */
export function singlePoolReport(name: string, context: ReportContext): ClusterReport {
  const pool = findRequired(context.state.pools, Pools.kind, name);
  const nodes = nodeReports(context);
  return {
    pools: [poolReport(pool, nodes, context)],
    nodesInNoPool: nodes.filter(({ conflict }) => conflict?.includes(name)),
    refused: refusedObjects(context, name),
    upgrade: heldUpgrade(context),
    controller: controllerProblem(context),
  };
}

export function singleNodeReport(name: string, context: ReportContext): SingleNodeReport {
  const nodes = nodeReports(context);
  const node = nodes.find((each) => each.name === name);
  if (!node) throw notFound(Nodes.kind, name, context.state.nodes);
  const pool = context.state.pools.find(({ metadata }) => metadata.name === node.pool);
  if (!pool) return { ...node, holdsUp: 0 };

  const members = nodes.filter((each) => each.pool === node.pool);
  const down = members.filter(({ state }) => state !== 'Updated' && state !== 'Waiting');
  const fillsBudget = !pool.spec.paused && down.includes(node) && down.length >= unavailableLimit(pool, members.length);
  const holdsUp = fillsBudget ? members.filter(({ state }) => state === 'Waiting').length : 0;
  return {
    ...node,
    target: pool.spec.configuration?.name,
    holdsUp,
    upgrade: heldUpgrade(context),
    controller: controllerProblem(context),
  };
}
