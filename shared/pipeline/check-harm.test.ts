import { createHash } from 'node:crypto';
import { describe, expect, it } from 'vitest';
import { ALLOW_ANNOTATION } from '../api/allow.js';
import { isError } from '../diagnostic.js';
import { harmsToRefuse } from '../disk/harm.js';
import { snapshotOf } from '../pool/snapshot.js';
import { checkConfigSet } from '../render/check-set.js';
import { configWith, file, poolOf, render } from '../render/testing/configs.js';
import { checkRender } from './check.js';

const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl you';
const HASH = `$6$saltsalt$${'a'.repeat(86)}`;
const KUBELET = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n';

const hashed = (text, of) => {
  const entry = file('/etc/a', text);
  const hash = `sha256-${createHash('sha256').update(of).digest('hex')}`;
  return { files: [{ ...entry, contents: { ...entry.contents, verification: { hash } } }] };
};
const text = (path, contents) => ({ files: [file(path, contents)] });
const core = (fields) => ({ users: [{ name: 'core', ...fields }] });
const dropIn = (name, settings) => file(`/etc/kubernetes/kubelet.conf.d/${name}.conf`, KUBELET + settings);
const allowing = (object, codes) => ({
  ...object,
  metadata: { ...object.metadata, annotations: { [ALLOW_ANNOTATION]: codes } },
});
const codesOf = (diagnostics) => diagnostics.filter(isError).map(({ code }) => code);

/** The errors of the controller and of validate, for a pool whose nodes run `before`. */
function refusals(before, after, edit = (pool) => pool) {
  const running = render(before).rendered;
  const configuration = { name: running.metadata.name };
  const base = poolOf('worker');
  const pool = edit({ ...base, spec: { ...base.spec, configuration }, status: { configuration } });
  const configs = [running, ...after];
  return {
    controller: codesOf(checkRender(snapshotOf({ pools: [pool], configs }), pool, render(after, pool))),
    validate: codesOf(checkConfigSet(configs, [pool], { refusesHarm: true })),
    daemon: harmsToRefuse(running, render(after, pool).rendered).map(({ code }) => code),
  };
}
const everywhere = (...codes) => ({ controller: codes, validate: codes, daemon: codes });

describe.each([
  ['decimal-mode', {}, { directories: [{ path: '/etc/d', mode: 755 }] }],
  ['decimal-mode', {}, { files: [file('/etc/a', 'x', { mode: 500 })] }],
  ['decimal-mode', {}, { files: [file('/etc/a', 'x', { mode: 400 })] }],
  ['hash-mismatch', {}, hashed('one', 'one two')],
  ['hash-mismatch', hashed('one', 'one two'), hashed('another', 'one two')],
  [
    'invalid-ssh-key',
    core({ sshAuthorizedKeys: [KEY] }),
    core({ sshAuthorizedKeys: [`${KEY.slice(0, 52)} ${KEY.slice(52)}`] }),
  ],
  ['invalid-ssh-key', core({ sshAuthorizedKeys: [KEY] }), core({ sshAuthorizedKeys: [`\u201c${KEY}\u201d`] })],
  ['not-a-password-hash', core({ passwordHash: HASH }), core({ passwordHash: 'Winter2026!' })],
  ['stops-sshd', {}, text('/etc/ssh/sshd_config.d/10-a.conf', 'PermitRootLogn no\n')],
  ['stops-runtime', {}, text('/etc/containerd/config.toml', 'version = two\n')],
  ['stops-runtime', {}, text('/etc/containers/policy.json', '{"default": [],}')],
  ['stops-kubelet', {}, { files: [dropIn('a', 'evictionSoft: {memory.available: 1Gi}')] }],
  [
    'stops-kubelet',
    {},
    { files: [dropIn('a', 'shutdownGracePeriodCriticalPods: 20s'), dropIn('b', 'shutdownGracePeriod: 10s')] },
  ],
  [
    'stops-kubelet',
    {},
    { files: [dropIn('a', 'protectKernelDefaults: true'), file('/etc/sysctl.d/99-a.conf', 'vm/overcommit_memory=2')] },
  ],
  ['stops-kubelet', {}, text('/etc/kubernetes/kubelet.conf.d/a.conf', 'maxPods: 200\n')],
  ['stops-kubelet', {}, { units: [{ name: 'kubelet.service', mask: true }] }],
  [
    'unit-not-loadable',
    {},
    { units: [{ name: 'kubelet.service', dropins: [{ name: 'a.conf', contents: '[Service]\nExecStart=/a' }] }] },
  ],
])('%s, case %#', (code, sound, harmful) => {
  const [before, after] = [configWith('50-a', sound), configWith('50-a', harmful)];

  it('is refused when a change introduces it', () => {
    expect(refusals([before], [after])).toEqual(everywhere(code));
  });

  it('stays a warning where the nodes run it, whatever else changes', () => {
    expect(refusals([after], [after, configWith('60-b', text('/etc/b', 'x'))])).toEqual(everywhere());
    expect(render([after]).diagnostics).toMatchObject([{ severity: 'warning', code, config: '50-a' }]);
  });

  it('is lifted by its own code on its own source, or on the pool', () => {
    expect(refusals([before], [allowing(after, `other, ${code}`)])).toEqual(everywhere());
    expect(refusals([before], [after], (pool) => allowing(pool, code))).toEqual(everywhere());
    expect(refusals([before], [allowing(after, 'other'), allowing(configWith('60-b', {}), code)])).toEqual(
      everywhere(code),
    );
  });
});

