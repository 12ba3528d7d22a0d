/** Settings that never reach a pool's nodes, because a config that merges later writes the same file. */
import type { MachineConfig } from '../api/machine-config.js';
import { ROLE_LABEL } from '../api/names.js';
import { groupBy } from '../lists.js';
import { compareText } from '../order.js';
import { pathsOf, textOf } from './files.js';
import { DROP_IN_FOLDER, KUBELET_CONF } from './kubelet/conf.js';
import { madeFrom } from './record.js';
import { listSome, type Origin, type Report } from './report.js';
import { settingsOf } from './settings.js';
import type { Workspace } from './workspace.js';

export const ONE_OBJECT = 'put the settings for a pool in one object';

const isDropIn = (path: string): boolean => path.startsWith(`${DROP_IN_FOLDER}/`);
const describe = (config: MachineConfig): string => listSome(madeFrom(config)) || 'a MachineConfig of your own';

/** One config's version of a file. It is read only if something asks. */
class Version {
  private read: { text: string; settings?: Map<string, string> } | undefined;

  constructor(
    readonly config: MachineConfig,
    readonly path: string,
  ) {}

  /** Without a key, or in a file that is not made of settings, the whole text. */
  valueFor(key: string | undefined): string | undefined {
    if (!this.read) {
      const text = textOf(this.config, this.path) ?? '';
      this.read = { text, settings: settingsOf(this.path, text) };
    }
    return key !== undefined && this.read.settings ? this.read.settings.get(key) : this.read.text;
  }
}

class PoolFiles {
  /** By path, in merge order. */
  private readonly versions: Map<string, Version[]>;
  /** Those that the nodes get, in the order in which the kubelet reads them. */
  private readonly dropIns: Version[];

  constructor(
    private readonly pool: string,
    sources: MachineConfig[],
    private readonly reports: Report[],
  ) {
    const versions = sources.flatMap((config) => pathsOf(config).map((path) => new Version(config, path)));
    this.versions = groupBy(versions, ({ path }) => path);
    const paths = [...this.versions.keys()].filter(isDropIn).sort(compareText);
    this.dropIns = paths.flatMap((path) => this.versions.get(path)?.at(-1) ?? []);
  }

  /** Warns both the object that loses a setting and the one of its kind that wins. */
  reportLosses(report: Report): void {
    const lost = new Map<Version, { mine: Version; origins: [Origin, ...Origin[]] }>();
    for (const origin of report.result.origins) {
      const { file, key } = origin;
      const versions = this.versions.get(file) ?? [];
      const mine = versions.findLast(({ config }) => report.result.configs.includes(config.metadata.name));
      // Drop-ins replace each other key by key.
      const winner = isDropIn(file)
        ? this.dropIns.findLast((each) => each.valueFor(key) !== undefined)
        : versions.at(-1);
      if (!mine || !winner || winner === mine || winner.valueFor(key) === mine.valueFor(key)) continue;
      if (!lost.get(winner)?.origins.push(origin)) lost.set(winner, { mine, origins: [origin] });
    }
    for (const [{ config, path }, { mine, origins }] of lost) {
      const keys = listSome(origins.map(({ key, field }) => key ?? field));
      const isInherited =
        mine.config.metadata.labels?.[ROLE_LABEL] !== this.pool && config.metadata.labels?.[ROLE_LABEL] === this.pool;
      const hint = isInherited ? 'repeat the setting for that pool' : ONE_OBJECT;
      const cause = `${config.metadata.name} (${describe(config)}) ${isDropIn(path) ? 'sets it too' : `replaces all of ${path}`}`;
      report.warn('hidden-setting', origins[0].field, `${keys} has no effect in the pool ${this.pool}: ${cause}`, hint);
      for (const other of this.reportsOf(config).filter(({ object }) => object.kind === report.object.kind)) {
        other.warn('hides-setting', undefined, `hides ${keys} of ${report.label} in the pool ${this.pool}`, hint);
      }
    }
  }

  /** Warns an object whose kubelet.conf replaces one made from an object that the input lacks. */
  reportUnseenLosses(): void {
    const writers = (this.versions.get(KUBELET_CONF) ?? []).map(({ config }) => config);
    const [winner, ...earlier] = writers.filter(({ metadata }) => metadata.name.startsWith('99-')).reverse();
    for (const config of earlier.filter((each) => this.reportsOf(each).length === 0)) {
      const message = `replaces all of ${KUBELET_CONF} from ${config.metadata.name} (${describe(config)}) in the pool ${this.pool}`;
      for (const report of this.reportsOf(winner)) report.warn('hides-setting', undefined, message, ONE_OBJECT);
    }
  }

  private reportsOf(config: MachineConfig | undefined): Report[] {
    return this.reports.filter(({ result }) => result.configs.includes(config?.metadata.name ?? ''));
  }
}

export function reportHidden(workspace: Workspace): void {
  const { pools, reports } = workspace;
  for (const pool of pools) {
    const files = new PoolFiles(pool.metadata.name, workspace.sourcesOf(pool), reports);
    for (const report of reports) if (report.state === 'Generated') files.reportLosses(report);
    files.reportUnseenLosses();
  }
}
