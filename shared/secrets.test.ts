import { expect, it } from 'vitest';
import { redact, redactAll } from './secrets.js';

const SECRET_ARGUMENTS = [
  'rd.iscsi.password=CANARY',
  'rd.iscsi.in.password=$CANARY',
  'rd.iscsi.password="two CANARY"',
  '"rd.iscsi.password=two CANARY"',
  'password="open CANARY',
  'password=no,CANARY',
  'netroot=iscsi:user:CANARY@192.0.2.1::3260::iqn.2026-01.com.example:a',
  'netroot=iscsi:user:CANARY:back:CANARY@[2001:db8::1]::::iqn.a',
  'root=iscsi:user:a@/CANARY@server::::iqn.a',
  'root=cifs://user:CANARY@server/share',
  'cifspass=CANARY',
  'inst.repo=https://user:a@b/CANARY@example.com/os',
  'inst.ks=https://CANARY0123456789abcdef@example.com/ks',
  'proxy=user:CANARY@proxy:3128',
  'ignition.config.url=https://example.com/a?sv=1&sig=CANARY',
  'ignition.config.url=https://example.com/a?X-Amz-Signature=CANARY',
  'ignition.config.url=data:;base64,CANARY',
  'systemd.set_credential=name:CANARY',
  'systemd.set_credential_binary=name:CANARY',
  'systemd.setenv=AWS_SECRET_ACCESS_KEY=CANARY',
  'agent.join_key=CANARY',
  'rootpw=CANARY',
  'login=$6$salt$CANARY',
  'agent={"token":"CANARY"}',
  'user:CANARY@registry.example/os@sha256:abc',
];

it.each(SECRET_ARGUMENTS)('hides the secret in %s, however a message quotes it', (argument) => {
  for (const text of [
    argument,
    `missing expected kernel arguments: [${argument} quiet]`,
    `rpm-ostree kargs --append=${argument} exited with 1`,
    `the kernel argument ${JSON.stringify(argument)} is odd`,
  ]) {
    expect(redact(text)).not.toContain('CANARY');
    expect(redact(redact(text))).toBe(redact(text));
  }
});

it('keeps what is around the secret', () => {
  expect(redact('missing a=1 netroot=iscsi:user:CANARY@server::::iqn.a token=CANARY b=2')).toBe(
    'missing a=1 netroot=iscsi:user:(hidden)@server::::iqn.a token=(hidden) b=2',
  );
  expect(redactAll({ list: ['token=CANARY'], count: 1 })).toEqual({ list: ['token=(hidden)'], count: 1 });
});

it.each([
  'cgroup_no_v1="all" iommu.passthrough=1 bypass=1 use_token=true rd.luks.key=/key token_file=/etc/a',
  'crashkernel=1G-4G:192M@16M video=HDMI-A-1:1920x1080@59.94 memmap=4G@12G systemd.wants=getty@tty1.service',
  'netroot=iscsi:@192.0.2.1::3260::iqn.2026-01.com.example:a netroot=iscsi:192.0.2.1::::iqn.a',
  'docker://registry.example:5000/os:1@sha256:abc os:1@sha256:abc https://[::1]:6443/api',
  'spec.config.passwd: must be an object; /etc/passwd: no such file; cannot read the token: gone',
])('leaves %s alone', (text) => {
  expect(redact(text)).toBe(text);
});
