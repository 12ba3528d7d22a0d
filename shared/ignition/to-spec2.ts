import { SPEC2 } from './fields-spec2.js';
import type { Place } from './findings.js';
import { compact } from './json.js';
import { normalize } from './normalize.js';
import { PathSet } from './paths.js';
import type * as Ignition from './types.js';
import type { JsonObject, Spec2File, Spec2Node, Spec3Config, Spec3File, StorageNode, Unit } from './types.js';

const VERSION = { name: '2.2.0', minor: 2 };

/** Writes a config that fits spec 3.0 in spec 2.2, reporting what that cannot hold. */
export function toSpec2(config: Spec3Config, root: Place): JsonObject {
  const { ignition, passwd, storage = {}, systemd } = config;
  const place = root.at('storage');
  const mounts = new PathSet(storage.filesystems?.flatMap(({ path }) => (path ? [path] : [])));
  const references = { append: ignition.config?.merge, replace: ignition.config?.replace };
  const draft = {
    ignition: { ...ignition, config: references, version: VERSION.name },
    passwd,
    storage: {
      directories: storage.directories?.map((directory) => onFilesystem(directory, mounts)),
      disks: storage.disks?.map((disk, index) => writeDisk(disk, place.at('disks').at(index))),
      files: storage.files?.flatMap((file, index) => writeFile(file, mounts, place.at('files').at(index, file.path))),
      filesystems: writeFilesystems(storage.filesystems ?? [], place.at('filesystems')),
      links: storage.links?.map((link) => onFilesystem(link, mounts)),
      raid: storage.raid,
    },
    systemd: { units: systemd?.units?.map(writeUnit) },
  };
  return normalize(SPEC2, draft, root, { minor: VERSION.minor });
}

function refuse(place: Place, what: string, hint?: string): void {
  place.error('not-in-version', `spec ${VERSION.name} cannot hold ${what}`, hint);
}

/** Spec 2 gives a path within a named filesystem. Each is named after its mount point. */
function onFilesystem<T extends StorageNode>(node: T, mounts: PathSet): T & Spec2Node {
  const mount = mounts.has(node.path) ? node.path : mounts.above(node.path);
  if (mount === undefined) return { ...node, filesystem: 'root' };
  return { ...node, filesystem: mount, path: node.path.slice(mount.length) || '/' };
}

function writeFile({ append = [], contents, ...rest }: Spec3File, mounts: PathSet, place: Place): Spec2File[] {
  const node = onFilesystem(rest, mounts);
  const appended = append.map((part) => ({ ...node, overwrite: false, append: true, contents: part }));
  if (contents?.source !== undefined) return [{ ...node, overwrite: node.overwrite ?? false, contents }, ...appended];
  if (appended.length === 0) refuse(place, 'a file without a source', 'set contents.source; data:, is an empty file');
  return appended;
}

function writeUnit(unit: Unit): Unit {
  const dropins = unit.dropins?.map(({ name, contents }) => ({ name, contents: contents || undefined }));
  return { ...unit, contents: unit.contents || undefined, mask: unit.mask || undefined, dropins };
}

function writeDisk(disk: Ignition.DiskDevice, place: Place): Ignition.DiskDevice {
  disk.partitions?.forEach(({ sizeMiB, startMiB, wipePartitionEntry, shouldExist }, index) => {
    const lost = compact({
      sizeMiB,
      startMiB,
      wipePartitionEntry: wipePartitionEntry || undefined,
      shouldExist: shouldExist === false ? false : undefined,
    });
    for (const field of Object.keys(lost)) refuse(place.at('partitions').at(index).at(field), field);
  });
  return disk;
}

function writeFilesystems(filesystems: Ignition.Filesystem[], list: Place): Ignition.Spec2Filesystem[] {
  let unnamed = 0;
  return filesystems.map(({ path, ...mount }, index) => {
    if (!mount.format) refuse(list.at(index), 'a filesystem without a format', 'set its format');
    return { name: path || String(++unnamed), mount };
  });
}
