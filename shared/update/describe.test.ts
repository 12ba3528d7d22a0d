import { describe, expect, it } from 'vitest';
import { emptyDisk } from '../disk/read.js';
import { disk, file } from '../disk/testing/configs.js';
import { describeChanges } from './describe.js';

const edit = (before, after) => describeChanges(disk({ files: [before] }), disk({ files: [after] }))[0];

it('shows the changed lines with two around them, and the mode', () => {
  const change = edit(file('/a', '1\n2\n3\n4\n5\n'), file('/a', '1\n2\n3\n4\nfive\n', { mode: 0o755 }));
  expect(change).toMatchObject({ details: ['mode 0644 -> 0755'], diff: '@@ line 3\n 3\n 4\n-5\n+five' });
});

it('gives only the sizes of binary contents', () => {
  const change = edit(file('/a', 'text'), file('/a', '\0\0'));
  expect([change.details, change.diff]).toEqual([['binary, 4 -> 2 bytes'], undefined]);
});

it('shows a rewrite too large to compare as every line replaced', () => {
  const lines = (word) => Array.from({ length: 2000 }, (_, index) => `${word}${index}\n`).join('');
  expect(edit(file('/a', lines('old')), file('/a', lines('new'))).diff.split('\n')).toHaveLength(4000);
});

describe('a likely secret', () => {
  it.each([
    ['a file that others cannot read', { files: [file('/etc/a', 'hunter2', { mode: 0o640 })] }],
    ['the pull secret', { files: [file('/var/lib/kubelet/config.json', 'hunter2')] }],
    ['a pull secret elsewhere', { files: [file('/etc/a', '{"auths": {"r": "hunter2"}}')] }],
    ['a private key', { files: [file('/etc/a', '-----BEGIN EC PRIVATE KEY-----\nhunter2')] }],
    [
      'a password in a URL',
      { units: [{ name: 'a.service', contents: '[Service]\nEnvironment=P=http://me:hunter2@proxy' }] },
    ],
    ['an assigned token', { files: [file('/etc/a', 'API_TOKEN="hunter2"')] }],
    ['a password hash', { users: [{ name: 'core', passwordHash: 'hunter2' }] }],
    ['an SSH key', { users: [{ name: 'core', sshAuthorizedKeys: ['ssh-ed25519 hunter2 me@example.com'] }] }],
    ['a kernel argument', { kernelArguments: ['rd.iscsi.password=hunter2'] }],
  ])('in %s is hidden unless asked for, coming or going', (_, parts) => {
    for (const disks of [
      [emptyDisk(), disk(parts)],
      [disk(parts), emptyDisk()],
    ]) {
      const changes = describeChanges(...disks);
      expect(changes).toMatchObject([{ hidden: true }]);
      expect(JSON.stringify(changes)).not.toContain('hunter2');
      expect(JSON.stringify(describeChanges(...disks, { showSecrets: true }))).toContain('hunter2');
    }
  });

  it('is not seen in a setting about passwords', () => {
    expect(
      edit(file('/a', ''), file('/a', 'PasswordAuthentication no\nuse_token: true\nTOKEN=$1\n')).hidden,
    ).toBeUndefined();
  });
});
