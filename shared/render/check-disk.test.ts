import { describe, expect, it } from 'vitest';
import { ConfigAnnotation } from '../api/names.js';
import { warnOfLosses } from '../disk/losses.js';
import { readDisk } from '../disk/read.js';
import { refusalsOf } from '../disk/refusals.js';
import { checkConfigSet } from './check-set.js';
import { configWith, file, ignition, machineConfig, poolOf, render } from './testing/configs.js';

const configOf = ({ spec, ...lists }, name = '50-x') => machineConfig(name, { ...spec, config: ignition(lists) });
const check = (...configs) => checkConfigSet(configs, [poolOf('worker')], { hostOf: () => ({ os: 'coreos' }) });
const summary = (diagnostics) =>
  diagnostics.map(({ severity, code, path }) => `${severity} ${code} ${path?.replace('spec.config.', '')}`);
const files = (...paths) => ({ files: paths.map((path) => file(path)) });
const owned = (fields) => ({ files: [file('/etc/a', 'x', fields)] });
const link = (target, hard?) => ({ path: '/etc/l', target, hard });

describe('what no node can do', () => {
  it.each([
    ['reserved-path storage.files[0].path', files('/proc/sys/vm/swappiness')],
    ['reserved-path storage.files[0].path', files('/etc/machine-config-daemon/node-annotations.json')],
    ['reserved-path storage.files[0].path', files('/etc/.mcfg-tmp/x')],
    ['reserved-path storage.files[0].path', files('/var/lib')],
    ['reserved-path storage.directories[0].path', { directories: [{ path: '/var/lib/machine-config-daemon/a' }] }],
    ['reserved-path systemd.units[0]', { units: [{ name: 'mcfg-guard.timer', mask: true }] }],
    ['invalid-owner storage.files[0].user.id', owned({ user: { id: -1 } })],
    ['invalid-owner storage.files[0].group.id', owned({ group: { id: 2 ** 32 - 1 } })],
    ['invalid-owner storage.files[0].user.name', owned({ user: { name: 'core:core' } })],
    ['invalid-password-hash passwd.users[0].passwordHash', { users: [{ name: 'core', passwordHash: 'secret:b' }] }],
    ['invalid-password-hash passwd.users[0].passwordHash', { users: [{ name: 'core', passwordHash: 'secret\n' }] }],
    ['invalid-link storage.links[0].target', { links: [link('a\0')] }],
    ['invalid-link storage.links[0].target', { links: [link('a'.repeat(4096))] }],
    ['invalid-link storage.links[0].target', { links: [link('l', true)] }],
    ['invalid-link storage.links[0].target', { links: [link('d', true)], directories: [{ path: '/etc/d' }] }],
    ['invalid-image spec.osImageURL', { spec: { osImageURL: 'registry.example/a b' } }],
    ['invalid-image spec.osImageURL', { spec: { osImageURL: 'https://u:secret@registry.example/a' } }],
    [
      'invalid-image spec.baseOSExtensionsContainerImage',
      { spec: { baseOSExtensionsContainerImage: 'a\n', extensions: ['usbguard'] } },
    ],
    ['odd-kernel-argument spec.kernelArguments[1]', { spec: { kernelArguments: ['a', 'b c="secret'] } }],
  ])('is refused by the check, the render and the node: %s', (expected, fields) => {
    const config = configOf(fields);
    const { rendered, diagnostics } = render([config]);
    expect(rendered).toBeUndefined();
    expect(summary(diagnostics)).toEqual([`error ${expected}`]);
    expect(check(config)).toEqual(diagnostics);
    expect(refusalsOf(readDisk(config))).toMatchObject([
      { code: diagnostics[0].code, message: diagnostics[0].message },
    ]);
    expect(JSON.stringify(diagnostics)).not.toContain('secret');
  });

  it.each([
    [owned({ user: { id: -1 } }), owned({ user: { id: 0 } })],
    [{ users: [{ name: 'core', passwordHash: 'a:b' }] }, { users: [{ name: 'core', passwordHash: '!' }] }],
    [{ links: [link('a\0')] }, { links: [link('a')] }],
    [{ spec: { osImageURL: 'a b' } }, { spec: { osImageURL: 'a' } }],
  ])('does no harm once a later config replaces it: %j', (bad, good) => {
    expect(render([configOf(bad, '10-bad'), configOf(good, '20-good')]).rendered).toBeDefined();
    const reversed = render([configOf(good, '10-good'), configOf(bad, '20-bad')]);
    expect(reversed.diagnostics).toMatchObject([{ severity: 'error', config: '20-bad' }]);
  });

  it('is found in a config that no pool selects, and in a rendered one by itself', () => {
    const { spec } = configOf(files('/sys/a'));
    for (const name of ['', '50-x', 'rendered-worker-1']) {
      expect(check({ metadata: { name }, spec }).at(-1)).toMatchObject({ code: 'reserved-path' });
    }
  });
});

