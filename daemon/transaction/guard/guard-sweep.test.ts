/** The guard's real script on modelled machines. Each test starts a shell, and some wait for a real timer. */

import fs from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { config, file, restartPolicy, service } from '../../testing/configs.js';
import { furnish, history, isRefusal, RUNS } from '../../testing/histories.js';
import { answering, createRig } from '../../testing/rig.js';
import { diskOf, exists, link, put, read, STATE_DIRECTORY, scratch, snapshot } from '../../testing/roots.js';

const GUARD = `${STATE_DIRECTORY}/guard`;
const soon = { attempt: 'first', timeoutSeconds: 1 };
const late = { attempt: 'first', timeoutSeconds: 3600 };
const AWKWARD = `/etc/it's "$(touch pwned)" \`x\`\n*-n`;

const good = config('good', {
  files: [
    file('/etc/app.conf', 'good', { mode: 0o640, group: { name: 'core' } }),
    file(AWKWARD, 'odd'),
    file('/etc/d/x', 'x'),
  ],
  directories: [{ path: '/etc/private', mode: 0o700 }],
  links: [
    { path: '/etc/soft', target: '-somewhere' },
    { path: '/etc/hard', target: '/etc/app.conf', hard: true },
  ],
  units: [{ name: 'good.service', contents: service(), enabled: true }],
  kernelArguments: ['good'],
});
const badFiles = {
  files: [
    file('/etc/app.conf', 'bad'),
    file('/etc/new/file', 'bad'),
    file('/etc/d', 'a file'),
    file('/var/bad', 'bad'),
  ],
  units: [{ name: 'chronyd.service', mask: true }],
};
const bad = config('bad', { ...badFiles, kernelArguments: ['bad'], hash: '$6$bad' });

const fired = (rig) => vi.waitFor(() => expect(rig.reboots.at(-1)).toBe('guard'), { timeout: 60_000, interval: 20 });
const withoutGuard = (disk) =>
  Object.fromEntries(
    Object.entries(disk).filter(([path]) => !/mcfg-guard|(timers|sysinit)\.target\.wants|shadow/.test(path)),
  );

/** Starts the guard's service as its timer would, without the wait. */
const fire = (rig) => rig.machine.connect().host.run(['systemctl', 'start', 'mcfg-guard.service']);

async function bootedInto(target, guard, options = {}) {
  const rig = await createRig({ config: good, ...options });
  const before = {
    disk: diskOf(rig.root),
    args: rig.machine.bootedKernelArguments(),
    image: rig.machine.bootedImage(),
  };
  await rig.step(target, { guard });
  await rig.reboot();
  return { rig, before };
}

