/** The kernel keeps a sysctl's value when its file goes, so the earlier value is noted, and put back. */

import { posix } from 'node:path';
import type { Disk } from '../../../shared/disk/model.js';
import { compareText } from '../../../shared/order.js';
import type { Change } from '../../../shared/update/model.js';
import type { NodeContext } from '../../context.js';
import { fileState } from '../../disk/path-state.js';
import { writeOwn } from '../../disk/write.js';
import type { Host, Tree } from '../../host/host.js';
import type { EffectRecords } from '../../records/journal.js';
import type { Sysctl } from '../../records/state.js';
import {
  changesOf,
  type Effect,
  type Inspection,
  type Planning,
  policyFor,
  reportNotInForce,
  wasActivated,
} from '../resource.js';
import { unitOf } from '../services/actions.js';
import { appliesTo, filesOfKind, knownOn, systemdFiles, textOf } from './known.js';

/** Its name sorts first, so any other file that sets a key wins. */
const FALLBACK = '/run/sysctl.d/00-mcfg-earlier.conf';
/** Each IPC namespace has its own of these, and the daemon's pod is not in the node's. */
const IS_IPC = /^(?:kernel\/(?:shm|msg|sem)|fs\/mqueue\/)/;
const IN_NODE_IPC = ['nsenter', '--target=1', '--ipc', '--'];

interface Assignment {
  value: string;
  path: string;
  /** A leading dash says that the kernel may lack the key. */
  isOptional: boolean;
}

/** The last assignment of each key, by its path below /proc/sys. See sysctl.d(5). */
function assignmentsIn(files: Iterable<[string, string]>): Map<string, Assignment> {
  const found = new Map<string, Assignment>();
  for (const [path, text] of files) {
    for (const [, dash, name = '', value = ''] of text.matchAll(/^[ \t]*(-?)\/?(\w[^\s=]*)[ \t]*=(.*)$/gm)) {
      const key = /^[^./]*\//.test(name) ? name : name.replace(/[./]/g, (mark) => (mark === '.' ? '/' : '.'));
      if (!key.split('/').includes('..')) found.set(key, { value: value.trim(), path, isOptional: dash === '-' });
    }
  }
  return found;
}

function declaredIn(tree: Tree, disk: Disk): Map<string, Assignment> {
  const files = [...filesOfKind(tree, disk, 'sysctl')];
  return assignmentsIn(files.sort(([a], [b]) => compareText(posix.basename(a), posix.basename(b))));
}