describe('what depends on the host', () => {
  const unit = (fields) => ({ units: [{ name: 'a.service', ...fields }] });
  const dropin = (contents) => [{ name: '10-a.conf', contents }];
  const SERVICE = '[Service]\nExecStart=/bin/true\n';

  it.each([
    ['wiped-path storage.files[0].path', files('/run/x')],
    ['wiped-path storage.files[0].path', files('/var/run/x')],
    ['wiped-path storage.directories[0].path', { directories: [{ path: '/tmp/x' }] }],
    ['read-only-path storage.files[0].path', files('/usr/bin/x')],
    ['read-only-path storage.files[0].path', files('/data/x')],
    ['host-conflict storage.files[0].path', files('/etc/systemd')],
    ['host-conflict storage.directories[0].path', { directories: [{ path: '/opt' }] }],
    ['host-conflict storage.files[1].path', files('/opt/a', '/var/opt/a')],
    ['host-conflict storage.links[0].target', { links: [link('/etc/absent', true)] }],
    ['host-conflict storage.links[0].target', { links: [link('l')] }],
    ['unknown-owner storage.files[0].user.name', owned({ user: { name: 'croe' } })],
    ['invalid-image spec.osImageURL', { spec: { osImageURL: 'registry.example/OS@sha256:abc' } }],
    ['first-boot-only spec.fips', { spec: { fips: true } }],
    ['unit-not-loadable systemd.units[0].contents', unit({ contents: '[service]\nExecStart=/bin/true' })],
    ['unit-not-loadable systemd.units[0].dropins[0].contents', unit({ contents: SERVICE, dropins: dropin(SERVICE) })],
    [
      'unit-not-loadable systemd.units[0].dropins[0].contents',
      unit({ name: 'crio.service', dropins: dropin(SERVICE) }),
    ],
    ['unit-not-loadable storage.files[0].contents', { files: [file('/etc/systemd/system/a.timer', '[Timer]')] }],
    [
      'conflicting-fields systemd.units[0].contents',
      {
        units: [
          { name: 'a.service', enabled: true, contents: `${SERVICE}[Install]\nAlias=b.service` },
          { name: 'b.service', enabled: false },
        ],
      },
    ],
    ['no-install-section systemd.units[0].contents', unit({ contents: SERVICE, enabled: true })],
  ])('is a warning: %s', (expected, fields) => {
    expect(summary(check(configOf(fields)))).toEqual([`warning ${expected}`]);
    expect(render([configOf(fields)]).rendered).toBeDefined();
  });

  it.each([
    files('/usr/local/bin/x', '/opt/x', '/home/core/x', '/root/x', '/etc/machine-config-daemon/no-reboot/x'),
    { directories: [{ path: '/var/lib' }, { path: '/etc/kubernetes' }] },
    { ...files('/etc/a'), links: [link('a', true)] },
    owned({ user: { name: 'openvswitch' }, group: { id: 4000 } }),
    { spec: { osImageURL: `localhost:5000/a/b-c:4.20_x@sha256:${'a'.repeat(64)}` } },
    unit({ dropins: dropin(SERVICE) }),
    unit({ contents: '# redacted in the dump\n', enabled: true }),
  ])('is not suspected in %j', (fields) => {
    expect(check(configOf(fields))).toEqual([]);
  });

  it('reads a unit with the drop-ins that other configs give it, as drop-ins or as files', () => {
    const install = file('/etc/systemd/system/a.service.d/20-b.conf', '[Install]\nWantedBy=multi-user.target');
    const configs = [
      configOf(unit({ contents: '[Unit]\nDescription=a', enabled: true }), '10-unit'),
      configOf({ ...unit({ dropins: dropin(SERVICE) }), files: [install] }, '20-dropins'),
    ];
    expect(check(...configs)).toEqual([]);
  });

  it('is not said of what the cluster generates', () => {
    const config = configOf(files('/usr/bin/x'));
    config.metadata.annotations = { [ConfigAnnotation.generatedBy]: 'abc' };
    expect(check(config)).toEqual([]);
  });
});

describe('a change warns', () => {
  const losses = (from, to) =>
    warnOfLosses('infra', ...[from, to].map((lists) => readDisk(configWith('a', lists))), () => '01-base');
  const keys = (...sshAuthorizedKeys) => ({ users: [{ name: 'core', sshAuthorizedKeys }] });
  const service = (name, fields = { contents: '[Unit]' }) => ({ units: [{ name: `${name}.service`, ...fields }] });

  it('when the last SSH key goes', () => {
    expect(losses(keys('a'), {})).toMatchObject([{ severity: 'warning', code: 'last-ssh-key' }]);
    expect(losses(keys('a'), keys(' '))).toHaveLength(1);
    expect([...losses(keys('a', 'b'), keys('c')), ...losses({}, {})]).toEqual([]);
    expect(losses(keys('a'), files('/home/core/.ssh/authorized_keys'))).toEqual([]);
  });

  it("when the kubelet's or the runtime's unit goes, unless it is masked or replaced", () => {
    expect(losses(service('kubelet'), service('kubelet', { enabled: true }))).toMatchObject([
      { code: 'lost-node-unit', message: expect.stringMatching(/lose kubelet.service: 01-base gave it/) },
    ]);
    expect(losses(service('crio'), {})).toHaveLength(1);
    expect(losses(service('crio'), service('containerd'))).toEqual([]);
    expect(losses(service('kubelet'), service('kubelet', { mask: true }))).toEqual([]);
  });
});
