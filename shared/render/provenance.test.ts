import { expect, it } from 'vitest';
import { configWith, file, machineConfig, poolOf, render } from './testing/configs.js';

const provenanceOf = (...configs) => render(configs, poolOf('infra')).provenance;

it('gives the winner, the losers and the rule when a custom pool and worker set one file', () => {
  const provenance = provenanceOf(
    configWith('90-infra-x', { files: [file('/etc/x', 'secret')] }, { role: 'infra' }),
    configWith('90-worker-x', { files: [file('/etc/x', 'b', { mode: 0o600 })] }),
    configWith('10-worker-x', { files: [file('/etc/x', 'a', { mode: 0o644, user: { name: 'core' } })] }),
  );
  const explanation = provenance.explain('/etc//x');
  expect(explanation).toMatchObject({
    kind: 'file',
    target: '/etc/x',
    configs: ['10-worker-x', '90-worker-x', '90-infra-x'],
  });
  expect(explanation.fields).toMatchObject([
    { field: 'contents', setBy: '90-infra-x', overrides: ['10-worker-x', '90-worker-x'], rule: 'custom-pool' },
    { field: 'user', setBy: '10-worker-x', overrides: [], rule: 'inherited', value: 'core' },
    { field: 'mode', setBy: '90-worker-x', overrides: ['10-worker-x'], rule: 'name-order', value: '0600' },
  ]);
  expect(JSON.stringify([explanation, provenance])).not.toContain('secret');
  expect([provenance.ownerOf('/etc/x'), provenance.ownerOf('/etc/x', 'mode')]).toEqual(['90-infra-x', '90-worker-x']);
});

it('says that a link threw away the file before it', () => {
  const provenance = provenanceOf(
    configWith('10-file', { files: [file('/a')] }),
    configWith('20-link', { links: [{ path: '/a', target: '/b' }] }),
  );
  expect(provenance.explain('/a')).toMatchObject({
    kind: 'link',
    fields: [
      { field: 'type', setBy: '20-link', overrides: ['10-file'] },
      { field: 'target', value: '/b' },
    ],
  });
});

const UNITS = provenanceOf(
  configWith('10-unit', {
    units: [{ name: 'a.service', contents: '[Unit]', dropins: [{ name: 'x.conf', contents: '[A]' }] }],
  }),
  configWith(
    '20-more',
    {
      units: [
        { name: 'a.service', dropins: [{ name: 'x.conf', contents: '[B]' }] },
        { name: 'b.service' },
        { name: 'a.service', enable: true },
      ],
    },
    { version: '2.2.0' },
  ),
);

it.each(['a.service', '/etc/systemd/system/a.service'])('explains the unit %s field by field', (target) => {
  expect(UNITS.explain(target).fields).toMatchObject([
    { field: 'contents', setBy: '10-unit' },
    { field: 'dropins/x.conf', setBy: '20-more', overrides: ['10-unit'] },
    { field: 'enabled', setBy: '20-more', path: 'spec.config.systemd.units[2].enable' },
  ]);
});

it.each(['x.conf', 'a.service/x.conf', 'a.service.d/x.conf', '/etc/systemd/system/a.service.d/x.conf'])(
  'finds the drop-in %s',
  (target) => {
    expect(UNITS.explain(target)).toMatchObject({
      kind: 'dropin',
      fields: [{ field: 'contents', setBy: '20-more', path: 'spec.config.systemd.units[0].dropins[0].contents' }],
    });
  },
);

it('lists each time that a kernel argument is given, by its name or in full', () => {
  const provenance = provenanceOf(
    machineConfig('10-a', { kernelArguments: ['quiet audit=1'] }),
    machineConfig('20-b', { kernelArguments: ['auditd', 'audit=0'] }),
  );
  expect(provenance.explain('audit').fields).toMatchObject([
    { setBy: '10-a', value: 'audit=1', rule: 'combined' },
    { setBy: '20-b', value: 'audit=0', path: 'spec.kernelArguments[1]' },
  ]);
  expect(provenance.explain('audit=1').configs).toEqual(['10-a']);
});

it('names the owners of settings, keys and the password, and shows neither secret', () => {
  const provenance = provenanceOf(
    machineConfig('10-rt', { kernelType: 'realtime' }),
    machineConfig('20-default', { kernelType: 'default' }),
    configWith('30-password', { users: [{ name: 'core', passwordHash: 'secret' }] }),
    configWith('40-keys', { users: [{ name: 'core', sshAuthorizedKeys: ['secret'] }] }),
  );
  const owners = ['kernelType', '/etc/shadow', '/home/core/.ssh/authorized_keys.d/ignition'].map((target) =>
    provenance.ownerOf(target),
  );
  expect(owners).toEqual(['10-rt', '30-password', '40-keys']);
  expect(JSON.stringify(provenance.explain('core'))).not.toContain('secret');
});

it('has nothing to say of what no config sets', () => {
  for (const target of ['/etc/none', 'none.service', 'a.service.d/none.conf', 'osImageURL', ''])
    expect(UNITS.explain(target)).toBeUndefined();
});
