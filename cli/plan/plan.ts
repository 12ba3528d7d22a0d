/** Evaluates the cluster before and after a change, with the controller's own pipeline. */
import { ControllerConfigAnnotation } from '../../shared/api/names.js';
import { type Diagnostic, isError } from '../../shared/diagnostic.js';
import { UserError } from '../../shared/errors.js';
import type { OsFamily } from '../../shared/known-files/model.js';
import { compareText } from '../../shared/order.js';
import { forecast } from '../../shared/pool/forecast.js';
import type { Snapshot } from '../../shared/pool/snapshot.js';
import { checkMachineConfig } from '../../shared/render/check.js';
import { checkConfigSet } from '../../shared/render/check-set.js';
import { isRenderedConfig, roleOf } from '../../shared/render/sources.js';
import { degradedPools, releaseToRender } from '../../shared/rollout/upgrade-gate.js';
import { disruptionOf } from '../../shared/update/compare.js';
import { DISRUPTION_LEVELS } from '../../shared/update/model.js';
import type { Operator } from '../../shared/upstream/operator.js';
import { suggestFor } from '../cluster/suggest.js';
import type { Input } from '../input/input.js';
import { applyChange } from '../input/overlay.js';
import { locateAll } from '../input/report.js';
import { NOT_READ } from '../input/unevaluated.js';
import type { ConnectionOptions } from '../options.js';
import { someOf } from '../output/text.js';
import { advisePolicy } from './advice.js';
import { type Evaluated, finishDrainedUpdates, type PoolTarget, snapshotAfter, targetAfter } from './after.js';
import { Before, startingPoint } from './before.js';
import { generatorDiagnostics } from './generated.js';
import type { Plan, PoolPlan, UnknownInput } from './model.js';
import { PoolPlanner } from './pool-plan.js';
import { findUnknown, type Inputs } from './unknown.js';

export interface PlanOptions extends ConnectionOptions {
  from?: string;
  delete?: string[];
  operator?: Operator;
  os?: OsFamily;
  osImage?: string;
  showSecrets?: boolean;
  show?: string[];
  output: string;
  maxDisruption?: string;
}

const BASE_ONLY =
  'No cluster was read, so this compares with the base alone, and knows no other config, policy or node';

function heldUpgrade({ controllerConfig, pools }: Snapshot): Plan['heldUpgrade'] {
  const { release, held } = releaseToRender(controllerConfig, pools);
  if (!held) return undefined;
  const degraded = degradedPools(pools).map(({ metadata }) => metadata.name);
  const cause = degraded.length > 0 ? `pool ${someOf(degraded)} is Degraded` : 'Upgradeable is False';
  const reason = `${cause}. Repair that, or set the annotation ${ControllerConfigAnnotation.forceUpgradeTo}=${held.version}.`;
  return { from: release.version, to: held.version, reason };
}

/** What is wrong with the change itself. Warnings about what the cluster already has are for `validate`. */
function checkChange({ change, base }: Inputs, applied: Input): Diagnostic[] {
  const sources = change.configs.filter((config) => !isRenderedConfig(config));
  const names = new Set<string | undefined>([...sources, ...change.pools].map(({ metadata }) => metadata.name));
  const ofBase = base?.diagnostics.filter(isError) ?? [];
  const hint = 'what could not be read of the base is not planned as deleted';
  return [
    ...change.diagnostics,
    ...ofBase.map((found): Diagnostic => ({ ...found, severity: 'warning', hint })),
    ...sources.flatMap((config) => checkMachineConfig(config).map((found) => change.locate(found, config))),
    ...checkConfigSet(applied.configs, applied.pools).filter(
      ({ config, code }) => names.has(config) && code !== 'missing-source',
    ),
  ];
}

/** Of the input that is not evaluated, only what changes is worth a warning. */
function withUnknown(diagnostics: Diagnostic[], unknown: UnknownInput[]): Diagnostic[] {
  const code = 'not-evaluated';
  return [
    ...diagnostics.filter((found) => ![code, NOT_READ].includes(found.code) || found.file === undefined),
    ...unknown.map(({ what, file, line }): Diagnostic => {
      return { severity: 'warning', code, message: `${what} may change nodes, but is not evaluated`, file, line };
    }),
  ];
}

