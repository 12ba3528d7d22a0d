/** The table of known files, as it applies to one node. */

import { type Disk, isSaid } from '../../../shared/disk/model.js';
import { knownFile } from '../../../shared/known-files/lookup.js';
import type { KnownFile } from '../../../shared/known-files/model.js';
import type { Change } from '../../../shared/update/model.js';
import type { Tree } from '../../host/host.js';
import { familyOf } from '../../os/packaged.js';
import { filesAmong } from '../../os/unit-files.js';
import { type Planning, policyFor } from '../resource.js';

export const knownOn = (tree: Tree, path: string): KnownFile | undefined =>
  knownFile(path) && knownFile(path, familyOf(tree));

export const textOf = (tree: Tree, path: string): string => tree.read(path)?.toString() ?? '';

/** A config's files of one kind. Of a file that it only edits, the lines that it adds. */
export function filesOfKind(
  tree: Tree,
  { entries, edits }: Disk,
  readBack: KnownFile['readBack'],
): Map<string, string> {
  const files = [...entries.values()].flatMap((entry) =>
    entry.kind === 'file' && isSaid(entry, 'contents') && knownOn(tree, entry.path)?.readBack === readBack
      ? [entry]
      : [],
  );
  const texts = new Map(files.map(({ path, contents }) => [path, contents.toString()]));
  for (const [path, some] of edits) {
    if (knownOn(tree, path)?.readBack === readBack)
      texts.set(path, some.map(({ block, line }) => block ?? line).join('\n'));
  }
  return texts;
}

/** The files of a directory such as sysctl.d, in the order in which systemd reads them. */
export function systemdFiles(tree: Tree, name: string): Map<string, string> {
  const directories = ['/etc', '/run', '/usr/local/lib', '/usr/lib', '/lib'].map((top) => `${top}/${name}`);
  return new Map(filesAmong(tree, directories, '.conf').map((path) => [path, textOf(tree, path)]));
}

export const appliesTo = (planning: Planning, change: Change): boolean =>
  policyFor(planning, change).some(({ type }) => type === 'Apply');
