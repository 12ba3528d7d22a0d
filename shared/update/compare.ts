/**
 * What a node does to go from one config to another, with the policy and the sources behind each change: the answer of
 * both `plan` and `diff`. The result holds file contents, so it is never logged or stored.
 */
import type { MachineConfig } from '../api/machine-config.js';
import type { NodeDisruptionPolicy } from '../api/machine-configuration.js';
import type { Disk, DiskEntry } from '../disk/model.js';
import { readDisk } from '../disk/read.js';
import { KUBELET_CONF } from '../generators/kubelet/conf.js';
import { parseGeneratedName } from '../generators/record.js';
import { changedSettings, type SettingChange } from '../generators/settings.js';
import { groupBy, onlyIn } from '../lists.js';
import { waysBetween } from '../node/reach.js';
import type { Provenance } from '../render/provenance.js';
import type { Operator } from '../upstream/operator.js';
import { policyIn } from '../upstream/releases.js';
import { planUpstreamUpdate, REWRITTEN } from '../upstream/update.js';
import { describeAction } from './actions.js';
import { type DescribedChange, type DescribeOptions, describeChanges } from './describe.js';
import { diffDisks, OS_SETTINGS } from './diff.js';
import { type Change, DISRUPTION_LEVELS, type Disruption } from './model.js';
import { identityOf, isOsChange, planChanges, planUpdate } from './plan.js';
import { actionsFor, effectivePolicy, policyForPath } from './policy.js';
import { registriesRisk } from './registries.js';

/** One of the two configs. */
export interface Side {
  config: MachineConfig;
  provenance?: Pick<Provenance, 'explain' | 'ownerOf'>;
  /** Why `config` may not be what is, or will be, on the nodes. */
  doubt?: string;
  /** The dump hides even which paths the config has. */
  blind?: boolean;
}

export interface CompareOptions extends DescribeOptions {
  policy?: NodeDisruptionPolicy;
  /** Whose daemon to predict. `either` predicts mcfg's, and adds upstream's where that does more. */
  operator?: Operator | 'either';
  /** Of upstream, as `4.18`. By default, the newest. */
  release?: string;
  /** Whether an entry stands in for contents that were redacted. */
  isPlaceholder(entry: DiskEntry | undefined): boolean;
  /** Also lists what a node would not act on, and each path whose contents cannot be compared. */
  everyDifference?: boolean;
}

export interface Verdict {
  /** The policy's action types, or `["Unknown"]`. */
  actions: string[];
  /** The same, with their services: `Restart crio.service`. */
  steps: string[];
  /** Null when it is unknown. */
  drain: boolean | null;
  causes: string[];
}

export interface ExplainedChange extends Omit<DescribedChange, 'kind' | 'change'> {
  kind: string;
  change: Change['change'] | 'unknown';
  /** The configs that set it, or for a removal, that did. */
  setBy?: string[];
  /** The config whose `nodeSelector` limits it to some nodes. */
  group?: string;
  /** For a generated file, the same difference by its settings. */
  settings?: SettingChange[];
  /** What this change alone asks of the node. */
  steps?: string[];
  /** The entry of the disruption policy that says so: a path, a unit or `sshkey`. */
  policy?: { entry: string; isDefault: boolean };
  /** It reboots only because no disruption policy covers it. */
  lacksPolicy?: boolean;
}

export interface Comparison extends Verdict {
  /** Set when it reboots only for want of a disruption policy. */
  rebootIsAvoidable?: boolean;
  changes: ExplainedChange[];
  upstream?: Verdict;
}

const LEVEL_OF_ACTION: Record<string, string> = {
  Apply: 'Restart',
  DaemonReload: 'Reload',
  Special: 'Reload',
  Unknown: 'Reboot',
};

/** An index into DISRUPTION_LEVELS. What is unknown counts as the worst, and of two operators the worse counts. */
export function disruptionOf({ actions, drain, upstream }: Verdict & { upstream?: Verdict }): number {
  const names = drain ? [...actions, 'Drain'] : actions;
  const levels = names.map((name) => DISRUPTION_LEVELS.indexOf(LEVEL_OF_ACTION[name] ?? name));
  return Math.max(upstream ? disruptionOf(upstream) : 0, ...levels);
}

export const REDACTED = 'the dump is redacted';

/** `redacted` are those among `config` and its sources that have redacted parts. */
export function sideOf(config: MachineConfig, redacted: MachineConfig[]): Side {
  if (redacted.length === 0) return { config };
  return { config, doubt: REDACTED, blind: redacted.some(({ spec }) => !spec?.config) };
}

export function verdictOf({ actions, drain, causes }: Disruption): Verdict {
  return { actions: actions.map(({ type }) => type), steps: actions.map(describeAction), drain, causes };
}

