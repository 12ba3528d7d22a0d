/** What `plan` prints where others can read it, and where a CI system obeys what it reads. */
import { expect, it } from 'vitest';
import { file, machineConfig } from '../../../shared/disk/testing/configs.js';
import { mcfg } from '../support/cli.js';
import { written } from '../support/offline.js';
import { planInProcess } from '../support/plan.js';

const config = (parts) => written(machineConfig({ name: '60-a', role: 'worker', ...parts }));
const flags = (parts, before = {}) => ['--no-cluster', '--base', config(before), '-f', config(parts)];
const one = (path, text) => ({ files: [file(path, text, { mode: 0o644 })] });
const unit = (command) => ({ units: [{ name: 'a.service', contents: `[Service]\nExecStart=${command}\n` }] });

it.each([
  ['a file of no known kind', one('/etc/acme.conf', 'licence = CANARY\nregion CANARY\n'), 'settings: licence, region'],
  ['a unit', unit('/bin/join CANARY'), 'settings: ExecStart'],
  [
    'a bare token',
    one('/etc/acme/id', 'CANARY\nCANARY==\nCANARY:x\nCANARY horse battery\n'),
    '4 lines added, 0 removed',
  ],
  ['a kernel argument', { kernelArguments: ['acme.id=CANARY', 'hugepages=16'] }, '+acme.id=(hidden)\n+hugepages=16'],
])(
  'a comment gives only the size and the names of a change to %s, unless --show names it',
  async (_, parts, summary) => {
    const { markdown, text } = await planInProcess(...flags(parts));
    expect(markdown).toContain(summary);
    expect(markdown).not.toContain('CANARY');
    expect(text).toContain('CANARY');
    expect((await planInProcess(...flags(parts), '--show', '/var/**')).markdown).not.toContain('CANARY');
    expect((await planInProcess(...flags(parts), '--show', '/etc/**', '--show', 'kernelArguments')).markdown).toContain(
      'CANARY',
    );
  },
);

it('a comment does not show what is removed either, and shows the kinds that hold no secret', async () => {
  const { markdown } = await planInProcess(
    ...flags(one('/etc/chrony.conf', 'pool a\n'), one('/etc/acme', 'id=CANARY\n')),
  );
  expect(markdown).toContain('0 lines added, 1 removed\nsettings: id');
  expect(markdown).toContain('+pool a');
});

it.each([
  ['a kind that holds secrets', one('/etc/iscsi/iscsid.conf', 'a = CANARY\n')],
  ['a secret in a kind that should hold none', one('/etc/motd', 'password=CANARY\n')],
  ['a keyword', one('/etc/a.conf', 'neighbor 192.0.2.1 password CANARY\n')],
  ['chpasswd', unit("/bin/sh -c 'echo core:CANARY | chpasswd'")],
  ['a login', unit('/bin/podman login -u bot -p CANARY registry.example')],
  ['curl', unit('/bin/curl -su admin:CANARY https://example.test')],
  ['a flag', unit('/bin/kubeadm join --token CANARY')],
])('no format shows %s, even for --show', async (_, parts) => {
  const { json, text, markdown } = await planInProcess(...flags(parts), '--show', '/**');
  expect([JSON.stringify(json), text, markdown].join()).not.toContain('CANARY');
});

it.each(['mkdir -p /var/a', 'curl -u a:$TOKEN https://a.test', 'agent --token $TOKEN', 'cat /etc/passwd /etc/group'])(
  'text still shows a unit that runs %s',
  async (command) => expect((await planInProcess(...flags(unit(`/bin/${command}`)))).text).toContain(command),
);

it("users' text never becomes a command to a CI system", async () => {
  const text = (last) => `::error::a\n::add-mask x=1::b\n${last} ##[error]c ##vso[task.complete]\n::1 localhost\n`;
  const edit = flags(one('/etc/hosts', text(1)), one('/etc/hosts', text(2)));
  for (const args of [
    ['plan', ...edit],
    ['plan', ...edit, '-o', 'json'],
    ['plan', ...edit, '-o', 'markdown'],
    ['plan', ...flags(one('/etc/sysctl.d/a\n::error::b.conf', 'a=1'))],
    ['validate', '-f', 'a\n::error::b'],
    ['cat', '/a\n::error::b', '-f', config({})],
  ]) {
    const { all } = await mcfg(args, { all: true });
    expect(all).toContain('error');
    expect(all).not.toMatch(/^\s*::[a-z]|##(vso)?\[/m);
  }
  expect((await planInProcess(...edit)).text).toContain('\n   ::1 localhost');
});
