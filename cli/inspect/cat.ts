import { posix } from 'node:path';
import type { Disk, DiskEntry } from '../../shared/disk/model.js';
import { MASK_TARGET, SYSTEMD_DIRECTORY, sshKeysPath } from '../../shared/disk/paths.js';
import { readDisk } from '../../shared/disk/read.js';
import { Exit } from '../../shared/exit.js';
import { inputsFor } from '../../shared/node/inputs.js';
import { previewFor } from '../../shared/node/resolve.js';
import { chooseNode, refuseRedacted } from '../input/pools.js';
import { isPlaceholder } from '../input/redaction.js';
import { printMessages } from '../output/print.js';
import { printable } from '../output/text.js';
import { readObjects, type SubjectOptions, subjectOfInput } from './subject.js';

const MAX_LINKS = 40;

/** Follows links for as long as the config also holds their targets. */
function entryAt({ entries }: Disk, path: string): DiskEntry | undefined {
  let entry = entries.get(path);
  for (let followed = 0; entry?.kind === 'link' && followed < MAX_LINKS; followed++) {
    entry = entries.get(posix.resolve(posix.dirname(entry.path), entry.target)) ?? entry;
  }
  return entry;
}

function keysAt({ accounts }: Disk, path: string): Buffer | undefined {
  const keys = [...accounts].find(([user]) => sshKeysPath(user) === path)?.[1].sshKeys ?? [];
  return keys.length > 0 ? Buffer.from(keys.map((key) => `${key}\n`).join('')) : undefined;
}

function whyNoBytes(path: string, entry: DiskEntry | undefined): string {
  if (!entry) return `No config sets the contents of ${path}.`;
  if (entry.kind !== 'link') return `${path} is a directory.`;
  return entry.unit && entry.target === MASK_TARGET
    ? `${entry.unit} is masked.`
    : `${path} is a link to ${entry.target}.`;
}

/** `target` is a path, or a unit or drop-in named as it is under the systemd directory. */
export async function cat(target: string, options: SubjectOptions): Promise<void> {
  const input = await readObjects(options, { mayBeRedacted: false });
  const chosen = input && options.node ? chooseNode(input, options.node) : undefined;
  const subject = input && subjectOfInput(input, { ...options, pool: options.pool ?? chosen?.pool });
  if (!subject) return;
  const { config } = subject;
  const disk = readDisk(chosen ? previewFor(config, inputsFor(config, chosen.node)) : config);
  const path = posix.resolve(SYSTEMD_DIRECTORY, target);
  const entry = entryAt(disk, path);
  const bytes = entry?.kind === 'file' ? entry.contents : keysAt(disk, path);
  if (!bytes || isPlaceholder(entry)) refuseRedacted(input, subject.redacted);
  if (bytes) {
    process.stdout.write(bytes);
    if (!chosen && (config.spec?.groups || config.spec?.host?.values))
      printMessages([
        'Nodes of this pool may differ. This is for one in every group; --node NAME gives the bytes of one node.',
      ]);
  } else {
    process.exitCode = Exit.finding;
    printMessages([
      printable(
        disk.edits.has(path) ? `${path} is only edited, so its bytes are the node's own.` : whyNoBytes(path, entry),
      ),
    ]);
  }
}
