import { describe, expect, it } from 'vitest';
import { config } from '../../testing/configs.js';
import { answering, createRig } from '../../testing/rig.js';
import { exists, put } from '../../testing/roots.js';

const os = (spec) => config(JSON.stringify(spec), spec);
const changing = (rig) =>
  rig.commands.filter((command) => /^(rpm-ostree|bootc) (?!status|cleanup|kargs$)/.test(command));
const prepare = async (rig, target) => (await rig.start()).prepare(target);

describe('kernel arguments', () => {
  it.for([
    [
      ['a', 'b'],
      ['b', 'a'],
    ],
    [['console=tty0'], ['console=tty0', 'x', 'console=tty0']],
    [['x', 'x', 'y'], ['x']],
    [[], ['dyndbg="file a.c +p"', 'quiet']],
    [['dyndbg="file a.c +p"'], []],
    [['rw', 'a'], ['b']],
    [[], ['rw']],
  ])("go from %j to %j in order, and the OS's own stay", async ([from, to]) => {
    const rig = await createRig({ config: os({ kernelArguments: from }) });
    await rig.converge(os({ kernelArguments: to }));
    expect(rig.machine.bootedKernelArguments()).toEqual(['root=LABEL=root', 'rw', ...to]);
    expect(rig.reboots).toHaveLength(1);
  });

  it('that a new node was never given are put in by a repair', async () => {
    const [rig, served] = [await createRig(), os({ kernelArguments: ['nosmt'] })];
    put(rig.root, 'etc/mcs-machine-config-content.json', JSON.stringify(served));
    expect((await (await rig.start()).validate(served)).findings).toMatchObject([
      { message: 'missing expected kernel arguments: [nosmt]' },
    ]);
    await rig.converge(served);
    expect(rig.machine.bootedKernelArguments()).toContain('nosmt');
  });
});

describe('through rpm-ostree', () => {
  it('an image that has already booted costs no reboot', async () => {
    const rig = await createRig();
    expect((await prepare(rig, os({ osImageURL: rig.machine.bootedImage() }))).plan.actions).toEqual([
      { type: 'None' },
    ]);
  });

  it('a swapped kernel comes off for a rebase, and goes back on', async () => {
    const rig = await createRig({ config: os({ kernelType: 'realtime', extensions: ['usbguard'] }) });
    await rig.converge(
      os({
        kernelType: 'realtime',
        extensions: ['kerberos'],
        osImageURL: 'r.example/os:2',
        baseOSExtensionsContainerImage: 'r.example/e:2',
      }),
    );
    expect(changing(rig).map((command) => command.replace(/ kernel .*/, ''))).toEqual([
      'rpm-ostree override reset',
      'rpm-ostree uninstall usbguard',
      'rpm-ostree rebase --experimental ostree-unverified-image:containers-storage:r.example/os:2',
      'rpm-ostree override remove',
      'rpm-ostree install krb5-workstation libkadm5',
    ]);
    expect(exists(rig.root, 'etc/yum.repos.d/coreos-extensions.repo')).toBe(false);
    await rig.converge(os({}));
    const { stdout } = await rig.machine.connect().host.run(['rpm-ostree', 'status', '--booted', '--json']);
    expect(JSON.parse(stdout).deployments).toMatchObject([{ 'requested-packages': [], 'requested-base-removals': [] }]);
  });

  it.for([
    ['container-image-reference', 'ostree-unverified-registry:registry:5000/os:1', 'registry:5000/os:1'],
    ['container-image-reference', 'ostree-image-signed:docker://r.example/os:1', 'r.example/os:1'],
    ['container-image-reference', 'ostree-remote-image:fedora:docker://r.example/os:1', 'r.example/os:1'],
    [
      'container-image-reference',
      'ostree-unverified-image:containers-storage:mirror/os@sha256:1',
      'r.example/os@sha256:1',
    ],
    ['custom-origin', ['pivot://r.example/os:1', 'Managed'], 'r.example/os:1'],
  ])('the booted image is read from %s: %j', async ([field, value, osImageURL]) => {
    const stdout = JSON.stringify({ deployments: [{ id: 'staged' }, { id: 'a', booted: true, [field]: value }] });
    const node = await (await createRig({ wrap: answering(/status/, { stdout }) })).start();
    expect((await node.validate(os({ osImageURL }))).findings).toEqual([]);
    expect((await node.validate(os({ osImageURL: 'another' }))).findings).toHaveLength(1);
  });
});

describe('a host without rpm-ostree', () => {
  it('changes its image through bootc', async () => {
    const rig = await createRig({ osTool: 'bootc' });
    await rig.converge(os({ osImageURL: 'r.example/os:2' }));
    expect([rig.machine.bootedImage(), changing(rig)]).toEqual([
      'r.example/os:2',
      ['bootc switch --transport=containers-storage -- r.example/os:2'],
    ]);
  });

  it('drops what bootc staged when the update is undone', async () => {
    const rig = await createRig({ osTool: 'bootc', wrap: answering(/reboot/, { exitCode: 1 }) });
    await expect(rig.step(os({ osImageURL: 'r.example/os:2' }))).rejects.toMatchObject({ reason: 'RebootFailed' });
    await rig.reboot();
    expect(rig.machine.bootedImage()).not.toBe('r.example/os:2');
  });

  it.for([
    ['bootc', { kernelArguments: ['a'] }],
    ['bootc', { extensions: ['usbguard'] }],
    ['none', { kernelArguments: ['a'] }],
    ['none', { osImageURL: 'r.example/os:2' }],
    ['none', { kernelType: 'realtime' }],
  ])('with %s refuses %j beforehand', async ([osTool, spec]) => {
    await expect(prepare(await createRig({ osTool }), os(spec))).rejects.toMatchObject({
      reason: 'UnsupportedChange',
      message: expect.stringContaining(Object.keys(spec)[0]),
    });
  });
});

describe('FIPS', () => {
  it('cannot be switched on, or off', async () => {
    await expect(prepare(await createRig(), os({ fips: true }))).rejects.toMatchObject({ reason: 'Unreconcilable' });
    const rig = await createRig({ config: os({ fips: true }) });
    await expect(prepare(rig, os({}))).rejects.toMatchObject({ reason: 'Unreconcilable' });
  });

  it('is no change on a node that joins with it on', async () => {
    const rig = await createRig();
    put(rig.root, 'proc/sys/crypto/fips_enabled', '1\n');
    expect((await prepare(rig, os({ fips: true }))).plan.changes).toEqual([]);
  });
});