describe('the guard', () => {
  it('puts back files, units and kernel arguments with no daemon, and the daemon then reports it', async () => {
    const { rig, before } = await bootedInto(bad, soon);
    await fired(rig);
    await rig.reboot();
    expect(rig.machine.bootedKernelArguments()).toEqual(before.args);
    expect(withoutGuard(diskOf(rig.root))).toEqual(withoutGuard(before.disk));

    const node = await rig.start();
    expect(await node.inspect()).toMatchObject({
      current: { metadata: { name: 'good' } },
      pending: undefined,
      guardArmed: undefined,
      reverted: { config: 'bad', attempt: 'first' },
      lastReboot: { config: 'good', cause: 'the guard on the host undid bad' },
    });
    expect(diskOf(rig.root)).toEqual(before.disk);
    expect((await node.validate(good)).findings).toEqual([]);
    expect(fs.readdirSync(join(rig.root, STATE_DIRECTORY))).toEqual(['state.json']);
  });

  it('never reboots a second time', async () => {
    const { rig } = await bootedInto(bad, late);
    await fire(rig);
    await fired(rig);
    await rig.reboot();
    put(rig.root, 'etc/app.conf', "an admin's fix");
    await fire(rig);
    await rig.reboot();
    await fire(rig);
    await rig.machine.idle();
    expect(rig.reboots).toEqual(['daemon', 'guard']);
    expect(read(rig.root, 'etc/app.conf')).toBe("an admin's fix");
  });

  it('undoes an update that was complete but never confirmed, and the daemon waits for its reboot', async () => {
    const { rig, before } = await bootedInto(bad, late);
    expect(await rig.step(bad)).toBe('complete');
    await fire(rig);
    await fired(rig);
    const node = await rig.start();
    await expect(node.inspect()).rejects.toMatchObject({ reason: 'GuardRunning' });
    await expect(node.disarmGuard()).rejects.toMatchObject({ reason: 'GuardRunning' });

    await rig.reboot();
    expect((await (await rig.start()).inspect()).current.metadata.name).toBe('good');
    expect(diskOf(rig.root)).toEqual(before.disk);
    await rig.converge(bad);
    expect((await (await rig.start()).inspect()).reverted).toBeUndefined();
  });

  it('is due after a service restart, when there is no boot', async () => {
    const [one, two] = ['one', 'two'].map((text) => config(text, { files: [file('/etc/app.conf', text)] }));
    const rig = await createRig({ config: one });
    await rig.step(two, { guard: soon, configuration: restartPolicy('/etc/app.conf', 'kubelet.service') });
    await fired(rig);
    expect(read(rig.root, 'etc/app.conf')).toBe('one');
    expect(rig.reboots).toEqual(['guard']);
  });

  it('is not put off by daemon-reload', async () => {
    const { rig } = await bootedInto(bad, soon);
    const { run } = rig.machine.connect().host;
    const reloading = setInterval(() => run(['systemctl', 'daemon-reload']), 50);
    await fired(rig).finally(() => clearInterval(reloading));
  });

  it('counts from the service restart on a node that has long been up', async () => {
    const [one, two] = ['one', 'two'].map((text) => config(text, { files: [file('/etc/app.conf', text)] }));
    const startedAt = process.hrtime.bigint() / 1000n - 5_000_000_000n;
    const stdout = `UserspaceTimestampMonotonic=${startedAt}`;
    const rig = await createRig({ config: one, wrap: answering(/UserspaceTimestamp/, { stdout }) });
    await rig.step(two, { guard: late, configuration: restartPolicy('/etc/app.conf', 'kubelet.service') });
    const deadline = read(rig.root, 'run/systemd/system/mcfg-guard.timer.d/deadline.conf');
    expect(Number(/=([\d.]+)s/.exec(deadline)[1])).toBeGreaterThanOrEqual(5000 + 3600);
  });

  it('leaves nothing behind once disarmed, and a node that stays as it is', async () => {
    const { rig } = await bootedInto(bad, late);
    await rig.step(bad);
    const node = await rig.start();
    expect((await node.inspect()).guardArmed).toBe('first');
    await node.disarmGuard();
    await fire(rig);
    await rig.machine.idle();
    expect(Object.keys(snapshot(rig.root)).filter((path) => /guard|journal/.test(path))).toEqual([]);
    expect(rig.reboots).toEqual(['daemon']);
  });

  it('does not roll back past a deployment that never booted', async () => {
    const rig = await createRig();
    await rig.converge(good);
    await rig.step(bad, { guard: late });
    await rig.reboot({ clean: false });
    await rig.step(bad, { guard: late });
    rig.rebootAsked = false;
    await fire(rig);
    await rig.machine.idle();
    await rig.reboot();
    expect(rig.machine.bootedKernelArguments()).toEqual(['root=LABEL=root', 'rw', 'good']);
  });

  it('rolls an image back through bootc', async () => {
    const image = config('bad', { ...badFiles, kernelArguments: ['good'], osImageURL: 'registry.example/os:bad' });
    const { rig, before } = await bootedInto(image, late, { osTool: 'bootc' });
    expect(rig.machine.bootedImage()).toBe('registry.example/os:bad');
    await fire(rig);
    await fired(rig);
    await rig.reboot();
    expect(rig.machine.bootedImage()).toBe(before.image);
    expect(read(rig.root, 'etc/app.conf')).toBe('good');
  });

  it.for(['grub', 'ostree'])('undoes a trial through %s, before its boot and after', async (osTool) => {
    for (const hasBooted of [false, true]) {
      const rig = await createRig({ osTool });
      const before = rig.machine.bootedKernelArguments();
      const node = await rig.start();
      await node.apply(await node.prepare(bad), { guard: late, skipReboot: true });
      if (hasBooted) await rig.reboot();
      await fire(rig);
      await fired(rig);
      await rig.reboot();
      expect([rig.machine.bootedKernelArguments(), exists(rig.root, 'etc/app.conf')]).toEqual([before, false]);
      expect((await (await rig.start()).inspect()).reverted).toEqual({ config: 'bad', attempt: 'first' });
      expect(exists(rig.root, 'boot/grub/custom.cfg')).toBe(false);
    }
  });

  it('is started again by the daemon if a power cut interrupted it', async () => {
    const { rig, before } = await bootedInto(bad, late);
    fs.renameSync(join(rig.root, GUARD, 'armed'), join(rig.root, GUARD, 'firing'));
    await expect((await rig.start()).inspect()).rejects.toMatchObject({ reason: 'GuardRunning' });
    await fired(rig);
    await rig.reboot();
    expect(rig.machine.bootedKernelArguments()).toEqual(before.args);
  });

  it('has a rollback that failed reported as drift, which a repair removes', async () => {
    const { rig, before } = await bootedInto(config('bad', { kernelArguments: ['good', 'bad'] }), late);
    fs.renameSync(join(rig.root, GUARD, 'armed'), join(rig.root, GUARD, 'fired'));
    const node = await rig.start();
    await node.inspect();
    expect((await node.validate(good)).findings).toMatchObject([{ kind: 'kernelArguments', detail: 'still bad' }]);
    await rig.converge(good);
    expect(rig.machine.bootedKernelArguments()).toEqual(before.args);
  });

  it('follows no link out of the root', async () => {
    const outside = scratch();
    put(outside, 'file', 'not ours');
    const { rig } = await bootedInto(bad, late);
    fs.rmSync(join(rig.root, 'etc/new'), { recursive: true });
    link(rig.root, 'etc/new', outside);
    await fire(rig);
    await fired(rig);
    expect(read(outside, 'file')).toBe('not ours');
  });

  it('goes with an update that fails', async () => {
    const rig = await createRig({ config: good, wrap: answering(/kargs --/, { exitCode: 1 }) });
    const before = diskOf(rig.root);
    await expect(rig.step(bad, { guard: soon })).rejects.toMatchObject({ reason: 'OsUpdateFailed' });
    expect(diskOf(rig.root)).toEqual(before);
    expect(exists(rig.root, GUARD)).toBe(false);
  });

  it('runs in the simulator only as the daemon wrote it', async () => {
    const { rig } = await bootedInto(bad, late);
    put(rig.root, `${GUARD}/undo.sh`, ': >"$1/ran"');
    await fire(rig);
    await rig.machine.idle();
    expect(exists(rig.root, 'ran')).toBe(false);
  });
});

/** The guard's own files, and the password, which is left to the daemon. */
const LEFT_OUT = /^\/(proc|run|var\/lib\/machine-config-daemon|etc\/shadow)$|mcfg-guard|timers\.target\.wants/;

it("the guard's script alone undoes any update", { timeout: 600_000 }, async () => {
  let undone = 0;
  const property = fc.asyncProperty(history, async (configs) => {
    const rig = await createRig();
    const refused = (error) => (isRefusal(error) ? 'refused' : Promise.reject(error));
    const disk = () => snapshot(rig.root, (path) => LEFT_OUT.test(path));
    furnish(rig.root);
    for (const each of configs.slice(0, -1)) await rig.converge(each).catch(refused);
    const before = disk();
    const guard = { attempt: '1', timeoutSeconds: 3600 };
    if ((await rig.converge(configs.at(-1), { guard }).catch(refused)) === 'refused') return;

    await rig.machine.connect().host.run(['systemctl', 'start', 'mcfg-guard.service']);
    await rig.machine.idle();
    expect(disk()).toEqual(before);
    undone++;
  });
  await fc.assert(property, { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 3) });
  expect(undone).toBeGreaterThan(5);
});
