/** Keys go where sshd reads them for that user, and count only if it accepts them. */
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { config } from '../../testing/configs.js';
import { answering, createRig } from '../../testing/rig.js';
import { applyTo, exists, osRoot, put, read, validateOn } from '../../testing/roots.js';

const KEY = 'ssh-ed25519 AAAA x';
const keyed = config('a', { keys: [KEY] });
const ELSEWHERE = 'AuthorizedKeysFile /etc/ssh/keys/%u';

it.for([
  [`Match User core\n  ${ELSEWHERE}`, true],
  [`AuthorizedKeysFile .ssh/authorized_keys\nMatch Group co* User *\n${ELSEWHERE}`, true],
  [`Match User root\nX11Forwarding no\nMatch all\r\n${ELSEWHERE} # ours\r`, true],
  ['Include "/etc/ssh/my files/*.conf"', true],
  [`Match User *,!core\n${ELSEWHERE}`, false],
  [`Match Address 192.0.2.0/24\n${ELSEWHERE}`, false],
  ['Match User root\nInclude "/etc/ssh/my files/*.conf"', false],
])('sshd_config: %j', async ([text, isElsewhere]) => {
  const root = osRoot();
  put(root, 'etc/ssh/sshd_config', text);
  put(root, 'etc/ssh/my files/a.conf', ELSEWHERE);
  fs.mkdirSync(join(root, 'etc/ssh/keys'));
  await applyTo(root, keyed);
  expect(read(root, isElsewhere ? 'etc/ssh/keys/core' : 'home/core/.ssh/authorized_keys')).toBe(`${KEY}\n`);
});

it.for([
  ['', 1],
  ['StrictModes no', 0],
])('keys in a home that all can write are not in force (%j)', async ([text, count]) => {
  const root = osRoot();
  put(root, 'etc/ssh/sshd_config', text);
  fs.chmodSync(join(root, 'home/core'), 0o777);
  await applyTo(root, keyed);
  expect(await validateOn(root, keyed)).toMatchObject({ findings: [], notInForce: { length: count } });
});

it.for([
  ['authorizedkeysfile .ssh/authorized_keys', 0],
  ['authorizedkeysfile /etc/ssh/ldap/%u', 1],
  ['authorizedkeysfile .ssh/authorized_keys\npubkeyauthentication no', 1],
])("the node's own sshd has the last word: %j", async ([stdout, count]) => {
  const rig = await createRig({ wrap: answering(/^sshd -T -C user=core,/, { stdout }) });
  put(rig.root, 'etc/ssh/sshd_config', '');
  await rig.converge(keyed);
  expect((await (await rig.start()).validate(keyed)).notInForce).toHaveLength(count);
});

it("a user's key file that is too large to read is named", async () => {
  const root = osRoot();
  put(root, 'etc/ssh/sshd_config', '');
  await applyTo(root, keyed);
  fs.truncateSync(join(root, 'home/core/.ssh/authorized_keys'), 2 ** 32);
  expect((await validateOn(root, keyed)).findings[0].message).toContain('is larger than 4 MiB');
});

describe('a user who is made after their keys were due', () => {
  const target = config('a', {
    files: [{ path: '/etc/sysusers.d/ops.conf', contents: { source: 'data:,u%20ops%20-' } }],
  });
  target.spec.config.passwd = { users: [{ name: 'ops', sshAuthorizedKeys: [KEY] }] };
  const makeUser = ({ root }) =>
    fs.appendFileSync(join(root, 'etc/passwd'), `ops:x:${process.getuid() || 900}:900::/home/ops:/bin/sh\n`);
  const KEY_FILE = 'home/ops/.ssh/authorized_keys.d/ignition';

  it("gets them as the update ends, if it was the update's boot that made the user", async () => {
    const rig = await createRig();
    await rig.step(target);
    await rig.reboot();
    makeUser(rig);
    await rig.converge(target);
    expect([read(rig.root, KEY_FILE), rig.reboots.length]).toEqual([`${KEY}\n`, 1]);
    await rig.converge(config('empty'));
    expect(exists(rig.root, 'home/ops')).toBe(false);
  });

  it('is no drift, and gets them with the next update', async () => {
    const rig = await createRig();
    await rig.converge(target);
    makeUser(rig);
    expect(await (await rig.start()).validate(target)).toMatchObject({ findings: [], notInForce: { length: 1 } });
    await rig.converge(target);
    expect(await (await rig.start()).validate(target)).toMatchObject({ findings: [], notInForce: [] });
  });
});
