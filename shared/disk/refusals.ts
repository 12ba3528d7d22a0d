/** What no node can do, whatever is on it. A render and the daemon both refuse exactly these. */
import { EXTENSION_NAMES } from '../api/machine-config.js';
import { type Code, HINTS } from '../ignition/codes.js';
import { quote } from '../ignition/findings.js';
import { isLongerThan } from '../ignition/rules/context.js';
import { CONFIG_LIMITS } from '../limits.js';
import { hostFaults } from './host-faults.js';
import type { Disk, DiskEntry, LinkEntry, OsSettings } from './model.js';
import { linkDestination } from './paths.js';
import { reservedReason } from './reserved.js';

/** The part of a config that a problem is about, by Ignition's and the MachineConfig's field names. */
export type Subject =
  | { path: string; fields: string[] }
  | { user: string; fields: string[]; key?: string }
  | { setting: 'osImageURL' | 'baseOSExtensionsContainerImage' | 'fips' }
  | { setting: 'kernelArguments' | 'extensions'; item: string };

/** The message names what it is about, and never quotes contents, a hash or an argument's value. */
export interface DiskProblem {
  code: Code;
  message: string;
  hint: string;
  subject: Subject;
  /** What makes two harms the same one, where that is not their message. It is never shown. */
  identity?: string;
  /** Set if this is harm only where it replaces something that works. */
  harmsOnlyAfter?: (running: Disk) => boolean;
}

export function problem(subject: Subject, code: Code, message: string, hint: string = HINTS[code]): DiskProblem {
  return { code, message, hint, subject };
}

export function problemAt(path: string, fields: string[], code: Code, message: string, hint?: string): DiskProblem {
  return problem({ path, fields }, code, `${quote(path)}: ${message}`, hint);
}

/** chown(2) takes the one above as "leave it as it is". */
const MAX_ID = 2 ** 32 - 2;
/** It would end a field or a line of /etc/passwd, /etc/group or /etc/shadow. */
export const ACCOUNT_SEPARATOR = /[:\p{Cc}]/u;

function* ownerRefusals(entry: DiskEntry): Generator<DiskProblem> {
  for (const role of ['user', 'group'] as const) {
    const { id = 0, name = '' } = entry[role];
    if (id < 0 || id > MAX_ID) {
      yield problemAt(entry.path, [role, 'id'], 'invalid-owner', `no ${role} can have the id ${id}`);
    } else if (ACCOUNT_SEPARATOR.test(name)) {
      const hint = 'give the user and the group each in its own field';
      yield problemAt(entry.path, [role, 'name'], 'invalid-owner', `no ${role} can be named ${quote(name)}`, hint);
    }
  }
}

function linkFault(link: LinkEntry, { entries }: Disk): string | undefined {
  if (link.target.includes('\0')) return 'the target holds a NUL character';
  if (isLongerThan(link.target, CONFIG_LIMITS.pathBytes)) {
    return `the target is longer than ${CONFIG_LIMITS.pathBytes} bytes`;
  }
  if (!link.hard) return undefined;
  const target = entries.get(linkDestination(link));
  if (target === link) return 'a hard link cannot point at itself';
  const isFile = !target || target.kind === 'file' || (target.kind === 'link' && target.hard);
  return isFile ? undefined : `the target of a hard link must be a file, and ${quote(target.path)} is a ${target.kind}`;
}

function* entryRefusals(disk: Disk): Generator<DiskProblem> {
  for (const entry of disk.entries.values()) {
    const { path, kind } = entry;
    const reserved = reservedReason(path, kind);
    if (reserved) {
      const message = reserved.message.replace(path, () => quote(path));
      yield problem({ path, fields: ['path'] }, 'reserved-path', message, reserved.hint);
    }
    const fault = kind === 'link' && linkFault(entry, disk);
    if (fault) yield problemAt(path, ['target'], 'invalid-link', fault);
    // A hard link has the owner of its target.
    if (kind !== 'link' || !entry.hard) yield* ownerRefusals(entry);
  }
}

const isNoImage = (image: string): boolean => /[\s\p{Cc}]|^-|^https?:\/\//u.test(image);

function* osRefusals(os: OsSettings): Generator<DiskProblem> {
  for (const item of os.kernelArguments) {
    const fault = /\p{Cc}/u.test(item) ? 'a control character' : item.split('"').length % 2 === 0 && 'an open quote';
    if (!fault) continue;
    const message = `the kernel argument ${quote(item.split('=')[0] ?? '')} has ${fault}`;
    yield problem({ setting: 'kernelArguments', item }, 'odd-kernel-argument', message);
  }
  for (const item of os.extensions.filter((name) => !EXTENSION_NAMES.includes(name))) {
    yield problem({ setting: 'extensions', item }, 'unknown-extension', `${quote(item)} is not a known extension`);
  }
  if (isNoImage(os.image)) {
    yield problem({ setting: 'osImageURL' }, 'invalid-image', 'the osImageURL is not the name of an image');
  }
  const readsExtensionsImage = os.extensions.length > 0 || os.kernelType !== 'default';
  if (readsExtensionsImage && isNoImage(os.extensionsImage)) {
    const setting = 'baseOSExtensionsContainerImage';
    yield problem({ setting }, 'invalid-image', `the ${setting} is not the name of an image`);
  }
}

export function refusalsOf(disk: Disk): DiskProblem[] {
  const hashes = [...disk.accounts]
    .filter(([, { passwordHash = '' }]) => ACCOUNT_SEPARATOR.test(passwordHash))
    .map(([user]) => {
      const message = `the passwordHash of ${quote(user)} holds a colon or a line break`;
      return problem({ user, fields: ['passwordHash'] }, 'invalid-password-hash', message);
    });
  const host = hostFaults(disk).map(({ list, key, name, message, hint }) =>
    problem({ path: key, fields: name ? [list, name] : [list] }, 'invalid-value', message, hint),
  );
  return [...entryRefusals(disk), ...hashes, ...host, ...osRefusals(disk.os)];
}
