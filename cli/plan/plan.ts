/** Evaluates the cluster before and after a change, with the controller's own pipeline. */
import { ControllerConfigAnnotation } from '../../shared/api/names.js';
import type { Diagnostic } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import { compareText } from '../../shared/order.js';
import { forecast } from '../../shared/pool/forecast.js';
import type { Snapshot } from '../../shared/pool/snapshot.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { checkConfigSet } from '../../shared/render/check-set.js';
import { isRenderedConfig, roleOf } from '../../shared/render/sources.js';
import { degradedPools, releaseToRender } from '../../shared/rollout/upgrade-gate.js';
import { suggestFor } from '../cluster/suggest.js';
import type { Input } from '../input/input.js';
import { applyChange } from '../input/overlay.js';
import { poolsOf } from '../input/pools.js';
import { isPlaceholder } from '../input/redaction.js';
import { locateAll } from '../input/report.js';
import type { ConnectionOptions } from '../options.js';
import { someOf } from '../output/text.js';
import { finishDrainedUpdates, type PoolTarget, snapshotAfter, targetAfter } from './after.js';
import { Before } from './before.js';
import { DISRUPTION_LEVELS, disruptionOf, type Plan, type PoolPlan } from './model.js';
import { PoolPlanner } from './pool-plan.js';

export interface PlanOptions extends ConnectionOptions {
  from?: string;
  delete?: string[];
  osImage?: string;
  showSecrets?: boolean;
  maxDisruption?: string;
}

function heldUpgrade({ controllerConfig, pools }: Snapshot): Plan['heldUpgrade'] {
  const { release, held } = releaseToRender(controllerConfig, pools);
  if (!held) return undefined;
  const degraded = degradedPools(pools).map(({ metadata }) => metadata.name);
  const cause = degraded.length > 0 ? `pool ${someOf(degraded)} is Degraded` : 'Upgradeable is False';
  const reason = `${cause}. Repair that, or set the annotation ${ControllerConfigAnnotation.forceUpgradeTo}=${held.version}.`;
  return { from: release.version, to: held.version, reason };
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

function overLimit(pools: PoolPlan[], limit: string | undefined, knowsNodes: boolean): Plan['overLimit'] {
  if (!limit) return undefined;
  const over = pools.filter(
    (pool) => (pool.nodes > 0 || !knowsNodes) && disruptionOf(pool) > DISRUPTION_LEVELS.indexOf(limit),
  );
  return over.length > 0 ? { limit, pools: over.map(({ name }) => name) } : undefined;
}

function nodeNotes({ nodes }: Snapshot, underWay: string[]): string[] {
  const contested = nodes.all().filter(({ conflict }) => conflict);
  return [
    ...contested.map(
      ({ name, conflict }) => `${name} matches pools ${conflict?.join(' and ')}, so it is in neither and is left alone`,
    ),
    ...underWay.map((name) => `${name} is drained for an earlier update, which is taken to finish and is not counted`),
  ];
}

/** What applying `change` to `cluster` would do. It reads nothing and writes nothing. */
export function planChange(cluster: Input, change: Input, options: PlanOptions, now = new Date()): Plan {
  const applied = applyChange(cluster, change, { deletions: options.delete });
  const before = new Before(cluster, options.osImage);
  const after = snapshotAfter(applied, before, options.osImage);
  if (after.pools.length === 0) throw new UserError('there is no pool, and no config with a role, to plan for');
  const targets = new Map(after.pools.map((pool) => [pool, targetAfter(pool, { before, after, applied, now })]));
  const underWay = [...targets].flatMap(([pool, { target }]) =>
    finishDrainedUpdates(after, pool.metadata.name, target),
  );
  const rollout = forecast(after, now, (pool) => (targets.get(pool) as PoolTarget).target);

  const policy = after.configuration?.spec?.nodeDisruptionPolicy;
  const comparing = { policy, showSecrets: options.showSecrets, isPlaceholder };
  const situation = { before, after, applied, rollout, comparing, suggest: suggestFor(options) };
  const planners = [...targets].map(([pool, target]) => new PoolPlanner(pool, target, situation));
  const planned = planners.map((planner) => planner.plan());
  const worker = planned.find(({ name }) => name === 'worker');
  const pools = planned
    .map((pool) => withInheritance(pool, worker, [...cluster.configs, ...applied.configs]))
    .sort((a, b) => b.nodes - a.nodes || compareText(a.name, b.name));
  const ofTargets = [...targets.values()].flatMap(({ diagnostics }) => diagnostics);
  return {
    pools,
    reboots: pools.reduce((sum, pool) => sum + pool.reboots, 0),
    waves: rollout.waves.filter((wave) => wave.some((update) => planners.some((each) => each.reboots(update)))).length,
    heldUpgrade: heldUpgrade(after),
    overLimit: overLimit(pools, options.maxDisruption, applied.nodes.length > 0),
    notes: nodeNotes(after, underWay),
    diagnostics: locateAll(applied, [...cluster.diagnostics, ...checkChange(change, applied), ...ofTargets]),
  };
}
