/** A unit is enabled by links under /etc. The daemon makes them itself, so that they are steps like any other. */
import { posix } from 'node:path';
import { SYSTEMD_DIRECTORY } from '../../shared/disk/paths.js';
import type { Tree } from '../host/host.js';
import { IGNITION_PRESET } from '../paths.js';
import { filesAmong, namesFor } from './unit-files.js';

const PRESET_DIRECTORIES = ['/etc', '/usr/local/lib', '/usr/lib', '/lib'].map((top) => `${top}/systemd/system-preset`);

export function dependencyDirectories(tree: Tree, directory = SYSTEMD_DIRECTORY): string[] {
  const names = tree.list(directory).filter((name) => /\.(wants|requires|upholds)$/.test(name));
  return names.map((name) => `${directory}/${name}`);
}

/** Looks once, and then tells the links that enable a unit: its aliases, and its name among another's dependencies. */
export function enablingLinks(tree: Tree, directories = [SYSTEMD_DIRECTORY]): (unit: string) => string[] {
  const pathsIn = (directory: string): string[] => tree.list(directory).map((name) => `${directory}/${name}`);
  const byUnit = new Map<string, string[]>();
  const note = (unit: string, path: string): unknown => byUnit.get(unit)?.push(path) ?? byUnit.set(unit, [path]);
  for (const path of directories.flatMap((each) => dependencyDirectories(tree, each)).flatMap(pathsIn)) {
    for (const unit of namesFor(posix.basename(path))) note(unit, path);
  }
  for (const path of directories.includes(SYSTEMD_DIRECTORY) ? pathsIn(SYSTEMD_DIRECTORY) : []) {
    const unit = posix.basename(tree.stat(path)?.target ?? path);
    if (!namesFor(posix.basename(path)).includes(unit)) note(unit, path);
  }
  return (unit) => byUnit.get(unit)?.filter((path) => tree.stat(path)?.kind === 'link') ?? [];
}

export function globMatches(pattern: string, name: string): boolean {
  const source = pattern.replace(/[^\w*?]/g, '\\$&').replaceAll('?', '.');
  return new RegExp(`^${source.replace(/\*+/g, '.*')}$`).test(name);
}

/** Whether the first rule that matches a unit enables it. Undefined if none matches. */
export type Presets = (unit: string) => boolean | undefined;

function readPresets(tree: Tree, paths: string[]): Presets {
  const lines = paths.flatMap((path) => tree.read(path)?.toString().split('\n') ?? []);
  const rules = lines.map((line) => line.trim().split(/\s+/)).filter(([verb]) => /^(en|dis)able$/.test(verb ?? ''));
  return (unit) => {
    const rule = rules.find(
      ([, pattern = '', ...instances]) =>
        globMatches(pattern, unit) || instances.some((instance) => pattern.replace('@.', `@${instance}.`) === unit),
    );
    return rule && rule[0] === 'enable';
  };
}

/** The OS's own wishes. Ignition's file only repeats the node's first config, so it is left out. */
export function systemPresets(tree: Tree): Presets {
  const paths = filesAmong(tree, PRESET_DIRECTORIES, '.preset').filter((path) => path !== IGNITION_PRESET);
  return readPresets(tree, paths);
}

/** Ignition enables and disables through a preset file, which systemd turns into links at the first boot. */
export const ignitionPresets = (tree: Tree): Presets => readPresets(tree, [IGNITION_PRESET]);
