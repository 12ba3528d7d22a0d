/** KubeletConfigs and ContainerRuntimeConfigs: each selects pools, and has a config of its own in every one. */
import type { LabelSelector } from '../api/kubernetes.js';
import type { MachineConfig } from '../api/machine-config.js';
import { GROUP } from '../api/names.js';
import type { MachineConfigPool } from '../api/pool.js';
import { isEmptySelector, poolSelects } from '../api/selector.js';
import { digestOf, type Files } from './files.js';
import { INHERITED_KEY, type KubeletBases } from './kubelet/base.js';
import { BUILT_IN_LABEL, baseRoleOf, SUFFIX_ANNOTATION } from './objects.js';
import {
  type GeneratedRecord,
  madeFrom,
  olderName,
  parseGeneratedName,
  RECORD_ANNOTATION,
  recordOf,
} from './record.js';
import type { Report } from './report.js';
import type { Difference, Workspace } from './workspace.js';

export const SELECTOR = 'spec.machineConfigPoolSelector';
const MAX_SUFFIX = 9;
/** An object whose pool is not in the input is checked for this one, which has no configs. */
export const NO_POOL: MachineConfigPool = { metadata: { name: 'unknown' }, spec: {} };

/** One object, read. */
interface Selecting {
  report: Report;
  pools: MachineConfigPool[];
  /** The configs that it had. */
  owned: MachineConfig[];
  filesFor(pool: MachineConfigPool, suffix: string): Files | undefined;
}

/** Reads one object. `filesFor` gives its files in one pool. */
export type Reader = (
  report: Report,
  workspace: Workspace,
  bases: KubeletBases,
) => { selector?: LabelSelector; filesFor: Selecting['filesFor'] };

export function nameFor({ metadata }: MachineConfigPool, subject: string, suffix: string): string {
  return `99-${metadata.name}-generated-${subject}${suffix && `-${suffix}`}`;
}

/** A pool that was inferred from the roles of some files has no labels, and is taken to have the usual ones. */
function labelsOf(pool: MachineConfigPool): Record<string, string> | undefined {
  const { labels, uid, name } = pool.metadata;
  if (labels || uid) return labels;
  return { [`pools.operator.${GROUP}/${name}`]: '', ...(name === baseRoleOf(pool) && { [BUILT_IN_LABEL]: '' }) };
}

function selectPools(workspace: Workspace, selector: LabelSelector | undefined, report: Report): MachineConfigPool[] {
  const { pools } = workspace;
  const selected = pools.filter((pool) => poolSelects(selector, labelsOf(pool)));
  // A repository may hold custom pools, but rarely the built-in ones.
  const hasEveryPool =
    workspace.isListed('KubeletConfig') ||
    pools.some(({ metadata }) => metadata.name === 'worker' && (metadata.labels ?? metadata.uid));
  const hint =
    'it is matched against the labels of pools, such as pools.operator.machineconfiguration.openshift.io/worker: ""';
  for (const [index, { operator, values = [] }] of (selector?.matchExpressions ?? []).entries()) {
    if (operator && operator.endsWith('In') === values.length > 0) continue;
    const message = 'In and NotIn need values, and Exists and DoesNotExist take none';
    report.refuse('bad-selector', `${SELECTOR}.matchExpressions[${index}]`, message);
  }
  if (isEmptySelector(selector)) report.refuse('empty-selector', SELECTOR, 'is required, and must not be empty', hint);
  else if (selected.length === 0 && !hasEveryPool) {
    const message = 'it selects none of the pools in the input';
    report.stop('Unknown', 'no-base-config', message, "add the cluster's MachineConfigPools");
  } else if (selected.length === 0) {
    // Most likely a typing mistake. To take it as meant would remove the config, and reboot every node that had it.
    report.refuse('no-pool', SELECTOR, 'matches no pool', hint);
  }
  report.result.pools = (report.state === 'Unknown' ? pools : selected).map(({ metadata }) => metadata.name);
  return selected;
}

/** Whether upstream's operator had accepted the object as it is. Undefined if its status does not say. */
function wasAccepted({ object: { metadata, status } }: Report): boolean | undefined {
  if (metadata.generation === undefined || status?.observedGeneration === undefined) return undefined;
  const last = Array.isArray(status.conditions) ? status.conditions.at(-1) : undefined;
  return status.observedGeneration === metadata.generation && last?.type !== 'Failure';
}

/** The objects of one kind, whose configs share a series of suffixes. */
class Series {
  private readonly objects: Selecting[];

  constructor(
    private readonly workspace: Workspace,
    private readonly subject: string,
    reports: Report[],
    read: (report: Report) => ReturnType<Reader>,
  ) {
    const configs = this.configs();
    this.objects = reports.map((report) => {
      const { selector, filesFor } = read(report);
      const owned = configs.filter((config) => madeFrom(config).includes(report.label));
      const { annotations, finalizers } = report.object.metadata;
      const names = [...owned.map(({ metadata }) => metadata.name), ...(Array.isArray(finalizers) ? finalizers : [])];
      report.result.suffix = annotations?.[SUFFIX_ANNOTATION] ?? names.map(parseGeneratedName).find(Boolean)?.suffix;
      return { report, pools: selectPools(workspace, selector, report), owned, filesFor };
    });
  }

