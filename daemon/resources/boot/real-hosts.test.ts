/** Where GRUB, ostree, bootc and systemd do what one would not guess. The models name the evidence. */
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { config, file, restartPolicy, service } from '../../testing/configs.js';
import { answering, createRig } from '../../testing/rig.js';
import { diskOf, exists, isRoot, link, put, read, snapshot } from '../../testing/roots.js';

const empty = config('empty');
const WANTS = 'etc/systemd/system/multi-user.target.wants';
const prepare = async (rig, target, options) => (await rig.start()).prepare(target, options);
const show = async (rig, unit) =>
  (await rig.machine.connect().host.run(['systemctl', 'show', '--property=ActiveState', unit])).stdout.trim();

describe('a kernel argument that GRUB respells', () => {
  it.for([
    ['cgroup_no_v1="all"', 'cgroup_no_v1=all'],
    ['dyndbg="file a.c +p"', '"dyndbg=file a.c +p"'],
    ["acpi_osi='Windows 2020'", '"acpi_osi=Windows 2020"'],
    ['memmap=4G\\$8G', 'memmap=4G$8G'],
  ])('comes and goes with one reboot each, and is no drift: %s', async ([argument, booted]) => {
    const [rig, target] = [await createRig(), config('a', { kernelArguments: [argument] })];
    await rig.converge(target);
    expect(read(rig.root, 'proc/cmdline')).toBe(`root=LABEL=root rw ${booted}\n`);
    expect((await (await rig.start()).validate(target)).findings).toEqual([]);
    await rig.converge(empty);
    expect([read(rig.root, 'proc/cmdline'), rig.reboots.length]).toEqual(['root=LABEL=root rw\n', 2]);
  });

  it('costs no reboot when only its quotes change, and is deleted as it is stored', async () => {
    const rig = await createRig({ config: config('a', { kernelArguments: ['a="b"'] }) });
    await rig.converge(config('b', { kernelArguments: ['a=b'] }));
    expect(rig.reboots).toEqual([]);
    await rig.converge(empty);
    expect(rig.commands).toContain('rpm-ostree kargs --delete=a="b"');
  });

  it('is still drift with another value, and a secret one is not repeated', async () => {
    const node = await (await createRig({ config: config('a', { kernelArguments: ['a="b c"'] }) })).start();
    const { findings } = await node.validate(config('b', { kernelArguments: ['a="b d"', 'rd.iscsi.password=CANARY'] }));
    expect(findings).toMatchObject([{ detail: 'missing a="b d" rd.iscsi.password=(hidden)' }]);
  });
});

describe.each(['rpm-ostree', 'bootc', 'both'])('an OS image, with %s,', (osTool) => {
  const image = 'private.example/os:2';
  const images = { [image]: { auth: 'RIGHT' } };
  const secret = (auth) => JSON.stringify({ auths: { 'private.example': { auth } } });
  const target = config('target', { osImageURL: image });

  it('is fetched with a pull secret that comes in the same update, and needs no registry after the drain', async () => {
    const registry = { [image]: { auth: 'RIGHT' } };
    const rig = await createRig({ osTool, images: registry, proxy: 'http://proxy.example' });
    const node = await rig.start();
    node.useProxy({ httpsProxy: 'http://proxy.example' });
    const files = [file('/var/lib/kubelet/config.json', secret('RIGHT'))];
    const update = await node.prepare(config('target', { osImageURL: image, files }));
    await node.fetch(update);
    registry[image].auth = 'REVOKED';
    await node.apply(update);
    expect(JSON.stringify(snapshot(join(rig.root, 'run')))).not.toMatch(/RIGHT|auth/);
    await rig.reboot();
    expect(rig.machine.bootedImage()).toBe(image);
    expect(await rig.step(update.target)).toBe('complete');
  });

  it.for(['registry.invalid/os:2', image])('fails in the fetch, with nothing changed: %s', async (osImageURL) => {
    const rig = await createRig({ osTool, images });
    const [before, node] = [diskOf(rig.root), await rig.start()];
    const update = await node.prepare(config('target', { osImageURL }));
    await expect(node.fetch(update)).rejects.toMatchObject({
      reason: 'OsUpdateFailed',
      message: /no such host|unauth/,
    });
    expect(diskOf(rig.root)).toEqual(before);
  });

  it('does not boot for having been fetched', async () => {
    const rig = await createRig({ osTool });
    const node = await rig.start();
    await node.fetch(await node.prepare(target));
    await rig.reboot();
    expect(rig.machine.bootedImage()).not.toBe(image);
  });

  it.for(['var/lib/kubelet/config.json', 'etc/mco/internal-registry-pull-secret.json', 'etc/ostree/auth.json'])(
    'is staged from the registry if it was not fetched, with the secret in %s',
    async (path) => {
      const rig = await createRig({ osTool, images });
      put(rig.root, 'var/lib/kubelet/config.json', JSON.stringify({ auths: { other: { auth: 'x' } } }));
      put(rig.root, path, secret('RIGHT'));
      link(rig.root, 'run/ostree/auth.json', '/var/lib/kubelet/config.json');
      const node = await rig.start();
      expect(await node.apply(await node.prepare(target))).toBe('rebooting');
    },
  );
});

