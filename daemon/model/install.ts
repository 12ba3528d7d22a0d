/** A machine's first disk: a very small OS, and on it a config as Ignition and upstream's daemon leave one. */

import type { Disk, DiskEntry } from '../../shared/disk/model.js';
import { SHADOW_FILE, sshKeysPath } from '../../shared/disk/paths.js';
import { inWritingOrder, type PathState, PLAIN_DIRECTORY, PRIVATE_DIRECTORY } from '../disk/path-state.js';
import type { Attributes, Files, Ownership } from '../host/host.js';
import { parentsOf } from '../host/resolve.js';
import { findUnitFile, installationOf } from '../os/unit-files.js';
import { Users } from '../os/users.js';
import { CURRENT_CONFIG } from '../paths.js';
import type { KnownConfig } from '../records/config.js';
import { hardLinkTarget } from '../resources/entries/verify.js';
import { sshdKeyFile } from '../resources/keys/key-files.js';

const SYSTEM_ACCOUNTS = { root: 0, chrony: 994, openvswitch: 800, nobody: 65534 };
const ADMIN_ID = 1000;

/** Evidence for Debian: the file lists of its openssh-server, containerd, chrony and ca-certificates packages. */
export const SYSTEMS = {
  coreos: {
    admin: 'core',
    groups: ['adm', 'sudo', 'wheel'],
    units: ['chronyd', 'crio', 'kubelet', 'sshd'],
    missingUnits: [],
    osTool: 'rpm-ostree',
  },
  debian: {
    admin: 'debian',
    groups: ['adm', 'sudo', 'users'],
    units: ['chrony', 'containerd', 'kubelet', 'ssh'],
    missingUnits: ['crio.service', 'coreos-update-ca-trust.service', 'iri-registry.service'],
    osTool: 'grub',
  },
} as const;

type System = (typeof SYSTEMS)[keyof typeof SYSTEMS];

const PACKAGED_UNIT = '[Service]\nExecStart=/usr/bin/true\n\n[Install]\nWantedBy=multi-user.target\n';

export function place(files: Files, path: string, state: PathState, parents: Attributes = PLAIN_DIRECTORY): void {
  for (const parent of parentsOf(files.resolve(path))) if (!files.stat(parent)) files.makeDirectory(parent, parents);
  if (state.kind === 'directory' && files.stat(path)) {
    files.setAttributes(files.resolve(path, true), state);
    return;
  }
  files.remove(path);
  if (state.kind === 'file') files.create(path, state.contents, state);
  if (state.kind === 'directory') files.makeDirectory(path, state);
  if (state.kind === 'link') files.symlink(path, state.target, state);
  if (state.kind === 'hardLink') files.hardLink(path, state.target);
}

export function placeText(files: Files, path: string, text: string, mode = 0o644): void {
  place(files, path, { kind: 'file', contents: Buffer.from(text), mode, uid: 0, gid: 0 });
}

/** On CoreOS, Ignition has made every account that the config names. Without root, they all mean the user who runs the simulator. */
function installAccounts(files: Files, { entries, accounts }: Disk, system: System): void {
  const ids = new Map(Object.entries({ ...SYSTEM_ACCOUNTS, [system.admin]: ADMIN_ID }));
  const owners = [...entries.values()].flatMap(({ user, group }) => [user.name, group.name]);
  for (const name of [...owners, ...(system === SYSTEMS.coreos ? accounts.keys() : [])])
    if (name && !ids.has(name)) ids.set(name, 1000 + ids.size);
  const homeOf = (name: string): string => (name === 'root' ? '/root' : `/home/${name}`);
  const database = (path: string, line: (name: string, ids: Ownership) => string, mode?: number): void => {
    const lines = [...ids].map(([name, id]) => `${name}:${line(name, files.unprivileged ?? { uid: id, gid: id })}\n`);
    placeText(files, path, lines.join(''), mode);
  };
  database('/etc/passwd', (name, { uid, gid }) => `x:${uid}:${gid}::${homeOf(name)}:/bin/sh`);
  database('/etc/group', (_name, { gid }) => `x:${gid}:`);
  placeText(
    files,
    '/etc/group',
    files.read('/etc/group') + system.groups.map((name, at) => `${name}:x:${10 + at}:\n`).join(''),
  );
  database(SHADOW_FILE, (name) => `${accounts.get(name)?.passwordHash ?? '*'}:20000:0:99999:7:::`, 0o600);
  place(files, homeOf(system.admin), { kind: 'directory', mode: 0o700, uid: ADMIN_ID, gid: ADMIN_ID });
}

