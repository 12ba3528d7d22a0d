/** Settings that never reach a pool's nodes, because a config that merges later writes the same file. */
import type { MachineConfig } from '../api/machine-config.js';
import { ROLE_LABEL } from '../api/names.js';
import { selectSources } from '../render/sources.js';
import { pathsOf, textOf } from './files.js';
import { DROP_IN_FOLDER, KUBELET_CONF } from './kubelet/conf.js';
import { madeFrom } from './record.js';
import { listSome, type Origin, type Report } from './report.js';
import { settingsOf } from './settings.js';
import type { Workspace } from './workspace.js';

export const describeConfig = (config: MachineConfig): string =>
  listSome(madeFrom(config)) || `MachineConfig/${config.metadata.name}`;

/** The config whose value the nodes get, and the file that holds it. Drop-ins replace each other key by key. */
function winnerOf(
  sources: MachineConfig[],
  { file, key = '' }: Origin,
  valueIn: (config: MachineConfig, file: string, key: string) => unknown,
): [MachineConfig, string] | undefined {
  if (!file.startsWith(DROP_IN_FOLDER)) {
    const last = sources.findLast((config) => pathsOf(config).includes(file));
    return last && [last, file];
  }
  const dropIns = sources.flatMap((config) => pathsOf(config).map((path): [MachineConfig, string] => [config, path]));
  return dropIns
    .filter(([config, path]) => path.startsWith(`${DROP_IN_FOLDER}/`) && valueIn(config, path, key) !== undefined)
    .sort(([, a], [, b]) => (a < b ? -1 : 1))
    .at(-1);
}

export function reportHidden({ pools, configs, reports }: Workspace): void {
  const read = new Map<string, Map<string, string> | string | undefined>();
  const valueIn = (config: MachineConfig, file: string, key?: string): string | undefined => {
    const id = `${config.metadata.name} ${file}`;
    if (!read.has(id)) {
      const text = textOf(config, file);
      read.set(id, (text !== undefined && settingsOf(file, text)) || text);
    }
    const contents = read.get(id);
    return contents instanceof Map && key !== undefined ? contents.get(key) : textOf(config, file);
  };
  const reportsOf = (config: MachineConfig): Report[] =>
    reports.filter(({ result }) => result.configs.includes(config.metadata.name));

  for (const pool of pools) {
    const sources = selectSources(pool, [...configs.values()]);
    const where = `in the pool ${pool.metadata.name}`;
    for (const report of reports.filter(({ state }) => state === 'Generated')) {
      const own = sources.filter(({ metadata }) => report.result.configs.includes(metadata.name));
      const lost = new Map<MachineConfig, Origin[]>();
      for (const origin of report.result.origins) {
        const mine = own.findLast((config) => pathsOf(config).includes(origin.file));
        const [winner, file = ''] = (mine && winnerOf(sources, origin, valueIn)) ?? [];
        if (
          !mine ||
          !winner ||
          winner === mine ||
          valueIn(mine, origin.file, origin.key) === valueIn(winner, file, origin.key)
        )
          continue;
        lost.set(winner, [...(lost.get(winner) ?? []), origin]);
      }
      for (const [winner, origins] of lost) {
        const [{ file, field } = { file: '', field: '' }] = origins;
        const keys = listSome(origins.map((origin) => origin.key ?? origin.field));
        const isOwnPool = own.some(({ metadata }) => metadata.labels?.[ROLE_LABEL] === pool.metadata.name);
        const hint = isOwnPool
          ? 'put the settings for a pool in one object'
          : `a custom pool needs a ${report.object.kind} of its own`;
        const cause = file.startsWith(DROP_IN_FOLDER) ? 'sets it too' : `replaces all of ${file}`;
        report.warn(
          'hidden-setting',
          field,
          `${keys} has no effect ${where}: ${winner.metadata.name} (${describeConfig(winner)}) ${cause}`,
          hint,
        );
        for (const other of reportsOf(winner).filter(({ object }) => object.kind === report.object.kind)) {
          other.warn('hides-setting', undefined, `hides ${keys} of ${report.label} ${where}`, hint);
        }
      }
    }
    // An object that the input lacks has no origins to compare, but its whole file is replaced all the same.
    const writers = sources.filter(
      (config) => config.metadata.name.startsWith('99-') && pathsOf(config).includes(KUBELET_CONF),
    );
    const [winner, ...earlier] = writers.toReversed();
    for (const config of earlier.filter((each) => reportsOf(each).length === 0)) {
      for (const report of winner ? reportsOf(winner) : []) {
        report.warn(
          'hides-setting',
          undefined,
          `replaces all of ${KUBELET_CONF} from ${describeConfig(config)} ${where}`,
          'put the settings for a pool in one object',
        );
      }
    }
  }
}