it('does not refuse what a later config replaces', () => {
  const configs = [500, 0o500].map((mode, index) =>
    configWith(`5${index}-a`, { files: [file('/etc/a', 'x', { mode })] }),
  );
  expect(refusals([], configs)).toEqual(everywhere());
});

it('blames new contents that inherit a hash on the config that gave them', () => {
  const [first, second] = [configWith('10-a', hashed('one', 'one')), configWith('20-b', text('/etc/a', 'two'))];
  expect(refusals([first], [first, second])).toEqual({ ...everywhere('stale-hash'), daemon: ['hash-mismatch'] });
  expect(refusals([first], [first, allowing(second, 'stale-hash')])).toEqual(everywhere());
});

it('only warns of an unreadable key that takes no working one away', () => {
  const keys = (...sshAuthorizedKeys) => configWith('50-a', core({ sshAuthorizedKeys }));
  expect(refusals([keys(KEY)], [keys(KEY, 'ssh-rsa cut')])).toEqual(everywhere());
  expect(render([keys(KEY, 'ssh-rsa cut')]).diagnostics).toMatchObject([
    { code: 'invalid-ssh-key', path: 'spec.config.passwd.users[0].sshAuthorizedKeys[1]' },
  ]);
});

it('refuses to take the last SSH key, unless that is allowed or goes back to an earlier config', () => {
  const [keys, other] = [
    configWith('50-a', core({ sshAuthorizedKeys: [KEY] })),
    configWith('60-b', text('/etc/b', 'x')),
  ];
  const revisions = [{ name: render([other]).rendered.metadata.name }];
  expect(refusals([keys, other], [other]).controller).toEqual(['last-ssh-key']);
  expect(refusals([keys, other], [allowing(other, 'last-ssh-key')]).controller).toEqual([]);
  expect(
    refusals([keys, other], [other], (pool) => ({ ...pool, status: { ...pool.status, revisions } })).controller,
  ).toEqual([]);
});

it('lets a new pool inherit what the workers run, and a node take what its controller has passed', () => {
  const source = configWith('50-a', { directories: [{ path: '/etc/d', mode: 755 }] });
  const running = render([source]).rendered;
  const [worker, infra] = [{ ...poolOf('worker'), status: { configuration: running.metadata } }, poolOf('infra')];
  infra.metadata.uid = 'uid';
  const result = render([source], infra);
  expect(
    codesOf(checkRender(snapshotOf({ pools: [worker, infra], configs: [running, source] }), infra, result)),
  ).toEqual([]);
  expect(harmsToRefuse(render([]).rendered, result.rendered)).toEqual([]);
});
