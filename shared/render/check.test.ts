import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { readDisk } from '../disk/read.js';
import { encodeDataUrl } from '../ignition/data-url.js';
import { checkMachineConfig } from './check.js';
import { configWith, file, ignition, machineConfig, render } from './testing/configs.js';

const check = (lists, version?) => checkMachineConfig(configWith('50-x', lists, { version }));
const summary = (diagnostics) =>
  diagnostics.map(({ severity, code, path }) => `${severity} ${code} ${path?.replace('spec.config.', '')}`);
const withSource = (source) => ({ files: [{ path: '/etc/x', contents: { source } }] });
const gzipped = (path, bytes) => ({ path, contents: { compression: 'gzip', source: encodeDataUrl(gzipSync(bytes)) } });

describe('a mode written in decimal', () => {
  it.each([
    [644, 'error', '0644', 420],
    [755, 'error', '0755', 493],
    [4755, 'error', '04755', 2541],
  ])('%d is an %s that suggests %s', (mode, severity, octal, json) => {
    expect(check({ files: [file('/etc/x', 'x', { mode })] })).toMatchObject([
      { severity, code: 'decimal-mode', config: '50-x', hint: `write ${octal} in YAML, or ${json} in JSON` },
    ]);
  });

  it('is not suspected in a usual mode', () => {
    const usual = [
      0, 0o400, 0o440, 0o444, 0o500, 0o550, 0o555, 0o600, 0o640, 0o644, 0o660, 0o664, 0o666, 0o700, 0o711, 0o744, 0o750,
      0o755, 0o770, 0o775, 0o777,
    ];
    const files = usual.map((mode) => file(`/m${mode}`, 'x', { mode }));
    expect(render([configWith('50-x', { files })]).diagnostics).toEqual([]);
  });
});

describe('a source that no node could write', () => {
  it.each([
    ['data:,secret word', 'a raw space at position 13'],
    ['data:,secret%', 'a % without two hex digits after it at position 13'],
    ['data:;base64,c2Vj\ncmV0', 'a line break at position 18'],
    ['data:;base64,c2Vj_mV0', 'a character that is not allowed there at position 18'],
    ['data:;base64,c2VjcmV', 'lacks its = padding at position 20'],
  ])('%j is refused with its config, path and position, and none of its text', (source, position) => {
    const diagnostics = check(withSource(source));
    expect(diagnostics).toMatchObject([
      { severity: 'error', config: '50-x', path: 'spec.config.storage.files[0].contents.source' },
    ]);
    expect(diagnostics[0].message).toMatch(new RegExp(`^/etc/x: .*${position}$`));
    expect(JSON.stringify(diagnostics)).not.toMatch(/secret|c2Vj/);
  });

  it('is a warning when it is remote, and the URL stays out of it', () => {
    const diagnostics = check(withSource('https://user:secret@files.example/x'));
    expect(summary(diagnostics)).toEqual(['warning remote-source storage.files[0].contents.source']);
    expect(JSON.stringify(diagnostics)).not.toContain('secret');
  });

  it('stops the render when wrong indentation leaves it empty', () => {
    const misplaced = { files: [{ path: '/etc/x', contents: null, source: 'data:,x' }] };
    expect(summary(render([configWith('50-x', misplaced, { version: '2.2.0' })]).diagnostics)).toEqual([
      'warning unknown-key storage.files[0].source',
      'error empty-source storage.files[0].contents.source',
    ]);
  });
});

it('reports every problem at once, and nothing that only follows from another', () => {
  const config = ignition({
    files: [{ path: 7, mode: '0644', contents: { source: 'data:,x' } }, file('etc/y'), 'text'],
    units: [
      { name: 'a', enable: true },
      { name: 'b.service', contents: '[Unit]\nsecret\n' },
    ],
  });
  const diagnostics = checkMachineConfig(
    machineConfig('50-x', { config, kernelArgs: ['a'], fips: 'yes', extensions: ['emacs'] }),
  );
  expect(summary(diagnostics).sort()).toEqual([
    'error invalid-path storage.files[1].path',
    'error invalid-unit systemd.units[1].contents',
    'error invalid-unit-name systemd.units[0].name',
    'error unknown-extension spec.extensions[0]',
    'error wrong-type spec.fips',
    'error wrong-type storage.files[0].mode',
    'error wrong-type storage.files[0].path',
    'error wrong-type storage.files[2]',
    'warning spec2-key systemd.units[0].enable',
    'warning unknown-key spec.kernelArgs',
  ]);
  for (const { hint, message } of diagnostics) expect([hint, message]).not.toContain(undefined);
  expect(JSON.stringify(diagnostics)).not.toContain('secret');
});

it.each([
  [{ config: ignition({ files: [{ path: '/a', contnets: {} }] }) }, 'did you mean contents?'],
  [{ config: ignition({ users: [{ name: 'core', ssh_authorized_keys: ['k'] }] }) }, 'did you mean sshAuthorizedKeys?'],
  [{ osImageUrl: 'x' }, 'did you mean osImageURL?'],
  [{ kernelArgs: ['x'] }, 'did you mean kernelArguments?'],
])('suggests the key that was meant: %#', (spec, hint) => {
  expect(checkMachineConfig(machineConfig('50-x', spec))).toMatchObject([{ code: 'unknown-key', hint }]);
});

it('points at a field as its author spelt it, and where they put it in spec 2', () => {
  const files = [file('/a'), file('/a/b'), file('/c')].map((each) => ({ ...each, filesystem: 'root' }));
  const config = { ignition: { version: '2.2.0' }, Storage: { files } };
  expect(summary(checkMachineConfig(machineConfig('50-x', { config })))).toEqual([
    'warning key-case Storage',
    'error path-conflict Storage.files[1].path',
  ]);
});