/** A reboot that is certain stays certain. Anything milder could be hiding one. */
export function underDoubt(certain: Verdict, doubts: string[]): Verdict {
  if (certain.actions.includes('Reboot')) return certain;
  const causes = [...doubts.map((doubt) => `unknown: ${doubt}`), ...certain.causes];
  return { actions: ['Unknown'], steps: ['Unknown'], drain: certain.drain || null, causes };
}

type ReadSide = Side & { disk: Disk };

/** The items of a list that several configs add to, each with the config that gave it. */
function itemsOf({ path, user }: Change, { disk, provenance }: ReadSide): { value: string; setBy?: string }[] {
  const fields = provenance?.explain(path)?.fields ?? [];
  if (user) {
    const keys = disk.accounts.get(user)?.sshKeys ?? [];
    return keys.map((value, index) => ({ value, setBy: fields[index]?.setBy }));
  }
  const values = OS_SETTINGS.find((setting) => setting.path === path)?.values(disk.os) ?? [];
  const setters = groupBy(fields, ({ value }) => value);
  return values.map((value) => ({ value, setBy: setters.get(value)?.shift()?.setBy }));
}

/** The configs that set the items that a list gains or loses. */
function listOwners(change: Change, from: ReadSide, to: ReadSide): string[] {
  const [before, after] = [itemsOf(change, from), itemsOf(change, to)];
  const changed = [onlyIn(after, before, ({ value }) => value), onlyIn(before, after, ({ value }) => value)];
  return [...new Set(changed.flat().flatMap(({ setBy }) => setBy ?? []))];
}

function ownersOf(change: Change, from: ReadSide, to: ReadSide): string[] {
  const { kind, path, fields = [] } = change;
  if (kind === 'sshKeys' || path === 'kernelArguments' || path === 'extensions') return listOwners(change, from, to);
  const field = kind === 'unit' ? 'enabled' : fields[0];
  const owner = (change.change === 'removed' ? from : to).provenance?.ownerOf(
    kind === 'user' ? (change.user ?? '') : path,
    field,
  );
  return owner ? [owner] : [];
}

/** The entry of an effective policy that decides a change. */
function policyEntry(policy: NodeDisruptionPolicy, change: Change): string | undefined {
  if (change.user) return policy.sshkey?.actions?.length ? 'sshkey' : undefined;
  if (change.unit) return actionsFor(policy, change) && change.unit;
  const entry = policyForPath(policy, change.path);
  return entry && entry.actions === actionsFor(policy, change) ? entry.path : undefined;
}

function demandOf(change: Change, user: NodeDisruptionPolicy = {}): Partial<ExplainedChange> {
  if (isOsChange(change)) return { steps: ['Reboot'] };
  const effective = effectivePolicy(user);
  const [actions, entry] = [actionsFor(effective, change), policyEntry(effective, change)];
  if (!actions) return { steps: ['Reboot'], lacksPolicy: true };
  if (!entry) return { steps: actions.map(describeAction) };
  return { steps: actions.map(describeAction), policy: { entry, isDefault: entry !== policyEntry(user, change) } };
}

/** A file that a person wrote may have comments and keys that are no settings, so it is left to the line diff. */
function changedSettingsOf({ path, diff, withheld }: DescribedChange, sides: ReadSide[]): SettingChange[] | undefined {
  const isGenerated = ({ provenance }: ReadSide): boolean =>
    Boolean(parseGeneratedName(provenance?.ownerOf(path) ?? ''));
  if (!(diff || withheld) || (path !== KUBELET_CONF && !sides.some(isGenerated))) return undefined;
  const [before, after] = sides
    .map(({ disk }) => disk.entries.get(path))
    .map((entry) => (entry?.kind === 'file' ? entry.contents.toString() : undefined));
  const settings = changedSettings(path, before, after);
  return settings?.length ? settings : undefined;
}

function unknownChange({ kind, path }: Pick<Change, 'kind' | 'path'>, why: string): ExplainedChange {
  return { kind, path, change: 'unknown', details: [`unknown: ${why}`] };
}

