/**
 * What a stock node would refuse, lose at a boot, or not load. A host may differ, so these are warnings. CoreOS has the
 * layout of an OSTree deployment: see "Adapting existing mainstream distributions" in OSTree's manual.
 */
import { quote } from '../ignition/findings.js';
import { PathSet } from '../ignition/paths.js';
import { fileWarnings } from '../known-files/check.js';
import type { HostFacts, OsFamily } from '../known-files/model.js';
import { pastedCharacter } from '../known-files/syntax.js';
import { VITAL_UNITS } from './harm.js';
import type { Disk, DiskEntry, LinkEntry } from './model.js';
import { isWithin, linkDestination, SHADOW_FILE, SYSTEMD_DIRECTORY, sshKeysPath } from './paths.js';
import { type DiskProblem, problem, problemAt } from './refusals.js';
import { reservedReason } from './reserved.js';
import { loadUnits, unitWarnings } from './unit-loading.js';
import { runningWarnings } from './unit-running.js';

const RUN_LINKS = Object.entries({ '/var/run': '/run', '/var/lock': '/run/lock' });
const COREOS_LINKS = Object.entries({
  '/home': '/var/home',
  '/root': '/var/roothome',
  '/opt': '/var/opt',
  '/srv': '/var/srv',
  '/mnt': '/var/mnt',
  '/usr/local': '/var/usrlocal',
  '/media': '/run/media',
}).concat(RUN_LINKS);
const linksOf = (os?: OsFamily): [string, string][] => (os === 'coreos' ? COREOS_LINKS : RUN_LINKS);
const WRITABLE = ['/etc', '/var'];
const WIPED = ['/run', '/tmp', '/dev'];
const ACCOUNT_FILES = ['/etc/passwd', '/etc/group', SHADOW_FILE];
const FILES = new PathSet([...ACCOUNT_FILES, '/etc/hosts', '/etc/hostname', '/etc/fstab', '/etc/chrony.conf']);
/** These, and those above them, hold the OS's own files. */
const DIRECTORIES = [
  `${SYSTEMD_DIRECTORY}/multi-user.target.wants`,
  '/etc/containers',
  '/etc/kubernetes',
  '/etc/ssh',
  '/etc/sysctl.d',
  '/var/lib',
  '/var/log',
  '/home',
  '/usr/local/bin',
];
const CORE_KEYS = '/var/home/core/.ssh/authorized_keys.d';
/** CoreOS's users and groups. On Debian, they depend on the packages. */
const ACCOUNTS = new Set(
  `root bin daemon adm sys tty disk lp mem kmem wheel cdrom mail man dialout tape video audio users utmp input kvm render
  nobody nfsnobody core sudo sshd ssh_keys chrony dbus polkitd rpc rpcuser sssd tss clevis containers dnsmasq unbound
  openvswitch hugetlbfs systemd-journal systemd-coredump`.split(/\s+/),
);

