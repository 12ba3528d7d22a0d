/** Edits, packages and users that no node could have. No message quotes the text of an edit, which may hold a Secret. */
import { messageOf } from '../errors.js';
import { quote } from '../ignition/findings.js';
import { type Disk, type Edit, isSaid, type Package, type UserSettings } from './model.js';
import { reservedReason } from './reserved.js';

/** `key` is the path of an edit, or the name of a package or user. */
export interface HostFault {
  list: 'edits' | 'packages' | 'users';
  key: string;
  name?: string;
  message: string;
  hint: string;
}

type Fault = [message: string, hint: string] | undefined;

/** See "Package" and "Version" in the Debian Policy Manual. apt reads a final dash as "remove". */
const PACKAGE_NAME = /^[a-z\d][a-z\d+.-]*[a-z\d+]$/;
const PACKAGE_VERSION = /^\d[A-Za-z\d.+~:-]*$/;
/** What useradd takes on every distribution. */
const ACCOUNT_NAME = /^[A-Za-z_][\w.-]{0,31}$/;

function patternFault(pattern: string): Fault {
  const hint = 'write a JavaScript regular expression in single quotes, with \\s for [[:space:]]';
  if (/\[:\w+:\]|\\[AZz]/.test(pattern)) return ['has a pattern in another dialect', hint];
  try {
    const matchesAll = ['', 'x', '# x'].every((line) => new RegExp(pattern).test(line));
    return matchesAll ? ['has a pattern that matches every line', 'make it narrower'] : undefined;
  } catch (error) {
    return [`has a pattern that cannot be read: ${messageOf(error).split(': ').at(-1)}`, hint];
  }
}

function editFault(path: string, edit: Edit, { entries }: Disk): Fault {
  const { name, block, line, replaces, commentOut, mode } = edit;
  const [kinds, entry] = [[block, line, commentOut].filter((each) => each !== undefined).length, entries.get(path)];
  const reserved = reservedReason(path, 'file');
  if (reserved) return [`cannot be made: ${reserved.message}`, reserved.hint];
  if (!/^\w[\w.-]*$/.test(name)) return ['has a name that cannot go in a comment', 'use letters, digits, _, . and -'];
  if (kinds > 1 || (kinds === 0 && mode === undefined))
    return ['needs one of block, line and commentOut, or a mode', 'give each change an edit of its own'];
  if (replaces !== undefined && line === undefined) return ['has replaces and no line', 'add the line'];
  if (line !== undefined && !/^[^\r\n]+\n?$/.test(line)) return ['needs exactly one line', 'use a block for several'];
  if (/^# (?:BEGIN |END )?mcfg /m.test(block ?? line ?? '')) return ["holds one of mcfg's own markers", 'remove it'];
  if (entry && ((kinds > 0 && isSaid(entry, 'contents')) || (mode !== undefined && isSaid(entry, 'mode'))))
    return ['is of a path that a config also writes', 'put the change in that entry, or remove the entry'];
  const pattern = replaces ?? commentOut;
  return pattern === undefined ? undefined : patternFault(pattern);
}

function packageFault(name: string, { version, absent }: Package): Fault {
  if (!PACKAGE_NAME.test(name)) return ['is not the name of a package', 'give one name, and any version in version'];
  if (version && absent) return ['is absent, and has a version', 'remove one of them'];
  if (version && !PACKAGE_VERSION.test(version))
    return [`cannot have the version ${quote(version)}`, 'give it whole, as apt-cache policy prints it'];
  return undefined;
}

function userFault(name: string, { groups, shell }: UserSettings): Fault {
  const odd = [name, ...groups].find((each) => !ACCOUNT_NAME.test(each));
  if (odd !== undefined) return [`cannot have the name ${quote(odd)}`, 'use up to 32 letters, digits, _, . and -'];
  return shell && !/^\/[\w./+-]+$/.test(shell) ? ['has a shell that is not a path', 'write /bin/bash'] : undefined;
}

export function hostFaults(disk: Disk): HostFault[] {
  const found: HostFault[] = [];
  const note = (place: Omit<HostFault, 'message' | 'hint'>, subject: string, fault: Fault): void => {
    if (fault) found.push({ ...place, message: `${subject} ${fault[0]}`, hint: fault[1] });
  };
  for (const [key, edits] of disk.edits) {
    for (const edit of edits) {
      const subject = `the edit ${quote(edit.name)} of ${quote(key)}`;
      note({ list: 'edits', key, name: edit.name }, subject, editFault(key, edit, disk));
    }
  }
  for (const [key, wish] of disk.packages) note({ list: 'packages', key }, quote(key), packageFault(key, wish));
  for (const [key, user] of disk.users) note({ list: 'users', key }, `the user ${quote(key)}`, userFault(key, user));
  return found;
}
