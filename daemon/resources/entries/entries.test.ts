import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createRootHost } from '../../host/node-host.js';
import { openNode } from '../../node.js';
import { config, file } from '../../testing/configs.js';
import { overriding } from '../../testing/power-loss.js';
import {
  applyTo,
  exists,
  findingsOn,
  isRoot,
  link,
  log,
  modeOf,
  osRoot,
  put,
  read,
  scratch,
  snapshot,
} from '../../testing/roots.js';

const empty = config('empty');
const withFile = (path, text = 'ours', fields = {}) => config(text, { files: [file(path, text, fields)] });

describe('removing a config', () => {
  it('brings back the original with its bytes, mode and owner, through later changes', async () => {
    const root = osRoot();
    put(root, 'etc/chrony.conf', 'the OS', 0o640);
    if (isRoot) fs.chownSync(join(root, 'etc/chrony.conf'), 12, 34);
    const original = snapshot(root)['/etc/chrony.conf'];
    for (const text of ['first', 'second']) await applyTo(root, withFile('/etc/chrony.conf', text));
    await applyTo(root, empty);
    expect(snapshot(root)['/etc/chrony.conf']).toBe(original);
  });

  it('leaves no copy of a file that had no original, nor its directories', async () => {
    const root = osRoot();
    for (const text of ['SECRET1', 'SECRET2']) await applyTo(root, withFile('/etc/acme/keys/token', text));
    await applyTo(root, empty);
    expect(exists(root, 'etc/acme')).toBe(false);
    expect(JSON.stringify(snapshot(root))).not.toContain('SECRET');
  });

  it("never takes a directory that holds others' files, and takes it once they have gone", async () => {
    const root = osRoot();
    await applyTo(root, config('a', { directories: [{ path: '/srv/data', mode: 0o700 }] }));
    put(root, 'srv/data/theirs', 'precious');
    expect((await applyTo(root, empty)).warnings).toEqual(['/srv/data stays, as it holds other files']);
    expect([read(root, 'srv/data/theirs'), modeOf(root, 'srv/data')]).toEqual(['precious', 0o700]);
    fs.rmSync(join(root, 'srv/data/theirs'));
    await applyTo(root, empty);
    expect(exists(root, 'srv')).toBe(false);
  });

  it('keeps a copy of a file that was edited by hand', async () => {
    const root = osRoot();
    await applyTo(root, withFile('/etc/x'));
    put(root, 'etc/x', 'by hand');
    const { keptCopies } = await applyTo(root, empty);
    expect(exists(root, 'etc/x')).toBe(false);
    expect([read(root, keptCopies[0].copy), modeOf(root, keptCopies[0].copy)]).toEqual(['by hand', 0o600]);
  });
});

describe('writing', () => {
  it('replaces a link itself, not what it leads to', async () => {
    const root = osRoot();
    put(root, 'usr/share/zoneinfo/UTC', 'UTC');
    link(root, 'etc/localtime', '../usr/share/zoneinfo/UTC');
    await applyTo(root, config('a', { links: [{ path: '/etc/localtime', target: '/usr/share/zoneinfo/CET' }] }));
    expect(snapshot(root)['/etc/localtime']).toBe('link /usr/share/zoneinfo/CET');
    await applyTo(root, withFile('/etc/localtime'));
    expect(read(root, 'usr/share/zoneinfo/UTC')).toBe('UTC');
    await applyTo(root, empty);
    expect(snapshot(root)['/etc/localtime']).toBe('link ../usr/share/zoneinfo/UTC');
  });

  it('goes through the links of a CoreOS host', async () => {
    const root = osRoot();
    fs.renameSync(join(root, 'home'), join(root, 'var/home'));
    link(root, 'home', 'var/home');
    link(root, 'usr/local', '../var/usrlocal');
    await applyTo(root, config('a', { files: [file('/usr/local/bin/tool', 'x')], keys: ['ssh-rsa A'] }));
    expect(read(root, 'var/usrlocal/bin/tool')).toBe('x');
    expect(read(root, 'var/home/core/.ssh/authorized_keys.d/ignition')).toBe('ssh-rsa A\n');
  });

  it.for(['absolute', 'relative', 'declared'])('stays inside the root past a link that is %s', async (kind) => {
    const [root, outside] = [osRoot(), scratch()];
    const target = kind === 'relative' ? `../../../../../..${outside}` : outside;
    const links = kind === 'declared' ? [{ path: '/etc/out', target }] : [];
    if (kind !== 'declared') link(root, 'etc/out', target);
    link(root, 'etc/via', 'out');
    await applyTo(root, config('a', { links, files: [file('/etc/via/x', 'x')] }));
    expect(fs.readdirSync(outside)).toEqual([]);
    expect(read(root, `${outside}/x`)).toBe('x');
  });

  it('touches only the files that changed', async () => {
    const root = osRoot();
    const two = (text) => config(text, { files: [file('/etc/same', 'same'), file('/etc/other', text)] });
    await applyTo(root, two('a'));
    const { ino, ctimeMs } = fs.statSync(join(root, 'etc/same'));
    await applyTo(root, two('b'));
    expect(fs.statSync(join(root, 'etc/same'))).toMatchObject({ ino, ctimeMs });
  });

  it('leaves a directory that it made as an admin has set it since', async () => {
    const root = osRoot();
    await applyTo(root, withFile('/etc/acme/x', 'a'));
    fs.chmodSync(join(root, 'etc/acme'), 0o700);
    await applyTo(root, withFile('/etc/acme/x', 'b'));
    expect(modeOf(root, 'etc/acme')).toBe(0o700);
  });

  it('puts a directory where an earlier config had a link, even one that leads to itself', async () => {
    const root = osRoot();
    await applyTo(root, config('a', { links: [{ path: '/etc/a', target: '/etc/a' }] }));
    await applyTo(root, withFile('/etc/a/b/c'));
    expect(read(root, 'etc/a/b/c')).toBe('ours');
    await applyTo(root, config('a', { links: [{ path: '/etc/a', target: '/etc/a' }] }));
    expect(snapshot(root)['/etc/a']).toBe('link /etc/a');
  });

  it('takes a name of the greatest length', async () => {
    const [root, path] = [osRoot(), `/etc/${'n'.repeat(255)}`];
    put(root, path, 'original');
    await applyTo(root, withFile(path));
    await applyTo(root, empty);
    expect(read(root, path)).toBe('original');
  });

  it('repairs a file that has become a link, without writing through it', async () => {
    const root = osRoot();
    await applyTo(root, withFile('/etc/x'));
    link(root, 'etc/x', 'shadow');
    await applyTo(root, withFile('/etc/x'));
    expect(await findingsOn(root, withFile('/etc/x'))).toEqual([]);
    expect(read(root, 'etc/shadow')).toContain('root:');
  });
});

