/** Judges the known files of a disk. A test gives the same files to the programs that read them. */
import type { Disk, DiskEntry, FileEntry } from '../disk/model.js';
import { type DiskProblem, problemAt } from '../disk/refusals.js';
import { describeFault, KERNEL_DEFAULTS, startupFaults } from '../generators/kubelet/startup.js';
import { compareText } from '../order.js';
import { isKubeletFile, type KubeletSum, sumKubeletFiles } from './kubelet.js';
import { ignoredBy, knownFile } from './lookup.js';
import type { HostFacts, KnownFile } from './model.js';
import { pasteFault, SYNTAXES } from './syntax.js';

/** No real file of these kinds comes near this, so a larger one is not judged. */
const MAX_BYTES = 1024 * 1024;

/** What stands for the contents of a file that were removed from a dump. */
export const REDACTED_CONTENTS = '# redacted in the dump\n';

export function hasKnownContents(entry: DiskEntry | undefined): entry is FileEntry {
  if (entry?.kind !== 'file' || entry.contents.length === 0) return false;
  return entry.contents.length !== REDACTED_CONTENTS.length || entry.contents.toString() !== REDACTED_CONTENTS;
}

type File = { path: string; text: string; row: KnownFile };

function filesOf({ entries }: Disk): File[] {
  const files: File[] = [];
  for (const entry of entries.values()) {
    const row = knownFile(entry.path);
    if (!row || !hasKnownContents(entry) || entry.contents.length > MAX_BYTES) continue;
    files.push({ path: entry.path, text: entry.contents.toString(), row });
  }
  return files;
}

const syntaxFault = ({ text, row }: File): string | undefined => row.syntax && SYNTAXES[row.syntax](text);

const kubeletOf = (files: File[]): KubeletSum => sumKubeletFiles(files.map(({ path, text }) => [path, text]));

/** With protectKernelDefaults, the kubelet exits unless these have its values. Of two files, the later name wins. */
function* kernelDefaultHarms(all: File[]): Generator<DiskProblem> {
  const nameOf = ({ path }: File): string => path.slice(path.lastIndexOf('/'));
  const files = all.filter(({ row }) => row.kind === 'sysctl').sort((a, b) => compareText(nameOf(a), nameOf(b)));
  for (const [key, wanted] of Object.entries(KERNEL_DEFAULTS)) {
    const pattern = new RegExp(`^[ \\t-]*${key.replaceAll('.', '[./]')}[ \\t]*=[ \\t]*(\\S*)`, 'gm');
    const last = files
      .flatMap(({ path, text }) => [...text.matchAll(pattern)].map(([, value]) => ({ path, value })))
      .at(-1);
    if (!last || last.value === wanted) continue;
    const message = `with protectKernelDefaults, ${key} must be ${wanted}, or the kubelet does not start`;
    yield problemAt(last.path, ['contents'], 'stops-kubelet', message);
  }
}

/** `certain` chooses the faults that hold whatever the node's own main file says, or else the others. */
function* startupProblems({ settings, paths, isWhole }: KubeletSum, certain: boolean): Generator<DiskProblem> {
  for (const { keys, message, isCertain } of startupFaults(settings, isWhole)) {
    const path = keys
      .flatMap((key) => paths.get(key) ?? [])
      .sort(compareText)
      .at(-1);
    if (!path || isCertain !== certain) continue;
    // A setting that moves to another file is the same harm.
    yield { ...problemAt(path, ['contents'], 'stops-kubelet', describeFault(message, certain)), identity: message };
  }
}

/** Files with which the kubelet, the runtime or sshd does not start. */
export function* fileHarms(disk: Disk): Generator<DiskProblem> {
  const files = filesOf(disk);
  for (const file of files.filter(({ row }) => row.stops)) {
    const fault = syntaxFault(file);
    if (fault) yield problemAt(file.path, ['contents'], `stops-${file.row.stops ?? 'runtime'}`, fault);
  }
  const kubelet = kubeletOf(files);
  for (const path of kubelet.unreadable) {
    const message =
      'it is not YAML for a KubeletConfiguration of kubelet.config.k8s.io/v1beta1, or a value has the wrong type';
    yield problemAt(path, ['contents'], 'stops-kubelet', message);
  }
  yield* startupProblems(kubelet, true);
  if (kubelet.settings.get('protectKernelDefaults')) yield* kernelDefaultHarms(files);
}

/** A flag beats every file. Most flags are named as their setting is: --max-pods for maxPods. */
function* flagWarnings(files: File[], { paths }: KubeletSum): Generator<DiskProblem> {
  const keys = new Map([...paths.keys()].map((key) => [key.toLowerCase().split('.')[0], key]));
  for (const { path, text } of files.filter(({ row }) => row.kind === 'kubelet-flags')) {
    for (const [flag] of text.replace(/^\s*#.*/gm, '').matchAll(/--[a-z-]+/g)) {
      const key = keys.get(flag.replaceAll('-', ''));
      if (key)
        yield problemAt(
          path,
          ['contents'],
          'never-read',
          `${flag} overrides ${key} in ${paths.get(key)}`,
          'keep one of them',
        );
    }
  }
}

/** Files that are not read, or not as they were meant. */
export function* fileWarnings(disk: Disk, { os, distribution }: HostFacts): Generator<DiskProblem> {
  for (const { path, kind } of disk.entries.values()) {
    const [ignorer, row] = kind === 'file' ? [ignoredBy(path, os), knownFile(path)] : [];
    const warn = (message: string, hint?: string): DiskProblem =>
      problemAt(path, ['path'], 'never-read', message, hint);
    if (ignorer?.names) yield warn(`nothing reads it, since only ${ignorer.names.rule} are read there`);
    else if (distribution && row?.kind === 'kubelet') {
      const folder = `/var/lib/rancher/${distribution}/agent/etc/kubelet.conf.d`;
      yield warn(`${distribution} does not read it`, `write the settings to ${folder} with a MachineConfig`);
    } else if (os && row?.os && row.os !== os && !isKubeletFile(path)) {
      yield warn(`only ${row.os} nodes read it, and these run ${os}`, 'use the path that this OS reads');
    }
  }
  const files = filesOf(disk);
  for (const file of files.filter(({ row }) => row.syntax ?? row.secrets !== 'always')) {
    const { path, text, row } = file;
    const [fault, pasted] = [
      syntaxFault(file),
      row.kind === 'banner' || row.kind === 'ca' ? undefined : pasteFault(text),
    ];
    if (pasted) yield problemAt(path, ['contents'], 'pasted-text', pasted);
    else if (fault && !row.stops && !isKubeletFile(path)) yield problemAt(path, ['contents'], 'bad-syntax', fault);
  }
  const kubelet = kubeletOf(files);
  yield* startupProblems(kubelet, false);
  yield* flagWarnings(files, kubelet);
}
