import { describe, expect, it } from 'vitest';
import { emptyDisk } from '../disk/read.js';
import { disk, file, spec2Disk } from '../disk/testing/configs.js';
import { diffDisks } from './diff.js';

const DROPIN = '/etc/systemd/system/a.service.d/x.conf';
const withDropin = (contents) => ({ units: [{ name: 'a.service', dropins: [{ name: 'x.conf', contents }] }] });
const withKeys = (...sshAuthorizedKeys) => ({ users: [{ name: 'core', sshAuthorizedKeys }] });

describe('there is no change', () => {
  it.each([
    [
      'in another encoding',
      disk({ files: [file('/a', 'a')] }),
      disk({ files: [{ path: '/a', contents: { source: 'data:;base64,YQ==' } }] }),
    ],
    [
      'when defaults are spelt out',
      disk({ files: [file('/a', 'a')] }),
      disk({
        files: [file('/a', 'a', { mode: 0o644, user: { id: 0 }, group: { name: 'root' } })],
        kernelType: 'default',
      }),
    ],
    ['when a file becomes a drop-in', disk({ files: [file(DROPIN, '# x')] }), disk(withDropin('# x'))],
    ['in an empty drop-in across specs', spec2Disk(withDropin('')), disk(withDropin(undefined))],
    ['when an empty drop-in is declared', emptyDisk(), disk(withDropin(''))],
    ['when keys are reordered', disk(withKeys('a', 'b')), spec2Disk(withKeys('b', 'a', 'b'))],
    ['when arguments are grouped otherwise', disk({ kernelArguments: ['a b'] }), disk({ kernelArguments: ['a', 'b'] })],
    [
      'when extensions are repeated',
      disk({ extensions: ['usbguard', 'ipsec'] }),
      disk({ extensions: ['ipsec', 'usbguard', 'ipsec'] }),
    ],
    ['from a node never managed to an empty config', emptyDisk(), disk({ users: [{ name: 'core' }] })],
  ])('%s', (_, one, other) => {
    expect([diffDisks(one, other), diffDisks(other, one)]).toEqual([[], []]);
  });
});

it('names each field that differs, with paths in order', () => {
  const from = disk({
    files: [file('/b', '1'), file('/c', '1'), file('/d', '1')],
    links: [{ path: '/l', target: '/x' }],
  });
  const to = disk({
    files: [file('/b', '2', { mode: 0o600, user: { name: 'core' } }), file('/a', '1')],
    directories: [{ path: '/d' }],
    links: [{ path: '/l', target: '/y' }],
  });
  expect(diffDisks(from, to)).toEqual([
    { kind: 'file', path: '/a', change: 'added' },
    { kind: 'file', path: '/b', change: 'modified', fields: ['contents', 'mode', 'owner'] },
    { kind: 'file', path: '/c', change: 'removed' },
    { kind: 'directory', path: '/d', change: 'modified', fields: ['type'] },
    { kind: 'link', path: '/l', change: 'modified', fields: ['target'] },
  ]);
});

it('sees a unit enabled, a mask lifted and a drop-in emptied', () => {
  const unit = (fields) => disk({ units: [{ name: 'a.service', ...fields }] });
  expect(diffDisks(unit({ enabled: false }), unit({ enabled: true }))).toMatchObject([
    { kind: 'unit', change: 'modified' },
  ]);
  expect(diffDisks(unit({ mask: true }), unit({}))).toMatchObject([
    { kind: 'link', change: 'removed', unit: 'a.service' },
  ]);
  expect(diffDisks(unit({}), unit({ mask: false }))).toMatchObject([{ kind: 'unit', fields: ['mask'] }]);
  expect(diffDisks(disk(withDropin('# x')), disk(withDropin('')))).toMatchObject([
    { path: DROPIN, fields: ['contents'] },
  ]);
});

it('counts the order of kernel arguments', () => {
  const changes = diffDisks(disk({ kernelArguments: ['a', 'b'] }), disk({ kernelArguments: ['b', 'a'] }));
  expect(changes).toEqual([{ kind: 'kernelArguments', path: 'kernelArguments', change: 'modified' }]);
});