/** A custom pool that does just what worker does, and only for worker's configs. */
function withInheritance(pool: PoolPlan, worker: PoolPlan | undefined, configs: Input['configs']): PoolPlan {
  const owners = [...new Set(pool.changes.flatMap(({ setBy = [] }) => setBy))];
  const isWorkers = (name: string): boolean =>
    configs.some((config) => config.metadata.name === name && roleOf(config) === 'worker');
  const isAlike =
    pool !== worker && !pool.actions.includes('Unknown') && String(pool.causes) === String(worker?.causes);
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

/** What applying a change would do. It reads nothing and writes nothing. */
export function planChange(inputs: Inputs, options: PlanOptions, now = new Date()): Plan {
  const { change, base } = inputs;
  const isBaseOnly = !inputs.cluster;
  const cluster = startingPoint(inputs);
  // Without any default, a config that stops overriding the OS image would seem to change nothing.
  const osImage = options.osImage ?? (isBaseOnly ? 'the-release/os-image' : undefined);
  const before = new Before(cluster, osImage);
  const knowsNodes = cluster.nodes.length > 0;
  const applied = applyChange(cluster, change, { deletions: options.delete, base });
  const after = snapshotAfter(knowsNodes ? applied : { ...applied, nodes: [] }, before, osImage);
  if (after.pools.length === 0) throw new UserError('there is no pool, and no config with a role, to plan for');

  const operator = options.operator ?? (before.isRunByUpstream ? 'either' : 'mcfg');
  const evaluated: Evaluated = { before, after, applied, operator, isBaseOnly, now };
  const targets = new Map(after.pools.map((pool) => [pool, targetAfter(pool, evaluated)]));
  const underWay = [...targets].flatMap(([pool, { target }]) =>
    finishDrainedUpdates(after, pool.metadata.name, target),
  );
  const rollout = forecast(after, now, (pool) => (targets.get(pool) as PoolTarget).target);
  // Upstream runs only where there are base configs.
  const hasBase = cluster.configs.some(({ metadata }) => /^01-.+-kubelet$/.test(metadata.name));
  const mayLackBase = isBaseOnly || (operator !== 'mcfg' && !hasBase);
  const generations = { before: before.snapshot.generation, after: after.generation, mayLackBase };
  const unknown = findUnknown(inputs, { before: cluster.pools, after: applied.pools }, generations);

  const { showSecrets, show, output } = options;
  const os = options.os ?? (operator === 'mcfg' ? undefined : 'coreos');
  const describe = { showSecrets, posted: output === 'markdown' ? { show } : undefined };
  const situation = { ...evaluated, rollout, unknown, knowsNodes, describe, os, suggest: suggestFor(options) };
  const planners = [...targets].map(([pool, target]) => new PoolPlanner(pool, target, situation));
  const planned = planners.map((planner) => planner.plan());
  const worker = planned.find(({ name }) => name === 'worker');
  const pools = planned
    .map((pool) => withInheritance(pool, worker, [...cluster.configs, ...applied.configs]))
    .sort((a, b) => b.nodes - a.nodes || compareText(a.name, b.name));
  const diagnostics = [
    ...cluster.diagnostics,
    ...checkChange(inputs, applied),
    ...generatorDiagnostics(generations, change, applied),
    ...[...targets.values()].flatMap((target) => target.diagnostics),
    ...planners.flatMap((planner) => planner.losses()),
  ];
  return {
    unknown,
    pools,
    reboots: pools.reduce((sum, pool) => sum + pool.reboots, 0),
    waves: rollout.waves.filter((wave) => wave.some((update) => planners.some((each) => each.reboots(update)))).length,
    heldUpgrade: heldUpgrade(after),
    overLimit: overLimit(pools, options.maxDisruption, knowsNodes),
    suggestedPolicy: advisePolicy(
      planners.flatMap((planner) => planner.avoidableReboots()),
      after.configuration,
    ),
    notes: [...(isBaseOnly ? [BASE_ONLY] : []), ...nodeNotes(after, underWay)],
    diagnostics: locateAll(applied, withUnknown(diagnostics, unknown)),
  };
}
