/** Kernel arguments through GRUB and plain ostree, on modelled machines. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { config, file } from '../../testing/configs.js';
import { answering, createRig } from '../../testing/rig.js';
import { diskOf, exists, put, read } from '../../testing/roots.js';

const OWN = ['root=LABEL=root', 'rw'];
const withArguments = (...kernelArguments) => config(`with ${kernelArguments.join(' ')}`, { kernelArguments });
const inspect = async (rig) => (await rig.start()).inspect();

/** What the default entry boots. */
async function lasting(rig) {
  await rig.reboot();
  return rig.machine.bootedKernelArguments();
}

describe.each(['grub', 'ostree'])('kernel arguments through %s', (osTool) => {
  it('are added, reordered, repeated and removed, each with one reboot', async () => {
    const rig = await createRig({ osTool });
    const steps = [['a', 'console=tty0'], ['console=tty0', 'a', 'console=tty0', 'rw'], ['panic=10'], []];
    for (const [index, wanted] of steps.entries()) {
      await rig.converge(withArguments(...wanted));
      if (index % 2 === 1) expect(await lasting(rig)).toEqual([...OWN, ...wanted]);
      expect((await (await rig.start()).validate(withArguments(...wanted))).findings).toEqual([]);
    }
    expect(rig.reboots).toHaveLength(steps.length);
  });

  it('stay text, whatever they hold', async () => {
    const rig = await createRig({ osTool });
    const given = ['a="b c"', 'ds=nocloud;s=x', 'm=4G$8G', "o='W 2020'", 'x=$(>pwned)`id`', "it's", '#{}'];
    await rig.converge(withArguments(...given));
    const words = ['a=b c', 'ds=nocloud;s=x', 'm=4G$8G', 'o=W 2020', 'x=$(>pwned)`id`', "it's", '#{}'];
    expect(await lasting(rig)).toEqual([...OWN, ...words]);
    if (osTool === 'grub') {
      const script = '. etc/default/grub.d/zz-mcfg.cfg; printf %s "$GRUB_CMDLINE_LINUX_DEFAULT"';
      const value = execFileSync('/bin/sh', ['-c', script], { cwd: rig.root, encoding: 'utf8' });
      expect([read(rig.root, 'boot/grub/grub.cfg').includes(`rw${value}\n`), exists(rig.root, 'pwned')]).toEqual([
        true,
        false,
      ]);
    }
    await rig.converge(withArguments());
    expect(await lasting(rig)).toEqual(OWN);
  });

  it.for(['panic', 'hang'])('that %s the kernel are undone, and not tried again', async (fault) => {
    const [good, rig] = [config('good', { kernelArguments: ['good'] }), await createRig({ osTool })];
    const bad = config('bad', { kernelArguments: [`sim.fault=${fault}`], files: [file('/etc/bad', 'x')] });
    await rig.converge(good);
    await rig.step(bad, { guard: { attempt: 'first', timeoutSeconds: 3600 } });
    expect(await rig.reboot()).toBe(fault === 'hang' ? 'hung' : 'up');
    if (fault === 'hang') expect(await rig.reboot({ clean: false })).toBe('up');
    expect(await inspect(rig)).toMatchObject({
      ...{ current: { metadata: { name: 'good' } }, pending: undefined, guardArmed: undefined, staleBoot: true },
      reverted: { config: 'bad', attempt: 'first', bootFailed: true },
    });
    expect([exists(rig.root, 'etc/bad'), exists(rig.root, 'boot/grub/custom.cfg')]).toEqual([false, false]);
    await rig.converge(good);
    await expect(rig.step(bad)).rejects.toMatchObject({ reason: 'TrialBootFailed', retryable: false });
    expect(await lasting(rig)).toEqual([...OWN, 'good']);
    expect(await rig.step(bad, { retry: true })).toBe('rebooting');
  });

  it('last only once the node is said to be good', async () => {
    const [rig, target] = [await createRig({ osTool }), withArguments('new')];
    await rig.step(target);
    await rig.reboot();
    expect([await rig.step(target), (await inspect(rig)).onTrial]).toEqual(['complete', true]);
    expect(await lasting(rig)).toEqual(OWN);
    expect(await inspect(rig)).toMatchObject({ current: undefined, onTrial: false, reverted: { bootFailed: true } });
  });

  it.for([
    [['new'], ['new']],
    [['fixed'], ['fixed']],
    [[], []],
  ])('that are still on trial give way to a config with %j', async ([kernelArguments, booted]) => {
    const [rig, target] = [await createRig({ osTool }), withArguments('new')];
    await rig.step(target);
    await rig.reboot();
    await rig.step(target);
    await rig.converge(config('next', { kernelArguments, files: [file('/etc/x', 'x')] }));
    expect(await lasting(rig)).toEqual([...OWN, ...booted]);
  });

  it.for([
    [/--target=abstraction/, 'lvm\n', 'on lvm'],
    [/--target=fs/, 'btrfs\n', 'on btrfs'],
  ])('are refused where GRUB could not forget a trial (%s)', async ([pattern, stdout, words]) => {
    const rig = await createRig({ osTool, wrap: answering(pattern, { stdout }) });
    await expect(rig.step(withArguments('a'))).rejects.toThrow(words);
  });
});

describe('GRUB', () => {
  it("is left as it was, with an administrator's own entries", async () => {
    const rig = await createRig({ os: 'debian' });
    put(rig.root, 'boot/grub/custom.cfg', '# mine', 0o640);
    const before = diskOf(rig.root);
    for (const each of [['a'], ['b'], []]) await rig.converge(withArguments(...each));
    expect(diskOf(rig.root)).toEqual(before);
  });

  it('keeps the arguments when the package manager makes the menu anew', async () => {
    const rig = await createRig({ os: 'debian' });
    await rig.converge(withArguments('a'));
    await rig.machine.connect().host.run(['update-grub']);
    expect(await lasting(rig)).toEqual([...OWN, 'a']);
  });

  it('leaves an argument that the OS has of its own when a config stops naming it', async () => {
    const rig = await createRig({ os: 'debian', config: withArguments('installed') });
    await rig.converge(withArguments());
    expect([rig.reboots, await lasting(rig)]).toEqual([[], [...OWN, 'installed']]);
  });

  it.for([
    ['an image', { osImageURL: 'r.example/os:2' }, () => {}, 'the node has GRUB'],
    [
      'a menu written by hand',
      { kernelArguments: ['a'] },
      (root) => put(root, 'boot/grub/grub.cfg', 'boot'),
      'grub-mkconfig',
    ],
    [
      'grubby',
      { kernelArguments: ['a'] },
      (root) => fs.renameSync(join(root, 'usr/sbin/update-grub'), join(root, 'usr/sbin/grubby')),
      'the node has grubby',
    ],
  ])('refuses %s by name', async ([, spec, edit, words]) => {
    const rig = await createRig({ os: 'debian' });
    edit(rig.root);
    await expect(rig.step(config('a', spec))).rejects.toMatchObject({
      reason: 'UnsupportedChange',
      message: expect.stringContaining(words),
    });
  });
});