it('checks a fragment with no name or role, and warns of both', () => {
  const fragment = { metadata: { name: '' }, spec: { kernelType: 'rt' } };
  expect(checkMachineConfig(fragment).map(({ code }) => code)).toEqual([
    'invalid-kernel-type',
    'missing-name',
    'missing-role',
  ]);
});

it('asks no spec 3 form of a rendered config, which nodes read as it is', () => {
  const spec = {
    config: { ...ignition({ users: [{ name: 'alice' }] }, '2.2.0'), networkd: { units: [{ name: 'a.network' }] } },
  };
  expect(checkMachineConfig({ metadata: { name: 'rendered-worker-1' }, spec })).toEqual([]);
  expect(checkMachineConfig(machineConfig('50-x', spec)).map(({ code }) => code)).toEqual([
    'no-spec3-form',
    'no-spec3-form',
  ]);
});

it.each([
  [
    'warning append-unsupported storage.files[0].append',
    { files: [file('/a', 'x', { append: [{ source: 'data:,y' }] })] },
  ],
  ['warning overwrite-ignored storage.files[0].overwrite', { files: [file('/a', 'x', { overwrite: false })] }],
  ['warning first-boot-only storage.luks', { luks: [{ name: 'l', device: '/dev/sdb' }] }],
  ['warning first-boot-only passwd.users[0]', { users: [{ name: 'alice' }] }],
  ['warning first-boot-only passwd.users[0].groups', { users: [{ name: 'core', groups: ['wheel'] }] }],
  [
    'warning path-conflict storage.files[0].path',
    { files: [file('/etc/systemd/system/a.service')], units: [{ name: 'a.service', mask: true }] },
  ],
  [
    'error path-conflict systemd.units[0].name',
    {
      files: [file('/etc/systemd/system/a.service.d')],
      units: [{ name: 'a.service', dropins: [{ name: 'a.conf', contents: '[Unit]' }] }],
    },
  ],
  ['error invalid-path storage.files[0].path', { files: [file('/')] }],
  ['error invalid-path storage.files[0].path', { files: [file('/a\0b')] }],
  ['error invalid-path storage.files[0].path', { files: [file(`/${'é'.repeat(128)}`)] }],
  ['error invalid-unit-name systemd.units[0].name', { units: [{ name: '--root=x.service' }] }],
  [
    'error invalid-unit-name systemd.units[0].dropins[0].name',
    { units: [{ name: 'a.service', dropins: [{ name: '../a.conf' }] }] },
  ],
])('finds what would only show on a node: %s', (expected, lists) => {
  expect(summary(check(lists))).toEqual([expected]);
});

it('refuses the name of a user that would pass for an option', () => {
  expect(summary(check({ users: [{ name: '-r' }] }))).toContain('error invalid-value passwd.users[0].name');
});

it('compares a verification hash with the decompressed contents', () => {
  const hashed = (text) => {
    const entry = gzipped('/a', 'hello');
    const hash = `sha256-${createHash('sha256').update(text).digest('hex')}`;
    return render([
      configWith('50-x', { files: [{ ...entry, contents: { ...entry.contents, verification: { hash } } }] }),
    ]).diagnostics;
  };
  expect(hashed('hello')).toEqual([]);
  expect(hashed('other')).toMatchObject([{ code: 'hash-mismatch' }]);
});

it('keeps a path with control characters to one line of a message', () => {
  expect(check({ files: [file('a\nb\x1b[2J')] })[0].message).toBe('"a\\nb\\u001b[2J": the path is not absolute');
});

it.each([
  ['disks', { device: '/dev/sdb' }, 'Disks'],
  ['filesystems', { device: '/dev/sdb', format: 'xfs' }, 'FileSystems'],
  ['raid', { name: 'a', level: 'raid1', devices: ['/dev/sdb', '/dev/sdc'] }, 'Raid'],
])('names the override that a change to %s needs', (list, item, override) => {
  expect(check({ [list]: [item] })).toMatchObject([
    {
      code: 'first-boot-only',
      hint: expect.stringContaining(`"${override}" in spec.irreconcilableValidationOverrides.storage`),
    },
  ]);
});

describe('a unit repeated in spec 2', () => {
  const contents = '[Service]\nExecStart=/a';
  it.each([
    [[{ mask: true }, { mask: false }], {}],
    [[{ mask: true, contents }, { mask: false }], { contents }],
    [[{ mask: true }, { mask: false }, { mask: true }], { mask: true }],
    [[{ mask: true }, { contents }], { mask: true, contents }],
    [[{ enable: true }, { enable: false }], {}],
    [[{ enabled: true }, { enable: false }], {}],
    [[{ enabled: false }, { enable: false }], { enabled: false }],
    [[{ enable: true }, { enabled: false }], { enabled: false }],
  ])('as %j renders, and is read, as %j', (entries, expected) => {
    const source = configWith(
      '50-x',
      { units: entries.map((each) => ({ name: 'a.service', ...each })) },
      { version: '2.2.0' },
    );
    const { rendered } = render([source]);
    expect(rendered.spec.config.systemd.units).toEqual([{ name: 'a.service', ...expected }]);
    const [written, merged] = [source, rendered].map(readDisk);
    expect([written.entries, written.units]).toEqual([merged.entries, merged.units]);
  });

  it('keeps its contents when a later entry has empty ones, and says so', () => {
    const units = [contents, ''].map((text) => ({ name: 'a.service', contents: text }));
    expect(summary(check({ units }, '2.2.0'))).toEqual(['warning ignored-override systemd.units[1].contents']);
  });
});