  generate(): void {
    for (const object of this.objects) {
      const { report, pools, owned, filesFor } = object;
      const suffix = pools.length > 0 ? this.suffixFor(object) : undefined;
      const drafts = pools.map((pool) => ({
        pool,
        name: olderName(owned, pool.metadata.name, this.subject) ?? nameFor(pool, this.subject, suffix ?? ''),
        files: filesFor(pool, suffix ?? ''),
      }));
      if (report.state === 'Unknown' && pools.length === 0) filesFor(NO_POOL, '');
      if (report.state !== 'Generated') continue;
      report.result.suffix = suffix;
      for (const { pool, name, files = {} } of drafts) {
        const tolerates = (differences: Difference[]): boolean => this.isUnchanged(report, differences);
        this.workspace.put({ name, pool, files, reports: [report], owner: report.object, tolerates });
      }
      for (const config of owned)
        if (!drafts.some(({ name }) => name === config.metadata.name)) this.retire(config, report);
    }
  }

  private configs(): MachineConfig[] {
    const isOurs = (name: string): boolean =>
      name.startsWith('99-') && parseGeneratedName(name)?.subject === this.subject;
    return [...this.workspace.configs.values()].filter(({ metadata }) => isOurs(metadata.name));
  }

  private suffixFor(object: Selecting): string | undefined {
    const { report, pools } = object;
    const path = `metadata.annotations.${SUFFIX_ANNOTATION}`;
    const given = report.result.suffix;
    if (given !== undefined) {
      const clash = this.clash(object, given);
      const hint = 'create this one again without the annotation';
      if (!/^\d{0,3}$/.test(given)) report.refuse('bad-suffix', path, 'must be a number, or empty');
      else if (clash) report.refuse('suffix-taken', path, `${clash} belongs to another object`, hint);
      return String(given);
    }
    // Upstream chooses the suffix by the first pool alone. mcfg does too, unless that would overwrite a config in another.
    const first = this.nextSuffix(object, pools.slice(0, 1));
    const suffix = this.clash(object, first) ? this.nextSuffix(object, pools) : first;
    if (Number(suffix) <= MAX_SUFFIX) return suffix;
    const message = `needs the suffix ${suffix}, and names end at ${MAX_SUFFIX}`;
    const hint = `move these settings into the ${report.object.kind} with the highest suffix`;
    return report.refuse('suffixes-run-out', undefined, message, hint);
  }

  private nextSuffix(object: Selecting, pools: MachineConfigPool[]): string {
    const position = this.objects.indexOf(object);
    const others = this.objects.filter(
      (other, index) =>
        (index < position || other.report.result.suffix !== undefined) &&
        other.pools.some((pool) => pools.includes(pool)),
    );
    const stored = this.configs().flatMap(({ metadata }) => parseGeneratedName(metadata.name) ?? []);
    const taken = [
      ...others.map(({ report }) => report.result.suffix),
      ...stored.filter((each) => pools.some(({ metadata }) => metadata.name === each.pool)).map(({ suffix }) => suffix),
    ];
    return taken.length === 0 ? '' : String(Math.max(...taken.map((suffix) => Number(suffix) || 0)) + 1);
  }

  /** The name of another object's config with this suffix. A config with no owner clashes unless this object asks for it. */
  private clash({ report, pools }: Selecting, suffix: string): string | undefined {
    return pools
      .map((pool) => nameFor(pool, this.subject, suffix))
      .find((name) => {
        const stored = this.workspace.configs.get(name);
        const owners = stored && madeFrom(stored);
        return owners && (owners.length > 0 ? !owners.includes(report.label) : report.result.suffix === undefined);
      });
  }

  /** Whether to keep a stale config of upstream's: its object has not changed since, and all that the object sets is in it. */
  private isUnchanged(report: Report, differences: Difference[]): boolean {
    const isOwn = ({ file, key }: Difference): boolean =>
      !key || report.result.origins.some((each) => each.file === file && each.key === key);
    if (differences.some(isOwn)) return false;
    const wasSeen = report.object.metadata.annotations?.[SUFFIX_ANNOTATION] !== undefined;
    return wasAccepted(report) ?? (wasSeen && differences.every(({ key = '' }) => INHERITED_KEY.test(key)));
  }

  /** Removes a config for a pool that the object does not select. One that upstream left stays until the object changes. */
  private retire(config: MachineConfig, report: Report): void {
    const { configs, pools } = this.workspace;
    const { name, annotations } = config.metadata;
    const pool = pools.find(({ metadata }) => metadata.name === parseGeneratedName(name)?.pool);
    if (!pool) return;
    const [record, digest] = [recordOf(config), digestOf([report.object.metadata.generation, report.result.pools])];
    if (!(record ? record.digest === digest : wasAccepted(report))) {
      configs.delete(name);
      return;
    }
    const message = `does not select the pool ${pool.metadata.name}, where ${name} was left behind`;
    report.warn('stale-config', SELECTOR, message, 'it goes with the next change to this object');
    if (record) return;
    const left: GeneratedRecord = { version: 1, objects: [report.label], pool: pool.metadata.uid, digest };
    configs.set(name, {
      ...config,
      metadata: { ...config.metadata, annotations: { ...annotations, [RECORD_ANNOTATION]: JSON.stringify(left) } },
    });
  }
}

/** `subject` is the last word of the configs' names. */
export function generateSelected(
  subject: string,
  read: Reader,
  reports: Report[],
  workspace: Workspace,
  bases: KubeletBases,
): void {
  new Series(workspace, subject, reports, (report) => read(report, workspace, bases)).generate();
}