describe('fetching', () => {
  it('may fail when the same update changes how registries are reached', async () => {
    const rig = await createRig({ wrap: answering(/^podman pull/, { exitCode: 125 }) });
    const files = [file('/etc/containers/registries.conf.d/mirror.conf', '')];
    await rig.converge(config('a', { osImageURL: 'mirrored.example/os:2', files }));
    expect(rig.machine.bootedImage()).toBe('mirrored.example/os:2');
  });

  it("falls back on the registry if the kubelet has cleared the image from podman's store", async () => {
    const rig = await createRig();
    const node = await rig.start();
    const update = await node.prepare(config('a', { osImageURL: 'r.example/os:2' }));
    await node.fetch(update);
    await rig.machine.connect().host.run(['podman', 'rmi', 'r.example/os:2']);
    expect(await node.apply(update)).toBe('rebooting');
  });

  it('takes the extensions image too, and nothing for a kernel argument', async () => {
    const node = await (await createRig()).start();
    const baseOSExtensionsContainerImage = 'registry.invalid/extensions:1';
    const update = (spec) => node.prepare(config('a', { baseOSExtensionsContainerImage, ...spec }));
    expect((await update({ kernelArguments: ['a'] })).fetches).toBe(false);
    await expect(node.fetch(await update({ extensions: ['usbguard'] }))).rejects.toThrow('no such host');
  });
});

describe('a host with both tools', () => {
  const images = { 'r.example/os:2': { kernelArguments: ['from-image'] } };

  it("switches through bootc, so that the image's own arguments apply beside the config's", async () => {
    const rig = await createRig({ osTool: 'both', images });
    await rig.converge(config('a', { osImageURL: 'r.example/os:2', kernelArguments: ['ours'] }));
    expect(read(rig.root, 'proc/cmdline')).toBe('root=LABEL=root rw from-image ours\n');
  });

  it('rebases through rpm-ostree while packages are layered', async () => {
    const rig = await createRig({ osTool: 'both', images, config: config('a', { extensions: ['usbguard'] }) });
    await rig.converge(config('b', { osImageURL: 'r.example/os:2' }));
    expect(rig.machine.bootedImage()).toBe('r.example/os:2');
  });
});

describe('extensions', () => {
  const missingPackages = ['openvswitch3.5-ipsec'];
  const ipsec = (name, spec) =>
    config(name, { extensions: ['ipsec'], baseOSExtensionsContainerImage: 'r.example/e:1', ...spec });

  it('are left alone by a kernel argument', async () => {
    const rig = await createRig({ missingPackages, config: ipsec('a') });
    await rig.converge(ipsec('b', { kernelArguments: ['new'] }));
    expect(rig.commands.join('\n')).not.toMatch(/install|podman/);
  });

  it.for([
    [[], 'NetworkManager-libreswan libreswan openvswitch3.5-ipsec'],
    [missingPackages, 'NetworkManager-libreswan libreswan'],
  ])("get the packages that the release's image has (without %j)", async ([missingPackages, installed]) => {
    const rig = await createRig({ missingPackages });
    await rig.converge(ipsec('a'));
    await rig.converge(ipsec('b', { osImageURL: 'r.example/os:2' }));
    expect(rig.commands.filter((each) => each.includes(' install '))).toEqual([`rpm-ostree install ${installed}`]);
  });

  it('are labelled for rpm-ostreed where SELinux is on', async () => {
    const rig = await createRig({ wrap: answering(/^(chcon|restorecon)/, {}) });
    const commands = [];
    const { wrap } = rig;
    rig.wrap = (host) => ({ ...host, run: (argv) => commands.push(argv.join(' ')) && wrap(host).run(argv) });
    put(rig.root, 'sys/fs/selinux/enforce', '1');
    await rig.converge(ipsec('a'));
    expect(commands.filter((each) => /^chcon| install /.test(each))).toMatchObject([
      'chcon -R -t var_run_t /run/mco-extensions',
      expect.stringContaining('install'),
    ]);
  });
});

