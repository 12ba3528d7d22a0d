/** The entry that is kept is the one that was tried, and a boot that worked is never taken for a failure. */
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { config, file } from '../../testing/configs.js';
import { createRig } from '../../testing/rig.js';
import { put, read } from '../../testing/roots.js';

const debian = () => createRig({ os: 'debian' });
const withArguments = (...kernelArguments) => config(kernelArguments.join('-') || 'none', { kernelArguments });
const SITE = 'etc/default/grub.d/60-site.cfg';
const booted = (rig) => read(rig.root, 'proc/cmdline').trim().replace(' mcfg.trial panic=10', '');

describe("when GRUB's inputs have changed", () => {
  it('before the trial, it tries them too, and a panic leaves the default as it was', async () => {
    const rig = await debian();
    const menu = read(rig.root, 'boot/grub/grub.cfg');
    const files = [file(`/${SITE}`, 'GRUB_CMDLINE_LINUX="sim.fault=panic"\n')];
    await rig.converge(config('site', { files }));
    await expect(rig.converge(config('both', { files, kernelArguments: ['nosmt'] }))).rejects.toMatchObject({
      reason: 'TrialBootFailed',
    });
    expect(read(rig.root, 'boot/grub/grub.cfg')).toBe(menu);
  });

  it.for(['GRUB_CMDLINE_LINUX="sim.fault=panic"', 'GRUB_CMDLINE_LINUX_DEFAULT=""'])(
    'during the trial, by %s, the default is what was tried',
    async (line) => {
      const rig = await debian();
      await rig.converge(withArguments('nosmt'), { guard: { attempt: '1', timeoutSeconds: 3600 } });
      const tried = booted(rig);
      put(rig.root, 'etc/default/grub.d/zzz-late.cfg', `${line}\n`);
      await (await rig.start()).keepBoot();
      await rig.reboot();
      expect(booted(rig)).toBe(tried);
    },
  );

  it('so that they repeat an argument of the config, the boot is no failure', async () => {
    const rig = await debian();
    put(rig.root, SITE, 'GRUB_CMDLINE_LINUX="nosmt"\n');
    await rig.converge(withArguments('nosmt', 'quiet'));
    expect(booted(rig)).toMatch(/nosmt quiet$/);
  });
});

it('an argument that was taken out of the menu by hand does not keep the others there', async () => {
  const rig = await debian();
  await rig.converge(withArguments('foo=1', 'bar=2'));
  put(rig.root, 'boot/grub/grub.cfg', read(rig.root, 'boot/grub/grub.cfg').replace(' foo=1', ''));
  await rig.reboot();
  await rig.converge(withArguments());
  expect(booted(rig)).not.toContain('bar=2');
});

describe('after a kernel upgrade that has not been booted', () => {
  async function upgraded() {
    const rig = await debian();
    put(rig.root, 'boot/vmlinuz-2', '');
    await rig.machine.connect().host.run(['update-grub']);
    return rig;
  }

  it('the trial has the new kernel, which the default will have', async () => {
    const rig = await upgraded();
    await rig.converge(withArguments('nosmt'));
    const tried = booted(rig);
    await rig.reboot();
    expect([booted(rig), tried]).toEqual([tried, expect.stringMatching(/vmlinuz-2 .* nosmt$/)]);
  });

  it('the way back is the kernel that ran, and the failure names both suspects', async () => {
    const rig = await upgraded();
    const before = booted(rig);
    await expect(rig.converge(withArguments('sim.fault=panic'))).rejects.toThrow(
      'with the kernel /boot/vmlinuz-2, which had never booted',
    );
    expect(booted(rig)).toBe(before);
  });
});

it("the trial on Ubuntu's cloud images loads the initrd, and asks for no second boot", async () => {
  const entry = `menuentry 'Ubuntu' {
\tif [ "\${initrdfail}" = 1 ]; then
\t\tlinux\t/boot/vmlinuz root=PARTUUID=1 ro
\t\tinitrd\t/boot/initrd.img
\telse
\t\tlinux\t/boot/vmlinuz root=PARTUUID=1 ro panic=-1
\tfi
\tinitrdfail
}
`;
  const rig = await debian();
  const generate =
    (run) =>
    async (argv, ...rest) => {
      const result = await run(argv, ...rest);
      if (argv[0] === 'grub-mkconfig')
        put(
          rig.root,
          argv[2],
          read(rig.root, argv[2]).replace(/^menuentry [\s\S]*^\}\n/m, () => entry),
        );
      return result;
    };
  rig.wrap = (host) => ({ ...host, run: generate(host.run) });
  await rig.step(withArguments('nosmt'));
  const trial = read(rig.root, 'boot/grub/custom.cfg');
  expect(trial).toContain(
    'if true; then\n\t\tlinux\t/boot/vmlinuz root=PARTUUID=1 ro mcfg.trial panic=10 nosmt\n\t\tinitrd',
  );
  expect(trial).not.toContain('initrdfail');
});

it("an administrator's bytes in custom.cfg survive a trial", async () => {
  const rig = await debian();
  put(rig.root, 'boot/grub/custom.cfg', Buffer.from('# caf\xe9\n', 'latin1'));
  await rig.converge(withArguments('name=zoë'));
  await rig.reboot();
  expect([fs.readFileSync(join(rig.root, 'boot/grub/custom.cfg'), 'latin1'), booted(rig)]).toEqual([
    '# caf\xe9\n',
    expect.stringMatching(/ name=zoë$/),
  ]);
});
