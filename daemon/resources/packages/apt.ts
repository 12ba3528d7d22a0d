/**
 * apt, with lists, downloads and a copy of /etc/apt of its own. So a repository can come in the same update as its
 * packages, and nobody else's `apt-get update` or `clean` can spoil what was fetched before the drain.
 */

import { isWithin } from '../../../shared/disk/paths.js';
import { UpdateError } from '../../contract.js';
import { ABSENT, fileState, PLAIN_DIRECTORY, type Write } from '../../disk/path-state.js';
import { writeOwn } from '../../disk/write.js';
import type { Files, Run, Tree } from '../../host/host.js';
import { commandFailure } from '../../os/command.js';
import { digestOf } from '../../records/format.js';
import { readGuard } from '../../records/guard.js';
import type { PackageChange } from '../../records/journal.js';
import type { Planning } from '../resource.js';
import { DPKG_STATUS, installedPackages, PACKAGE_FAILURE } from './dpkg.js';

const HOME = '/var/cache/mcfg-apt';
const [STAGED, LISTS, ARCHIVES] = [`${HOME}/staged`, `${HOME}/lists`, `${HOME}/archives`];
/** A digest of all that the last complete download depended on. */
const FETCHED = `${STAGED}/fetched`;
const APT_CONFIG = `${STAGED}/apt.conf`;

/** Without Pattern-Only, apt takes a name that no package has as a regular expression. */
const OPTIONS = [
  ...[`Dir::State::Lists=${LISTS}`, `Dir::Cache=${HOME}`, `Dir::Cache::Archives=${ARCHIVES}`],
  ...['APT::Cmd::Pattern-Only=true', 'APT::Get::AutomaticRemove=false', 'APT::Keep-Downloaded-Packages=true'],
  'Dpkg::Options::=--force-confold',
].map((option) => `--option=${option}`);

export const aptGet = (...words: string[]): string[] => [
  ...['env', `APT_CONFIG=${APT_CONFIG}`, 'apt-get', ...OPTIONS, '--quiet', '--yes'],
  ...['--allow-downgrades', '--allow-change-held-packages', ...words],
];

/** What a config asks of one package. With neither `version` nor `absent`, any version will do. */
export interface Wish {
  name: string;
  version?: string;
  absent?: boolean;
  /** It only puts back what was there before a config, and is dropped with a warning if it cannot be had. */
  isOptional?: boolean;
}

export const wordFor = ({ name, version, absent }: Wish): string =>
  absent ? `${name}-` : version ? `${name}=${version}` : name;

const pathsBelow = (tree: Tree, directory: string): string[] =>
  tree.list(directory).flatMap((name) => {
    const path = `${directory}/${name}`;
    return tree.stat(path)?.kind === 'directory' ? [path, ...pathsBelow(tree, path)] : path;
  });

/** The copy may hold a repository's password, so it does not outlast its update. */
export function clearStaged(files: Files): Promise<void> {
  return writeOwn(
    files,
    pathsBelow(files, STAGED).map((path) => ({ path, state: ABSENT })),
  );
}

/** /etc/apt as the update leaves it, with the config's files that its sources name, such as keys. */
function stagedFiles({ draft, to }: Planning): Write[] {
  const own = pathsBelow(draft, '/etc/apt');
  const isSource = (path: string): boolean => /\.(?:list|sources)$/.test(path);
  const named = (text = ''): string[] => text.match(/(?<=[\s=,])\/[^\s,\]]+/g) ?? [];
  const keys = own
    .filter(isSource)
    .flatMap((path) => named(draft.read(path)?.toString()).filter((key) => to.entries.has(key)));
  return [...new Set([...own, ...keys])].flatMap((path): Write[] => {
    const [stat, contents] = [draft.stat(draft.resolve(path, true)), draft.read(path)];
    if (stat?.kind === 'directory') return [{ path: STAGED + path, state: { ...stat, kind: 'directory' } }];
    if (!stat || !contents) return [];
    const repoint = (word: string): string => (keys.includes(word) ? STAGED + word : word);
    const text =
      isSource(path) && isWithin(path, '/etc/apt') && contents.toString().replace(/(?<=[\s=,])\/[^\s,\]]+/g, repoint);
    return [{ path: STAGED + path, state: fileState(text || contents, stat.mode, stat) }];
  });
}