describe('preparing refuses, and changes nothing,', () => {
  const cases = [
    ['a parent that is a file', withFile('/etc/passwd/x.conf'), 'PathConflict', '/etc/passwd is a file'],
    ['a file over a full directory', withFile('/home'), 'PathConflict', 'holds other files'],
    ['a directory over a link to one', config('a', { directories: [{ path: '/opt' }] }), 'PathConflict', '/var/lib'],
    [
      'two names for one path',
      config('a', { files: [file('/opt/x', 'a'), file('/var/lib/x', 'b')] }),
      'PathConflict',
      'one path',
    ],
    ['a loop of links', withFile('/loop/x'), 'PathConflict', 'loop'],
    [
      'a hard link to nothing',
      config('a', { links: [{ path: '/etc/h', target: '/no', hard: true }] }),
      'PathConflict',
      '/no',
    ],
    ['an unknown user', withFile('/etc/x', 'a', { user: { name: 'ghost' } }), 'UnknownOwner', 'user "ghost"'],
    ['an unknown group', withFile('/etc/x', 'a', { group: { name: 'ghost' } }), 'UnknownOwner', 'group "ghost"'],
    ["the daemon's own file", withFile('/etc/machine-config-daemon/currentconfig'), 'ReservedPath', 'own files'],
    ["the daemon's own file, by a link", withFile('/opt/machine-config-daemon/journal'), 'ReservedPath', 'own files'],
    [
      "the guard's unit",
      config('a', { units: [{ name: 'mcfg-guard.timer', mask: true }] }),
      'ReservedPath',
      'own files',
    ],
    ['a path of the kernel', withFile('/proc/sys/vm/swappiness'), 'ReservedPath', 'kernel'],
    ['a hash that would add a line', config('a', { hash: 'x\nroot:' }), 'InvalidConfig', 'line break'],
    [
      'a change to the disks',
      { ...empty, spec: { config: { ...empty.spec.config, storage: { disks: [{ device: '/dev/sdz' }] } } } },
      'Unreconcilable',
      'disks',
    ],
  ];
  it.for(cases)('%s', async ([, target, reason, words]) => {
    const root = osRoot();
    link(root, 'opt', 'var/lib');
    link(root, 'loop', 'loop');
    const before = snapshot(root);
    await expect(applyTo(root, target)).rejects.toMatchObject({ reason, message: expect.stringContaining(words) });
    expect(snapshot(root)).toEqual(before);
  });

  it.for([
    ['a read-only filesystem', { writeError: (path) => (path === '/home' ? 'EROFS' : undefined) }, 'ReadOnlyPath'],
    ['too little space', { volume: () => ({ device: 1, freeBytes: 100_000 }) }, 'NoSpace'],
  ])('%s', async ([, calls, reason]) => {
    const node = await openNode({ files: overriding(createRootHost(osRoot()).files, calls) }, { log });
    await expect(node.prepare(withFile('/home/new/x'))).rejects.toMatchObject({ reason });
  });
});