it('has SELinux label every file that it leaves in /etc, its own record too', async () => {
  const rig = await createRig({ wrap: answering(/^restorecon/, {}) });
  const labelled = [];
  const { wrap } = rig;
  const note = ([command, ...paths]) => command !== 'restorecon' || labelled.push(...paths);
  rig.wrap = (host) => ({ ...host, run: (argv) => note(argv) && wrap(host).run(argv) });
  put(rig.root, 'sys/fs/selinux/enforce', '1');
  await rig.converge(config('a', { files: [file('/etc/a.conf', 'a')] }));
  expect(labelled).toEqual(expect.arrayContaining(['/etc/a.conf', '/etc/machine-config-daemon/currentconfig']));
});

describe('a unit that arrives with the new boot', () => {
  const images = { 'r.example/os:2': { units: ['usbguard.service'] } };
  const units = [{ name: 'usbguard.service', enabled: true }];

  it.for([
    ['an extension', { extensions: ['usbguard'] }, false],
    ['an image', { osImageURL: 'r.example/os:2' }, false],
    ['an extension, on a node that joins', { extensions: ['usbguard'] }, true],
  ])('in %s is enabled and started after one reboot, and released with its config', async ([, spec, joins]) => {
    const [rig, target] = [await createRig({ images }), config('a', { units, ...spec })];
    if (joins) {
      put(rig.root, 'etc/systemd/system-preset/20-ignition.preset', 'enable usbguard.service\n');
      await (await rig.start()).adopt(target);
    }
    await rig.converge(target);
    expect([rig.reboots.length, exists(rig.root, `${WANTS}/usbguard.service`)]).toEqual([1, true]);
    expect(rig.commands).toContain('systemctl start --no-block -- usbguard.service');
    expect(await (await rig.start()).validate(target)).toMatchObject({ findings: [], warnings: [] });
    await rig.converge(empty);
    if (!joins) expect(exists(rig.root, `${WANTS}/usbguard.service`)).toBe(false);
  });

  it('enabled by its package is disabled if the config says so', async () => {
    const rig = await createRig();
    const target = config('a', { extensions: ['usbguard'], units: [{ name: 'usbguard.service', enabled: false }] });
    await rig.step(target);
    await rig.reboot();
    link(rig.root, `${WANTS}/usbguard.service`, '/usr/lib/systemd/system/usbguard.service');
    expect(await rig.step(target)).toBe('complete');
    expect(await show(rig, 'usbguard.service')).toBe('ActiveState=inactive');
  });
});

describe('an update whose boot fell back', () => {
  const good = config('good', { files: [file('/etc/app.conf', 'good')] });
  const bad = (text) => config('bad', { files: [file('/etc/app.conf', text)], kernelArguments: ['bad'] });

  it.for([
    ['good', 1],
    ['bad', 2],
  ])('is not booted again once its config is deleted (app.conf was %s)', async ([text, reboots]) => {
    const rig = await createRig({ config: good });
    await rig.step(bad(text));
    await rig.reboot({ clean: false });
    const node = await rig.start();
    expect(await node.abandon()).toBe(true);
    // The boot that fell back has read the update's files.
    expect((await node.inspect()).staleBoot).toBe(text === 'bad');
    await rig.converge(good);
    expect([rig.reboots.length, (await (await rig.start()).inspect()).staleBoot]).toEqual([reboots, false]);
    expect(rig.commands.filter((each) => each.includes('--append=bad'))).toHaveLength(1);
  });

  it.for(['rpm-ostree', 'bootc'])(
    'after it was complete leaves no entry for the next boot, with %s',
    async (osTool) => {
      const rig = await createRig({ osTool });
      const stock = rig.machine.bootedImage();
      const ostree = (...args) => rig.machine.connect().host.run(['ostree', 'admin', ...args]);
      await rig.converge(config('bad', { osImageURL: 'r.example/os:bad' }));
      // As when somebody picks the old entry in the boot menu, once.
      await ostree('set-default', '1');
      await rig.reboot();
      await ostree('set-default', '1');
      await rig.converge(empty);
      await rig.reboot();
      expect([rig.machine.bootedImage(), rig.reboots.length]).toEqual([stock, 1]);
    },
  );
});

