import { NODE_SERVICES } from '../../../shared/disk/losses.js';
import { FORCE_FILE } from '../../../shared/disk/paths.js';
import { reboots } from '../../../shared/update/actions.js';
import type { UpdatePlan } from '../../../shared/update/model.js';
import { actionsFor, effectivePolicy } from '../../../shared/update/policy.js';
import { UpdateError } from '../../contract.js';
import { bootOf } from '../../os/boot.js';
import { isLoaded } from '../../os/systemd.js';
import { findUnitFile } from '../../os/unit-files.js';
import { activationOf, readState } from '../../records/state.js';
import type { Effect, Planning } from '../resource.js';
import { hasStandIn, isTakenAway, runServiceActions, serviceCommands, unitOf } from './actions.js';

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

/** A restart that is sure to fail. A removal is let through, so that a config can go after its service has. */
async function refuseMissingUnits({ node, draft, options }: Planning, plan: UpdatePlan): Promise<void> {
  if (!node.run || reboots(plan)) return;
  const policy = effectivePolicy(options.configuration?.nodeDisruptionPolicy);
  const neededFor = new Map<string, string>();
  for (const change of plan.changes.filter((each) => each.change !== 'removed')) {
    for (const unit of (actionsFor(policy, change) ?? []).flatMap((action) => unitOf(action) ?? [])) {
      neededFor.set(unit, change.unit ?? change.path);
    }
  }
  // A generator may make the unit from the update's files.
  const mayAppear = plan.actions.some(({ type }) => type === 'DaemonReload');
  for (const [unit, subject] of neededFor) {
    const file = findUnitFile(draft, unit);
    if (file?.masked === false || isTakenAway(draft, plan, unit) || hasStandIn(draft, unit)) continue;
    if (!file && (mayAppear || (await isLoaded(node.run, unit)))) continue;
    const message = `the disruption policy for ${subject} needs ${unit}, which ${file ? 'is masked on the node' : 'the node lacks'}`;
    throw new UpdateError('UnitNotFound', message, {
      hint: "Give it a policy that suits this OS, in the MachineConfiguration's spec.nodeDisruptionPolicy.",
    });
  }
}

/** Those whose file, drop-in or links change, whether a config declares them as units or as files. */
function unitsIn({ changes }: UpdatePlan): string[] {
  const inPath = (path: string): string | undefined =>
    /^\/etc\/systemd\/system\/([\w:.@\\-]+\.(?:service|socket|timer|path|mount))(?:$|\.d\/)/.exec(path)?.[1];
  return [...new Set(changes.flatMap(({ unit, path }) => unit ?? inPath(path) ?? []))];
}

export const services: Effect = {
  check: (planning, plan) => refuseStripping(planning).then(() => refuseMissingUnits(planning, plan)),
  activate: async ({ files, run }, { plan }) => run && runServiceActions(files, run, plan),
  record: (_, { plan }) => ({ changedUnits: unitsIn(plan) }),
  /** Services that were given the new files get the old ones back. One that still fails must not hold up the undo. */
  async undo({ files, run, log }, journal) {
    if (!run || activationOf(readState(files), journal)?.boot !== bootOf(files)) return;
    for (const argv of serviceCommands(files, journal.plan)) {
      const { exitCode } = await run(argv);
      if (exitCode !== 0) log.warn({ command: argv.join(' '), exitCode }, 'failed on the restored files too');
    }
  },
};
