import type { DisruptionAction } from '../api/machine-configuration.js';
import type { HostFacts, KnownFile, OsFamily } from './model.js';
import { KNOWN_FILES } from './table.js';

const directoryOf = (row: KnownFile, path: string): string | undefined =>
  row.directories?.find((directory) => path[directory.length] === '/' && path.startsWith(directory));

function reads(row: KnownFile, path: string): boolean {
  const directory = directoryOf(row, path);
  if (directory === undefined) return row.files?.includes(path) ?? false;
  return row.names?.pattern.test(path.slice(directory.length + 1)) ?? true;
}

/** Every path of a config is looked up, and few are known, so one pattern rules most of them out. */
const ANY_ROW = new RegExp(
  `^(?:${KNOWN_FILES.flatMap(({ files = [], directories = [] }) => [...files, ...directories]).join('|')})`,
);

/** With no `os`, where each family has a row of its own, the result lacks the effect, in which those rows differ. */
function find(
  path: string,
  os: OsFamily | undefined,
  matches: (row: KnownFile, path: string) => unknown,
): KnownFile | undefined {
  if (!ANY_ROW.test(path)) return undefined;
  const [row, other] = KNOWN_FILES.filter((each) => (!os || !each.os || each.os === os) && matches(each, path));
  return row?.os && other?.os ? { ...row, os: undefined, effect: undefined } : row;
}

/** The kind of the file at an absolute path, if a program on the node reads it. */
export function knownFile(path: string, os?: OsFamily): KnownFile | undefined {
  return find(path, os, reads);
}

/** The kind whose directory holds this path under a name that is never read. */
export function ignoredBy(path: string, os?: OsFamily): KnownFile | undefined {
  return knownFile(path) ? undefined : find(path, os, directoryOf);
}

/** A file of no known kind may hold a secret. */
export function holdsSecrets(path: string, os?: OsFamily): KnownFile['secrets'] {
  return knownFile(path, os)?.secrets ?? 'maybe';
}

/**
 * The actions, of those that upstream has too, that are known to put a change to this file in force. `removes` says
 * that the change deletes the file or one of its settings.
 */
export function actionsThatApply(path: string, removes: boolean, os?: OsFamily): DisruptionAction[] | undefined {
  const effect = knownFile(path, os)?.effect;
  return !effect || effect.command || (removes && !effect.undoesRemoval) ? undefined : effect.actions;
}

/** Whether a policy for this path covers some file that has a known effect. */
export function canApplyWithin(path: string): boolean {
  const overlaps = (known: string): boolean => `${known}/`.startsWith(`${path}/`);
  const rows = KNOWN_FILES.filter(({ effect }) => effect);
  return rows.some((row) => reads(row, path) || [...(row.files ?? []), ...(row.directories ?? [])].some(overlaps));
}

/** The family of a Node's `status.nodeInfo.osImage`, such as `Ubuntu 24.04.1 LTS`. */
export function osFamilyOf(osImage = ''): OsFamily | undefined {
  if (/\bCoreOS\b/.test(osImage)) return 'coreos';
  return /^(?:Debian|Ubuntu)\b/.test(osImage) ? 'debian' : undefined;
}

/** What these Nodes have in common. */
export function hostFactsOf(nodes: readonly { status?: { nodeInfo?: object } }[]): HostFacts {
  const infos = nodes.map(({ status }): { osImage?: string; kubeletVersion?: string } => status?.nodeInfo ?? {});
  const shared = <T>(values: T[]): T | undefined => (new Set(values).size === 1 ? values[0] : undefined);
  const built = infos.map(({ kubeletVersion }) =>
    (['k3s', 'rke2'] as const).find((name) => kubeletVersion?.includes(`+${name}`)),
  );
  return { os: shared(infos.map(({ osImage }) => osFamilyOf(osImage))), distribution: shared(built) };
}
