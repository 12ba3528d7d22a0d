/** Compares real files with what a config declares, without the daemon's own validation. */

import type { MachineConfig } from '../../../shared/api/machine-config.js';
import { type Declared, declaredBy, type Entry, UNIT_DIRECTORY } from './declared.js';

export interface Found {
  kind: Entry['kind'];
  mode: number;
  inode: number;
  /** A file's contents, unless they cannot be read, or a link's target. */
  data?: Buffer;
}

export interface NodeDisk {
  /** What is at a path. Links above it are followed, and one at it is not. */
  look(path: string): Found | undefined;
  bootedKernelArguments: string[];
  bootedImage: string;
}

function entryDifference({ look }: NodeDisk, path: string, entry: Entry): string | undefined {
  const found = look(entry.kind === 'directory' ? `${path}/.` : path);
  const original = entry.kind === 'link' && entry.hard ? look(entry.target) : undefined;
  if (!found) return entry.kind === 'file' && entry.mayBeAbsent ? undefined : 'is missing';
  if (entry.kind === 'link') {
    const linked = entry.hard
      ? found.inode === original?.inode
      : found.kind === 'link' && `${found.data}` === entry.target;
    return linked ? undefined : `is not a link to ${entry.target}`;
  }
  if (found.kind !== entry.kind) return `is not a ${entry.kind}`;
  if (found.mode !== entry.mode) return `has mode ${found.mode.toString(8)}, not ${entry.mode.toString(8)}`;
  return entry.kind === 'file' && found.data?.equals(entry.contents) === false ? 'has other contents' : undefined;
}

function unitDifferences({ look }: NodeDisk, declared: Declared): string[] {
  return [...declared.enabled].flatMap(([unit, enabled]) => {
    const file = declared.entries.get(`${UNIT_DIRECTORY}/${unit}`);
    const target = file?.kind === 'file' ? /^WantedBy=([\w.@-]+)\s*$/m.exec(file.contents.toString())?.[1] : undefined;
    if (!target || unit.includes('@')) return [];
    const link = look(`${UNIT_DIRECTORY}/${target}.wants/${unit}`);
    return (link !== undefined) === enabled ? [] : `${unit} is not ${enabled ? 'enabled' : 'disabled'}`;
  });
}

function keyDifferences({ look }: NodeDisk, { sshKeys }: Declared): string[] {
  const missing = sshKeys.filter(({ user, key }) => {
    const home = user === 'root' ? '/root' : `/home/${user}`;
    const files = ['authorized_keys.d/ignition', 'authorized_keys'].map((name) => look(`${home}/.ssh/${name}`)?.data);
    return !files.join('\n').includes(key);
  });
  return [...new Set(missing.map(({ user }) => `an SSH key of ${user} is missing`))];
}

/** The kernel drops an argument's double quotes, and a boot loader may move them. */
export function isBootedWith({ bootedKernelArguments }: NodeDisk, argument: string): boolean {
  return bootedKernelArguments.some((booted) => booted.replaceAll('"', '') === argument.replaceAll('"', ''));
}

function osDifferences(node: NodeDisk, { kernelArguments, image }: Declared, earlier: Declared[]): string[] {
  const isBooted = (argument: string): boolean => isBootedWith(node, argument);
  const dropped = new Set(
    earlier.flatMap((config) => config.kernelArguments).filter((argument) => !kernelArguments.includes(argument)),
  );
  return [
    ...kernelArguments.filter((argument) => !isBooted(argument)).map((argument) => `it did not boot with ${argument}`),
    ...[...dropped].filter(isBooted).map((argument) => `it still boots with ${argument}`),
    ...(image && image !== node.bootedImage ? [`it did not boot the image ${image}`] : []),
  ];
}

/** Files that an earlier config put there, and that should have gone with it. */
function leftovers(node: NodeDisk, { entries }: Declared, earlier: Declared[]): string[] {
  const stale = earlier
    .flatMap((config) => [...config.entries])
    .filter(([path, entry]) => entry.kind === 'file' && entry.contents.length > 0 && !entries.has(path))
    .filter(([path, entry]) => entryDifference(node, path, entry) === undefined);
  return [...new Set(stale.map(([path]) => `${path} is left from an earlier config`))];
}

function readable(config: MachineConfig, labels?: Record<string, string>): Declared | undefined {
  try {
    return declaredBy(config, labels);
  } catch {
    return undefined;
  }
}

/** `others` are the configs that the node has been on, or was sent to. */
export function diskDifferences(
  node: NodeDisk,
  config: MachineConfig,
  others: MachineConfig[] = [],
  labels?: Record<string, string>,
): string[] {
  const expected = readable(config, labels);
  if (!expected) return ['that config cannot be read'];
  const earlier = others.flatMap((other) => readable(other, labels) ?? []);
  const entries = [...expected.entries].flatMap(([path, entry]) => {
    const difference = entryDifference(node, path, entry);
    return difference ? `${path} ${difference}` : [];
  });
  return [
    ...entries,
    ...unitDifferences(node, expected),
    ...keyDifferences(node, expected),
    ...osDifferences(node, expected, earlier),
    ...leftovers(node, expected, earlier),
  ];
}

/** Every path that `diskDifferences` looks at for these configs, so that a remote disk can be read in one go. */
export function pathsToCompare(configs: MachineConfig[]): string[] {
  const paths = new Set<string>();
  const spy = { look: (path: string) => void paths.add(path), bootedKernelArguments: [], bootedImage: '' };
  for (const config of configs) diskDifferences(spy, config);
  return [...paths];
}
