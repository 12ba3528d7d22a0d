/** What a config leaves unsaid stays, and removal brings back what is right now. */
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { config, file } from '../../testing/configs.js';
import { overriding } from '../../testing/power-loss.js';
import { createRig } from '../../testing/rig.js';
import {
  applyTo,
  diskOf,
  exists,
  findingsOn,
  isRoot,
  link,
  modeOf,
  osRoot,
  put,
  read,
  scratch,
} from '../../testing/roots.js';

const empty = config('empty');
const statOf = (root, path) => fs.lstatSync(join(root, path));
const bytes = (text) => Buffer.from(text, 'latin1');

describe('a file with no contents', () => {
  const private_ = (version) => config('cis', { version, files: [{ path: '/etc/crontab', mode: 0o600 }] });

  it.for(['2.2.0', '3.4.0'])('keeps its bytes and its inode, and others may go on writing it (%s)', async (version) => {
    const root = osRoot();
    put(root, 'etc/crontab', 'one\n', 0o664);
    const { ino } = statOf(root, 'etc/crontab');
    await applyTo(root, private_(version));
    expect([read(root, 'etc/crontab'), modeOf(root, 'etc/crontab')]).toEqual(['one\n', 0o600]);
    fs.appendFileSync(join(root, 'etc/crontab'), 'two\n');
    expect(await findingsOn(root, private_(version))).toEqual([]);

    await applyTo(root, empty);
    expect([read(root, 'etc/crontab'), modeOf(root, 'etc/crontab')]).toEqual(['one\ntwo\n', 0o664]);
    expect(statOf(root, 'etc/crontab').ino).toBe(ino);
  });

  it('is never read, whatever its size', async () => {
    const root = osRoot();
    put(root, 'etc/crontab', '');
    fs.truncateSync(join(root, 'etc/crontab'), 2 ** 32);
    await applyTo(root, private_());
    await applyTo(root, empty);
    expect(statOf(root, 'etc/crontab')).toMatchObject({ size: 2 ** 32, mode: 0o100644 });
  });

  it('has its mode repaired, and still returns to the first', async () => {
    const root = osRoot();
    put(root, 'etc/crontab', 'one\n', 0o640);
    await applyTo(root, private_());
    fs.chmodSync(join(root, 'etc/crontab'), 0o666);
    expect(await findingsOn(root, private_())).toEqual(['mode /etc/crontab']);
    await applyTo(root, private_());
    await applyTo(root, empty);
    expect(modeOf(root, 'etc/crontab')).toBe(0o640);
  });

  it.for([
    ['', false],
    ['a log line\n', true],
  ])('is made if it is missing, and goes only if it is still empty (%j)', async ([text, stays]) => {
    const root = osRoot();
    await applyTo(root, private_());
    fs.appendFileSync(join(root, 'etc/crontab'), text);
    await applyTo(root, empty);
    expect(exists(root, 'etc/crontab')).toBe(stays);
  });

  it('is refused where a link is, which it would replace with nothing', async () => {
    const root = osRoot();
    put(root, 'etc/real', 'x');
    link(root, 'etc/crontab', 'real');
    await expect(applyTo(root, private_())).rejects.toMatchObject({
      reason: 'PathConflict',
      hint: expect.stringContaining('/etc/real'),
    });
  });

  it('gets its original back after a config that gave contents', async () => {
    const root = osRoot();
    put(root, 'etc/crontab', 'original');
    for (const each of [private_(), config('whole', { files: [file('/etc/crontab', 'ours')] }), private_()])
      await applyTo(root, each);
    expect([read(root, 'etc/crontab'), modeOf(root, 'etc/crontab')]).toEqual(['original', 0o600]);
    await applyTo(root, empty);
    expect([read(root, 'etc/crontab'), modeOf(root, 'etc/crontab')]).toEqual(['original', 0o644]);
  });
});

