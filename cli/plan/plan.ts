/** Evaluates the cluster before and after a change, with the controller's own pipeline. */

import { isDeepStrictEqual } from 'node:util';
import { ControllerConfigAnnotation } from '../../shared/api/names.js';
import type { MachineConfigPool } from '../../shared/api/pool.js';
import { UserError } from '../../shared/errors.js';
import type { OsFamily } from '../../shared/known-files/model.js';
import { compareText } from '../../shared/order.js';
import { hostsOf } from '../../shared/pipeline/check.js';
import { forecast, type PoolForecast, type Update } from '../../shared/pipeline/forecast.js';
import type { Target } from '../../shared/pipeline/target.js';
import { Memo } from '../../shared/pool/memo.js';
import type { Snapshot } from '../../shared/pool/snapshot.js';
import { degradedPools, releaseToRender } from '../../shared/pool/upgrade-gate.js';
import { BUILT_IN_ROLES, roleOf } from '../../shared/render/sources.js';
import { disruptionOf } from '../../shared/update/compare.js';
import { DISRUPTION_LEVELS } from '../../shared/update/model.js';
import type { Operator } from '../../shared/upstream/operator.js';
import { hasPolicies, policyRefusals } from '../../shared/upstream/releases.js';
import { suggestFor } from '../cluster/suggest.js';
import type { Input } from '../input/input.js';
import { applyChange } from '../input/overlay.js';
import { chooseNode, releaseOf } from '../input/pools.js';
import { locateAll } from '../input/report.js';
import type { ConnectionOptions } from '../options.js';
import { someOf } from '../output/text.js';
import { advisePolicy } from './advice.js';
import { type Evaluated, finishDrainedUpdates, type PoolTarget, snapshotAfter, targetAfter } from './after.js';
import { Before, isRunByUpstream, startingPoint } from './before.js';
import { planDigest } from './digest.js';
import { generatorDiagnostics } from './generated.js';
import type { Plan, PoolPlan } from './model.js';
import { countWaves, isReboot, PoolPlanner } from './pool-plan.js';
import { checkInput, introduced, warnOfUnknown } from './problems.js';
import { rebootingConfig } from './stand-ins.js';
import { findUnseen, type Inputs, type Unseen } from './unknown.js';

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
  accept?: string[];
  release?: string;
  node?: string;
  timeline?: boolean;
  start?: Date;
  /** In milliseconds. */
  nodeTime?: number;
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

/** A custom pool that does just what worker does, and only for worker's configs. */
function withInheritance(pool: PoolPlan, worker: PoolPlan | undefined, ofWorker: Set<string>): PoolPlan {
  const owners = [...new Set(pool.changes.flatMap(({ setBy = [] }) => setBy))];
  const isAlike =
    !BUILT_IN_ROLES.includes(pool.name) &&
    !pool.actions.includes('Unknown') &&
    String(pool.causes) === String(worker?.causes);
  return isAlike && owners.length > 0 && owners.every((name) => ofWorker.has(name))
    ? { ...pool, inherits: owners }
    : pool;
}

