/** SSH keys and password hashes that nobody can log in with. A test compares the rule for keys with ssh-keygen. */
import { quote } from '../ignition/findings.js';
import type { Disk } from './model.js';
import { ACCOUNT_SEPARATOR, type DiskProblem, problem } from './refusals.js';

/** A line of authorized_keys: perhaps options, then the type and the key. See AUTHORIZED_KEYS FILE FORMAT in sshd(8). */
const KEY_LINE =
  /^(?:(?:[^\s"]|"(?:\\"|\\(?!")|[^"\\])*")+[ \t]+)??((?:ssh|ecdsa|sk)-[\w@.-]+)[ \t]+([A-Za-z\d+/]+=*)(?:[ \t]|$)/;
/** sshd reads no longer key. */
const MAX_KEY_LINE = 16_384;
/** crypt(3): `$id$...`, the old DES forms, or a lock that is meant. */
const PASSWORD_HASH = /^(?:\$[\da-z]+[,$][!-~]+|_?[./\dA-Za-z]{13}(?:[./\dA-Za-z]{6})?|[!*].*)$/;

/** A key is a series of fields, each with its length in front, of which the first repeats the type (RFC 4253). */
function isReadableKey(line: string): boolean {
  const [, type, base64 = ''] = (line.length <= MAX_KEY_LINE && KEY_LINE.exec(line)) || [];
  const bytes = Buffer.from(base64, 'base64');
  const fields: string[] = [];
  let at = 0;
  for (; at + 4 <= bytes.length; at += 4 + bytes.readUInt32BE(at)) {
    fields.push(bytes.toString('latin1', at + 4, at + 4 + bytes.readUInt32BE(at)));
  }
  const count = type?.includes('ed25519') ? 2 : 3;
  return at === bytes.length && base64.length % 4 === 0 && fields[0] === type && fields.length >= count;
}

export function* loginProblems({ accounts }: Disk): Generator<DiskProblem> {
  for (const [user, { sshKeys, passwordHash }] of accounts) {
    const works = ({ accounts }: Disk): string[] => accounts.get(user)?.sshKeys.filter(isReadableKey) ?? [];
    for (const key of sshKeys.filter((each) => !each.startsWith('#') && !isReadableKey(each))) {
      const message = `sshd cannot read an SSH key of ${quote(user)}, so nobody can log in with it`;
      yield {
        ...problem({ user, fields: ['sshAuthorizedKeys'], key }, 'invalid-ssh-key', message),
        identity: `${user} ${key}`,
        harmsOnlyAfter: (running) => works(running).some((old) => !sshKeys.includes(old)),
      };
    }
    if (!passwordHash || PASSWORD_HASH.test(passwordHash) || ACCOUNT_SEPARATOR.test(passwordHash)) continue;
    const message = `the passwordHash of ${quote(user)} is not a hash, so no password matches it`;
    yield {
      ...problem({ user, fields: ['passwordHash'] }, 'not-a-password-hash', message),
      harmsOnlyAfter: (running) => /^\$/.test(running.accounts.get(user)?.passwordHash ?? ''),
    };
  }
}
