import { describe, expect, it } from 'vitest';
import { config, file, restartPolicy, service } from '../testing/configs.js';
import { answering, createRig } from '../testing/rig.js';
import { diskOf, exists, modeOf, put, read, STATE_DIRECTORY, snapshot } from '../testing/roots.js';

const a = config('a', { files: [file('/etc/app.conf', 'one')], kernelArguments: ['old'] });
const b = config('b', { files: [file('/etc/app.conf', 'two')], kernelArguments: ['new'] });
const edit = config('edit', { files: [file('/etc/app.conf', 'two')], kernelArguments: ['old'] });
const configuration = restartPolicy('/etc/app.conf', 'app.service');

const currentOf = async (rig) => (await (await rig.start()).inspect()).current?.metadata.name;

describe('an update that reboots', () => {
  it('is complete only after the new boot, and records its cause', async () => {
    const rig = await createRig({ config: a });
    expect(await rig.step(b)).toBe('rebooting');
    expect(await (await rig.start()).inspect()).toMatchObject({
      current: { metadata: { name: 'a' } },
      pending: { target: 'b', disruptive: true },
    });
    await rig.reboot();

    const node = await rig.start();
    expect((await node.inspect()).pending.disruptive).toBe(false);
    expect(await node.resume()).toBe('complete');
    expect(await node.inspect()).toMatchObject({
      current: { metadata: { name: 'b' } },
      pending: undefined,
      lastReboot: { config: 'b', cause: 'the kernel arguments change' },
    });
    expect(rig.reboots).toEqual(['daemon']);
  });

  it('does not ask again while the node is shutting down', async () => {
    const rig = await createRig({ config: a });
    for (let restarts = 0; restarts < 5; restarts++) expect(await rig.step(b)).toBe('rebooting');
    expect(rig.commands.filter((command) => command.startsWith('systemctl reboot'))).toHaveLength(1);
  });

  it('tells a reboot by the first process where the boot id stays', async () => {
    const rig = await createRig({ config: a });
    const boot = (ticks) => {
      put(rig.root, 'proc/sys/kernel/random/boot_id', 'the same');
      put(rig.root, 'proc/1/stat', `1 (system) d) S ${'0 '.repeat(18)}${ticks} 0`);
    };
    boot(100);
    await rig.step(edit);
    await rig.reboot();
    boot(100);
    expect((await (await rig.start()).inspect()).pending.disruptive).toBe(true);
    boot(900);
    expect(await rig.step(edit)).toBe('complete');
  });

  it('stages the OS change again when a power cut lost it', async () => {
    const rig = await createRig({ config: a });
    await rig.step(b);
    await rig.reboot({ clean: false });
    expect(await rig.step(b)).toBe('rebooting');
    await rig.reboot();
    expect(await rig.step(b)).toBe('complete');
    expect(read(rig.root, 'proc/cmdline')).toBe('root=LABEL=root rw new\n');
  });

  it('gives up on an OS change that is always lost, and remembers that through a reboot', async () => {
    const rig = await createRig({ config: a });
    const before = diskOf(rig.root);
    for (let tries = 0; tries < 3; tries++) {
      expect(await rig.step(b)).toBe('rebooting');
      await rig.reboot({ clean: false });
    }
    await expect(rig.step(b)).rejects.toMatchObject({ reason: 'OsChangeLost', retryable: false });
    expect(diskOf(rig.root)).toEqual(before);
    await rig.reboot();
    await expect(rig.step(b)).rejects.toMatchObject({ reason: 'OsChangeLost', retryable: false });
    expect(rig.reboots).toHaveLength(3);

    await rig.converge(b, { retry: true });
    expect(await currentOf(rig)).toBe('b');
  });

  it('gives up on a reboot that never comes, and leaves nothing staged', async () => {
    const rig = await createRig({ config: a, wrap: answering(/^systemctl reboot/, {}) });
    for (let tries = 0; tries < 3; tries++) expect(await rig.step(b)).toBe('rebooting');
    await expect(rig.step(b)).rejects.toMatchObject({ reason: 'RebootFailed', retryable: false });
    await rig.reboot();
    expect(rig.machine.bootedKernelArguments()).toContain('old');
    expect(read(rig.root, 'etc/app.conf')).toBe('one');
  });

  it('reports a file that another agent rewrote at the boot as drift, with no second reboot', async () => {
    const rig = await createRig({ config: a });
    await rig.step(b);
    await rig.reboot();
    put(rig.root, 'etc/app.conf', 'theirs');
    await expect(rig.step(b)).rejects.toMatchObject({ reason: 'Drift' });
    expect(await currentOf(rig)).toBe('b');
    expect(read(rig.root, 'etc/app.conf')).toBe('theirs');
    expect(rig.reboots).toHaveLength(1);
  });

  it('can be abandoned until the reboot is asked for, and not after', async () => {
    const rig = await createRig({ config: a });
    const before = diskOf(rig.root);
    const node = await rig.start();
    const outage = new Error('no API server');
    await expect(node.apply(await node.prepare(b), { beforeActivation: () => Promise.reject(outage) })).rejects.toBe(
      outage,
    );
    expect(await node.abandon()).toBe(true);
    await rig.reboot();
    expect(diskOf(rig.root)).toEqual(before);
    expect(rig.machine.bootedKernelArguments()).not.toContain('new');

    await rig.step(b);
    expect(await (await rig.start()).abandon()).toBe(false);
  });

  it('can leave the reboot to its caller', async () => {
    const rig = await createRig({ config: a });
    const node = await rig.start();
    expect(await node.apply(await node.prepare(b), { skipReboot: true })).toBe('rebooting');
    expect(rig.reboots).toEqual([]);
    await rig.reboot();
    expect(await rig.step(b)).toBe('complete');
  });

  it('keeps the force file until the update is made', async () => {
    const rig = await createRig({ config: a });
    put(rig.root, 'run/machine-config-daemon-force', '');
    const node = await rig.start();
    const update = await node.prepare(a, { force: true });
    expect(update.plan).toMatchObject({ actions: [{ type: 'Reboot' }], drain: true });
    expect((await node.inspect()).forceFile).toBe(true);
    await node.apply(update);
    expect((await node.inspect()).forceFile).toBe(false);
  });
});

