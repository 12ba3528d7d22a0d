/** Judges the merge of a pool as its nodes would, and reports each problem in the source that caused it. */
import { posix } from 'node:path';
import { allows } from '../api/allow.js';
import type { MachineConfigPool } from '../api/pool.js';
import { contentsReader, type ReadBytes } from '../disk/entries.js';
import { harmsOf, unlessInvalid } from '../disk/harm.js';
import { hostWarningsOf } from '../disk/host-warnings.js';
import type { Disk } from '../disk/model.js';
import { isWithin, SYSTEMD_DIRECTORY } from '../disk/paths.js';
import { emptyDisk, readOs, splitKernelArguments } from '../disk/read.js';
import { readHost } from '../disk/read-host.js';
import { readSpec3 } from '../disk/read-spec3.js';
import { type DiskProblem, refusalsOf, type Subject } from '../disk/refusals.js';
import { diagnosticOf, quote, type Step } from '../ignition/findings.js';
import type { MergeNode } from '../ignition/merge.js';
import { knownFile } from '../known-files/lookup.js';
import type { HostFacts, KnownFile } from '../known-files/model.js';
import { fillIn, placeholderFor } from '../node/resolve.js';
import { namesIn } from '../node/values.js';
import type { Layer } from './layer.js';
import { isGenerated, settersOf } from './merge-os.js';
import type { MergedSpec, Stack } from './stack.js';

const NO_BYTES = Buffer.alloc(0);

/** Only the contents that some check reads are decoded. `all` is for the warnings, which read scripts too. */
function outlineOf(spec: MergedSpec, all = false): Disk {
  const decode = contentsReader();
  const isHarmless = ({ stops, readBack }: Partial<KnownFile> = {}): boolean =>
    !stops && readBack !== 'kubelet' && readBack !== 'sysctl';
  const isRead = (path: string): boolean => all || isWithin(path, SYSTEMD_DIRECTORY) || !isHarmless(knownFile(path));
  const bytesOf: ReadBytes = (path, resource) =>
    (isRead(path) && unlessInvalid(() => decode(path, resource))) || NO_BYTES;
  const disk = { ...emptyDisk(), os: readOs(spec) };
  const users = spec.config.passwd?.users?.filter(({ name }) => name);
  readSpec3(disk, { ...spec.config, passwd: { users } }, bytesOf);
  // Only a node can judge a text that has its values in it.
  const files = spec.host?.files?.map((file) => (namesIn(file.text).length > 0 ? { ...file, text: '' } : file));
  if (spec.host) readHost(disk, fillIn({ ...spec.host, files }, placeholderFor));
  return disk;
}

/** A path may have been written as a file, as a unit, or as one of a unit's drop-ins. */
function nodeAt(path: string, disk: Disk, stack: Stack): MergeNode | undefined {
  const name = disk.entries.get(path)?.unit;
  if (name === undefined) return stack.paths.get(path);
  const unit = stack.units.get(name);
  return path === `${SYSTEMD_DIRECTORY}/${name}` ? unit : unit?.entries('dropins').get(posix.basename(path));
}

/** The source that caused a problem, and the field in it. With no source, it is the pool's own. */
type Blame = { layer?: Layer; steps: Step[] };

function blameEntry(entry: MergeNode | undefined, fields: string[], stack: Stack): Blame {
  const field = fields.reduce((node, name) => node?.child(name), entry);
  const part = field?.parts.at(-1) ?? entry?.parts.at(-1);
  return part ? { layer: stack.layerOf(part), steps: stack.sourceSteps(part) } : { steps: [] };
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
    const name = 'path' in subject ? subject.path : 'user' in subject ? subject.user : '';
    const edit = 'fields' in subject && subject.fields[0] === 'edits' ? subject.fields[1] : undefined;
    const ofHost = stack.host.get(name)?.findLast((entry) => !edit || entry.name === edit);
    if (ofHost) return { layer: stack.layerOf(ofHost), steps: ['spec', 'host', ofHost.list, ofHost.step] };
    if ('path' in subject) return blameEntry(nodeAt(subject.path, disk, stack), subject.fields, stack);
    if ('user' in subject) {
      const { user, fields, key } = subject;
      const entry = stack.tree.child('passwd').entries('users').get(user);
      const item = key && entry?.items('sshAuthorizedKeys').find((each) => String(each.value()).includes(key));
      return item ? blameEntry(item, [], stack) : blameEntry(entry, fields, stack);
    }
    if (!('item' in subject)) {
      const layer = settersOf(subject.setting, stack.layers).at(-1);
      return { layer, steps: layer ? ['spec', subject.setting] : [] };
    }
    writers ??= writersOfArguments();
    const { layer, index = 0 } = writers.get(subject.item) ?? {};
    return { layer, steps: ['spec', subject.setting, index] };
  };
}

/** Where one config gave the hash and a later one the contents, the later one is at fault. */
function asStaleHash(
  { code, subject }: DiskProblem,
  stack: Stack,
): (Blame & Pick<DiskProblem, 'code' | 'message'>) | undefined {
  if (code !== 'hash-mismatch' || !('path' in subject)) return undefined;
  const contents = stack.paths.get(subject.path)?.child('contents');
  const [hash, source] = ['verification', 'source'].map((name) => contents?.child(name).parts.at(-1));
  if (!hash || !source || source.layer <= hash.layer) return undefined;
  const message = `${quote(subject.path)}: the new contents keep the verification hash that ${stack.layerOf(hash).name} gave the old`;
  return { layer: stack.layerOf(source), steps: stack.sourceSteps(source), code: 'stale-hash', message };
}

/** Only the merge is judged, so a bad value that a later source replaces does no harm. */
export function checkDisk(spec: MergedSpec, stack: Stack, pool: MachineConfigPool): void {
  const disk = outlineOf(spec);
  stack.disk = disk;
  const blame = blamer(disk, stack);
  for (const { subject, ...problem } of refusalsOf(disk)) {
    const { layer, steps } = blame(subject);
    stack.placeOf(layer).report({ ...problem, severity: 'error', steps });
  }
  for (const harm of harmsOf(disk, spec.config)) {
    const { layer, ...finding } = asStaleHash(harm, stack) ?? { ...harm, ...blame(harm.subject) };
    const diagnostic = diagnosticOf({ ...finding, severity: 'warning' }, layer?.name ?? stack.pool, layer?.source);
    const isAllowed = [pool, layer?.source ?? pool].some((each) => allows(each, finding.code));
    stack.harms.push({ ...harm, diagnostic, isAllowed });
  }
}

/** For a stack that has been rendered. */
export function warnOfHost(stack: Stack, host?: HostFacts): void {
  if (stack.failed || !stack.spec) return;
  for (const group of stack.groups) warnOfHost(group, host);
  const disk = outlineOf(stack.spec, true);
  const blame = blamer(disk, stack);
  const groups = [...stack.tree.child('passwd').entries('groups').keys()];
  for (const { subject, ...problem } of hostWarningsOf(disk, host, groups)) {
    const { layer, steps } = blame(subject);
    // Nobody can act on a warning about a base config. That a KubeletConfig's file is not read, they can.
    const isBase = layer && isGenerated(layer) && !(problem.code === 'never-read' && layer.name.startsWith('99-'));
    if (layer && !isBase) stack.placeOf(layer).report({ ...problem, severity: 'warning', steps });
  }
}
