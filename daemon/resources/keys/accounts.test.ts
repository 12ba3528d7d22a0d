import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { config, file } from '../../testing/configs.js';
import { createRig } from '../../testing/rig.js';
import { applyTo, diskOf, findingsOn, isRoot, link, osRoot, put, read, validateOn } from '../../testing/roots.js';

const empty = config('empty');

function forUser(name, fields, more = {}) {
  const base = config(JSON.stringify(fields), more);
  return { ...base, spec: { config: { ...base.spec.config, passwd: { users: [{ name, ...fields }] } } } };
}

describe('on an ordinary host', () => {
  const KEYS = 'home/debian/.ssh/authorized_keys';
  const keys = (...sshAuthorizedKeys) => forUser('debian', { sshAuthorizedKeys });

  it("keys go where sshd reads them, and leave the user's own, whenever those were added", async () => {
    const rig = await createRig({ os: 'debian' });
    put(rig.root, KEYS, '# mine\nssh-rsa OWN');
    await rig.converge(keys('ssh-rsa A', 'ssh-rsa OWN'));
    fs.appendFileSync(join(rig.root, KEYS), 'ssh-rsa LATER\n');
    expect(await (await rig.start()).validate(keys('ssh-rsa A', 'ssh-rsa OWN'))).toMatchObject({
      findings: [],
      notInForce: [],
    });
    await rig.converge(keys('ssh-rsa LATER'));
    await rig.converge(keys('ssh-rsa B'));
    expect(read(rig.root, KEYS)).toBe('# mine\nssh-rsa OWN\nssh-rsa LATER\nssh-rsa B\n');
    put(rig.root, KEYS, 'ssh-rsa LATER\n');
    expect((await (await rig.start()).validate(keys('ssh-rsa B'))).findings).toMatchObject([
      { kind: 'sshKeys', path: `/${KEYS}` },
    ]);
    await rig.converge(empty);
    expect([read(rig.root, KEYS), rig.reboots]).toEqual(['ssh-rsa LATER\n', []]);
  });

  it("keys are not written through a link of the user's", async () => {
    const rig = await createRig({ os: 'debian' });
    put(rig.root, 'etc/ssh/sshd_config', 'AuthorizedKeysFile .config/keys');
    link(rig.root, 'home/debian/.config', '/etc');
    await expect(rig.step(keys('ssh-rsa A'))).rejects.toThrow('/home/debian/.config is a link');
  });

  it('keys and a password leave nothing behind, and the earlier password comes back', async () => {
    const rig = await createRig({ os: 'debian' });
    await rig.machine.connect().host.run(['chpasswd', '--encrypted'], 'debian:$6$own\n');
    const before = diskOf(rig.root);
    await rig.converge(forUser('debian', { sshAuthorizedKeys: ['ssh-rsa A'], passwordHash: '$6$new' }));
    expect([read(rig.root, KEYS), read(rig.root, 'etc/shadow')]).toEqual([
      'ssh-rsa A\n',
      expect.stringContaining('debian:$6$new:'),
    ]);
    await rig.converge(empty);
    expect(diskOf(rig.root)).toEqual(before);
  });

  it.for([
    ['AuthorizedKeysFile /etc/ssh/everyone %h/.ssh/second', 'home/debian/.ssh/second'],
    ['authorizedkeysfile=/etc/ssh/keys/%u\nAuthorizedKeysFile ignored', 'etc/ssh/keys/debian'],
    ['Match User other\n  AuthorizedKeysFile elsewhere', KEYS],
    ['AuthorizedKeysFile .ssh/authorized_keys .ssh/authorized_keys.d/*', `${KEYS}.d/ignition`],
  ])("keys follow sshd's %j", async ([setting, path]) => {
    const rig = await createRig({ os: 'debian' });
    const target = forUser(
      'debian',
      { sshAuthorizedKeys: ['ssh-rsa A'] },
      { files: [file('/etc/ssh/sshd_config.d/1.conf', setting)] },
    );
    await rig.converge(target);
    expect([read(rig.root, path), (await (await rig.start()).validate(target)).warnings]).toEqual(['ssh-rsa A\n', []]);
  });

  it.for([
    ['core', '', '/etc/passwd has no such user'],
    ['ghost', '', '/etc/passwd has no such user'],
    ['debian', 'AuthorizedKeysFile none', 'sshd reads no file of that user'],
  ])('keys of %s that cannot be used are reported', async ([user, setting, reason]) => {
    const [rig, target] = [await createRig({ os: 'debian' }), forUser(user, { sshAuthorizedKeys: ['ssh-rsa A'] })];
    put(rig.root, 'etc/ssh/sshd_config', setting);
    await rig.converge(target);
    expect(await (await rig.start()).validate(target)).toMatchObject({
      findings: [],
      notInForce: [{ message: `the SSH keys of ${user} are not in place: ${reason}` }],
    });
  });

  it('a default action for CRI-O is refused before anything is written', async () => {
    const rig = await createRig({ os: 'debian' });
    const target = config('a', { files: [file('/etc/containers/policy.json', '{}')] });
    await expect((await rig.start()).prepare(target)).rejects.toMatchObject({ reason: 'UnitNotFound' });
  });
});

describe.skipIf(!isRoot)('keys that their user cannot reach', () => {
  const target = config('keys', { keys: ['ssh-rsa A'] });
  const shut = (root, path) => fs.chownSync(join(root, path), 0, 0) ?? fs.chmodSync(join(root, path), 0o700);

  it.for(['home/core', 'home/core/.ssh', 'home/core/.ssh/authorized_keys.d'])(
    'through %s are drift, and are repaired',
    async (path) => {
      const root = osRoot();
      await applyTo(root, target);
      shut(root, path);
      expect((await validateOn(root, target)).findings).toMatchObject([
        { detail: `1 key of core unusable, as core may not read /${path}` },
      ]);
      await applyTo(root, target);
      expect(await findingsOn(root, target)).toEqual([]);
    },
  );

  it.for([
    ['/home/core/.ssh', [{ path: '/home/core/.ssh', mode: 0o700 }]],
    ['/home', [{ path: '/home', mode: 0o750 }]],
  ])('through %s, as the config declares it, are refused', async ([path, directories]) => {
    await expect(applyTo(osRoot(), config('a', { keys: ['ssh-rsa A'], directories }))).rejects.toThrow(
      `may not read ${path}`,
    );
  });
});
