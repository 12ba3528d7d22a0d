/** Applied means in force: the action Apply, the host's own checkers, and reading the effect back. */
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { config, file, service } from '../../testing/configs.js';
import { answering, createRig } from '../../testing/rig.js';
import { exists, link, put, read } from '../../testing/roots.js';

const empty = config('empty');
const policy = (...actions) => ({
  configuration: { nodeDisruptionPolicy: { files: ['/etc', '/usr/local'].map((path) => ({ path, actions })) } },
});
const APPLY = policy({ type: 'Apply' });
const NONE = policy({ type: 'None' });
const withFiles = (files, name = 'a') =>
  config(name, { files: Object.entries(files).map(([path, text]) => file(path, text)) });
const debian = (options = {}) => createRig({ os: 'debian', ...options });
const notInForce = async (rig, target) =>
  (await (await rig.start()).validate(target)).notInForce.map(({ message }) => message);

describe('a sysctl', () => {
  const SYSCTL = '/etc/sysctl.d/50-a.conf';
  const swappiness = (rig) => read(rig.root, 'proc/sys/vm/swappiness').trim();

  it.for([
    ['Apply', APPLY],
    ['a restart of systemd-sysctl', policy({ type: 'Restart', restart: { serviceName: 'systemd-sysctl.service' } })],
  ])('is set, changed and taken away with no reboot, by %s', async ([, options]) => {
    const rig = await debian();
    const seen = [];
    for (const text of ['vm.swappiness=1', '# none\r\n vm/swappiness = 2 \r\n', 'net.core.somaxconn = 1']) {
      await rig.converge(withFiles({ [SYSCTL]: text }, `c${seen.length}`), options);
      seen.push(swappiness(rig));
    }
    await rig.converge(empty, options);
    expect([...seen, read(rig.root, 'proc/sys/net/core/somaxconn'), rig.reboots]).toEqual([
      '1',
      '2',
      '60',
      '4096\n',
      [],
    ]);
  });

  it('that came with a reboot gets its earlier value back without one', async () => {
    const rig = await debian();
    await rig.converge(withFiles({ [SYSCTL]: 'vm.swappiness=1' }));
    await rig.converge(empty, APPLY);
    expect([swappiness(rig), rig.reboots.length]).toEqual(['60', 1]);
  });

  it('whose earlier value nobody noted goes by a reboot', async () => {
    const rig = await debian({ config: withFiles({ [SYSCTL]: 'vm.swappiness=1' }) });
    const { plan } = await (await rig.start()).prepare(empty, APPLY);
    expect(plan).toMatchObject({
      drain: true,
      causes: expect.arrayContaining([expect.stringContaining('vm.swappiness')]),
    });
  });

  it('leaves other keys as programs have set them since the boot', async () => {
    const rig = await debian();
    put(rig.root, 'etc/sysctl.d/10-os.conf', 'net.ipv4.ip_forward=0');
    put(rig.root, 'proc/sys/net/ipv4/ip_forward', '1');
    await rig.converge(withFiles({ [SYSCTL]: 'vm.swappiness=1' }), APPLY);
    expect(read(rig.root, 'proc/sys/net/ipv4/ip_forward')).toBe('1');
  });

  it('gets its value back when the update is undone', async () => {
    const rig = await debian({ wrap: answering(/^systemctl restart -- containerd/, { exitCode: 1 }) });
    const target = withFiles({ [SYSCTL]: 'vm.swappiness=1', '/etc/containerd/config.toml': 'version = 2' });
    await expect(rig.converge(target, APPLY)).rejects.toThrow('the update was undone');
    expect(swappiness(rig)).toBe('60');
  });

  it.for([
    ['vm.swappiness=1', APPLY, '/etc/sysctl.d/99-late.conf is read later'],
    ['vm.max_map_count=1', NONE, 'it was not applied'],
    ['vm.no_such=1', APPLY, 'the kernel has no such key'],
  ])('that is not in force is named with the cause: %s', async ([text, options, cause]) => {
    const rig = await debian();
    put(rig.root, 'etc/sysctl.d/99-late.conf', 'vm.swappiness=7');
    const target = withFiles({ [SYSCTL]: text });
    await rig.converge(target, options);
    expect(await notInForce(rig, target)).toEqual([expect.stringContaining(cause)]);
  });

  it("is in force in the kernel's spelling, when it is optional, or when the config's own later file sets it", async () => {
    const rig = await debian();
    const target = withFiles({
      [SYSCTL]: 'vm.swappiness=1\n-vm.no_such=1\nkernel.printk=0x3  4\nnet.*.x=1',
      '/etc/sysctl.d/60-b.conf': 'vm.swappiness=2',
    });
    await rig.converge(target, APPLY);
    put(rig.root, 'proc/sys/kernel/printk', '3\t4\t1\t7\n');
    expect(await notInForce(rig, target)).toEqual([]);
  });

  it('that came with a takeover and is not in force is only a warning', async () => {
    const target = withFiles({ [SYSCTL]: 'vm.no_such=1' });
    const { notInForce, warnings } = await (await (await debian({ config: target })).start()).validate(target);
    expect([notInForce.length, warnings.length]).toEqual([0, 1]);
  });
});