function verdictOn(
  pools: PoolPlan[],
  digest: string,
  options: PlanOptions,
  knowsNodes: boolean,
): Pick<Plan, 'overLimit' | 'accepted'> {
  const { maxDisruption: limit, accept } = options;
  const over = pools.filter(
    (pool) => limit && (pool.nodes > 0 || !knowsNodes) && disruptionOf(pool) > DISRUPTION_LEVELS.indexOf(limit),
  );
  if (!limit || over.length === 0) return {};
  const accepted = accept?.includes(digest);
  return accepted ? { accepted } : { accepted, overLimit: { limit, pools: over.map(({ name }) => name) } };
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

/** The cluster before and after the change, and what the flags and the cluster say to judge them by. */
function evaluateChange(inputs: Inputs, options: PlanOptions, now: Date): Evaluated & { cluster: Input } {
  const { change, base } = inputs;
  const isBaseOnly = !inputs.cluster;
  const operator = options.operator ?? (inputs.cluster && isRunByUpstream(inputs.cluster) ? 'either' : 'mcfg');
  // With no cluster, OpenShift is the worse case: a KubeletConfig reboots its nodes, and only restarts kubeadm's kubelet.
  const cluster = startingPoint(inputs, operator !== 'mcfg' || (isBaseOnly && options.os !== 'debian'));
  // Without any default, a config that stops overriding the OS image would seem to change nothing.
  const osImage = options.osImage ?? (isBaseOnly ? 'the-release/os-image' : undefined);
  const before = new Before(cluster, osImage);
  const applied = applyChange(cluster, change, { deletions: options.delete, base });
  const objects = cluster.nodes.length > 0 ? applied : { ...applied, nodes: [] };
  const after = snapshotAfter(objects, before, osImage, operator === 'upstream');
  if (after.pools.length === 0) throw new UserError('there is no pool, and no config with a role, to plan for');
  return { cluster, before, after, applied, operator, release: options.release ?? releaseOf(cluster), isBaseOnly, now };
}

/** The targets that the scheduler is stepped towards. A pool that some object will reboot gets one that reboots it. */
function rehearsedTargets(
  targets: Map<MachineConfigPool, PoolTarget>,
  unseen: Unseen[],
  evaluated: Evaluated,
): Map<MachineConfigPool, Target> {
  const rebooting = new Set(unseen.flatMap(({ effect, pools }) => (effect === 'Reboot' ? pools : [])));
  const { after } = evaluated;
  return new Map(
    [...targets].map(([pool, { target }]) => {
      const { name } = pool.metadata;
      if (!rebooting.has(name)) return [pool, target];
      const configs = [...after.configs, rebootingConfig(name)];
      return [pool, targetAfter(pool, { ...evaluated, after: { ...after, configs, memo: new Memo() } }).target];
    }),
  );
}

/** What applying a change would do. It reads nothing and writes nothing. */
export function planChange(inputs: Inputs, options: PlanOptions, now = options.start ?? new Date()): Plan {
  const { change, base } = inputs;
  const evaluated = evaluateChange(inputs, options, now);
  const { cluster, before, after, applied, operator, release, isBaseOnly } = evaluated;
  const knowsNodes = cluster.nodes.length > 0;
  const countsNodes = knowsNodes || cluster.pools.some(({ status }) => status?.machineCount !== undefined);
  if (options.timeline && !countsNodes) throw new UserError('--timeline needs the nodes: give a cluster or --from');
  const generations = { before: before.snapshot.generation, after: after.generation, isBaseOnly };
  const unseen = findUnseen(inputs, { before: cluster.pools, after: applied.pools }, generations);
  const unknown = unseen.flatMap(({ content, effect, ...shown }) => (effect ? [] : shown));

  const targets = new Map(after.pools.map((pool) => [pool, targetAfter(pool, evaluated)]));
  const rehearsed = rehearsedTargets(targets, unseen, evaluated);
  const underWay = [...rehearsed].flatMap(([pool, target]) => finishDrainedUpdates(after, pool.metadata.name, target));

  const { showSecrets, show, output, nodeTime, timeline } = options;
  const hostOf = hostsOf(after.nodes, options.os ?? (operator === 'mcfg' ? undefined : 'coreos'));
  const describe = { showSecrets, posted: output === 'markdown' ? { show } : undefined };
  const chosen = options.node ? chooseNode(applied, options.node) : undefined;
  const situation = {
    ...evaluated,
    node: chosen?.node,
    unseen,
    knowsNodes,
    describe,
    hostOf,
    suggest: suggestFor(options),
  };
  const planners = [...targets].map(
    ([pool, { side }]) => new PoolPlanner(pool, { target: rehearsed.get(pool) as Target, side }, situation),
  );
  const byName = new Map(planners.map((planner) => [planner.name, planner]));
  const stepping = {
    targetFor: (pool: MachineConfigPool): Target => rehearsed.get(pool) as Target,
    actionOf: (update: Update): string => (byName.get(update.pool) as PoolPlanner).actionOf(update),
    nodeTime,
  };
  const rollout = forecast(after, now, stepping);
  const planned = planners.map((planner) => planner.plan(rollout.pools.get(planner.name) as PoolForecast, options));
  // The counts take a blocked drain to be freed in the end. The timeline cannot say when.
  const blocked = new Set(timeline ? planned.flatMap((pool) => pool.blockedDrains.flatMap(({ nodes }) => nodes)) : []);
  const timed = blocked.size > 0 ? forecast(after, now, { ...stepping, blocked }) : rollout;
  const held = heldUpgrade(after);
  const worker = planned.find(({ name }) => name === 'worker');
  const ofWorker = new Set(
    [...cluster.configs, ...applied.configs].flatMap((config) =>
      roleOf(config) === 'worker' ? config.metadata.name : [],
    ),
  );
  const pools = planned
    .filter(({ name }) => !chosen || name === chosen.pool)
    .map((pool) => withInheritance(pool, worker, ofWorker))
    .sort((a, b) => b.nodes - a.nodes || compareText(a.name, b.name));
  const digest = planDigest([
    ...planners.flatMap((planner) => planner.facts()),
    ...unseen.map(({ content }) => content),
  ]);

  const ofPolicy = operator === 'mcfg' ? [] : policyRefusals(change.configuration, release);
  const found = locateAll(applied, [
    ...checkInput(change, applied, hostOf),
    ...generatorDiagnostics(generations, change, applied),
    ...ofPolicy.map((each) =>
      change.locate({ ...each, severity: operator === 'upstream' ? 'error' : 'warning' }, change.configuration),
    ),
    ...[...targets.values()].flatMap((target) => target.diagnostics),
    ...planners.flatMap((planner) => [...planner.losses(), ...planner.lackingValues()]),
    ...planners.flatMap((planner) => planner.skew(rollout.pools.get(planner.name) as PoolForecast)),
  ]);
  const old = base ? locateAll(cluster, [...checkInput(base, cluster, hostOf), ...generations.before.diagnostics]) : [];
  const reboots =
    operator === 'mcfg' || hasPolicies(release) ? planners.flatMap((planner) => planner.avoidableReboots()) : [];
  const [oldPolicy, newPolicy] = [cluster, applied].map(
    ({ configuration }) => configuration?.spec?.nodeDisruptionPolicy,
  );
  return {
    digest,
    unknown,
    pools,
    countsNodes,
    reboots: pools.reduce((sum, pool) => sum + pool.reboots, 0),
    waves: countWaves([...rollout.pools.values()].flatMap(({ turns }) => turns.filter(isReboot))),
    timeline: timeline ? { ...timed.timeline, ...(held && { end: null }) } : undefined,
    heldUpgrade: held,
    ...verdictOn(pools, digest, options, knowsNodes),
    suggestedPolicy: advisePolicy(reboots, after.configuration),
    notes: [
      ...(isDeepStrictEqual(oldPolicy, newPolicy)
        ? []
        : ['The disruption policy changes, which decides what later changes do too']),
      ...(isBaseOnly ? [BASE_ONLY] : []),
      ...nodeNotes(after, underWay),
    ],
    diagnostics: locateAll(applied, [...cluster.diagnostics, ...introduced(found, old), ...unknown.map(warnOfUnknown)]),
  };
}
