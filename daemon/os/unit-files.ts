/** Reads unit files as `systemctl enable` does. See systemd.unit(5), "[Install] Section Options". */
import { posix } from 'node:path';
import { MASK_TARGET, SYSTEMD_DIRECTORY } from '../../shared/disk/paths.js';
import { readUnitSettings } from '../../shared/disk/unit-loading.js';
import type { Tree } from '../host/host.js';

export const VENDOR_DIRECTORIES = ['/usr/local/lib/systemd/system', '/usr/lib/systemd/system', '/lib/systemd/system'];
const UNIT_DIRECTORIES = [SYSTEMD_DIRECTORY, ...VENDOR_DIRECTORIES];
const UNIT_NAME = /^([\w:.\\-]+)(?:@([\w:.\\@-]*))?(\.[a-z]+)$/;
const DEPENDENCY_DIRECTORIES = { WantedBy: 'wants', RequiredBy: 'requires', UpheldBy: 'upholds' };

export interface UnitFile {
  /** The unit's own name, which is not the one asked for if that was an alias. */
  name: string;
  path: string;
  masked: boolean;
}

export interface Installation {
  /** The links that enable the unit. Each leads to its file. */
  links: string[];
  also: string[];
}

function partsOf(name: string): { prefix: string; instance: string | undefined; suffix: string } {
  const [, prefix = name, instance, suffix = ''] = UNIT_NAME.exec(name) ?? [];
  return { prefix, instance, suffix };
}

const isTemplate = (name: string): boolean => partsOf(name).instance === '';
const withInstance = (name: string, instance: string): string => name.replace('@.', () => `@${instance}.`);

/** The name, and for an instance its template. */
export function namesFor(name: string): string[] {
  const { prefix, instance, suffix } = partsOf(name);
  return instance ? [name, `${prefix}@${suffix}`] : [name];
}

export function findUnitFile(tree: Tree, name: string, directories = UNIT_DIRECTORIES): UnitFile | undefined {
  for (const path of namesFor(name).flatMap((each) => directories.map((directory) => `${directory}/${each}`))) {
    const stat = tree.stat(path);
    if (stat?.kind === 'file') return { name, path, masked: stat.size === 0 };
    if (stat?.target === MASK_TARGET) return { name, path, masked: true };
    const real = stat && tree.resolve(path, true);
    if (!real || tree.stat(real)?.kind !== 'file') continue;
    const own = posix.basename(real);
    return { name: UNIT_NAME.test(own) && !isTemplate(own) ? own : name, path: real, masked: false };
  }
  return undefined;
}

export const isPackaged = (tree: Tree, name: string): boolean =>
  findUnitFile(tree, name, VENDOR_DIRECTORIES) !== undefined;

/** In the order in which systemd reads them: by file name, the first directory hiding the others. */
export function filesAmong(tree: Tree, directories: string[], suffix: string): string[] {
  const byName = new Map<string, string>();
  for (const directory of directories.toReversed()) {
    for (const name of tree.list(directory)) if (name.endsWith(suffix)) byName.set(name, `${directory}/${name}`);
  }
  return [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, path]) => path);
}

function expandSpecifiers(text: string, name: string): string {
  const { prefix, instance = '', suffix } = partsOf(name);
  const values: Record<string, string | undefined> = {
    n: name,
    N: name.slice(0, name.length - suffix.length),
    p: prefix,
    i: instance,
    j: prefix.split('-').at(-1),
  };
  return text.replace(/%(.)/g, (whole, letter: string) => values[letter] ?? whole);
}

export function installationOf(tree: Tree, unit: UnitFile): Installation {
  const dropinDirectories = namesFor(unit.name).flatMap((name) => UNIT_DIRECTORIES.map((each) => `${each}/${name}.d`));
  const paths = [unit.path, ...filesAmong(tree, dropinDirectories, '.conf')];
  const settings = readUnitSettings(paths.map((path) => tree.read(path)?.toString() ?? ''));
  const wordsOf = (key: string): string[] =>
    settings
      .get(`Install.${key}`)
      ?.join(' ')
      .match(/[^\s"']+/g) ?? [];
  const name = withInstance(unit.name, wordsOf('DefaultInstance').at(-1) ?? '');
  if (!UNIT_NAME.test(name)) return { links: [], also: [] };
  // Whatever is not a unit's name is dropped, so that a unit file cannot lead a link elsewhere.
  const unitsIn = (key: string): string[] =>
    wordsOf(key)
      .map((word) => expandSpecifiers(word, name))
      .filter((word) => UNIT_NAME.test(word));

  const dependencies = Object.entries(DEPENDENCY_DIRECTORIES).flatMap(([key, kind]) =>
    unitsIn(key)
      .filter((owner) => !isTemplate(name) || partsOf(owner).instance !== undefined)
      .map((owner) => `${owner}.${kind}/${name}`),
  );
  const aliases = unitsIn('Alias')
    .map((alias) => withInstance(alias, partsOf(unit.name).instance ?? ''))
    .filter((alias) => alias !== unit.name && partsOf(alias).suffix === partsOf(name).suffix);
  return { links: [...dependencies, ...aliases].map((link) => `${SYSTEMD_DIRECTORY}/${link}`), also: unitsIn('Also') };
}
