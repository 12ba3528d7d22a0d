import type { Release } from '../../shared/api/controller-config.js';
import { findCondition } from '../../shared/api/kubernetes.js';
import { ControllerConfigAnnotation } from '../../shared/api/names.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { checkConfigSet } from '../../shared/render/check-set.js';
import { isRenderedConfig, roleOf } from '../../shared/render/sources.js';
import { quorumPartner } from '../../shared/rollout/budget.js';
import { poolOfNode } from '../../shared/rollout/membership.js';
import { degradedPools, releaseToRender } from '../../shared/rollout/upgrade-gate.js';
import type { Input } from '../input/input.js';
import { applyChange } from '../input/overlay.js';
import { poolsOf, releaseOf } from '../input/pools.js';
import { locateAll } from '../input/report.js';
import { someOf } from '../output/text.js';
import type { Plan, PoolPlan } from './model.js';
import { DISRUPTION_LEVELS, disruptionOf } from './model.js';
import { planPool } from './pool-plan.js';
import { Baseline } from './sides.js';
import { targetOf } from './target.js';

export interface PlanOptions {
  delete?: string[];
  osImage?: string;
  showSecrets?: boolean;
  maxDisruption?: string;
}

function throughGate(
  cluster: Input,
  { controllerConfig, pools }: Input,
): { release: Release; heldUpgrade?: Plan['heldUpgrade'] } {
  const status = { ...controllerConfig?.status, acceptedRelease: cluster.controllerConfig && releaseOf(cluster) };
  const { release, held } = releaseToRender(controllerConfig && { ...controllerConfig, status }, pools);
  if (!held) return { release };
  const degraded = degradedPools(pools).map(({ metadata }) => metadata.name);
  const cause =
    degraded.length > 0
      ? `pool ${someOf(degraded)} is Degraded`
      : `Upgradeable is False (${findCondition(controllerConfig, 'Upgradeable')?.reason})`;
  const reason = `${cause}. Mend that, or set the annotation ${ControllerConfigAnnotation.forceUpgradeTo}=${held.version}.`;
  return { release, heldUpgrade: { from: release.version, to: held.version, reason } };
}

/** What is wrong with the change itself. Warnings about what the cluster already has are for `validate`. */
function checkChange(change: Input, after: Input): Diagnostic[] {
  const sources = change.configs.filter((config) => !isRenderedConfig(config));
  const names = new Set<string | undefined>(sources.map(({ metadata }) => metadata.name));
  return [
    ...change.diagnostics,
    ...sources.flatMap((config) => checkMachineConfig(config).map((found) => change.locate(found, config))),
    ...checkConfigSet(after.configs, poolsOf(after)).filter(
      ({ config, code }) => names.has(config) && code !== 'missing-source',
    ),
  ];
}

/** A custom pool that does just what worker does, and only for worker's configs. */
function withInheritance(pool: PoolPlan, worker: PoolPlan | undefined, configs: Input['configs']): PoolPlan {
  const owners = [...new Set(pool.changes.flatMap(({ setBy = [] }) => setBy))];
  const isWorkers = (name: string): boolean =>
    configs.some((config) => config.metadata.name === name && roleOf(config) === 'worker');
  const isAlike = pool !== worker && String(pool.causes) === String(worker?.causes);
  return isAlike && owners.length > 0 && owners.every(isWorkers) ? { ...pool, inherits: owners } : pool;
}

function wavesOf(pools: PoolPlan[]): number {
  const waves = new Map<string | undefined, number>(
    pools.map((pool) => [pool.name, pool.reboots > 0 ? pool.waves : 0]),
  );
  return Math.max(0, ...pools.map(({ name }) => (waves.get(name) ?? 0) + (waves.get(quorumPartner(name)) ?? 0)));
}

function overLimit(pools: PoolPlan[], limit: string | undefined, knowsNodes: boolean): Plan['overLimit'] {
  if (!limit) return undefined;
  const over = pools.filter(
    (pool) => (pool.nodes > 0 || !knowsNodes) && disruptionOf(pool) > DISRUPTION_LEVELS.indexOf(limit),
  );
  return over.length > 0 ? { limit, pools: over.map(({ name }) => name) } : undefined;
}

/** What applying `change` to `cluster` would do. It reads nothing and writes nothing. */
export function planChange(cluster: Input, change: Input, options: PlanOptions): Plan {
  const after = applyChange(cluster, change, { deletions: options.delete });
  const pools = poolsOf(after);
  if (pools.length === 0) throw new UserError('there is no pool, and no config with a role, to plan for');
  const { release, heldUpgrade } = throughGate(cluster, after);
  const situation = { ...options, cluster, after, release, baseline: new Baseline(cluster, options.osImage) };
  const memberships = after.nodes.map((node) => ({ node, ...poolOfNode(node, pools) }));

  const diagnostics = [...cluster.diagnostics, ...checkChange(change, after)];
  const planned = pools.map((pool) => {
    const target = targetOf(pool, situation);
    diagnostics.push(...target.diagnostics);
    return planPool(
      pool,
      memberships.flatMap((member) => (member.pool === pool ? member.node : [])),
      target,
      situation,
    );
  });
  const worker = planned.find(({ name }) => name === 'worker');
  const ordered = planned
    .map((pool) => withInheritance(pool, worker, [...cluster.configs, ...after.configs]))
    .sort((a, b) => b.nodes - a.nodes || (a.name < b.name ? -1 : 1));
  return {
    pools: ordered,
    reboots: ordered.reduce((sum, pool) => sum + pool.reboots, 0),
    waves: wavesOf(ordered),
    heldUpgrade,
    overLimit: overLimit(ordered, options.maxDisruption, after.nodes.length > 0),
    notes: memberships.flatMap(({ node, conflict }) =>
      conflict
        ? `${node.metadata.name} matches pools ${conflict.join(' and ')}, so it is in neither and is left alone`
        : [],
    ),
    diagnostics: locateAll(after, diagnostics),
  };
}