describe('a policy that restarts a unit', () => {
  const CA = '/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt';
  const actions = [{ type: 'Restart', restart: { serviceName: 'app.service' } }];
  const configuration = { nodeDisruptionPolicy: { units: [{ name: 'app.service', actions }] } };
  const app = config('app', { units: [{ name: 'app.service', contents: service(), enabled: true }] });

  it('that the node lacks is refused beforehand, by name', async () => {
    const rig = await createRig({ osTool: 'none', missingUnits: ['coreos-update-ca-trust.service'] });
    const target = config('a', { files: [file(CA, 'x')] });
    await expect(prepare(rig, target)).rejects.toMatchObject({
      reason: 'UnitNotFound',
      message: `the disruption policy for ${CA} needs coreos-update-ca-trust.service, which the node lacks`,
    });
    put(rig.root, 'usr/bin/update-ca-trust', '');
    rig.wrap = answering(/^update-ca-trust/, {});
    expect(await rig.step(target)).toBe('complete');
  });

  it.for([
    ['deleted', empty],
    ['masked', config('masked', { units: [{ name: 'app.service', mask: true }] })],
  ])('stops it when it is %s', async ([, target]) => {
    const rig = await createRig({ config: app });
    expect(await rig.step(target, { configuration })).toBe('complete');
    expect(rig.commands.filter((each) => /stop|reload|restart/.test(each))).toEqual([
      'systemctl stop -- app.service',
      'systemctl daemon-reload',
    ]);
  });

  it("restarts the OS's own once a config's replacement is deleted", async () => {
    const rig = await createRig({ config: app });
    put(rig.root, 'usr/lib/systemd/system/app.service', service());
    await rig.step(empty, { configuration });
    expect(rig.services).toEqual(['daemon-reload', 'restart app.service']);
  });

  it('does not keep a file on a node that has lost the unit', async () => {
    const rig = await createRig({
      config: config('a', { files: [file('/etc/app.conf', 'x')] }),
      missingUnits: ['app.service'],
    });
    expect(await rig.step(empty, { configuration: restartPolicy('/etc/app.conf', 'app.service') })).toBe('complete');
  });
});

describe.skipIf(!isRoot)('an owner that a service sets', () => {
  it.for([
    ['etc/openvswitch/a', {}, [], 0],
    ['etc/app/a', {}, ['etc/app'], 0],
    ['etc/app/a', {}, [], 1],
    ['etc/app/a', { group: { name: 'core' } }, ['etc/app'], 1],
  ])('on %s, declared as %j, and also on %j: %i findings', async ([path, owner, others, count]) => {
    const target = config('a', { files: [file(`/${path}`, 'x', owner)] });
    const rig = await createRig({ config: target });
    for (const each of [path, ...others]) fs.chownSync(join(rig.root, each), 0, 800);
    expect((await (await rig.start()).validate(target)).findings).toHaveLength(count);
  });
});

describe('failed services', () => {
  const failing = '[Service]\nExecStart=\nExecStart=/bin/false\n[Install]\nWantedBy=multi-user.target\n';
  const dropins = [{ name: '1.conf', contents: failing }];

  it.for([
    [{ name: 'crio.service', dropins }, ['the container runtime crio.service is failed']],
    [{ name: 'crio.service', mask: true }, ['the container runtime crio.service is masked']],
    [{ name: 'a.service', contents: failing, enabled: true }, ['the changed unit a.service is failed']],
    [{ name: 'a.service', contents: failing, enabled: false }, []],
    [{ name: 'a.service', contents: service(), enabled: true }, []],
  ])('after the reboot for %j', async ([unit, failed]) => {
    const rig = await createRig();
    await rig.converge(config('a', { units: [unit] }));
    expect((await (await rig.start()).health()).map(({ message }) => message)).toEqual(failed);
  });

  it('leave out a unit that the update did not change, and a runtime beside one that works', async () => {
    const units = [
      { name: 'a.service', contents: failing, enabled: true },
      { name: 'docker.service', contents: failing },
    ];
    const rig = await createRig({ config: config('a', { units }) });
    await rig.converge(config('b', { units, files: [file('/etc/x', 'x')] }));
    expect(await (await rig.start()).health()).toEqual([]);
  });
});

describe('an update that takes away', () => {
  const unit = (name) => ({ name, contents: service(), enabled: true });
  async function rigWithOnly(name) {
    const rig = await createRig({ config: config('rendered-worker-1', { units: [unit(name)] }) });
    fs.rmSync(join(rig.root, 'usr/lib/systemd/system', name));
    return rig;
  }

  it.for(['kubelet.service', 'crio.service'])('the only %s is refused, with its source and the cause', async (name) => {
    const rig = await rigWithOnly(name);
    const error = await prepare(rig, config('rendered-infra-2'), { sourcesOf: async () => ['01-base'] }).catch(
      (e) => e,
    );
    expect(error.reason).toBe('WouldStripNode');
    expect(error.message).toMatch(new RegExp(`rendered-infra-2.*${name}.*01-base.*worker role`));
    expect((await prepare(rig, empty, { force: true })).plan.drain).toBe(true);
  });

  it("one runtime for another, or a copy of the OS's own kubelet, goes ahead", async () => {
    await prepare(await rigWithOnly('crio.service'), config('b', { units: [unit('containerd.service')] }));
    const rig = await createRig({ config: config('a', { units: [unit('kubelet.service')] }) });
    expect((await prepare(rig, empty)).warnings).toEqual([]);
  });
});