it('a module is loaded and unloaded, unless it was loaded before, and one that is missing is named', async () => {
  const rig = await debian();
  put(rig.root, 'sys/module/overlay', '');
  const loaded = () => ['overlay', 'iscsi_tcp'].filter((name) => exists(rig.root, `sys/module/${name}`));
  const target = withFiles({ '/etc/modules-load.d/a.conf': '# both\noverlay\niscsi-tcp\nno_such\n' });
  await rig.converge(target, APPLY);
  expect([loaded(), await notInForce(rig, target)]).toEqual([
    ['overlay', 'iscsi_tcp'],
    [expect.stringContaining('no_such')],
  ]);
  await rig.converge(empty, APPLY);
  expect([loaded(), rig.reboots]).toEqual([['overlay'], []]);
});

describe("a CA in Debian's directory", () => {
  const target = withFiles({
    '/usr/local/share/ca-certificates/corp.crt':
      '-----BEGIN CERTIFICATE-----\nQ09SUENPUlA=\n-----END CERTIFICATE-----\n',
  });
  const isTrusted = (rig) => read(rig.root, 'etc/ssl/certs/ca-certificates.crt').includes('Q09S');

  it.for([
    ['Apply', APPLY, ['restart containerd.service']],
    ['a reboot', {}, []],
  ])('is trusted after %s, and no longer once it is removed', async ([, options, services]) => {
    const rig = await debian();
    await rig.converge(target, options);
    expect([isTrusted(rig), await notInForce(rig, target), rig.services]).toEqual([true, [], services]);
    await rig.converge(empty, options);
    expect(isTrusted(rig)).toBe(false);
  });

  it('is no longer trusted once the guard has undone it', async () => {
    const rig = await debian();
    await rig.converge(target, { guard: { attempt: '1', timeoutSeconds: 3600 } });
    await rig.fireGuard();
    expect(isTrusted(rig)).toBe(false);
  });

  it('is not in force on a node that lacks the command', async () => {
    const rig = await debian({ wrap: answering(/^update-ca-certificates/, { exitCode: 127 }) });
    await rig.converge(target);
    expect(await notInForce(rig, target)).toEqual([expect.stringContaining("is not in the node's trust store")]);
  });
});

it("Apply restarts the OS's own unit, reboots for a file that it does not know, and refuses another OS's file", async () => {
  const rig = await debian();
  await rig.converge(withFiles({ '/etc/ssh/sshd_config.d/a.conf': 'MaxAuthTries 3\n' }), APPLY);
  expect([rig.services, rig.reboots]).toEqual([['daemon-reload', 'restart ssh.service'], []]);
  const node = await rig.start();
  expect((await node.prepare(withFiles({ '/etc/other': '' }, 'b'), APPLY)).plan.actions).toEqual([{ type: 'Reboot' }]);
  await expect(node.prepare(withFiles({ '/etc/chrony.conf': '' }, 'c'), APPLY)).rejects.toMatchObject({
    reason: 'UnsupportedChange',
  });
});

describe("the host's own checker", () => {
  const SUDOERS = '/etc/sudoers.d/ops';
  const visudo = (rig, isBad) => (host) => ({
    ...host,
    run: async (argv, ...rest) => {
      if (argv[0] !== 'visudo') return host.run(argv, ...rest);
      const text = read(rig.root, argv.at(-1));
      return { exitCode: isBad(text) ? 1 : 0, stdout: '', stderr: `${argv.at(-1)}:1:9: syntax error\n${text}` };
    },
  });
  const target = withFiles({ [SUDOERS]: 'ops ALL=(ALL) NOPASSWD: secret\n' });

  it('refuses a file before anything is written, and does not quote it', async () => {
    const rig = await debian();
    rig.wrap = visudo(rig, (text) => text.includes('secret'));
    await expect((await rig.start()).prepare(target)).rejects.toMatchObject({
      message: `the node's visudo refuses the new ${SUDOERS}, at line 1`,
    });
    expect([exists(rig.root, SUDOERS), exists(rig.root, 'run/mcfg-check')]).toEqual([false, false]);
  });

  it('is passed over if it fails on anything, or if the file needs another of the same update', async () => {
    const rig = await debian();
    rig.wrap = visudo(rig, () => true);
    await (await rig.start()).prepare(target);
    rig.wrap = visudo(rig, (text) => text !== '');
    await (await rig.start()).prepare(withFiles({ [SUDOERS]: '@include /etc/more\n', '/etc/more': '' }));
  });
});