/** [registry[:port]/]name[:tag][@digest], as in github.com/distribution/reference. */
const IMAGE_NAME =
  /^(?:(?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?\/)?[a-z\d][a-z\d._/-]*(?::\w[\w.-]{0,127})?(?:@sha(?:256:[\da-f]{64}|512:[\da-f]{128}))?$/;

/** Where a path leads. As on a node, its last name is not followed. */
function resolve(path: string, os?: OsFamily): string {
  const link = linksOf(os).find(([from]) => path.startsWith(`${from}/`));
  return link ? link[1] + path.slice(link[0].length) : path;
}

function placeWarning({ path, kind }: DiskEntry, os?: OsFamily): DiskProblem | undefined {
  const warn = (code: DiskProblem['code'], message: string, hint?: string): DiskProblem =>
    problemAt(path, ['path'], code, message, hint);
  const real = resolve(path, os);
  const link = linksOf(os).find(([from]) => from === path)?.[1];
  if (link) return warn('host-conflict', `on a node, this is a link to the directory ${link}`, `name ${link} instead`);
  if (reservedReason(path, kind, (each) => resolve(each, os))) {
    return warn('host-conflict', `on a node, this leads to ${quote(real)}, which the daemon keeps for itself`);
  }
  if (WIPED.some((top) => isWithin(real, top)))
    return warn('wiped-path', 'a boot wipes this path, and the node then drifts');
  if (os === 'coreos' && !WRITABLE.some((top) => isWithin(real, top)))
    return warn('read-only-path', 'CoreOS keeps this path read-only');
  const isDirectory = [
    ...DIRECTORIES,
    ...(os === 'coreos' ? [CORE_KEYS] : []),
    ...linksOf(os).map(([, to]) => to),
  ].some((each) => isWithin(each, real));
  if (kind !== 'directory' && isDirectory)
    return warn('host-conflict', 'on a node, this is a directory with files in it');
  const file = kind !== 'file' && ACCOUNT_FILES.includes(real) ? real : FILES.above(real);
  return file ? warn('host-conflict', `on a node, ${file} is a file that it needs`) : undefined;
}

function linkWarning(link: LinkEntry, { entries }: Disk, os?: OsFamily): DiskProblem | undefined {
  const warn = (message: string): DiskProblem => problemAt(link.path, ['target'], 'host-conflict', message);
  const target = linkDestination(link);
  if (link.hard && entries.get(target)?.kind !== 'file') {
    return warn(`no config writes the file ${quote(target)}, and a node that lacks it refuses the hard link`);
  }
  const top = (path: string): string | undefined => resolve(path, os).split('/')[1];
  if (os === 'coreos' && link.hard && top(target) !== top(link.path))
    return warn('on CoreOS, the target is on another mount');
  // Linux gives up after forty links.
  let next: DiskEntry | undefined = link;
  for (let hops = 0; next?.kind === 'link' && !next.hard; hops++) {
    if (hops === 40 || isWithin(linkDestination(next), next.path)) return warn('the link leads round in a loop');
    next = entries.get(linkDestination(next));
  }
  return undefined;
}

/** Two paths of the config that are one on the node, or one of which is below a file or link. */
function* aliasWarnings(disk: Disk, os?: OsFamily): Generator<DiskProblem> {
  const keyFiles = [...disk.accounts]
    .filter(([, { sshKeys }]) => sshKeys.length > 0)
    .map(([user]) => sshKeysPath(user));
  const claims = new Map(keyFiles.map((path) => [resolve(path, os), 'the file of SSH keys']));
  const leaves = [...disk.entries.values()]
    .filter(({ kind }) => kind !== 'directory')
    .map(({ path }) => resolve(path, os));
  const blockers = new PathSet([...leaves, ...claims.keys()]);
  for (const { path } of disk.entries.values()) {
    const real = resolve(path, os);
    const [twin, above] = [claims.get(real), blockers.above(real)];
    if (twin) yield problemAt(path, ['path'], 'host-conflict', `on a node, this and ${twin} are one path`);
    else if (above)
      yield problemAt(path, ['path'], 'host-conflict', `the path is under ${quote(above)}, which is no directory`);
    claims.set(real, quote(path));
  }
}

function* ownerWarnings({ entries, accounts }: Disk, declared: string[]): Generator<DiskProblem> {
  const known = new Set([...ACCOUNTS, ...accounts.keys(), ...declared]);
  for (const entry of entries.values()) {
    for (const role of ['user', 'group'] as const) {
      const { name } = entry[role];
      if (!name || known.has(name)) continue;
      const message = `CoreOS has no ${role} ${quote(name)}, and a node that lacks it refuses the config`;
      yield problemAt(entry.path, [role, 'name'], 'unknown-owner', message);
    }
  }
}

function* pasteWarnings({ entries, os }: Disk): Generator<DiskProblem> {
  for (const path of entries.keys()) {
    const fault = pastedCharacter(path);
    if (fault) yield problemAt(path, ['path'], 'pasted-text', `the path ${fault}`);
  }
  for (const item of os.kernelArguments) {
    const fault = pastedCharacter(item);
    if (fault) yield problem({ setting: 'kernelArguments', item }, 'pasted-text', `the kernel argument ${fault}`);
  }
}

/** `groups` are those that Ignition makes at the first boot. Call this on a disk that has no refusals. */
export function hostWarningsOf(disk: Disk, host: HostFacts = {}, groups: string[] = []): DiskProblem[] {
  const [{ os }, entries, units] = [host, [...disk.entries.values()], loadUnits(disk)];
  const withoutHarm = units.map((unit) => (VITAL_UNITS.includes(unit.name) ? { ...unit, fault: undefined } : unit));
  const found = [
    ...entries.map(
      (entry) => placeWarning(entry, os) ?? (entry.kind === 'link' ? linkWarning(entry, disk, os) : undefined),
    ),
    ...aliasWarnings(disk, os),
    ...(os === 'coreos' ? ownerWarnings(disk, groups) : []),
    ...unitWarnings(disk, withoutHarm),
    ...runningWarnings(units, disk),
    ...fileWarnings(disk, host),
    ...pasteWarnings(disk),
  ].filter((each) => each !== undefined);
  const images = { osImageURL: disk.os.image, baseOSExtensionsContainerImage: disk.os.extensionsImage };
  for (const [setting, image] of Object.entries(images) as [keyof typeof images, string][]) {
    if (!image || IMAGE_NAME.test(image)) continue;
    found.push(problem({ setting }, 'invalid-image', `no registry would take the ${setting} for the name of an image`));
  }
  if (disk.os.fips) {
    const message = 'FIPS mode is chosen when a node is installed, and one without it refuses the config';
    found.push(problem({ setting: 'fips' }, 'first-boot-only', message));
  }
  return found;
}
