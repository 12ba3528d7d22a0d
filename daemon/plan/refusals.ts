/** Updates that are refused for what they would do to the node, before anything is touched. */
import type { MachineConfigurationSpec, NodeDisruptionPolicy } from '../../shared/api/machine-configuration.js';
import { type Diagnostic, describeDiagnostic, isError } from '../../shared/diagnostic.js';
import { NODE_SERVICES } from '../../shared/disk/losses.js';
import type { Disk } from '../../shared/disk/model.js';
import { FORCE_FILE } from '../../shared/disk/paths.js';
import { refusalsOf } from '../../shared/disk/refusals.js';
import type { UpdatePlan } from '../../shared/update/model.js';
import { actionsFor, effectivePolicy } from '../../shared/update/policy.js';
import { checkReconcilable } from '../../shared/update/reconcilable.js';
import { type PrepareOptions, UpdateError } from '../contract.js';
import { hasStandIn, isLoaded, isTakenAway, reboots, unitOf } from '../os/services.js';
import { findUnitFile } from '../os/unit-files.js';
import { type KnownConfig, NO_CONFIG } from '../records/config.js';
import type { Planning } from './draft.js';

type Overrides = MachineConfigurationSpec['irreconcilableValidationOverrides'];

function check(from: KnownConfig, to: KnownConfig, overrides: Overrides): Diagnostic[] {
  // A node that was never managed has no FIPS setting to keep; its kernel is asked instead.
  const before = from === NO_CONFIG ? { ...from.config, spec: { fips: to.config.spec?.fips } } : from.config;
  const config = to.config.spec?.config ?? { ignition: { version: to.disk.specVersion } };
  return checkReconcilable(before, { ...to.config, spec: { ...to.config.spec, config } }, overrides);
}

/** Returns the warnings. */
export function refuseIrreconcilable(from: KnownConfig, to: KnownConfig, overrides: Overrides): string[] {
  if (from.bytes.equals(to.bytes)) return [];
  const found = check(from, to, overrides);
  const describe = (diagnostic: Diagnostic): string => describeDiagnostic({ ...diagnostic, config: undefined });
  const errors = found.filter(isError).map(describe);
  if (errors.length === 0) return found.map(describe);
  const subject = `can't reconcile config ${from.name || '(none)'} with ${to.name || '(unnamed)'}`;
  throw new UpdateError('Unreconcilable', `${subject}: ${errors.join('; ')}`);
}

export function refusal(reason: string, { message, hint }: { message: string; hint: string }): UpdateError {
  return new UpdateError(reason, message, { hint: `${hint.charAt(0).toUpperCase()}${hint.slice(1)}.` });
}

/** What a render refuses too. A config may have come from another controller, or from a file. */
export function refuseImpossible(disk: Disk): void {
  const [problem] = refusalsOf(disk);
  if (problem) throw refusal(problem.code === 'reserved-path' ? 'ReservedPath' : 'InvalidConfig', problem);
}

/** Without its kubelet or runtime, a node could never be told of the config that corrects this one. */
export async function refuseStripping(
  { node, draft, warnings }: Planning,
  target: string,
  { force, sourcesOf }: PrepareOptions,
): Promise<void> {
  for (const [service, units] of Object.entries(NODE_SERVICES)) {
    const unit = units.find((each) => findUnitFile(node.files, each)?.masked === false);
    if (!unit || units.some((each) => findUnitFile(draft, each))) continue;
    const loss = `${target} would leave the node with no ${service}: it takes away ${unit}, and the OS has none`;
    if (force || !node.run) {
      warnings.push(loss);
      continue;
    }
    const sources = (await sourcesOf?.(unit))?.join(', ');
    const cause = `${sources || 'The config that gave it'} is no longer in the pool's config; most likely the pool's machineConfigSelector leaves out the worker role, or has a typo`;
    throw new UpdateError('WouldStripNode', `${loss}. ${cause}`, {
      hint: `Correct the selector, or bring the config back. If the loss is meant, create ${FORCE_FILE} on the node.`,
    });
  }
}

/** A restart that is sure to fail. A removal is let through, so that a config can go after its service has. */
export async function refuseMissingUnits(
  { node, draft }: Planning,
  plan: UpdatePlan,
  userPolicy: NodeDisruptionPolicy | undefined,
): Promise<void> {
  if (!node.run || reboots(plan)) return;
  const policy = effectivePolicy(userPolicy);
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