describe.runIf(isRoot)('a directory', () => {
  it('keeps the mode and the owner that the config does not give', async () => {
    const root = osRoot();
    for (const path of ['etc/private', 'var/lib/app']) fs.mkdirSync(join(root, path), 0o710);
    fs.chownSync(join(root, 'var/lib/app'), 1000, 77);
    const before = diskOf(root);
    await applyTo(
      root,
      config('a', { directories: [{ path: '/etc/private' }, { path: '/var/lib/app', mode: 0o700, group: { id: 5 } }] }),
    );
    expect(diskOf(root)).toEqual({ ...before, '/var/lib/app': 'directory 700 1000:5' });
    await applyTo(root, empty);
    expect(diskOf(root)).toEqual(before);
  });

  it('that a service has taken since it was made stays that way through later updates', async () => {
    const root = osRoot();
    await applyTo(root, config('a', { directories: [{ path: '/var/lib/app' }] }));
    fs.chownSync(join(root, 'var/lib/app'), 77, 77);
    fs.chmodSync(join(root, 'var/lib/app'), 0o700);
    await applyTo(root, config('b', { directories: [{ path: '/var/lib/app' }, { path: '/srv' }] }));
    expect(diskOf(root)['/var/lib/app']).toBe('directory 700 77:77');
  });
});

describe('removal, after a package has changed', () => {
  const md5 = (text) => createHash('md5').update(text).digest('hex');
  const dpkgHas = (root, text) =>
    put(root, 'var/lib/dpkg/status', `Package: app\nConffiles:\n /etc/app.conf ${md5(text)}\n`);
  const ours = (path = '/etc/app.conf') => config('ours', { files: [file(path, 'shared\nours\n')] });

  async function managed(prepare = (_root) => {}, path = '/etc/app.conf') {
    const root = osRoot();
    put(root, path, 'shared\nv1\n');
    prepare(root);
    await applyTo(root, ours(path));
    return root;
  }

  it("leaves a file that holds nothing of the config's, and keeps the outdated original aside", async () => {
    const root = await managed();
    put(root, 'etc/app.conf', 'shared\nv2\n');
    const { keptCopies, warnings } = await applyTo(root, empty);
    expect([read(root, 'etc/app.conf'), read(root, keptCopies[0].copy)]).toEqual(['shared\nv2\n', 'shared\nv1\n']);
    expect(warnings).toEqual(['/etc/app.conf stays, as something else has written it']);
  });

  it("takes away an edit of the config's own file", async () => {
    const root = await managed();
    put(root, 'etc/app.conf', 'ours\nby hand\n');
    const { keptCopies } = await applyTo(root, empty);
    expect([read(root, 'etc/app.conf'), read(root, keptCopies[0].copy)]).toEqual(['shared\nv1\n', 'ours\nby hand\n']);
  });

  it("gives back the package's new file, though a repair has overwritten it", async () => {
    const root = await managed(undefined, '/usr/bin/app');
    put(root, 'usr/bin/app', 'v2');
    put(root, 'var/lib/dpkg/status', '');
    put(root, 'var/lib/dpkg/info/app.md5sums', `${md5('v2')}  usr/bin/app\n`);
    await applyTo(root, ours('/usr/bin/app'));
    await applyTo(root, empty);
    expect(read(root, 'usr/bin/app')).toBe('v2');
  });

  it("gives the new image's version of a file that was as the old image had it", async () => {
    const root = await managed((each) => put(each, 'usr/etc/app.conf', 'shared\nv1\n'));
    put(root, 'usr/etc/app.conf', 'v2');
    await applyTo(root, empty);
    expect(read(root, 'etc/app.conf')).toBe('v2');
  });

  it.for([
    ["the package's", 'shared\nv1\n', 'v2'],
    ["an administrator's", 'v0', 'shared\nv1\n'],
  ])('takes what dpkg set aside only if the original was unedited: %s', async ([, shipped, expected]) => {
    const root = await managed((each) => dpkgHas(each, shipped));
    put(root, 'etc/app.conf.dpkg-dist', 'v2');
    dpkgHas(root, 'v2');
    const { warnings } = await applyTo(root, empty);
    expect([read(root, 'etc/app.conf'), warnings.join().includes('dpkg-dist')]).toEqual([expected, expected !== 'v2']);
  });
});

it('gives core the password that it had', async () => {
  const root = osRoot();
  put(root, 'etc/shadow', 'core:$6$own:1::::::\n', 0o600);
  for (const each of [config('a', { hash: '$6$a' }), config('b', { hash: '$6$b' }), empty]) await applyTo(root, each);
  expect(read(root, 'etc/shadow')).toBe('core:$6$own:1::::::\n');
});