function compareFor(from: ReadSide, to: ReadSide, options: CompareOptions): Comparison {
  const { operator, release, isPlaceholder, everyDifference } = options;
  const policy = operator === 'upstream' ? policyIn(options.policy, release) : options.policy;
  const update =
    operator === 'upstream'
      ? planUpstreamUpdate(from.config, to.config, options)
      : planUpdate(from.disk, to.disk, { policy });
  const doubt = from.doubt ?? to.doubt;
  const hasPlaceholder = (path: string): boolean =>
    [from, to].some(({ disk }) => isPlaceholder(disk.entries.get(path)));
  const whyUncertain = (change: Change): string | undefined => {
    if (!doubt || isOsChange(change)) return undefined;
    if (from.blind || to.blind) return 'what nodes have now is not in the dump';
    return change.change === 'modified' && hasPlaceholder(change.path) ? 'its contents are redacted' : undefined;
  };

  const acted = new Set(update.changes.map(identityOf));
  const inert = everyDifference ? diffDisks(from.disk, to.disk).filter((change) => !acted.has(identityOf(change))) : [];
  const listed = [...update.changes, ...inert];
  const changes = describeChanges(from.disk, to.disk, options, listed).map((change): ExplainedChange => {
    const setBy = ownersOf(change, from, to);
    const why = whyUncertain(change);
    if (why) return { ...unknownChange(change, why), setBy };
    return {
      ...change,
      ...(hasPlaceholder(change.path) ? { diff: undefined } : { settings: changedSettingsOf(change, [from, to]) }),
      ...(change.fields?.includes(REWRITTEN) && { details: ['only written in another way'] }),
      setBy,
      ...(acted.has(identityOf(change)) ? demandOf(change, policy) : { steps: ['None'] }),
    };
  });
  const verdictOn = (some: Change[]): Verdict =>
    verdictOf(planChanges(some, () => registriesRisk(from.disk, to.disk), { policy }));

  if (doubt) {
    const paths = new Set(listed.map(({ path }) => path));
    const incomparable = [...(everyDifference ? to.disk.entries.values() : [])]
      .filter((entry) => isPlaceholder(entry) && !paths.has(entry.path))
      .map((entry) => unknownChange(entry, 'its contents are redacted'));
    const certain = verdictOn(update.changes.filter((change) => !whyUncertain(change)));
    return { ...underDoubt(certain, [doubt]), changes: [...changes, ...incomparable] };
  }
  const verdict = verdictOf(update);
  const withPolicy = verdictOn(update.changes.filter((_, index) => !changes[index]?.lacksPolicy));
  const isAvoidable = verdict.actions.includes('Reboot') && !withPolicy.actions.includes('Reboot');
  return { ...verdict, ...(isAvoidable && { rebootIsAvoidable: true }), changes };
}

function compareResolved(fromSide: Side, toSide: Side, options: CompareOptions): Comparison {
  const read = (side: Side): ReadSide => ({ ...side, disk: readDisk(side.config) });
  const [from, to] = [read(fromSide), read(toSide)];
  const own = compareFor(from, to, options);
  const isWorst = disruptionOf(own) === DISRUPTION_LEVELS.length - 1;
  if (options.operator !== 'either' || isWorst || from.config === to.config) return own;
  const upstream = verdictOf(planUpstreamUpdate(from.config, to.config, options));
  const doesMore =
    disruptionOf(upstream) > disruptionOf(own) ||
    upstream.steps.some((step) => step !== 'None' && !own.steps.includes(step));
  return doesMore ? { ...own, upstream } : own;
}

/** Configs with groups are compared for each group that changes. The verdict is that of a node which is in them all. */
export function compareConfigs(from: Side, to: Side, options: CompareOptions): Comparison {
  const ways = waysBetween(from.config, to.config).map((way) => ({
    group: way.group,
    ...compareResolved({ ...from, config: way.from }, { ...to, config: way.to }, options),
  }));
  const { group: _, ...worst } = ways.toSorted((a, b) => disruptionOf(b) - disruptionOf(a))[0] as (typeof ways)[0];
  if (ways.length === 1) return worst;
  const common = new Set(ways[0]?.changes.map((change) => JSON.stringify(change)));
  const changes = ways.flatMap(({ group, changes }) =>
    changes
      .filter((change) => !group || !common.has(JSON.stringify(change)))
      .map((change) =>
        group ? { ...change, group, details: [`on the nodes of ${group}`, ...change.details] } : change,
      ),
  );
  const rebooting = ways.filter(({ actions }) => actions.includes('Reboot'));
  const rebootIsAvoidable = (rebooting.length > 0 && rebooting.every((way) => way.rebootIsAvoidable)) || undefined;
  const causes = [...new Set([worst, ...ways].flatMap((way) => way.causes))];
  const all = (list: 'actions' | 'steps'): string[] => {
    const items = [...new Set([worst, ...ways].flatMap((way) => way[list]))].filter((item) => item !== 'None');
    return disruptionOf(worst) === DISRUPTION_LEVELS.length - 1 || items.length === 0 ? worst[list] : items;
  };
  return { ...worst, actions: all('actions'), steps: all('steps'), causes, rebootIsAvoidable, changes };
}