const isGlob = (key: string): boolean => /[*?[]/.test(key);

/** Undefined if the kernel lacks the key, or lets nobody read it. */
async function readValue({ files, run }: Host, key: string): Promise<string | undefined> {
  const path = `/proc/sys/${key}`;
  if (run && IS_IPC.test(key)) {
    const { exitCode, stdout } = await run([...IN_NODE_IPC, 'cat', path]);
    return exitCode === 0 ? stdout.trim() : undefined;
  }
  try {
    return files.read(path)?.toString().trim();
  } catch {
    return undefined;
  }
}

async function valuesOf(node: Host, keys: string[]): Promise<Sysctl[]> {
  return Promise.all(
    keys.filter((key) => !isGlob(key)).map(async (key) => ({ key, value: await readValue(node, key) })),
  );
}

async function plan(planning: Planning): Promise<EffectRecords> {
  const { node, draft, from, to, ledger } = planning;
  const changes = changesOf(planning).filter(({ path }) => knownOn(draft, path)?.readBack === 'sysctl');
  if (!node.run || changes.length === 0) return {};
  const [had, wanted, earlier] = [declaredIn(draft, from), declaredIn(draft, to), ledger.sysctls ?? []];
  const added = await valuesOf(
    node,
    [...wanted.keys()].filter((key) => !had.has(key)),
  );
  ledger.sysctls = [...earlier.filter(({ key }) => wanted.has(key) && had.has(key)), ...added];

  const isSet = (change: Change): boolean =>
    appliesTo(planning, change) ||
    policyFor(planning, change).some((action) => unitOf(action) === 'systemd-sysctl.service');
  const paths = changes.filter(isSet).map(({ path }) => path);
  const texts = [node.files, draft].flatMap((tree) =>
    paths.map((path): [string, string] => [path, textOf(tree, path)]),
  );
  const keys = [...assignmentsIn(texts).keys()];
  const [before, after] = [await valuesOf(node, keys), earlier.filter(({ key }) => keys.includes(key))];
  const remaining = assignmentsIn(systemdFiles(draft, 'sysctl.d'));
  const lost = keys.find(
    (key) => had.has(key) && !wanted.has(key) && !remaining.has(key) && !after.some((each) => each.key === key),
  );
  if (lost && changes.some((change) => appliesTo(planning, change)))
    planning.reboot ??= `the value that ${lost.replaceAll('/', '.')} had before any config is not known`;
  return keys.length > 0 ? { sysctls: { keys, before, after } } : {};
}

/**
 * Only these keys are set. A restart of systemd-sysctl would set every key of every file again, and so overwrite what a
 * network plugin or the kubelet has set since the boot. A key that is refused shows when it is read back.
 */
async function set({ files, run }: NodeContext, keys: string[], fallbacks: Sysctl[]): Promise<undefined> {
  const text = fallbacks.map(({ key, value }) => (value === undefined ? '' : `${key} = ${value}\n`)).join('');
  await writeOwn(files, [{ path: FALLBACK, state: fileState(text, 0o644) }]);
  const prefixes = keys.map((key) => `--prefix=/${key.replace(/\/[^/]*[*?[].*/, '')}`);
  await run?.([
    ...(keys.some((key) => IS_IPC.test(key)) ? IN_NODE_IPC : []),
    '/lib/systemd/systemd-sysctl',
    ...prefixes,
  ]);
  files.remove(FALLBACK);
}

/** The kernel respells numbers and lists of ranges, and a file may give only the first few of a key's numbers. */
function holds(wanted: string, actual: string): boolean {
  const numberOf = (word = ''): number => Number(word.replace(/^0(?=\d)/, '0o'));
  const words = actual.split(/\s+/);
  const isSame = (word: string, index: number): boolean =>
    word === words[index] || numberOf(word) === numberOf(words[index]);
  return /^\d+[,-][\d,-]+$/.test(wanted) || wanted.split(/\s+/).every(isSame);
}

async function readBack(inspection: Inspection, disk: Disk): Promise<void> {
  const { node, tree } = inspection;
  if (!node.run) return;
  for (const [key, { value, path, isOptional }] of declaredIn(tree, disk)) {
    const actual = isGlob(key) ? value : await readValue(node, key);
    const isLacking =
      actual === undefined && !isOptional && !tree.stat(`/proc/sys/${key}`) && tree.stat('/proc/sys/vm');
    if (!isLacking && holds(value, actual ?? value)) continue;
    const winner = assignmentsIn(systemdFiles(tree, 'sysctl.d')).get(key);
    const cause = isLacking
      ? 'the kernel has no such key, or its module is not loaded'
      : winner && !holds(value, winner.value)
        ? `${winner.path} is read later, and sets it too`
        : 'it was not applied, the kernel refused it, or something has changed it since';
    reportNotInForce(inspection, path, `${key.replaceAll('/', '.')} of ${path} is not in force: ${cause}`);
  }
}

export const sysctls: Effect = {
  ...{ plan, readBack },
  activate: async (node, { sysctls }) => sysctls && set(node, sysctls.keys, sysctls.after),
  undo: async (node, journal) =>
    journal.sysctls && wasActivated(node, journal)
      ? set(node, journal.sysctls.keys, journal.sysctls.before)
      : undefined,
};
