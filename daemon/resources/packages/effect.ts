/** Debian packages. Nothing is ever purged, since that deletes edited files and data. */

import type { Package } from '../../../shared/disk/model.js';
import type { NodeContext } from '../../context.js';
import { UpdateError } from '../../contract.js';
import type { Tree } from '../../host/host.js';
import { commandFailure, quoted } from '../../os/command.js';
import type { EffectRecords, PackageChange } from '../../records/journal.js';
import type { PackageRecord } from '../../records/state.js';
import { type Effect, mismatch, type Planning } from '../resource.js';
import { aptGet, archivesOf, clearStaged, download, solve, type Wish, wordFor } from './apt.js';
import {
  CONFIGURE,
  DPKG_STATUS,
  type Installed,
  installedPackages,
  isBroken,
  isWhole,
  PACKAGE_FAILURE,
  runOnHost,
  UNATTENDED,
} from './dpkg.js';

type Packages = NonNullable<EffectRecords['packages']>;

const AUDIT = 'Run dpkg --audit on the node.';

const namesOf = (some: PackageChange[]): string => some.map(({ name }) => name).join(', ');

const hasApt = (tree: Tree): boolean => !!tree.stat('/usr/bin/apt-get') && !tree.stat('/run/ostree-booted');

const isMet = ({ version, absent }: Package, present: Installed | undefined): boolean =>
  absent ? !present : present !== undefined && (version ?? present.version) === present.version;

/**
 * What to put back for a package that the config no longer decides. An earlier version comes back only with the config
 * that had it: a pin that is deleted years later must not downgrade the node.
 */
function givingBack(
  { from, to, target }: Planning,
  { name, wasInstalled, earlier }: PackageRecord,
): Package | undefined {
  const [had, wanted] = [from.packages.get(name), to.packages.get(name)];
  if (wanted?.version || wanted?.absent) return undefined;
  if (!wanted && !wasInstalled) return had?.absent ? undefined : { absent: true };
  if (earlier?.config === target.name) return { version: earlier.version };
  return had?.absent ? {} : undefined;
}

/** Also brings the ledger up to date. A pinned package is held, or unattended-upgrades would move it. */
function wishesOf(planning: Planning): { wishes: Wish[]; holds: Packages['holds'] } {
  const { node, from, to, ledger, state } = planning;
  const installed = installedPackages(node.files);
  const records = new Map(ledger.packages?.map((record) => [record.name, record]));
  const [wishes, holds]: [Wish[], Packages['holds']] = [[], []];
  ledger.packages = [];
  for (const name of new Set([...to.packages.keys(), ...records.keys()])) {
    const [wanted, present] = [to.packages.get(name), installed.get(name)];
    const isHeld = present?.isHeld ?? false;
    const record = records.get(name) ?? { name, wasInstalled: present !== undefined, wasHeld: isHeld };
    const wish = wanted && !isMet(wanted, present) ? wanted : givingBack(planning, record);
    const acts = wish !== undefined && !isMet(wish, present);
    if (acts) wishes.push({ name, ...wish, isOptional: wish !== wanted });
    const earlier = acts ? present && { config: state.ledger.config ?? '', version: present.version } : record.earlier;
    if (wanted) ledger.packages.push({ ...record, earlier });
    const after = !!wanted?.version || (from.packages.get(name)?.version ? record.wasHeld : isHeld);
    // To change a held package clears its hold.
    if (after !== isHeld || (acts && isHeld)) holds.push({ name, before: isHeld, after });
  }
  return { wishes, holds };
}

async function plan(planning: Planning): Promise<EffectRecords> {
  const { node, from, to, ledger, options, warnings } = planning;
  const { files, run } = node;
  const names = [...to.packages.keys()].join(', ');
  if (!run && names) warnings.push('packages are changed only on a running node');
  if (!run || !(names || ledger.packages?.length)) return {};
  if (!hasApt(files)) {
    throw new UpdateError('UnsupportedChange', `the packages ${names} need apt, which does not manage this node`, {
      hint: 'Keep the config from this node with a nodeSelector. On CoreOS, use extensions or an image.',
    });
  }
  const { wishes: all, holds } = wishesOf(planning);
  // What the node has already costs no disruption.
  const isWished = ([name]: [string, Package]): boolean => all.some((wish) => wish.name === name);
  planning.baseline.packages = new Map([
    ...[...from.packages].filter(isWished),
    ...[...to.packages].filter((each) => !isWished(each)),
  ]);
  if (all.length === 0 && holds.length === 0) return {};
  planning.arriving.packages = all.some(({ absent }) => !absent);
  if (all.length > 0) planning.downloads.push(() => download(planning, run, all));

  const { wishes, changes } = options.isFetched ? await solve(files, run, all) : { wishes: all, changes: [] };
  for (const wish of all.filter((each) => !wishes.includes(each)))
    node.log.warn(
      { package: wish.name },
      'stays as it is: another package needs it, or no repository has what was there',
    );
  const archives = changes.flatMap(({ name, before }) => archivesOf(files, name, before));
  return { packages: { changes, named: wishes.map(({ name }) => name), holds, archives } };
}

