/** `mcfg apply` and `mcfg verify`, as a user runs them. Only ever on scratch roots. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it, vi } from 'vitest';
import { config, file, restartPolicy, service } from '../../../daemon/testing/configs.js';
import {
  diskOf,
  exists,
  isRoot,
  osRoot,
  put,
  read,
  scratch,
  snapshot,
  withNode,
} from '../../../daemon/testing/roots.js';
import { mcfg, mcfgBin } from '../support/cli.js';

const UNITS = 'etc/systemd/system';

const start = (command, root, objects, args = [], options = {}) =>
  mcfg([command, '-f', '-', '--root', root, ...args], {
    input: [objects]
      .flat()
      .map((object) => JSON.stringify(object))
      .join('\n---\n'),
    ...options,
  });

async function run(command, root, objects) {
  const { exitCode, stdout, stderr } = await start(command, root, objects, ['-o', 'json']);
  return { exitCode, stderr, ...(stdout && JSON.parse(stdout)) };
}

const rich = config('rich', {
  files: [file('/etc/app.conf', 'declared', { mode: 0o600, user: { name: 'core' } })],
  units: [{ name: 'app.service', contents: service(), enabled: true }],
  keys: ['ssh-rsa A'],
  hash: '$6$hash',
  kernelArguments: ['nosmt'],
  osImageURL: 'registry.example/os:2',
});

describe('mcfg apply', () => {
  it('fills a bare directory, only reports the OS changes, and verify accepts the result', async () => {
    const root = scratch();
    // With nothing on PATH, any command that it ran would fail.
    const { exitCode, stdout } = await start('apply', root, rich, ['-o', 'json'], { env: { PATH: '' } });
    expect(exitCode).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({
      actions: ['Reboot'],
      onlyReported: ['osImageURL', 'kernelArguments', 'Reboot'],
    });
    expect(JSON.parse(stdout).changes).toContainEqual({ kind: 'file', path: '/etc/app.conf', change: 'added' });
    expect(read(root, 'home/core/.ssh/authorized_keys.d/ignition')).toBe('ssh-rsa A\n');
    expect(fs.readlinkSync(join(root, UNITS, 'multi-user.target.wants/app.service'))).toBe(`/${UNITS}/app.service`);
    expect(await run('verify', root, rich)).toMatchObject({ exitCode: 0, specVersion: '3.4.0', findings: [] });
    expect(await run('apply', root, rich)).toMatchObject({ exitCode: 0, actions: ['None'], changes: [] });
  });

  it('repairs drift by the policy in its input, and says where the edited copy is', async () => {
    const root = osRoot();
    await run('apply', root, rich);
    put(root, 'etc/app.conf', 'by hand', 0o600);
    expect(await run('verify', root, rich)).toMatchObject({
      exitCode: 1,
      findings: [{ path: '/etc/app.conf', kind: 'content' }],
    });

    const spec = restartPolicy('/etc/app.conf', 'app.service');
    const policy = {
      apiVersion: 'operator.openshift.io/v1',
      kind: 'MachineConfiguration',
      metadata: { name: 'cluster' },
      spec,
    };
    const { stdout } = await start('apply', root, [rich, policy]);
    expect(stdout).toContain('Action: Restart app.service');
    expect(fs.readFileSync(/Kept the edited \/etc\/app.conf as (.*)/.exec(stdout)[1], 'utf8')).toBe('by hand');
    expect(read(root, 'etc/app.conf')).toBe('declared');
  });

  it('changes nothing in a dry run, for an invalid config, or for one that cannot be on this root', async () => {
    const root = osRoot();
    const before = snapshot(root);
    expect((await start('apply', root, rich, ['--dry-run'])).stdout).toContain('Applying rich would make');
    const remote = config('remote', { files: [{ path: '/etc/x', contents: { source: 'https://example.com/x' } }] });
    expect(await run('apply', root, remote)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('the source is remote'),
    });
    const conflict = config('conflict', { files: [file('/etc/a', 'a'), file('/etc/passwd/x', 'x')] });
    expect(await run('apply', root, conflict)).toMatchObject({ exitCode: 1, error: { reason: 'PathConflict' } });
    expect(snapshot(root)).toEqual(before);
  });

  it('cannot run without one config and a root that exists', async () => {
    const root = scratch();
    expect(await run('apply', root, [rich, config('other')])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('mcfg render'),
    });
    expect((await run('apply', join(root, 'typo'), rich)).exitCode).toBe(2);
    expect((await run('apply', '', rich)).exitCode).toBe(2);
    expect(fs.readdirSync(root)).toEqual([]);
  });

  it('keeps out of a root that another process manages, which verify may still read', async () => {
    const root = osRoot();
    await withNode(root, async () => {
      expect(await run('apply', root, rich)).toMatchObject({
        exitCode: 2,
        stderr: expect.stringContaining(`process ${process.pid}`),
      });
      expect((await run('verify', root, config('empty'))).exitCode).toBe(0);
    });
  });

  it('ends on a whole config after a SIGKILL, whichever config comes next', async () => {
    const many = config('many', { files: Array.from({ length: 3000 }, (_, index) => file(`/etc/many/${index}`, 'x')) });
    const [root, reference] = [osRoot(), osRoot()];
    const killed = start('apply', root, many);
    await vi.waitFor(() => expect(exists(root, 'etc/many')).toBe(true), { timeout: 100_000, interval: 2 });
    killed.kill('SIGKILL');
    await killed;

    for (const each of [root, reference]) expect((await run('apply', each, rich)).exitCode).toBe(0);
    expect(diskOf(root)).toEqual(diskOf(reference));
    expect(fs.readdirSync(join(root, 'var/lib/machine-config-daemon'))).toEqual(['state.json']);
  });

  it.runIf(isRoot)('works for a user other than root, and says that the owners could not be set', async () => {
    const [root, copy] = [scratch(), scratch()];
    fs.cpSync(dirname(mcfgBin), join(copy, 'dist'), { recursive: true });
    put(copy, 'package.json', '{"name":"mcfg","version":"0.0.0","type":"module"}');
    for (const path of [copy, join(copy, 'dist')]) fs.chmodSync(path, 0o755);
    fs.chownSync(root, 65534, 65534);
    const owned = config('owned', {
      files: [file('/etc/x', 'x', { user: { id: 12 }, mode: 0 })],
      keys: ['ssh-rsa A'],
    });
    const asNobody = (command) =>
      execa(process.execPath, [join(copy, 'dist/mcfg.js'), command, '-f', '-', '--root', root], {
        input: JSON.stringify(owned),
        uid: 65534,
        gid: 65534,
        cwd: copy,
      });
    expect((await asNobody('apply')).stderr).toContain('/etc/x');
    expect((await asNobody('verify')).stdout).toContain('The disk matches');
  });
});

describe('mcfg verify reads a spec 2 config as spec 2', () => {
  const spec2 = (contents) => config('old', { version: '2.2.0', ...contents });
  const dropin = (contents) => ({ name: 'a.service', dropins: [{ name: '1.conf', contents }] });
  const twice = spec2({
    files: [file('/etc/a', 'first'), file('/etc/a', 'last')],
    units: ['# first', '# last'].map((contents) => ({ name: 'a.service', contents })),
  });
  const split = spec2({ units: [{ name: 'a.service', contents: '# unit' }, dropin('# drop-in')] });
  const networkd = spec2({ networkd: [{ name: '10.network', contents: '[Match]\n' }] });
  const keys = spec2();
  keys.spec.config.passwd = {
    users: [
      ['A', 'B'],
      ['B', 'C'],
    ].map((sshAuthorizedKeys) => ({ name: 'core', sshAuthorizedKeys })),
  };
  const [UNIT, DROPIN] = [`${UNITS}/a.service`, `${UNITS}/a.service.d/1.conf`];
  const [KEYS, OLDER] = ['home/core/.ssh/authorized_keys.d/ignition', 'home/core/.ssh/authorized_keys'];

  it.for([
    ['the last of two entries counts', twice, { 'etc/a': 'last', [UNIT]: '# last' }, []],
    ['the first does not', twice, { 'etc/a': 'first', [UNIT]: '# first' }, ['content /etc/a', `content /${UNIT}`]],
    ['a unit and its later drop-in both hold', split, { [UNIT]: '# unit', [DROPIN]: '# drop-in' }, []],
    ['and both are checked', split, { [UNIT]: '# edited' }, [`content /${UNIT}`, `missing /${DROPIN}`]],
    ['an empty drop-in must exist', spec2({ units: [dropin('')] }), {}, [`missing /${DROPIN}`]],
    ['though not in spec 3', config('new', { units: [dropin('')] }), {}, []],
    [
      'a mode that a render would now refuse is read',
      spec2({ files: [file('/etc/a', 'a', { mode: 0o4755 })] }),
      { 'etc/a': 'a' },
      ['mode /etc/a'],
    ],
    ['a networkd unit holds', networkd, { 'etc/systemd/network/10.network': '[Match]\n' }, []],
    ['and is checked', networkd, {}, ['missing /etc/systemd/network/10.network']],
    ['keys are a set, over both files', keys, { [KEYS]: 'C\nB\nB\n', [OLDER]: 'A\n' }, []],
    ['from which none may be missing', keys, { [OLDER]: 'A\nB\n' }, [`sshKeys /${KEYS}`]],
  ])('%s', async ([, target, files, expected]) => {
    const root = osRoot();
    for (const [path, text] of Object.entries(files)) put(root, path, text);
    const { exitCode, specVersion, findings } = await run('verify', root, target);
    expect(findings.map(({ kind, path }) => `${kind} ${path}`)).toEqual(expected);
    expect([exitCode, specVersion]).toEqual([expected.length > 0 ? 1 : 0, target.spec.config.ignition.version]);
  });
});
