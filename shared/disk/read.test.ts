import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { UserError } from '../errors.js';
import { emptyDisk, readDisk, splitKernelArguments } from './read.js';
import { disk, file, spec2Disk } from './testing/configs.js';

const UNIT = '/etc/systemd/system/a.service';
const textAt = ({ entries }, path) => entries.get(path)?.contents.toString();

describe('a spec 2 config', () => {
  it('counts the last entry for a path, and the last contents of a unit', () => {
    const read = spec2Disk({
      files: [file('/etc/a', 'first', { mode: 0o600 }), file('/etc/a', 'last')],
      units: [
        { name: 'a.service', contents: '# first' },
        { name: 'a.service', contents: '# last' },
      ],
    });
    expect(read.specVersion).toBe('2.2.0');
    expect([textAt(read, '/etc/a'), textAt(read, UNIT)]).toEqual(['last', '# last']);
    expect(read.entries.get('/etc/a').mode).toBe(0o644);
  });

  it('keeps the contents and state of a unit whose later entry has only a drop-in', () => {
    const read = spec2Disk({
      units: [
        { name: 'a.service', contents: '# unit', enable: true },
        { name: 'a.service', dropins: [{ name: 'x.conf', contents: '# drop-in' }] },
      ],
    });
    expect([textAt(read, UNIT), textAt(read, `${UNIT}.d/x.conf`)]).toEqual(['# unit', '# drop-in']);
    expect(read.units.get('a.service')).toEqual({ enabled: true });
  });

  it('requires an empty drop-in to exist, which spec 3 does not', () => {
    const units = [{ name: 'a.service', dropins: [{ name: 'x.conf', contents: '' }] }];
    expect(spec2Disk({ units }).entries.get(`${UNIT}.d/x.conf`).mayBeAbsent).toBeUndefined();
    expect(disk({ units }).entries.get(`${UNIT}.d/x.conf`).mayBeAbsent).toBe(true);
  });

  it('is read although it has no spec 3 form', () => {
    const networkd = { units: [{ name: '10-eth.network', contents: '[Match]\n' }] };
    const read = spec2Disk({ ignition: { networkd }, users: [{ name: 'alice', sshAuthorizedKeys: ['a'] }] });
    expect(textAt(read, '/etc/systemd/network/10-eth.network')).toBe('[Match]\n');
    expect(read.accounts.get('alice')).toEqual({ sshKeys: ['a'] });
  });

  it('unites the keys of a user given twice, and keeps an earlier password', () => {
    const users = [
      { name: 'core', sshAuthorizedKeys: ['a\n'], passwordHash: 'hash' },
      { name: 'core', sshAuthorizedKeys: ['b\na', ''] },
    ];
    expect(spec2Disk({ users }).accounts.get('core')).toEqual({ sshKeys: ['a', 'b'], passwordHash: 'hash' });
  });
});

describe.each([
  ['spec 2', spec2Disk],
  ['spec 3', disk],
])('in %s', (_, read) => {
  it('contents are decoded, and no source is an empty file', () => {
    const contents = { source: `data:;base64,${gzipSync('hello').toString('base64')}`, compression: 'gzip' };
    const result = read({ files: [{ path: '/etc/a', contents }, { path: '/etc/b' }] });
    expect([textAt(result, '/etc/a'), textAt(result, '/etc/b')]).toEqual(['hello', '']);
  });

  it('a mask takes the place of the contents, and drop-ins stay', () => {
    const dropins = [{ name: 'x.conf', contents: '# x' }];
    const result = read({ units: [{ name: 'a.service', mask: true, contents: '# unit', dropins }] });
    expect(result.entries.get(UNIT)).toMatchObject({ kind: 'link', target: '/dev/null', unit: 'a.service' });
    expect(textAt(result, `${UNIT}.d/x.conf`)).toBe('# x');
  });

  it('directories and links have defaults, and an id beats a name', () => {
    const { entries } = read({
      directories: [{ path: '/d', user: { id: 7 } }],
      links: [{ path: '/l', target: '../t' }],
    });
    expect(entries.get('/d')).toEqual({
      unsaid: ['mode', 'group'],
      kind: 'directory',
      path: '/d',
      mode: 0o755,
      user: { id: 7 },
      group: {},
    });
    expect(entries.get('/l')).toMatchObject({ kind: 'link', target: '../t', hard: false });
  });

  it.each(['../../etc/x.service', 'a/b.service', '--root=x.service', '*.service', 'a\nb.service'])(
    '%j is no unit name',
    (name) => {
      expect(() => read({ units: [{ name, enabled: true }] })).toThrow(UserError);
    },
  );

  it('a drop-in name is no path', () => {
    expect(() => read({ units: [{ name: 'a.service', dropins: [{ name: '../../x.conf', contents: '#' }] }] })).toThrow(
      UserError,
    );
  });

  it('a remote source is refused, naming the config and the path', () => {
    const files = [{ path: '/etc/a', contents: { source: 'https://files.example/a' } }];
    expect(() => read({ name: '50-remote', files })).toThrow(/^50-remote: .*\/etc\/a/);
  });
});

it('an append is part of the contents, unless it adds to a file of the OS', () => {
  const append = [{ source: 'data:,b' }];
  const three = disk({ files: [file('/known', 'a', { append }), { path: '/unknown', append }] });
  const two = spec2Disk({
    files: [file('/known', 'a'), file('/known', 'b', { append: true }), file('/unknown', 'b', { append: true })],
  });
  for (const read of [two, three])
    expect([textAt(read, '/known'), textAt(read, '/unknown')]).toEqual(['ab', undefined]);
});

it('refuses files that together decompress past the limit', () => {
  const contents = {
    source: `data:;base64,${gzipSync(Buffer.alloc(30 * 2 ** 20)).toString('base64')}`,
    compression: 'gzip',
  };
  expect(() => disk({ files: ['/a', '/b', '/c'].map((path) => ({ path, contents })) })).toThrow(
    /\/c: .* limit of 64 MiB/,
  );
});

it('a config with no Ignition part is an empty disk', () => {
  expect(readDisk({ metadata: { name: 'empty' } })).toEqual(emptyDisk());
});

it('passes over a null kernel argument, and refuses one of another type', () => {
  expect(disk({ kernelArguments: [null, 'a'] }).os.kernelArguments).toEqual(['a']);
  expect(() => disk({ kernelArguments: 'a' })).toThrow(UserError);
});

it('kernel arguments split at white space outside double quotes', () => {
  expect(splitKernelArguments([' a  b=1\t', 'c="x y" a', "d='p q'", ''])).toEqual([
    'a',
    'b=1',
    'c="x y"',
    'a',
    "d='p",
    "q'",
  ]);
});
