import type { Spec3Config, Spec3File, Unit } from '../ignition/types.js';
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
import type { Disk, UnitState } from './model.js';

function putFile(disk: Disk, file: Spec3File, bytesOf: ReadBytes): void {
  const { path, contents, append = [] } = file;
  // Appended to a file of the OS, the result is unknown, so that path is not managed.
  if (append.length > 0 && !contents?.source) return;
  const parts = [contents, ...append].map((part) => bytesOf(path, part));
  put(disk, contents?.source ? fileEntry(file, Buffer.concat(parts)) : sourcelessEntry(file));
}

function putUnit(disk: Disk, { name, contents, dropins = [], enabled, mask }: Unit): void {
  const path = unitPath(name);
  const state: UnitState = {};
  if (enabled !== undefined) state.enabled = enabled;
  if (mask !== undefined) state.masked = mask;
  disk.units.set(name, state);

  if (mask) put(disk, maskEntry(name));
  else if (contents) put(disk, { ...textEntry(path, contents), unit: name });
  for (const dropin of dropins) {
    const entry = { ...textEntry(dropinPath(path, dropin.name), dropin.contents), unit: name };
    put(disk, dropin.contents ? entry : { ...entry, mayBeAbsent: true });
  }
}

export function readSpec3(disk: Disk, { storage, systemd, passwd }: Spec3Config, bytesOf = contentsReader()): void {
  putDirectories(disk, storage?.directories);
  for (const file of storage?.files ?? []) putFile(disk, file, bytesOf);
  putLinks(disk, storage?.links);
  for (const unit of systemd?.units ?? []) putUnit(disk, unit);
  putUsers(disk, passwd?.users);
}