/** All that apt would do for these wishes. Throws if it cannot, or if it would do more than they allow. */
async function simulate(files: Files, run: Run, wishes: Wish[]): Promise<PackageChange[]> {
  if (wishes.length === 0) return [];
  const words = wishes.map(wordFor);
  const result = await run(aptGet('--simulate', 'install', '--', ...words));
  if (result.exitCode !== 0) throw commandFailure(PACKAGE_FAILURE, ['apt-get', 'install', ...words], result);
  const installed = installedPackages(files);
  const changes = [...result.stdout.matchAll(/^(?:Remv (\S+)|Inst (\S+) (?:\[\S+\] )?\((\S+))/gm)].map(
    ([, removed, name = removed ?? '', after]) => ({ name, before: installed.get(name)?.version, after }),
  );
  const refuse = (some: { name: string }[], why: string, hint: string): void => {
    const names = some.map(({ name }) => name).join(', ');
    if (names) throw new UpdateError(PACKAGE_FAILURE, `apt-get install ${words.join(' ')} ${why} ${names}`, { hint });
  };
  const others = changes.filter(({ name }) => !wishes.some((wish) => wish.name === name));
  refuse(
    others.filter(({ after }) => !after),
    'would also remove',
    'If that is meant, list each with absent: true.',
  );
  refuse(
    others.filter(({ name }) => installed.get(name)?.isHeld),
    'would move the held',
    'List each with its version.',
  );
  const unmet = wishes.filter(
    ({ name, absent }) => !changes.some((each) => each.name === name && !each.after === !!absent),
  );
  refuse(unmet, 'finds no real package named', 'Name the package that provides it.');
  return changes;
}

/** The wishes that can be had together, and what they come to. */
export async function solve(
  files: Files,
  run: Run,
  all: Wish[],
): Promise<{ wishes: Wish[]; changes: PackageChange[] }> {
  const attempt = (wishes: Wish[]): Promise<PackageChange[] | undefined> =>
    simulate(files, run, wishes).catch((error) => (error instanceof UpdateError ? undefined : Promise.reject(error)));
  const whole = all.some(({ isOptional }) => isOptional) && (await attempt(all));
  if (whole) return { wishes: all, changes: whole };
  const wishes = all.filter(({ isOptional }) => !isOptional);
  for (const wish of all.filter(({ isOptional }) => isOptional))
    if (await attempt([...wishes, wish])) wishes.push(wish);
  return { wishes, changes: await simulate(files, run, wishes) };
}

/** apt names a download `NAME_VERSION_ARCHITECTURE.deb`, with the colon of an epoch escaped. */
export function archivesOf(files: Files, name: string, version: string | undefined): string[] {
  const [base, architecture = ''] = name.split(':');
  const prefix = `${base}_${version?.replaceAll(':', '%3a')}_${architecture}`;
  return files.list(ARCHIVES).flatMap((file) => (file.startsWith(prefix) ? `${ARCHIVES}/${file}` : []));
}

/** The versions that are replaced come too, if a repository still has them, so that an undo needs no network. */
export async function download(planning: Planning, run: Run, all: Wish[]): Promise<void> {
  const { files, log } = planning.node;
  const staged = stagedFiles(planning);
  const contents = staged.map(({ path, state }) => (state.kind === 'file' ? state.contents : Buffer.from(path)));
  const digest = digestOf([Buffer.from(JSON.stringify(all) + files.read(DPKG_STATUS)), ...contents]);
  if (files.read(FETCHED)?.toString() === digest) return;
  await clearStaged(files);
  await writeOwn(files, [
    ...staged,
    ...[LISTS, ARCHIVES].map(
      (path): Write => ({ path: `${path}/partial`, state: { kind: 'directory', ...PLAIN_DIRECTORY } }),
    ),
    { path: APT_CONFIG, state: fileState(`Dir::Etc "${STAGED}/etc/apt";\n`, 0o644) },
  ]);
  // A repository that is down matters only if it has one of the packages.
  const update = all.every(({ absent }) => absent) ? undefined : await run(aptGet('update'));
  const { wishes, changes } = await solve(files, run, all).catch((error) => {
    const [complaint] = update?.stderr.match(/^[EW]: .*/m) ?? [];
    if (!complaint || !(error instanceof UpdateError)) throw error;
    throw new UpdateError(PACKAGE_FAILURE, `${error.message}; apt-get update said ${complaint}`, { hint: error.hint });
  });
  const fetching = ['--option=Debug::NoLocking=true', '--download-only', 'install'];
  const result = await run(aptGet(...fetching, '--', ...wishes.map(wordFor)));
  if (result.exitCode !== 0) throw commandFailure(PACKAGE_FAILURE, ['apt-get', '--download-only'], result);
  for (const { name, before } of changes.filter((change) => change.before)) {
    await run(aptGet('--reinstall', ...fetching, '--', `${name}=${before}`));
    if (archivesOf(files, name, before).length === 0) log.warn({ name, before }, 'no repository has the way back');
  }

  const needed = changes.flatMap(({ name, before, after }) =>
    [before, after].flatMap((each) => archivesOf(files, name, each)),
  );
  const stale = files
    .list(ARCHIVES)
    .map((file) => `${ARCHIVES}/${file}`)
    .filter((path) => path.endsWith('.deb') && !needed.includes(path));
  // The guard of the last update may yet need its own.
  if (!readGuard(files)) for (const path of stale) files.remove(path);
  // apt does not sync what it downloads.
  await run(['sync', '--file-system', HOME]);
  await writeOwn(files, [{ path: FETCHED, state: fileState(digest, 0o644) }]);
}
