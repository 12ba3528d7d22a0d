import { describe, expect, it } from 'vitest';
import { config, file, service } from '../testing/configs.js';
import { createRig } from '../testing/rig.js';
import { exists, put, read } from '../testing/roots.js';

describe('a modelled machine', () => {
  it('starts with the disk and the boot of its config', async () => {
    const installed = config('installed', {
      files: [file('/etc/a', 'a', { user: { name: 'named-only-here' } })],
      units: [{ name: 'a.service', contents: service(), enabled: true }],
      keys: ['ssh-rsa A'],
      hash: '$6$a',
      kernelArguments: ['nosmt'],
      kernelType: 'realtime',
      osImageURL: 'registry.example/os:1',
    });
    const rig = await createRig({ config: installed });
    expect(await (await rig.start()).validate(installed)).toMatchObject({ findings: [], warnings: [] });
    expect(read(rig.root, 'proc/cmdline')).toBe('root=LABEL=root rw nosmt\n');
  });

  it.for([
    ['systemctl', 'isolate', 'rescue.target'],
    ['systemctl', 'restart', '--force', 'a.service'],
    ['systemctl', 'restart', '../a.service'],
    ['systemctl', 'reboot', 'now'],
    ['rpm-ostree', 'kargs', '--apend=a'],
    ['rpm-ostree', 'kargs', '--delete=absent'],
    ['rpm-ostree', 'rebase', 'registry.example/os:2'],
    ['rpm-ostree', 'uninstall', 'absent'],
    ['ostree', 'admin', 'undeploy', '0'],
    ['podman', 'pull', 'registry.invalid/os:2'],
    ['chpasswd'],
    ['bootc', 'status', '--format=json'],
    ['constructor'],
  ])('rejects %j', async (argv) => {
    const rig = await createRig();
    expect((await rig.machine.connect().host.run(argv)).exitCode).toBeGreaterThan(0);
    expect(rig).toMatchObject({ reboots: [], services: [] });
  });

  it.for([true, false])(
    'boots what was staged only after a clean shutdown (%s), with a new boot id and /run',
    async (clean) => {
      const rig = await createRig();
      const bootId = read(rig.root, 'proc/sys/kernel/random/boot_id');
      put(rig.root, 'run/some/file', '');
      await rig.machine.connect().host.run(['rpm-ostree', 'kargs', '--append=new']);
      await rig.reboot({ clean });
      expect(read(rig.root, 'proc/cmdline').includes('new')).toBe(clean);
      expect(read(rig.root, 'proc/sys/kernel/random/boot_id')).not.toBe(bootId);
      expect(exists(rig.root, 'run/some')).toBe(false);
    },
  );

  it('takes the lock, and every call, from a process that is killed', async () => {
    const { machine } = await createRig();
    const [first, second] = [machine.connect(), machine.connect()];
    first.host.files.lock();
    expect(second.host.files.lock()).toEqual({ heldBy: process.pid });
    first.kill();
    expect(() => first.host.files.remove('/etc/passwd')).toThrow('killed');
    await expect(first.host.run(['systemctl', 'reboot'])).rejects.toThrow('killed');
    expect(second.host.files.lock()).toHaveProperty('release');
  });
});
