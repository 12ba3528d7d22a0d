import { describe, expect, it } from 'vitest';
import { RootFiles } from '../../host/root-files.js';
import { config, file } from '../../testing/configs.js';
import { hostConfig } from '../../testing/host.js';
import { answering, createRig } from '../../testing/rig.js';
import { exists, put } from '../../testing/roots.js';
import { installedPackages } from './dpkg.js';

const NONE = config('none');
const wanting = (...packages) => hostConfig(`packages ${JSON.stringify(packages)}`, { packages });
const versions = ({ root }) =>
  [...installedPackages(new RootFiles(root))].map(
    ([name, each]) => `${name}=${each.version}${each.isHeld ? ' held' : ''}`,
  );

const INSTALL = /^systemd-run .* apt-get .* install/;
const leave = ({ root }, version, state) =>
  put(
    root,
    'var/lib/dpkg/status',
    `Package: old\nStatus: install ok ${state}\nVersion: ${version}\nArchitecture: all\n\n`,
  );

async function debian(options = {}) {
  const rig = await createRig({ os: 'debian', config: NONE, ...options });
  leave(rig, '0.9', 'installed');
  return rig;
}

describe('a package', () => {
  it('is downloaded before anything changes, installed with no drain, and removed with its config', async () => {
    const rig = await debian();
    const node = await rig.start();
    const update = await node.prepare(wanting({ name: 'new' }));
    await node.fetch(update);
    expect([update.plan.drain, versions(rig)]).toEqual([false, ['old=0.9']]);
    expect(exists(rig.root, 'var/cache/mcfg-apt/archives/new_1.0_all.deb')).toBe(true);
    await node.apply(update);
    expect(versions(rig)).toEqual(['new=1.0', 'old=0.9']);
    await rig.converge(NONE);
    expect([versions(rig), rig.reboots]).toEqual([['old=0.9'], []]);
  });

  it('that the node had already costs nothing, and stays when its config goes', async () => {
    const rig = await debian();
    expect((await (await rig.start()).prepare(wanting({ name: 'old' }))).plan.changes).toEqual([]);
    await rig.converge(wanting({ name: 'old' }));
    await rig.converge(NONE);
    expect(versions(rig)).toEqual(['old=0.9']);
  });

  it('is held at its version under a drain, and goes back only with the config that had the earlier one', async () => {
    const [rig, pinned] = [await debian(), wanting({ name: 'old', version: '1:2' })];
    await rig.converge(NONE);
    expect((await (await rig.start()).prepare(pinned)).plan.drain).toBe(true);
    await rig.converge(pinned);
    expect(versions(rig)).toEqual(['old=1:2 held']);
    await rig.converge(NONE);
    expect(versions(rig)).toEqual(['old=0.9']);
    await rig.converge(pinned);
    await rig.converge(config('later'));
    expect(versions(rig)).toEqual(['old=1:2']);
  });

  it('is removed when absent, and its return is drift', async () => {
    const [rig, absent] = [await debian(), wanting({ name: 'old', absent: true })];
    await rig.converge(absent);
    expect(versions(rig)).toEqual([]);
    await rig.machine.connect().host.run(['apt-get', 'install', 'old']);
    expect((await (await rig.start()).validate(absent)).findings).toMatchObject([{ kind: 'package', path: 'old' }]);
  });

  it.each([
    ['2', 'half-installed'],
    ['0.9', 'half-installed'],
    ['2', 'unpacked'],
    ['2', 'half-configured'],
  ])('is finished after a power cut that left it at %s and %s', async (version, state) => {
    const [rig, pinned] = [await debian(), wanting({ name: 'old', version: '2' })];
    await new Promise((cut) => {
      const run = (host) => (argv) => (INSTALL.test(argv.join(' ')) ? new Promise(cut) : host.run(argv));
      rig.wrap = (host) => ({ ...host, run: run(host) });
      rig.step(pinned);
    });
    leave(rig, version, state);
    rig.wrap = (host) => host;
    await rig.reboot({ clean: false });
    await rig.converge(pinned);
    expect(installedPackages(new RootFiles(rig.root)).get('old')).toMatchObject({ version: '2', state: 'installed' });
  });

  it('fails its update if apt exits 0 and has not brought what it depends on', async () => {
    const rig = await debian({ wrap: answering(/--simulate/, { stdout: 'Inst lib (1 x)\nInst new (1.0 x)' }) });
    await expect(rig.converge(wanting({ name: 'new' }))).rejects.toThrow('did not finish lib');
    expect(versions(rig)).toEqual(['old=0.9']);
  });

  it.each([
    ['half-installed', 1],
    ['half-configured', 1],
    ['unpacked', 0],
  ])('that someone else has left %s gives %i findings', async (state, count) => {
    const [rig, wanted] = [await debian(), wanting({ name: 'old' })];
    await rig.converge(wanted);
    leave(rig, '0.9', state);
    expect((await (await rig.start()).validate(wanted)).findings).toHaveLength(count);
  });

  it('is put back by the guard', async () => {
    const rig = await debian();
    const guard = { attempt: '1', timeoutSeconds: 3600 };
    await rig.converge(wanting({ name: 'old', version: '2' }, { name: 'new' }), { guard });
    await rig.fireGuard();
    expect(versions(rig)).toEqual(['old=0.9']);
  });

  it('is taken back if the files of its update cannot be made', async () => {
    const rig = await debian();
    const files = [file('/etc/x', 'x', { user: { name: 'nobody-has-this' } })];
    await expect(rig.converge(hostConfig('both', { packages: [{ name: 'new' }] }, { files }))).rejects.toThrow(
      'nobody-has-this',
    );
    expect(versions(rig)).toEqual(['old=0.9']);
  });

  it.each([
    ['that no repository has', { missingPackages: ['new'] }, 'Unable to locate package new'],
    [
      'that would remove another',
      { wrap: answering(/--simulate/, { stdout: 'Remv old\nInst new (1 x)' }) },
      'remove old',
    ],
    [
      'that only another provides',
      { wrap: answering(/--simulate/, { stdout: 'Inst other (1 x)' }) },
      'no real package',
    ],
    ['on CoreOS', { os: 'coreos' }, 'the packages new need apt'],
  ])('%s is refused before the drain', async (_, options, message) => {
    const rig = await debian(options);
    const node = await rig.start();
    await expect(node.prepare(wanting({ name: 'new' })).then(node.fetch)).rejects.toThrow(message);
    expect(versions(rig)).toEqual(['old=0.9']);
  });
});
