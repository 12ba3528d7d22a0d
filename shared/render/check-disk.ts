/** Judges the merge of a pool as its nodes would, and reports each problem in the source that caused it. */
import { posix } from 'node:path';
import type { MachineConfigSpec } from '../api/machine-config.js';
import { contentsReader, type ReadBytes } from '../disk/entries.js';
import { hostWarningsOf } from '../disk/host-warnings.js';
import type { Disk } from '../disk/model.js';
import { isWithin, SYSTEMD_DIRECTORY } from '../disk/paths.js';
import { emptyDisk, readOs, splitKernelArguments } from '../disk/read.js';
import { readSpec3 } from '../disk/read-spec3.js';
import { refusalsOf, type Subject } from '../disk/refusals.js';
import { UserError } from '../errors.js';
import type { Place } from '../ignition/findings.js';
import type { MergeNode } from '../ignition/merge.js';
import type { Spec3Config } from '../ignition/types.js';
import type { Layer } from './layer.js';
import { isGenerated, settersOf } from './merge-os.js';
import type { Stack } from './stack.js';

type MergedSpec = MachineConfigSpec & { config: Spec3Config };

const NO_BYTES = Buffer.alloc(0);

/** The checks read no contents but those of units, so the rest are not decoded. */
function outlineOf(spec: MergedSpec): Disk {
  const decode = contentsReader();
  const unitBytes: ReadBytes = (path, resource) => {
    try {
      return isWithin(path, SYSTEMD_DIRECTORY) ? decode(path, resource) : NO_BYTES;
    } catch (error) {
      // The source has had its own diagnostic.
      if (error instanceof UserError) return NO_BYTES;
      throw error;
    }
  };
  const disk = { ...emptyDisk(), os: readOs(spec) };
  const users = spec.config.passwd?.users?.filter(({ name }) => name);
  readSpec3(disk, { ...spec.config, passwd: { users } }, unitBytes);
  return disk;
}

/** A path may have been written as a file, as a unit, or as one of a unit's drop-ins. */
function nodeAt(path: string, disk: Disk, stack: Stack): MergeNode | undefined {
  const name = disk.entries.get(path)?.unit;
  if (name === undefined) return stack.paths.get(path);
  const unit = stack.units.get(name);
  return path === `${SYSTEMD_DIRECTORY}/${name}` ? unit : unit?.entries('dropins').get(posix.basename(path));
}

type Blame = { layer?: Layer; place: Place };

function blameEntry(entry: MergeNode | undefined, fields: string[], stack: Stack): Blame {
  const field = fields.reduce((node, name) => node?.child(name), entry);
  const part = field?.parts.at(-1) ?? entry?.parts.at(-1);
  return part ? { layer: stack.layerOf(part), place: stack.placeOfPart(part) } : { place: stack.placeOf() };
}

function blamer(disk: Disk, stack: Stack): (subject: Subject) => Blame {
  let writers: Map<string, { layer: Layer; index: number }> | undefined;
  const writersOfArguments = (): NonNullable<typeof writers> =>
    new Map(
      stack.layers.flatMap((layer) =>
        (layer.spec.kernelArguments ?? []).flatMap((item, index) =>
          splitKernelArguments([item]).map((argument) => [argument, { layer, index }] as const),
        ),
      ),
    );
  return (subject) => {
    if ('path' in subject) return blameEntry(nodeAt(subject.path, disk, stack), subject.fields, stack);
    if ('user' in subject) {
      return blameEntry(stack.tree.child('passwd').entries('users').get(subject.user), subject.fields, stack);
    }
    const at = (layer?: Layer): Place => stack.placeOf(layer).at('spec').at(subject.setting);
    if (!('item' in subject)) {
      const layer = settersOf(subject.setting, stack.layers).at(-1);
      return { layer, place: layer ? at(layer) : stack.placeOf() };
    }
    writers ??= writersOfArguments();
    const { layer, index = 0 } = writers.get(subject.item) ?? {};
    return { layer, place: at(layer).at(index) };
  };
}

/** Only the merge is judged, so a bad value that a later source replaces does no harm. */
export function checkDisk(spec: MergedSpec, stack: Stack): void {
  const disk = outlineOf(spec);
  stack.disk = disk;
  const blame = blamer(disk, stack);
  for (const { subject, code, message, hint } of refusalsOf(disk)) blame(subject).place.error(code, message, hint);
}

/** For a stack that has been rendered. */
export function warnOfHost(stack: Stack): void {
  if (stack.failed) return;
  const blame = blamer(stack.disk, stack);
  const groups = [...stack.tree.child('passwd').entries('groups').keys()];
  for (const { subject, code, message, hint } of hostWarningsOf(stack.disk, groups)) {
    const { layer, place } = blame(subject);
    // Nobody can act on a warning about what the cluster generates.
    if (layer && !isGenerated(layer)) place.warn(code, message, hint);
  }
}
