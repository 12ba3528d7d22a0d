/** Compares real files with what a config declares, without the daemon's own validation. */
import { readFileSync, readlinkSync } from 'node:fs';
import type { Disk, DiskEntry } from '../../../shared/disk/model.js';
import { SYSTEMD_DIRECTORY } from '../../../shared/disk/paths.js';
import { locate, readOnNode, statIfThere } from '../node-files.js';

export interface NodeDisk {
  root: string;
  bootedKernelArguments: string[];
  bootedImage: string;
}

function entryDifference(root: string, entry: DiskEntry): string | undefined {
  const file = locate(root, entry.path, { followLast: entry.kind === 'directory' });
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

function unitDifferences(root: string, { units, entries }: Disk): string[] {
  return [...units].flatMap(([unit, { enabled }]) => {
    const file = entries.get(`${SYSTEMD_DIRECTORY}/${unit}`);
    const target = file?.kind === 'file' ? /^WantedBy=([\w.@-]+)\s*$/m.exec(file.contents.toString())?.[1] : undefined;
    if (enabled === undefined || !target || unit.includes('@')) return [];
    const link = statIfThere(locate(root, `${SYSTEMD_DIRECTORY}/${target}.wants/${unit}`, { followLast: false }));
    return (link !== undefined) === enabled ? [] : `${unit} is not ${enabled ? 'enabled' : 'disabled'}`;
  });
}

function keyDifferences(root: string, { accounts }: Disk): string[] {
  return [...accounts].flatMap(([user, { sshKeys }]) => {
    const home = user === 'root' ? '/root' : `/home/${user}`;
    const text = ['authorized_keys.d/ignition', 'authorized_keys']
      .map((name) => readOnNode(root, `${home}/.ssh/${name}`))
      .join('\n');
    return sshKeys.every((key) => text.includes(key.trim())) ? [] : `an SSH key of ${user} is missing`;
  });
}

function osDifferences({ bootedKernelArguments, bootedImage }: NodeDisk, { os }: Disk, earlier: Disk[]): string[] {
  const dropped = earlier
    .flatMap((disk) => disk.os.kernelArguments)
    .filter((argument) => !os.kernelArguments.includes(argument));
  return [
    ...os.kernelArguments
      .filter((argument) => !bootedKernelArguments.includes(argument))
      .map((argument) => `it did not boot with ${argument}`),
    ...[...new Set(dropped)]
      .filter((argument) => bootedKernelArguments.includes(argument))
      .map((argument) => `it still boots with ${argument}`),
    ...(os.image && os.image !== bootedImage ? [`it did not boot the image ${os.image}`] : []),
  ];
}

/** Files that an earlier config put there, and that should have gone with it. */
function leftovers(root: string, { entries }: Disk, earlier: Disk[]): string[] {
  const stale = earlier
    .flatMap((disk) => [...disk.entries.values()])
    .filter((entry) => entry.kind === 'file' && entry.contents.length > 0 && !entries.has(entry.path))
    .filter((entry) => entryDifference(root, entry) === undefined);
  return [...new Set(stale.map(({ path }) => `${path} is left from an earlier config`))];
}

/** `earlier` are the other configs that the node has been on, or was sent to. */
export function diskDifferences(node: NodeDisk, expected: Disk, earlier: Disk[] = []): string[] {
  const entries = [...expected.entries.values()].flatMap((entry) => {
    const difference = entryDifference(node.root, entry);
    return difference ? `${entry.path} ${difference}` : [];
  });
  return [
    ...entries,
    ...unitDifferences(node.root, expected),
    ...keyDifferences(node.root, expected),
    ...osDifferences(node, expected, earlier),
    ...leftovers(node.root, expected, earlier),
  ];
}
