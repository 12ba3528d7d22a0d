/** Partition tables and RAID arrays, in either spec. */
import type { Place } from '../findings.js';
import type { DiskDevice, Partition, Raid } from '../types.js';
import { checkEach, checkOneOf, checkPath, isLongerThan, type RuleContext } from './context.js';

export const SECTORS_PER_MIB = 2048;

const GUID = /^(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})?$/i;
const MAX_LABEL_BYTES = 36;
const LEVELS_WITHOUT_SPARES = ['linear', 'raid0', '0', 'stripe'];
const LEVELS = [...LEVELS_WITHOUT_SPARES, 'mirror', ...['1', '4', '5', '6', '10'].flatMap((n) => [`raid${n}`, n])];

export function checkDisk({ device, partitions = [] }: DiskDevice, place: Place, context: RuleContext): void {
  const list = place.at('partitions');
  checkPath(device, place.at('device'), context);
  checkEach(partitions, list, (partition, at) => checkPartition(partition, at, context));
  checkOverlaps(partitions, list);
  if (context.version.major === 2) {
    checkUnique(partitions, 'number', list);
    return;
  }
  // Repeated numbers, and labels without one, are found with all other repeated keys.
  checkUnique(partitions, 'label', list);
  const deletes = partitions.some(({ shouldExist }) => shouldExist === false);
  if (deletes && context.version.minor < 6 && partitions.some(({ number }) => !number)) {
    const message = `spec ${context.version.name} cannot mix shouldExist: false with a partition that has no number`;
    list.error('conflicting-fields', message, 'give every partition a number');
  }
}

function checkPartition(partition: Partition, place: Place, { version }: RuleContext): void {
  const { label, number, shouldExist, guid, typeGuid, sizeMiB, startMiB, start = 0 } = partition;
  if (isLongerThan(label ?? '', MAX_LABEL_BYTES)) {
    place.at('label').error('invalid-value', `a partition label holds at most ${MAX_LABEL_BYTES} bytes`, 'shorten it');
  }
  for (const field of ['guid', 'typeGuid'] as const) {
    if (!GUID.test(partition[field] ?? '')) place.at(field).error('invalid-value', `${field} is not a GUID`);
  }
  if (start % SECTORS_PER_MIB !== 0) {
    place.at('start').error('invalid-value', `a partition starts at a multiple of ${SECTORS_PER_MIB} sectors`);
  }
  if (version.major === 2) return;
  if (label?.includes(':')) place.at('label').error('invalid-value', 'a partition label cannot hold a colon');
  if (!number && label === undefined) place.error('missing-field', 'a partition needs a number or a label');
  if (shouldExist === false && (guid || typeGuid || (label ?? sizeMiB ?? startMiB) !== undefined)) {
    const message = 'a partition that should not exist can only have a number';
    place.at('shouldExist').error('conflicting-fields', message, 'remove its other fields');
  }
}

function checkUnique(partitions: Partition[], field: 'number' | 'label', list: Place): void {
  const seen = new Map<unknown, Partition>();
  checkEach(partitions, list, (partition, place) => {
    const value = partition[field];
    const earlier = seen.get(value);
    if (earlier && (earlier.number || partition.number)) {
      place.at(field).error('duplicate-entry', `two partitions have the same ${field}`);
    }
    if (value !== undefined) seen.set(value, partition);
  });
}

/** In sectors. A start of zero means "wherever there is room", and a size of zero "the rest". */
function extentOf({ start, size = 0, startMiB, sizeMiB }: Partition): { first: number; last: number } | undefined {
  if (start) return { first: start, last: start + Math.max(size, 1) - 1 };
  if (!startMiB || sizeMiB === undefined) return undefined;
  const first = startMiB * SECTORS_PER_MIB;
  return { first, last: first + Math.max(sizeMiB, 1) * SECTORS_PER_MIB - 1 };
}

function checkOverlaps(partitions: Partition[], list: Place): void {
  const extents = partitions.flatMap((partition, index) => {
    const extent = extentOf(partition);
    return extent ? [{ ...extent, index }] : [];
  });
  let taken = Number.NEGATIVE_INFINITY;
  for (const { first, last, index } of extents.sort((a, b) => a.first - b.first)) {
    if (first <= taken)
      list.at(index).error('conflicting-fields', 'the partition overlaps another', 'move one of them');
    taken = Math.max(taken, last);
  }
}

export function checkRaid({ level, spares, devices }: Raid, place: Place, context: RuleContext): void {
  checkOneOf(level, LEVELS, 'RAID level', place.at('level'));
  if (spares && LEVELS_WITHOUT_SPARES.includes(level ?? '')) {
    place.at('spares').error('conflicting-fields', `RAID level ${level} has no spares`, 'remove spares');
  }
  if (!devices && context.version.major === 3) place.at('devices').error('missing-field', 'an array needs devices');
  checkEach(devices, place.at('devices'), (device, at) => checkPath(device, at, context));
}