/** Those of the changes that the node does not have on this side. */
function lacking({ files }: NodeContext, changes: PackageChange[], side: 'before' | 'after'): PackageChange[] {
  const installed = installedPackages(files);
  const has = (present: Installed | undefined, version?: string): boolean =>
    present?.version === version && (!present || isWhole(present));
  return changes.filter((change) => !has(installed.get(change.name), change[side]));
}

const holdCommands = (holds: Packages['holds'], side: 'before' | 'after'): string[][] =>
  holds.map((hold) => ['apt-mark', hold[side] ? 'hold' : 'unhold', '--', hold.name]);

async function mustRunOnHost(node: NodeContext, argv: string[], shown = argv): Promise<void> {
  const result = await runOnHost(node, argv);
  if (result.exitCode !== 0) throw commandFailure(PACKAGE_FAILURE, shown, result);
}

/** The earlier packages are installed twice, since they may conflict with the added ones, or those be needed until then. */
function undoCommands({ changes, archives }: Packages): string[][] {
  const added = changes.flatMap(({ name, before }) => (before ? [] : name));
  const install =
    archives.length > 0 ? [['dpkg', '--force-confold', '--skip-same-version', '--install', '--', ...archives]] : [];
  const remove = added.length > 0 ? [['dpkg', '--force-remove-reinstreq', '--remove', '--', ...added]] : [];
  return [...install, ...remove, ...(remove.length > 0 ? install : []), CONFIGURE];
}

export const packages: Effect = {
  plan,
  async provide(node, { packages }) {
    if (!packages) return;
    const { changes, named, holds } = packages;
    // apt takes a package that a power cut left half unpacked for installed, and dpkg will not configure it.
    const found = installedPackages(node.files);
    const halves = changes
      .filter(({ name }) => found.get(name)?.state === 'half-installed')
      .flatMap(({ name, after }) => archivesOf(node.files, name, after));
    if (halves.length > 0) await runOnHost(node, ['dpkg', '--force-confold', '--unpack', '--', ...halves]);
    if (changes.length > 0) await runOnHost(node, CONFIGURE);
    const left = lacking(node, changes, 'after');
    const words = changes
      .filter((change) => named.includes(change.name) && (change.after || left.includes(change)))
      .map(({ name, after }) => wordFor({ name, version: after, absent: !after }));
    const flags = changes.every(({ after }) => after) ? ['--no-remove', '--fix-broken'] : ['--fix-broken'];
    if (left.length > 0)
      await mustRunOnHost(node, aptGet(...flags, 'install', '--', ...words), ['apt-get', 'install', ...words]);
    const unfinished = namesOf(lacking(node, changes, 'after'));
    if (unfinished) throw new UpdateError(PACKAGE_FAILURE, `apt did not finish ${unfinished}`, { hint: AUDIT });
    const installed = installedPackages(node.files);
    for (const argv of holdCommands(
      holds.filter(({ name }) => installed.has(name)),
      'after',
    ))
      await mustRunOnHost(node, argv);
    // A package's own scripts need not sync what they write.
    await node.run?.(['sync']);
    await clearStaged(node.files);
  },
  async undo(node, { packages }) {
    if (!packages) return;
    // A power cut can leave dpkg's status file behind its journal.
    const isTouched =
      node.files.list('/var/lib/dpkg/updates').length > 0 || lacking(node, packages.changes, 'before').length > 0;
    for (const argv of [...(isTouched ? undoCommands(packages) : []), ...holdCommands(packages.holds, 'before')])
      await runOnHost(node, argv);
    await clearStaged(node.files);
    const left = lacking(node, packages.changes, 'before');
    const stuck = left.filter(({ name, before }) => !before || archivesOf(node.files, name, before).length > 0);
    if (stuck.length > 0) throw new Error(`dpkg could not put back ${namesOf(stuck)}; see dpkg --audit on the node`);
    if (left.length > 0)
      node.log.warn({ packages: namesOf(left) }, 'cannot go back, as no repository had the earlier version');
    return undefined;
  },
  /** Others may hold dpkg's lock for a while, and a package's script may hang. */
  undoScript(_, { packages }) {
    if (!packages) return undefined;
    const line = (argv: string[]): string => `timeout 600 ${argv.map(quoted).join(' ')}`;
    const commands = `export ${UNATTENDED.join(' ')}
for try in 1 2 3 4 5 6; do ${line(CONFIGURE)}; [ $? != 2 ] && break; sleep 20; done
${[...undoCommands(packages), ...holdCommands(packages.holds, 'before')].map(line).join('\n')}
`;
    return { commands, needsMount: '/var/cache' };
  },
  verify({ node, findings }, disk) {
    const installed = node.run && disk.packages.size > 0 && installedPackages(node.files);
    for (const [name, wanted] of installed ? disk.packages : []) {
      const present = installed ? installed.get(name) : undefined;
      const detail = wanted.absent
        ? 'installed'
        : present
          ? `version ${present.version}, not ${wanted.version}`
          : 'missing';
      if (!isMet(wanted, present)) findings.push(mismatch('package', 'package', name, detail));
      else if (present && isBroken(present))
        findings.push(mismatch('package', 'package', name, `${present.state}; see dpkg --audit`));
    }
  },
  paths: (_, { packages }) => (packages.size > 0 ? [DPKG_STATUS] : []),
};
