import { expect, test } from 'vitest';
import { describeAction } from '../update/actions.js';
import { actionsThatApply, holdsSecrets, ignoredBy, knownFile, osFamilyOf } from './lookup.js';

test.each([
  ['/etc/sysctl.d/90-a.conf', 'sysctl', undefined],
  ['/etc/sysctl.d/90-a', undefined, 'sysctl'],
  ['/etc/sysctl.d/sub/90-a.conf', undefined, 'sysctl'],
  ['/etc/sysctl.dx/90-a.conf', undefined, undefined],
  ['/etc/sudoers.d/ops', 'sudoers', undefined],
  ['/etc/sudoers.d/ops.conf', undefined, 'sudoers'],
  ['/etc/containerd/certs.d/docker.io/hosts.toml', 'containerd-hosts', undefined],
  ['/etc/containerd/certs.d/docker.io/host.toml', undefined, 'containerd-hosts'],
])('%s is read as %s, and ignored by %s', (path, kind, ignorer) => {
  expect([knownFile(path)?.kind, ignoredBy(path)?.kind]).toEqual([kind, ignorer]);
});

test('actions are given only where they are known to work', () => {
  const actions = (...args: Parameters<typeof actionsThatApply>) => actionsThatApply(...args)?.map(describeAction);
  expect(actions('/etc/ssh/sshd_config', false, 'coreos')).toEqual(['Restart sshd.service']);
  expect(actions('/etc/ssh/sshd_config', false, 'debian')).toContain('Restart ssh.service');
  expect(actions('/etc/ssh/sshd_config', false)).toBeUndefined();
  expect(actions('/etc/sysctl.d/a.conf', false)).toEqual(['Restart systemd-sysctl.service']);
  expect(actions('/etc/sysctl.d/a.conf', true)).toBeUndefined();
  expect(actions('/usr/local/share/ca-certificates/a.crt', false)).toBeUndefined();
  expect(actions('/etc/acme.conf', false)).toBeUndefined();
});

test('a file of no known kind may hold a secret', () => {
  const paths = ['/etc/acme.conf', '/etc/chrony.conf', '/etc/chrony.keys'];
  expect(paths.map((path) => holdsSecrets(path))).toEqual(['maybe', 'never', 'always']);
});

test("a Node's OS image gives its family", () => {
  const images = [
    'Red Hat Enterprise Linux CoreOS 9.6',
    'Ubuntu 24.04.1 LTS',
    'Debian GNU/Linux 12',
    'Talos',
    undefined,
  ];
  expect(images.map(osFamilyOf)).toEqual(['coreos', 'debian', 'debian', undefined, undefined]);
});
