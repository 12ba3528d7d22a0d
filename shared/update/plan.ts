import type { DisruptionAction, NodeDisruptionPolicy } from '../api/machine-configuration.js';
import type { Disk } from '../disk/model.js';
import { FORCE_FILE } from '../disk/paths.js';
import { combineActions, describeAction } from './actions.js';
import { diffDisks } from './diff.js';
import type { Change, ChangeKind, UpdatePlan } from './model.js';
import { actionsFor, effectivePolicy } from './policy.js';
import { REGISTRIES_CONF, registriesRisk } from './registries.js';

export interface PlanOptions {
  /** The user's policy. Upstream's defaults are added to it. */
  policy?: NodeDisruptionPolicy;
  force?: boolean;
  /** The cause of a reboot that is wanted whatever changes. */
  reboot?: string;
  /** Whether the node has booted with a path as the change leaves it, so that the change costs nothing. */
  isBooted?: (change: Change) => boolean;
  /** Drift to repair along the way. */
  extraChanges?: Change[];
}

/** What one change asks of the node, and why. */
interface Demand {
  actions: DisruptionAction[];
  cause: string;
  drain: boolean;
}

const REBOOT: DisruptionAction[] = [{ type: 'Reboot' }];

const OS_CAUSES: Partial<Record<ChangeKind, string>> = {
  osImage: 'the OS image changes',
  kernelType: 'the kernel type changes',
  kernelArguments: 'the kernel arguments change',
  extensions: 'the extensions change',
  fips: 'FIPS mode changes',
};

/** The same for two changes to one thing. */
export function identityOf({ kind, path, user }: Change): string {
  return `${kind} ${user} ${path}`;
}

/** Whether no policy can spare the node a reboot for this change. */
export function isOsChange({ kind }: Change): boolean {
  return kind in OS_CAUSES;
}

/** A node keeps its image when the config stops naming one, and reads the extensions image only for another change. */
function touchesNode({ kind, path, change }: Change): boolean {
  return !(kind === 'osImage' && change === 'removed') && path !== 'baseOSExtensionsContainerImage';
}

function subjectOf({ kind, path, unit, user }: Change): string {
  if (kind === 'package' || kind === 'user') return `the ${kind} ${user ?? path}`;
  if (kind !== 'sshKeys' && kind !== 'password') return unit ?? path;
  return `a change to the ${kind === 'password' ? kind : 'SSH keys'} of ${user ?? 'a user'}`;
}

function demandOf(change: Change, policy: NodeDisruptionPolicy, specialRisk: () => string | undefined): Demand {
  const osCause = OS_CAUSES[change.kind];
  if (osCause) return { actions: REBOOT, cause: osCause, drain: true };
  const actions = actionsFor(policy, change);
  if (!actions) return { actions: REBOOT, cause: `${subjectOf(change)} has no disruption policy`, drain: true };

  const risk = actions.some(({ type }) => type === 'Special') ? specialRisk() : undefined;
  if (risk) return { actions, cause: `${REGISTRIES_CONF} ${risk}, which needs a drain`, drain: true };
  const cause = `the policy for ${subjectOf(change)} is ${actions.map(describeAction).join(', ') || 'None'}`;
  return { actions, cause, drain: actions.some(({ type }) => type === 'Reboot' || type === 'Drain') };
}

function alreadyBooted({ path }: Change): Demand {
  return { actions: [{ type: 'None' }], cause: `the node booted with ${path} as it is`, drain: false };
}

function strengthOf({ actions, drain }: Demand): number {
  if (actions.some(({ type }) => type === 'Reboot')) return 3;
  if (drain) return 2;
  return actions.some(({ type }) => type !== 'None') ? 1 : 0;
}

/** The changes, and the least disruption that puts them in force. */
export function planUpdate(from: Disk, to: Disk, { extraChanges = [], ...options }: PlanOptions = {}): UpdatePlan {
  const declared = diffDisks(from, to).filter(touchesNode);
  const unique = new Map([...declared, ...extraChanges, ...declared].map((change) => [identityOf(change), change]));
  const changes = [...unique.values()];

  const specialRisk = (): string | undefined =>
    extraChanges.some(({ path }) => path === REGISTRIES_CONF) ? 'was edited on the node' : registriesRisk(from, to);
  return planChanges(changes, specialRisk, options);
}

/** The least disruption for a list of changes. `specialRisk` says why a change to registries.conf needs a drain. */
export function planChanges(
  changes: Change[],
  specialRisk: () => string | undefined,
  { policy, force, reboot, isBooted }: Omit<PlanOptions, 'extraChanges'>,
): UpdatePlan {
  const effective = effectivePolicy(policy);
  // OS settings lead the causes, as no policy can spare their reboot. Files come before units, as upstream has it.
  const rank = (change: Change): number => (isOsChange(change) ? 0 : change.user ? 3 : change.unit ? 2 : 1);
  const demands = changes
    .toSorted((a, b) => rank(a) - rank(b))
    .map((change) => (isBooted?.(change) ? alreadyBooted(change) : demandOf(change, effective, specialRisk)));
  if (reboot) demands.unshift({ actions: REBOOT, cause: reboot, drain: true });
  if (force) demands.unshift({ actions: REBOOT, cause: `${FORCE_FILE} exists`, drain: true });

  return {
    changes,
    actions: combineActions(demands.map(({ actions }) => actions)),
    drain: demands.some(({ drain }) => drain),
    causes: [...new Set(demands.toSorted((a, b) => strengthOf(b) - strengthOf(a)).map(({ cause }) => cause))],
  };
}