export function installOs(files: Files, disk: Disk, system: System, tools: string[]): void {
  installAccounts(files, disk, system);
  place(files, '/var/lib', { kind: 'directory', ...PLAIN_DIRECTORY });
  for (const name of system.units) placeText(files, `/usr/lib/systemd/system/${name}.service`, PACKAGED_UNIT);
  for (const tool of tools) placeText(files, `/usr/${tool === 'update-grub' ? 'sbin' : 'bin'}/${tool}`, '');
  for (const path of ['/bin/sh', '/bin/bash', ...(system === SYSTEMS.debian ? ['/usr/bin/apt-get'] : [])])
    placeText(files, path, '');
  if (system === SYSTEMS.debian) placeText(files, '/etc/ssh/sshd_config', 'Include /etc/ssh/sshd_config.d/*.conf\n');
  placeText(files, system === SYSTEMS.debian ? '/etc/debian_version' : '/etc/redhat-release', '');
  if (disk.os.fips) placeText(files, '/proc/sys/crypto/fips_enabled', '1\n');
}

/** /usr is the booted deployment's, so the units of its image and packages come and go with it. */
export function switchUnits(files: Files, before: string[], after: string[]): void {
  const pathOf = (name: string): string => `/usr/lib/systemd/system/${name}`;
  for (const name of before) if (!after.includes(name)) files.remove(pathOf(name));
  for (const name of after) if (!files.stat(pathOf(name))) placeText(files, pathOf(name), PACKAGED_UNIT);
}

function stateOf(users: Users, entry: DiskEntry): PathState {
  const owner = { uid: users.idOf('user', entry.user) ?? 0, gid: users.idOf('group', entry.group) ?? 0 };
  if (entry.kind !== 'link') return { ...entry, ...owner };
  return entry.hard ? { kind: 'hardLink', target: hardLinkTarget(entry) } : { ...entry, ...owner };
}

function enableUnits(files: Files, { units }: Disk): void {
  for (const [name, { enabled }] of units) {
    const unit = enabled && findUnitFile(files, name);
    if (!unit || unit.masked) continue;
    for (const link of installationOf(files, unit).links.filter((path) => !files.stat(path))) {
      place(files, link, { kind: 'link', target: unit.path, uid: 0, gid: 0 });
    }
  }
}

export function installConfig(files: Files, { disk, bytes }: KnownConfig): void {
  const users = new Users(files);
  const entries = [...disk.entries.values()].filter((entry) => entry.kind !== 'file' || !entry.mayBeAbsent);
  for (const { path, state } of inWritingOrder(
    entries.map((entry) => ({ path: entry.path, state: stateOf(users, entry) })),
  )) {
    place(files, path, state);
  }
  enableUnits(files, disk);
  for (const [name, { sshKeys }] of disk.accounts) {
    const user = users.find(name);
    if (sshKeys.length === 0 || !user) continue;
    const { uid, gid } = user;
    const contents = Buffer.from(sshKeys.map((key) => `${key}\n`).join(''));
    const path = sshdKeyFile(files, name, user) ?? sshKeysPath(name);
    place(files, path, { kind: 'file', contents, mode: 0o600, uid, gid }, { ...PRIVATE_DIRECTORY, uid, gid });
  }
  placeText(files, CURRENT_CONFIG, bytes.toString());
}
