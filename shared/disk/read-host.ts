/** A resolved `spec.host`: one with no values or groups left in it. */
import type { HostSpec } from '../api/host.js';
import { UserError } from '../errors.js';
import type { OsFamily } from '../known-files/model.js';
import { compareText } from '../order.js';
import { fileEntry, put, putUsers, textEntry } from './entries.js';
import type { Disk } from './model.js';
import { nodePath, plainName } from './paths.js';

/** It sorts after Debian's 99-sysctl.conf, so it is read last. */
const SYSCTLS_FILE = '/etc/sysctl.d/99-zz-mcfg.conf';
const MODULES_FILE = '/etc/modules-load.d/mcfg.conf';
const CA_PREFIXES: Record<OsFamily, string> = {
  coreos: '/etc/pki/ca-trust/source/anchors/mcfg-',
  debian: '/usr/local/share/ca-certificates/mcfg-',
};

/** Whether a path is one that `sysctls`, `modules` or `trustedCAs` stands for. */
export const isShorthand = (path: string): boolean =>
  path === SYSCTLS_FILE || path === MODULES_FILE || Object.values(CA_PREFIXES).some((each) => path.startsWith(each));

/** Where an entry of one of those lists goes, on each OS. */
export function shorthandPaths(list: string, name: string): string[] {
  if (list === 'trustedCAs') return Object.values(CA_PREFIXES).map((prefix) => `${prefix}${name}.crt`);
  return list === 'sysctls' ? [SYSCTLS_FILE] : list === 'modules' ? [MODULES_FILE] : [];
}

function putLines(disk: Disk, path: string, lines: string[]): void {
  if (lines.length > 0) put(disk, textEntry(path, `${lines.join('\n')}\n`));
}

function sysctlLine([key, value]: [string, string | number]): string {
  if (/^-?[\w*][\w.*/:@-]*$/.test(key) && !/[\r\n]/.test(String(value))) return `${key} = ${value}`;
  const hint = 'give a key such as vm.swappiness, and a value on one line';
  throw new UserError(`the sysctl ${JSON.stringify(key)} cannot be set`, hint);
}

function moduleLine(name: string): string {
  if (/^\w[\w-]*$/.test(name)) return name;
  const hint = 'give the name alone; options go in a file in /etc/modprobe.d';
  throw new UserError(`${JSON.stringify(name)} is not the name of a module`, hint);
}

/** A file here replaces an Ignition entry for the same path. */
export function readHost(disk: Disk, host: HostSpec, os: OsFamily = disk.os.image ? 'coreos' : 'debian'): void {
  for (const { path, text, mode, user, group } of host.files ?? [])
    put(disk, fileEntry({ path, mode, user: { name: user }, group: { name: group } }, Buffer.from(text)));
  const sysctls = Object.entries(host.sysctls ?? {}).sort(([a], [b]) => compareText(a, b));
  putLines(disk, SYSCTLS_FILE, sysctls.map(sysctlLine));
  putLines(disk, MODULES_FILE, [...new Set(host.modules)].map(moduleLine));
  for (const { name, text } of host.trustedCAs ?? [])
    putLines(disk, `${CA_PREFIXES[os]}${plainName(name, 'CA')}.crt`, [text.trim()]);

  for (const { path, ...edit } of host.edits ?? [])
    disk.edits.set(nodePath(path), [...(disk.edits.get(nodePath(path)) ?? []), edit]);
  for (const { name, version, absent } of host.packages ?? [])
    disk.packages.set(name, { ...(version && { version }), ...(absent && { absent }) });
  for (const { name, groups = [], shell, sshKeys } of host.users ?? []) {
    disk.users.set(name, { groups: [...new Set(groups)].sort(), shell });
    if (sshKeys?.length) putUsers(disk, [{ name, sshAuthorizedKeys: sshKeys }]);
  }
}
