import { compact } from '../ignition/json.js';
import { overlayUnit } from '../ignition/spec2-repeats.js';
import type { NetworkdUnit, Spec2Config, Spec2File, Spec2Unit, Unit } from '../ignition/types.js';
import {
  contentsReader,
  dropinPath,
  fileEntry,
  maskEntry,
  put,
  putDirectories,
  putLinks,
  putUsers,
  type ReadBytes,
  sourcelessEntry,
  textEntry,
  unitPath,
} from './entries.js';
import type { Disk } from './model.js';
import { NETWORKD_DIRECTORY, nodePath } from './paths.js';

/** Appended to a file of the OS, the result is unknown, so that path is not managed. */
function putFile(disk: Disk, file: Spec2File, bytesOf: ReadBytes): void {
  const bytes = bytesOf(file.path, file.contents);
  const earlier = disk.entries.get(nodePath(file.path));
  if (!file.append) {
    put(disk, file.contents?.source ? fileEntry(file, bytes) : sourcelessEntry(file));
  } else if (earlier?.kind === 'file' && !earlier.unsaid) {
    put(disk, { ...earlier, mode: file.mode ?? earlier.mode, contents: Buffer.concat([earlier.contents, bytes]) });
  }
}

function putUnits(disk: Disk, units: Spec2Unit[]): void {
  const folded = new Map<string, Unit>();
  for (const entry of units) folded.set(entry.name, overlayUnit(folded.get(entry.name), entry));
  for (const { name, dropins = [] } of units) {
    const path = unitPath(name);
    const { contents, enabled, mask } = folded.get(name) as Unit;
    disk.units.set(name, compact({ enabled, masked: mask }));
    if (mask) put(disk, maskEntry(name));
    else if (contents) put(disk, { ...textEntry(path, contents), unit: name });
    for (const dropin of dropins)
      put(disk, { ...textEntry(dropinPath(path, dropin.name), dropin.contents), unit: name });
  }
}

function putNetworkdUnit(disk: Disk, { name, contents, dropins = [] }: NetworkdUnit): void {
  const path = unitPath(name, NETWORKD_DIRECTORY);
  if (contents) put(disk, textEntry(path, contents));
  for (const dropin of dropins) put(disk, textEntry(dropinPath(path, dropin.name), dropin.contents));
}

/** Entries apply in order, and repeats are legal: each overrides only what it sets. */
export function readSpec2(disk: Disk, { storage, systemd, networkd, passwd }: Spec2Config): void {
  putDirectories(disk, storage?.directories);
  const bytesOf = contentsReader();
  for (const file of storage?.files ?? []) putFile(disk, file, bytesOf);
  putLinks(disk, storage?.links);
  putUnits(disk, systemd?.units ?? []);
  for (const unit of networkd?.units ?? []) putNetworkdUnit(disk, unit);
  putUsers(disk, passwd?.users);
}
