import { expect, it } from 'vitest';
import { file, machineConfig } from '../disk/testing/configs.js';
import { checkReconcilable } from './reconcilable.js';

const check = (from, to) => checkReconcilable(machineConfig(from), machineConfig({ name: 'new', ...to }));
const core = (fields) => ({ name: 'core', sshAuthorizedKeys: ['a'], ...fields });
const storage = (section) => ({ ignition: { storage: section } });

it('lets a node leave a spec 2 config that has no spec 3 form', () => {
  const networkd = { units: [{ name: '10-eth.network', contents: '[Match]\n' }] };
  const from = { version: '2.2.0', ignition: { networkd }, users: [{ name: 'alice' }, core()] };
  expect(check(from, { users: [core()] })).toEqual([]);
  expect(check(from, { ...from, files: [file('/etc/a', 'x')] })).toEqual([]);
});

it('compares first-boot sections across specs', () => {
  const raid = [{ name: 'md0', level: 'raid1', devices: ['/dev/a', '/dev/b'] }];
  const from = { version: '2.2.0', ...storage({ raid }) };
  expect(check(from, storage({ raid }))).toEqual([]);
  expect(check(from, {})).toMatchObject([{ severity: 'error', config: 'new', path: 'spec.config.storage.raid' }]);
});

it('lets what was installed stay while core changes its keys, but not change', () => {
  const from = { users: [{ name: 'guest', groups: ['wheel'] }, core({ shell: '/bin/sh' })] };
  expect(check(from, { users: [from.users[0], core({ shell: '/bin/sh', sshAuthorizedKeys: ['b'] })] })).toEqual([]);
  const users = [{ name: 'guest', groups: ['adm'] }, core({ shell: '/bin/zsh' })];
  expect(check(from, { users }).map(({ path }) => path)).toEqual([
    'spec.config.passwd.users[0].groups',
    'spec.config.passwd.users[1].shell',
  ]);
});

it("lets any user's keys and password change, but creates no user", () => {
  const admin = (fields) => ({ users: [{ name: 'admin', ...fields }] });
  expect(check({}, admin({ sshAuthorizedKeys: ['a'] }))).toEqual([]);
  expect(check(admin({ sshAuthorizedKeys: ['a'] }), admin({ passwordHash: 'b' }))).toEqual([]);
  expect(check(admin({ passwordHash: 'b' }), admin({}))).toEqual([]);
  expect(check({}, admin({}))).toMatchObject([{ severity: 'error', path: 'spec.config.passwd.users[0]' }]);
  expect(check({}, admin({ passwordHash: 'b', uid: 5 }))).toMatchObject([{ path: 'spec.config.passwd.users[0].uid' }]);
});

it('lets an append from install time stay, but not change', () => {
  const appending = (text) => ({ files: [{ path: '/a', append: [{ source: `data:,${text}` }] }] });
  expect(check(appending('x'), appending('x'))).toEqual([]);
  expect(check(appending('x'), appending('y'))).toMatchObject([{ path: 'spec.config.storage.files[0].append' }]);
});

it('does not trap a pool on a config that cannot be read', () => {
  expect(check({ version: '9.0.0' }, {})).toEqual([]);
});

it('refuses contents that do not decode, naming the path', () => {
  const files = [{ path: '/etc/a', contents: { source: 'data:,plain', compression: 'gzip' } }];
  expect(check({}, { files })).toMatchObject([{ severity: 'error', message: expect.stringContaining('/etc/a') }]);
});