describe('a kubelet setting', () => {
  const DROP_IN = '/etc/kubernetes/kubelet.conf.d/50-a.conf';
  const conf = (text) => `apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n${text}\n`;
  const DIRECTORY = '--config-dir /etc/kubernetes/kubelet.conf.d';

  it.for([
    ['maxPods: 50', `${DIRECTORY} --max-pods=50 --v 2`, undefined],
    ['featureGates: {A: true}', `${DIRECTORY} --feature-gates=B=true`, undefined],
    ['maxPods: 50', '--config=/var/lib/kubelet/config.yaml', 'the kubelet does not read'],
    ['maxPods: 50', `${DIRECTORY} --max-pods 30`, "a flag on the kubelet's command line overrides it"],
    ['podPidsLimit: 50', `${DIRECTORY} --pod-max-pids=-1`, 'podPidsLimit of'],
    [
      'evictionHard: {memory.available: 1Gi}',
      `${DIRECTORY} --eviction-hard=nodefs.available<5%`,
      'evictionHard.memory.available of',
    ],
    ['podsPerCore: 5', DIRECTORY, '90-other.conf overrides it'],
  ])('%s, under %s', async ([text, flags, expected]) => {
    const rig = await debian({ wrap: answering(/--property=MainPID/, { stdout: 'MainPID=7' }) });
    put(rig.root, 'proc/7/cmdline', `/usr/bin/kubelet ${flags} `.replaceAll(' ', '\0'));
    put(rig.root, 'etc/kubernetes/kubelet.conf.d/90-other.conf', conf('podsPerCore: 9'));
    const target = withFiles({ [DROP_IN]: conf(text) });
    await rig.converge(target);
    expect(await notInForce(rig, target)).toEqual(expected ? [expect.stringContaining(expected)] : []);
  });

  it('is refused beforehand on a node that has no kubelet.service, as on k3s', async () => {
    const rig = await createRig({ missingUnits: ['kubelet.service'] });
    rig.machine.connect().host.files.remove('/usr/lib/systemd/system/kubelet.service');
    await expect((await rig.start()).prepare(withFiles({ [DROP_IN]: conf('maxPods: 50') }))).rejects.toMatchObject({
      reason: 'UnitNotFound',
    });
  });
});

it.for([
  ['etc/ssh/sshd_config.d/50-cloud-init.conf', 'PasswordAuthentication yes\n', '50-cloud-init.conf sets it first'],
  ['etc/ssh/sshd_config', 'Port 22\n', 'has no Include for it'],
])('an sshd setting that %s defeats is named', async ([path, text, cause]) => {
  const rig = await debian({ wrap: answering(/^sshd -T/, { stdout: 'passwordauthentication yes\nmaxauthtries 3' }) });
  put(rig.root, path, text);
  const target = withFiles({ '/etc/ssh/sshd_config.d/60-a.conf': 'PasswordAuthentication no\nMaxAuthTries 3\n' });
  await rig.converge(target, APPLY);
  expect(await notInForce(rig, target)).toEqual([expect.stringContaining(cause)]);
});

it('a unit to enable that the node lacks is not in force', async () => {
  const rig = await debian();
  const target = config('a', { units: [{ name: 'chronny.service', enabled: true }] });
  await rig.converge(target);
  expect(await notInForce(rig, target)).toEqual(['chronny.service cannot be enabled: it is not on the node']);
});

describe('what the node already has', () => {
  const target = config('a', {
    files: [file('/etc/site.conf', 'on')],
    units: [{ name: 'a.service', contents: service(), enabled: true }],
  });

  async function byAnotherTool(mode = 0o644) {
    const rig = await debian();
    put(rig.root, 'etc/site.conf', 'on', mode);
    put(rig.root, 'etc/systemd/system/a.service', service());
    link(rig.root, 'etc/systemd/system/multi-user.target.wants/a.service', '../a.service');
    await sleep(20);
    await rig.reboot();
    await sleep(20);
    return rig;
  }

  it('costs nothing if the node booted with it', async () => {
    const rig = await byAnotherTool();
    await rig.converge(target);
    expect(rig.reboots).toEqual([]);
  });

  it.for([
    ['was written since the boot', 0o644, (rig) => put(rig.root, 'etc/site.conf', 'on')],
    ['has another mode', 0o600, () => {}],
  ])('costs the reboot if it %s', async ([, mode, edit]) => {
    const rig = await byAnotherTool(mode);
    edit(rig);
    await rig.converge(target);
    expect(rig.reboots).toEqual(['daemon']);
  });
});

it('another updater is named, and an image change that it would make fail is refused', async () => {
  const rig = await createRig();
  put(rig.root, 'usr/lib/systemd/system/zincati.service', service());
  link(
    rig.root,
    'etc/systemd/system/multi-user.target.wants/zincati.service',
    '/usr/lib/systemd/system/zincati.service',
  );
  put(
    rig.root,
    'etc/apt/apt.conf.d/50unattended-upgrades',
    '//Unattended-Upgrade::Automatic-Reboot "false";\nUnattended-Upgrade::Automatic-Reboot "true";\n',
  );
  const node = await rig.start();
  expect((await node.validate(empty)).warnings).toEqual([
    expect.stringMatching(/^zincati/),
    expect.stringMatching(/^unattended-upgrades/),
  ]);
  await expect(node.prepare(config('a', { osImageURL: 'registry.example/os:2' }))).rejects.toThrow(
    'zincati.service manages',
  );
});
