import { expect, it } from 'vitest';
import { ignition } from '../render/testing/configs.js';
import { convertIgnition } from './convert.js';
import { decodeContents } from './data-url.js';
import { parseIgnition } from './parse.js';
import { toSpec3 } from './translate.js';
import { scanUnit } from './unit-syntax.js';

const translated = (config) => toSpec3(parseIgnition(config).config);

it('accepts a spec 2 config that has no spec 3 form, and keeps its repeats', () => {
  const users = [{ name: 'alice' }, { name: 'alice', sshAuthorizedKeys: ['k', 'k'] }];
  const config = { ignition: { version: '2.2.0' }, networkd: { units: [{ name: 'a.network' }] }, passwd: { users } };
  expect(parseIgnition(config)).toEqual({ config: { major: 2, version: '2.2.0', config }, diagnostics: [] });
});

it('takes no key for an inherited property', () => {
  const { config, diagnostics } = parseIgnition(
    JSON.parse('{"ignition":{"version":"3.2.0"},"__proto__":{"a":1},"constructor":1}'),
  );
  expect(config.config).toStrictEqual({ ignition: { version: '3.2.0' } });
  expect(diagnostics.map(({ code }) => code)).toEqual(['unknown-key', 'unknown-key']);
});

it('carries what spec 2.3 and 2.4 added into spec 3', () => {
  const disks = [{ device: '/dev/sdb', partitions: [{ number: 1, sizeMiB: 0, wipePartitionEntry: true }] }];
  const contents = { source: 'https://files.example/a', httpHeaders: [{ name: 'X', value: '1' }] };
  const proxy = { httpsProxy: 'https://proxy.example', noProxy: ['a'] };
  const config = {
    ...ignition({ disks, files: [{ path: '/a', contents }] }, '2.4.0'),
    ignition: { version: '2.4.0', proxy },
  };
  expect(translated(config)).toMatchObject({
    config: { ignition: { proxy }, storage: { disks, files: [{ contents }] } },
    diagnostics: [],
  });
});

it.each([
  ['storage.directories[0].mode', ignition({ directories: [{ path: '/d', mode: 0o1777 }] }, '3.6.0')],
  [
    'storage.luks[0].clevis.custom.pin',
    ignition(
      { luks: [{ name: 'l', device: '/dev/a', clevis: { custom: { pin: 'trustee', config: '{}' } } }] },
      '3.6.0',
    ),
  ],
  [
    'storage.disks[0].partitions[0].size',
    ignition({ disks: [{ device: '/dev/a', partitions: [{ number: 1, size: 1 }] }] }, '2.2.0'),
  ],
])('refuses by name what spec 3.5 cannot hold: %s', (path, config) => {
  expect(translated(config)).toMatchObject({ diagnostics: [{ severity: 'error', path: `spec.config.${path}` }] });
  expect(translated(config).config).toBeUndefined();
});

it('keeps the Tang advertisement of a spec 3.4 config, which upstream loses', () => {
  const luks = [
    { name: 'l', device: '/dev/a', clevis: { tang: [{ url: 'http://a', thumbprint: 't', advertisement: '{}' }] } },
  ];
  expect(translated(ignition({ luks }, '3.4.0')).config.storage.luks).toEqual(luks);
});

it('drops a newer field on the way down only if it asks for nothing', () => {
  const down = (shouldExist) =>
    convertIgnition(parseIgnition(ignition({ users: [{ name: 'a', shouldExist }] })).config, '3.1');
  expect(down(true)).toEqual({
    config: { ignition: { version: '3.1.0' }, passwd: { users: [{ name: 'a' }] } },
    diagnostics: [],
  });
  expect(down(false)).toMatchObject({ diagnostics: [{ message: 'spec 3.1.0 cannot hold shouldExist' }] });
});

it('refuses to lose the wipe of a partition in spec 2.2', () => {
  const config = ignition({ disks: [{ device: '/dev/a', partitions: [{ number: 1, wipePartitionEntry: true }] }] });
  expect(convertIgnition(parseIgnition(config).config, '2.2.0').diagnostics).toMatchObject([
    { message: 'spec 2.2.0 cannot hold wipePartitionEntry' },
  ]);
});

it.each([
  ['data:,%00%ff%C3%A9+a', [0, 0xff, 0xc3, 0xa9, 0x2b, 0x61]],
  ['data:text/plain;name="a,b";base64,AP8=', [0, 0xff]],
  ['data:,;base64,', [...Buffer.from(';base64,')]],
  [undefined, []],
])('decodes %s to its exact bytes', (source, bytes) => {
  expect([...decodeContents({ source })]).toEqual(bytes);
});

it('refuses a long unit line where Ignition always does, and only warns where it may not', () => {
  const long = `A=${'x'.repeat(3000)}\n`;
  expect(scanUnit(`[Service]\n${long}`).fault).toMatch(/^line 2 /);
  expect(scanUnit(`[Service]\n${'B=1\n'.repeat(600)}${long}`)).toEqual({ longLine: 602 });
});
