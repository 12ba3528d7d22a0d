import { NODE_SERVICES } from '../../../shared/disk/losses.js';
import { FORCE_FILE } from '../../../shared/disk/paths.js';
import { reboots } from '../../../shared/update/actions.js';
import type { Change, UpdatePlan } from '../../../shared/update/model.js';
import type { NodeContext } from '../../context.js';
import { UpdateError } from '../../contract.js';
import { isLoaded, showEach } from '../../os/systemd.js';
import { findUnitFile } from '../../os/unit-files.js';
import type { EffectRecords, Journal } from '../../records/journal.js';
import { changesOf, type Effect, type Planning, policyFor, wasActivated } from '../resource.js';
import { knownOn } from '../settings/known.js';
import { hasStandIn, isTakenAway, runEach, runServiceActions, serviceCommands, unitOf } from './actions.js';
import { troubledAmong } from './health.js';

/** Without its kubelet or runtime, a node could never be told of the config that corrects this one. */
async function refuseStripping({ node, draft, warnings, target, options }: Planning): Promise<void> {
  for (const [service, units] of Object.entries(NODE_SERVICES)) {
    const unit = units.find((each) => findUnitFile(node.files, each)?.masked === false);
    if (!unit || units.some((each) => findUnitFile(draft, each))) continue;
    const loss = `${target.name} would leave the node with no ${service}: it takes away ${unit}, and the OS has none`;
    if (options.force || !node.run) {
      warnings.push(loss);
      continue;
    }
    const sources = (await options.sourcesOf?.(unit))?.join(', ');
    const cause = `${sources || 'The config that gave it'} is no longer in the pool's config; most likely the pool's machineConfigSelector leaves out the worker role, or has a typo`;
    throw new UpdateError('WouldStripNode', `${loss}. ${cause}`, {
      hint: `Correct the selector, or bring the config back. If the loss is meant, create ${FORCE_FILE} on the node.`,
    });
  }
}

/** By the policy for a change, with Apply spelled out. */
function restartedFor(planning: Planning, change: Change): string[] {
  const actions = policyFor(planning, change).flatMap((action) =>
    action.type === 'Apply' ? (knownOn(planning.draft, change.path)?.effect?.actions ?? []) : action,
  );
  return actions.flatMap((action) => unitOf(action) ?? []);
}

/** A restart that is sure to fail. A removal is let through, so that a config can go after its service has. */
async function refuseMissingUnits(planning: Planning, plan: UpdatePlan): Promise<void> {
  const { node, draft } = planning;
  if (!node.run || reboots(plan) || planning.arriving.packages) return;
  const neededFor = new Map<string, string>();
  for (const change of plan.changes.filter((each) => each.change !== 'removed')) {
    for (const unit of restartedFor(planning, change)) {
      neededFor.set(unit, change.unit ?? change.path);
    }
  }
  // A generator may make a unit from the update's files, but none makes the kubelet's.
  const mayAppear = plan.actions.some(({ type }) => type === 'DaemonReload');
  for (const [unit, subject] of neededFor) {
    const file = findUnitFile(draft, unit);
    if (file?.masked === false || isTakenAway(draft, plan, unit) || hasStandIn(draft, unit)) continue;
    if (!file && ((mayAppear && unit !== 'kubelet.service') || (await isLoaded(node.run, unit)))) continue;
    const message = `the disruption policy for ${subject} needs ${unit}, which ${file ? 'is masked on the node' : 'the node lacks'}`;
    throw new UpdateError('UnitNotFound', message, {
      hint: "Give it a policy that suits this OS, in the MachineConfiguration's spec.nodeDisruptionPolicy.",
    });
  }
}

/** Those whose file, drop-in or links change, whether a config declares them as units or as files. */
function unitsIn(changes: Change[]): string[] {
  const inPath = (path: string): string | undefined =>
    /^\/etc\/systemd\/system\/([\w:.@\\-]+\.(?:service|socket|timer|path|mount))(?:$|\.d\/)/.exec(path)?.[1];
  return [...new Set(changes.flatMap(({ unit, path }) => unit ?? inPath(path) ?? []))];
}

/** A unit that is in trouble already is not this update's doing, unless the last update caused that and still stands. */
async function plan(planning: Planning): Promise<EffectRecords> {
  const { node, draft, to, state } = planning;
  if (!node.run) return {};
  const changes = changesOf(planning);
  const restarted = changes.flatMap((change) => restartedFor(planning, change));
  const links = await showEach(node.run, ['RequiredBy', 'BoundBy', 'ConsistsOf'], restarted);
  const linked = [...links.values()].flatMap(
    (unit) =>
      Object.values(unit)
        .join(' ')
        .match(/\S+\.service/g) ?? [],
  );
  const own = [...to.units].flatMap(([name, { enabled }]) => (enabled && findUnitFile(draft, name) ? name : []));
  const unproven = state.watchedUnits && !state.confirmed ? [...state.watchedUnits, ...(state.changedUnits ?? [])] : [];
  const candidates = [...new Set([...linked, ...own])];
  const troubled = new Set(await troubledAmong(node.run, candidates));
  const watched = candidates.filter((unit) => !troubled.has(unit) || unproven.includes(unit));
  const dependants = [...new Set(linked)].filter((unit) => watched.includes(unit));
  return { units: { watched: [...new Set([...restarted, ...watched])], dependants } };
}

/** systemd restarts only the dependants that are running, so one that an earlier restart broke would stay failed. */
async function revivals({ run }: NodeContext, { units }: Journal): Promise<string[][]> {
  const shown = run && units ? await showEach(run, ['ActiveState'], units.dependants) : [];
  return [...shown].flatMap(([unit, { ActiveState }]) =>
    ActiveState === 'failed' ? [['systemctl', 'start', '--no-block', '--', unit]] : [],
  );
}

export const services: Effect = {
  plan,
  check: (planning, plan) => refuseStripping(planning).then(() => refuseMissingUnits(planning, plan)),
  async activate(node, journal) {
    if (!node.run) return;
    await runServiceActions(node.files, node.run, journal.plan);
    await runEach(node, await revivals(node, journal));
  },
  record: (_, { plan, units }) => ({ changedUnits: unitsIn(plan.changes), watchedUnits: units?.watched }),
  /** Services that were given the new files get the old ones back. */
  async undo(node, journal) {
    if (!wasActivated(node, journal)) return;
    await runEach(node, serviceCommands(node.files, journal.plan));
    await runEach(node, await revivals(node, journal));
  },
};
