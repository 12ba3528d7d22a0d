/** What nodes do to go from one config to another, by the daemon's own planner. */
import type { MachineConfig } from '../../shared/api/machine-config.js';
import type { NodeDisruptionPolicy } from '../../shared/api/machine-configuration.js';
import type { Disk } from '../../shared/disk/model.js';
import { readDisk } from '../../shared/disk/read.js';
import type { Provenance } from '../../shared/render/provenance.js';
import { describeAction } from '../../shared/update/actions.js';
import { describeChanges } from '../../shared/update/describe.js';
import type { Change, UpdatePlan } from '../../shared/update/model.js';
import { isOsChange, planUpdate } from '../../shared/update/plan.js';
import { actionsFor, effectivePolicy } from '../../shared/update/policy.js';
import { asUnknown, isPlaceholder } from '../input/redaction.js';
import type { Move, PlannedChange } from './model.js';

/** One end of a move. */
export interface Side {
  config: MachineConfig;
  provenance?: Provenance;
  /** Why `config` may not be what is, or will be, on the nodes. */
  doubt?: string;
  /** Not even which paths it has is known. */
  blind?: boolean;
}

export interface MoveOptions {
  policy?: NodeDisruptionPolicy;
  showSecrets?: boolean;
}

type Outcome = Omit<Move, 'from' | 'nodes'>;

const reboots = ({ actions }: Pick<UpdatePlan, 'actions'>): boolean => actions.some(({ type }) => type === 'Reboot');

/** The configs that give a list the items which it gains, or gave it those which it loses. */
function listOwners(list: string, from: Side, to: Side): string[] {
  const itemsOf = ({ provenance }: Side): string[] =>
    provenance?.explain(list)?.fields.map(({ setBy, value }) => `${setBy} ${value}`) ?? [];
  const [before, after] = [itemsOf(from), itemsOf(to)];
  const moved = [...after.filter((item) => !before.includes(item)), ...before.filter((item) => !after.includes(item))];
  return [...new Set(moved.map((item) => item.slice(0, item.indexOf(' '))))].filter(Boolean);
}

function ownersOf({ kind, path, change, fields = [] }: Change, from: Side, to: Side): string[] {
  if (kind === 'kernelArguments' || kind === 'extensions' || kind === 'sshKeys') return listOwners(path, from, to);
  const field = kind === 'unit' ? 'enabled' : fields[0];
  const owner = (change === 'removed' ? from : to).provenance?.ownerOf(path, field);
  return owner ? [owner] : [];
}

function outcomeOf(update: UpdatePlan, changes: PlannedChange[]): Outcome {
  const { actions, drain, causes } = update;
  return { actions: actions.map(({ type }) => type), steps: actions.map(describeAction), drain, causes, changes };
}

/** A reboot for a change that is certain stays certain. Anything milder could be hiding one. */
function underDoubt(doubt: string, certain: UpdatePlan, changes: PlannedChange[]): Outcome {
  if (reboots(certain)) return outcomeOf(certain, changes);
  return {
    actions: ['Unknown'],
    steps: ['Unknown'],
    drain: certain.drain || null,
    causes: [`unknown: ${doubt}`, ...certain.causes],
    changes,
  };
}

export function planMove(from: Side, to: Side, { policy, showSecrets }: MoveOptions): Outcome {
  const [before, after] = [readDisk(from.config), readDisk(to.config)] as [Disk, Disk];
  const update = planUpdate(before, after, { policy });
  const doubt = from.doubt ?? to.doubt;
  const hasPlaceholder = ({ path }: Change): boolean =>
    [before, after].some(({ entries }) => isPlaceholder(entries.get(path)));
  const isCertain = (change: Change): boolean =>
    !doubt ||
    isOsChange(change) ||
    !(from.blind || to.blind || (change.change === 'modified' && hasPlaceholder(change)));

  const effective = effectivePolicy(policy);
  const changes = describeChanges(before, after, { showSecrets }, update.changes).map((change): PlannedChange => {
    const setBy = ownersOf(change, from, to);
    if (!isCertain(change)) return { ...asUnknown(change, 'what nodes have now is not in the dump'), setBy };
    const lacksPolicy = !isOsChange(change) && !actionsFor(effective, change);
    return {
      ...change,
      ...(hasPlaceholder(change) && { diff: undefined }),
      setBy,
      ...(lacksPolicy && { lacksPolicy }),
    };
  });
  const planFor = (extraChanges: Change[]): UpdatePlan => planUpdate(after, after, { policy, extraChanges });
  if (doubt) return underDoubt(doubt, planFor(update.changes.filter(isCertain)), changes);
  const covered = update.changes.filter((_, index) => !changes[index]?.lacksPolicy);
  return {
    ...outcomeOf(update, changes),
    ...(reboots(update) && !reboots(planFor(covered)) && { rebootIsAvoidable: true }),
  };
}