describe('bytes that are not UTF-8', () => {
  it("survive in others' lines of /etc/shadow and of both kinds of key file", async () => {
    for (const sshd of [undefined, 'Port 22\n']) {
      const root = osRoot();
      if (sshd) put(root, 'etc/ssh/sshd_config', sshd);
      put(root, 'etc/shadow', bytes('core:*:1::::::\nj\xe9:*:1::::::\n'), 0o600);
      put(root, 'home/core/.ssh/authorized_keys', bytes('# caf\xe9\nssh-rsa OWN j\xe9\n'), 0o644);
      const before = diskOf(root);
      await applyTo(root, config('a', { hash: '$6$a', keys: ['ssh-rsa A zoë'] }));
      if (!sshd) fs.appendFileSync(join(root, 'home/core/.ssh/authorized_keys'), 'ssh-rsa A zoë\n');
      await applyTo(root, empty);
      expect(diskOf(root)).toEqual(before);
    }
  });

  it.runIf(process.platform === 'linux').for(['a removal', 'the guard'])(
    "survive in a link's target, through %s",
    async (way) => {
      const rig = await createRig();
      fs.symlinkSync(bytes("caf\xe9 '%s"), join(rig.root, 'etc/l'));
      const guard = way === 'the guard' ? { attempt: '1', timeoutSeconds: 3600 } : undefined;
      await rig.converge(config('a', { files: [file('/etc/l', '1')] }), { guard });
      await (guard ? rig.fireGuard() : rig.converge(empty));
      expect(fs.readlinkSync(join(rig.root, 'etc/l'), 'latin1')).toBe("caf\xe9 '%s");
    },
  );
});

describe('on a real filesystem', () => {
  const python = (code, path) =>
    spawnSync('python3', ['-c', `import os,sys; p=sys.argv[1]; ${code}`, path], { encoding: 'utf8' });

  it('an edit of a file keeps its extended attributes', async ({ skip }) => {
    const root = osRoot(scratch(tmpdir()));
    put(root, 'etc/ssh/sshd_config', '');
    const paths = ['etc/shadow', 'home/core/.ssh/authorized_keys', 'etc/crontab'];
    for (const path of paths.slice(1)) put(root, path, '# mine\n');
    if (paths.some((path) => python("os.setxattr(p,'user.a',b'1')", join(root, path)).status !== 0)) skip();
    const edits = config('a', { hash: '$6$a', keys: ['ssh-rsa A'], files: [{ path: '/etc/crontab', mode: 0o600 }] });
    for (const each of [edits, empty]) {
      await applyTo(root, each);
      expect(paths.map((path) => python('print(os.listxattr(p))', join(root, path)).stdout.includes('user.a'))).toEqual(
        [true, true, true],
      );
    }
  });

  it.for(['etc/app/audit.conf', 'etc/app'])('an append-only %s holds up no other config', async (path, { skip }) => {
    const root = osRoot(scratch(tmpdir()));
    put(root, 'etc/app/audit.conf', 'old');
    if (spawnSync('chattr', ['+a', join(root, path)]).status !== 0) skip();
    onTestFinished(() => void execFileSync('chattr', ['-a', join(root, path)]));
    const reason = path === 'etc/app' ? 'WriteFailed' : 'ReadOnlyPath';
    await expect(applyTo(root, config('a', { files: [file('/etc/app/audit.conf', 'new')] }))).rejects.toMatchObject({
      reason,
    });
    await applyTo(root, config('b', { files: [file('/etc/other', '1')] }));
    expect(read(root, 'etc/app/audit.conf')).toBe('old');
  });

  it('a file that turns append-only after the plan needs no undo', async ({ skip }) => {
    const root = scratch(tmpdir());
    const target = join(root, 'etc/audit.conf');
    const rename = (files) => (from, to) => {
      if (to === '/etc/audit.conf' && spawnSync('chattr', ['+a', target]).status !== 0) skip();
      files.rename(from, to);
    };
    const rig = await createRig({
      root,
      wrap: (host) => ({ ...host, files: overriding(host.files, { rename: rename(host.files) }) }),
    });
    put(root, 'etc/audit.conf', 'old');
    onTestFinished(() => void spawnSync('chattr', ['-a', target]));
    await expect(rig.step(config('a', { files: [file('/etc/audit.conf', 'new')] }))).rejects.toThrow(
      'the update was undone',
    );
    await rig.converge(empty);
  });
});
