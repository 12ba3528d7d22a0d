import { describe, expect, it } from 'vitest';
import { config } from '../../testing/configs.js';
import { hostConfig } from '../../testing/host.js';
import { createRig } from '../../testing/rig.js';
import { exists, put, read, snapshot } from '../../testing/roots.js';

const NONE = config('none');
const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJtIyPlrhQ2s1y01a5ytJyhjjI/S5RaLnicwNFd2g6sR ops';
const ops = hostConfig('ops', {
  users: [{ name: 'ops', groups: ['sudo'], shell: '/bin/bash', sshKeys: [KEY] }],
  files: [{ path: '/home/ops/.profile', text: 'x', user: 'ops' }],
});
const debian = () => createRig({ os: 'debian', config: NONE });
const row = ({ root }, database, name) =>
  read(root, `etc/${database}`)
    .match(new RegExp(`^${name}:.*`, 'm'))[0]
    .split(':');
const hasKey = ({ root }) => JSON.stringify(snapshot(`${root}/home`)).includes(KEY);
const access = (rig) => ({
  sudo: row(rig, 'group', 'sudo')[3],
  expiry: row(rig, 'shadow', 'ops')[7],
  key: hasKey(rig),
});

describe('a user', () => {
  it('is made with groups and keys, loses them with the config, keeps the home, and can come back', async () => {
    const rig = await debian();
    await rig.converge(ops);
    expect([access(rig), row(rig, 'passwd', 'ops')[6]]).toEqual([{ sudo: 'ops', expiry: '', key: true }, '/bin/bash']);
    put(rig.root, 'home/ops/notes', 'mine');
    await rig.converge(NONE);
    expect([access(rig), exists(rig.root, 'home/ops/notes')]).toEqual([{ sudo: '', expiry: '1', key: false }, true]);
    await rig.converge(ops);
    expect(access(rig)).toEqual({ sudo: 'ops', expiry: '', key: true });
  });

  it('whom the node had gets back only what the config changed', async () => {
    const rig = await debian();
    await rig.machine.connect().host.run(['usermod', '--groups=adm', '--', 'debian']);
    const before = snapshot(`${rig.root}/etc`, (path) => !/^\/(passwd|group|shadow)$/.test(path));
    await rig.converge(
      hostConfig('more', { users: [{ name: 'debian', groups: ['adm', 'sudo'], shell: '/bin/bash' }] }),
    );
    expect(row(rig, 'group', 'sudo')[3]).toBe('debian');
    await rig.converge(NONE);
    expect(snapshot(`${rig.root}/etc`, (path) => !/^\/(passwd|group|shadow)$/.test(path))).toEqual(before);
  });

  it('who was taken out of a group is drift', async () => {
    const rig = await debian();
    await rig.converge(ops);
    await rig.machine.connect().host.run(['usermod', '--groups=', '--', 'ops']);
    expect((await (await rig.start()).validate(ops)).findings).toMatchObject([{ detail: 'ops is not in sudo' }]);
  });

  it('loses the access when the guard fires', async () => {
    const rig = await debian();
    await rig.converge(ops, { guard: { attempt: '1', timeoutSeconds: 3600 } });
    await rig.fireGuard();
    expect(access(rig)).toEqual({ sudo: '', expiry: '1', key: false });
  });

  it.each([
    [{ groups: ['docker'] }, 'needs the group docker'],
    [{ shell: '/bin/fish' }, 'needs the shell /bin/fish'],
    [{ name: 'a b' }, 'cannot have the name'],
  ])('with %j is refused before anything changes', async (fields, message) => {
    const node = await (await debian()).start();
    await expect(node.prepare(hostConfig('bad', { users: [{ name: 'ops', ...fields }] }))).rejects.toThrow(message);
  });
});