describe('an update with service actions', () => {
  it('restarts what the policy names, with no reboot', async () => {
    const rig = await createRig({ config: a });
    expect(await rig.step(edit, { configuration })).toBe('complete');
    expect(rig).toMatchObject({ services: ['restart app.service'], reboots: [] });
  });

  it('has systemd read a changed unit before restarting it', async () => {
    const withUnit = (name, more) =>
      config(name, { units: [{ name: 'app.service', contents: service('x.target', more) }] });
    const actions = [{ type: 'Restart', restart: { serviceName: 'app.service' } }];
    const rig = await createRig({ config: withUnit('a', '') });
    await rig.step(withUnit('b', '# new'), {
      configuration: { nodeDisruptionPolicy: { units: [{ name: 'app.service', actions }] } },
    });
    expect(rig.services).toEqual(['daemon-reload', 'restart app.service']);
  });

  it('undoes a failed restart, restarts on the old files, and in the end stops trying', async () => {
    const rig = await createRig({ config: a });
    const seen = [];
    rig.wrap = (host) => ({
      ...host,
      run: async (argv) => {
        if (argv[1] === 'restart') seen.push(read(rig.root, 'etc/app.conf'));
        return argv[1] === 'restart' && seen.at(-1) === 'two'
          ? { exitCode: 1, stdout: '', stderr: 'Job failed' }
          : host.run(argv);
      },
    });
    for (let tries = 0; tries < 3; tries++) {
      await expect(rig.step(edit, { configuration })).rejects.toMatchObject({
        reason: 'ServiceActionFailed',
        retryable: true,
      });
    }
    await expect(rig.step(edit, { configuration })).rejects.toMatchObject({ retryable: false });
    expect(seen).toEqual(['two', 'one', 'two', 'one', 'two', 'one']);
    expect(await currentOf(rig)).toBe('a');
  });

  it('undoes a restart that systemd accepts, of a service that then falls over', async () => {
    const stdout = 'Type=simple\nActiveState=activating\nSubState=auto-restart\n';
    const rig = await createRig({ config: a, wrap: answering(/^systemctl show/, { stdout }) });
    await expect(rig.step(edit, { configuration })).rejects.toThrow('app.service failed just after its restart');
    expect(read(rig.root, 'etc/app.conf')).toBe('one');
  });

  it('refuses to go on if the node came to need more than was planned', async () => {
    const two = (name, text) => config(name, { files: [file('/etc/app.conf', text), file('/etc/other', 'x')] });
    const rig = await createRig({ config: two('a', 'one') });
    const node = await rig.start();
    const update = await node.prepare(two('b', 'two'), { configuration });
    put(rig.root, 'etc/other', 'edited');
    await expect(node.apply(update)).rejects.toMatchObject({ reason: 'NodeChanged' });
    expect(read(rig.root, 'etc/app.conf')).toBe('one');
  });
});

describe('secrets', () => {
  const secret = config('secret', {
    hash: '$6$salt$SECRETHASH',
    files: [file('/etc/key', 'SECRETTEXT', { mode: 0o600 })],
  });

  it('are on no command line, and in no file that others can read', async () => {
    const rig = await createRig();
    await rig.step(secret, { guard: { attempt: '1', timeoutSeconds: 600 } });
    expect(read(rig.root, 'etc/shadow')).toContain('core:$6$salt$SECRETHASH:');
    expect(rig.commands.join('\n')).not.toContain('SECRET');
    await rig.reboot();
    await rig.step(secret);
    const holders = Object.entries(snapshot(rig.root)).filter(([, text]) => text.includes('SECRET'));
    expect(holders.map(([path]) => path)).toContain(`/${STATE_DIRECTORY}/journal`);
    for (const [path] of holders) expect(modeOf(rig.root, path), path).toBe(0o600);
  });

  it('are not repeated from what chpasswd says', async () => {
    const rig = await createRig({ wrap: answering(/^chpasswd/, { exitCode: 1, stderr: 'bad hash SECRETHASH' }) });
    const error = await rig.step(secret).catch((thrown) => thrown);
    expect(error.reason).toBe('PasswordChangeFailed');
    expect(error.message).not.toContain('SECRET');
    expect(exists(rig.root, 'etc/key')).toBe(false);
  });

  it('leave no copy once removed, and the account is locked again', async () => {
    const rig = await createRig();
    await rig.converge(secret);
    await rig.converge(config('empty'));
    expect(JSON.stringify(snapshot(rig.root))).not.toContain('SECRET');
    expect(read(rig.root, 'etc/shadow')).toContain('core:*:');
  });
});
