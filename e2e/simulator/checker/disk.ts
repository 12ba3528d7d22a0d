/** Compares real files with what a config declares, without the daemon's own validation. */

import { readFileSync, readlinkSync } from 'node:fs';
import type { MachineConfig } from '../../../shared/api/machine-config.js';
import { locate, readOnNode, statIfThere } from '../node-files.js';
import { type Declared, declaredBy, type Entry, UNIT_DIRECTORY } from './declared.js';

export interface NodeDisk {
  root: string;
  bootedKernelArguments: string[];
  bootedImage: string;
}

function entryDifference(root: string, path: string, entry: Entry): string | undefined {
  const file = locate(root, path, { followLast: entry.kind === 'directory' });
  const found = statIfThere(file);
  if (!found) return entry.kind === 'file' && entry.mayBeAbsent ? undefined : 'is missing';
  if (entry.kind === 'link') {
    const linked = entry.hard
      ? found.ino === statIfThere(locate(root, entry.target))?.ino
      : found.isSymbolicLink() && readlinkSync(file) === entry.target;
    return linked ? undefined : `is not a link to ${entry.target}`;
  }
  if (!(entry.kind === 'file' ? found.isFile() : found.isDirectory())) return `is not a ${entry.kind}`;
  if ((found.mode & 0o7777) !== entry.mode)
    return `has mode ${(found.mode & 0o7777).toString(8)}, not ${entry.mode.toString(8)}`;
  // Without root, a file of mode 0200 cannot be read back.
  const readable = process.getuid?.() === 0 || (entry.mode & 0o400) !== 0;
  return entry.kind === 'file' && readable && !readFileSync(file).equals(entry.contents)
    ? 'has other contents'
    : undefined;
}

function unitDifferences(root: string, declared: Declared): string[] {
  return [...declared.enabled].flatMap(([unit, enabled]) => {
    const file = declared.entries.get(`${UNIT_DIRECTORY}/${unit}`);
    const target = file?.kind === 'file' ? /^WantedBy=([\w.@-]+)\s*$/m.exec(file.contents.toString())?.[1] : undefined;
    if (!target || unit.includes('@')) return [];
    const link = statIfThere(locate(root, `${UNIT_DIRECTORY}/${target}.wants/${unit}`, { followLast: false }));
    return (link !== undefined) === enabled ? [] : `${unit} is not ${enabled ? 'enabled' : 'disabled'}`;
  });
}

function keyDifferences(root: string, { sshKeys }: Declared): string[] {
  const missing = sshKeys.filter(({ user, key }) => {
    const home = user === 'root' ? '/root' : `/home/${user}`;
    const files = ['authorized_keys.d/ignition', 'authorized_keys'].map((name) =>
      readOnNode(root, `${home}/.ssh/${name}`),
    );
    return !files.join('\n').includes(key);
  });
  return [...new Set(missing.map(({ user }) => `an SSH key of ${user} is missing`))];
}

function osDifferences(node: NodeDisk, { kernelArguments, image }: Declared, earlier: Declared[]): string[] {
  const isBooted = (argument: string): boolean => node.bootedKernelArguments.includes(argument);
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
function leftovers(root: string, { entries }: Declared, earlier: Declared[]): string[] {
  const stale = earlier
    .flatMap((config) => [...config.entries])
    .filter(([path, entry]) => entry.kind === 'file' && entry.contents.length > 0 && !entries.has(path))
    .filter(([path, entry]) => entryDifference(root, path, entry) === undefined);
  return [...new Set(stale.map(([path]) => `${path} is left from an earlier config`))];
}

function readable(config: MachineConfig): Declared | undefined {
  try {
    return declaredBy(config);
  } catch {
    return undefined;
  }
}

/** `others` are the configs that the node has been on, or was sent to. */
export function diskDifferences(node: NodeDisk, config: MachineConfig, others: MachineConfig[] = []): string[] {
  const expected = readable(config);
  if (!expected) return ['that config cannot be read'];
  const earlier = others.flatMap((other) => readable(other) ?? []);
  const entries = [...expected.entries].flatMap(([path, entry]) => {
    const difference = entryDifference(node.root, path, entry);
    return difference ? `${path} ${difference}` : [];
  });
  return [
    ...entries,
    ...unitDifferences(node.root, expected),
    ...keyDifferences(node.root, expected),
    ...osDifferences(node, expected, earlier),
    ...leftovers(node.root, expected, earlier),
  ];
}
