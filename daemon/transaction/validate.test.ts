import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { config, file, service } from '../testing/configs.js';
import {
  applyTo,
  diskOf,
  findingsOn,
  isRoot,
  link,
  osRoot,
  put,
  read,
  validateOn,
  withNode,
} from '../testing/roots.js';

const UNITS = 'etc/systemd/system';
const KEYS = 'home/core/.ssh/authorized_keys.d/ignition';
const OLDER_KEYS = 'home/core/.ssh/authorized_keys';

const rich = config('rich', {
  files: [file('/etc/a', 'SECRET'), file('/etc/acme/b', 'b', { mode: 0o755 })],
  directories: [{ path: '/srv', mode: 0o750 }],
  links: [
    { path: '/etc/soft', target: 'a' },
    { path: '/etc/hard', target: '/etc/acme/b', hard: true },
  ],
  units: [
    { name: 'on.service', contents: service(), enabled: true },
    { name: 'off.service', contents: service(), enabled: false },
    { name: 'masked.service', mask: true },
    { name: 'free.service', mask: false },
  ],
  keys: ['ssh-rsa A'],
  hash: '$6$SECRET',
});

const edits = [
  ['content /etc/a', (root) => put(root, 'etc/a', 'EDITED')],
  ['mode /etc/a', (root) => fs.chmodSync(join(root, 'etc/a'), 0o4644)],
  ['missing /etc/a', (root) => fs.rmSync(join(root, 'etc/a'))],
  ['type /etc/a', (root) => link(root, 'etc/a', 'passwd')],
  ['mode /srv', (root) => fs.chmodSync(join(root, 'srv'), 0o777)],
  ['link /etc/soft', (root) => link(root, 'etc/soft', 'b')],
  ['link /etc/hard', (root) => fs.rmSync(join(root, 'etc/hard')) ?? put(root, 'etc/hard', 'b', 0o755)],
  [`mask /${UNITS}/masked.service`, (root) => fs.rmSync(join(root, UNITS, 'masked.service'))],
  [`mask /${UNITS}/free.service`, (root) => link(root, `${UNITS}/free.service`, '/dev/null')],
  ['enabled on.service', (root) => fs.rmSync(join(root, UNITS, 'multi-user.target.wants/on.service'))],
  ['enabled off.service', (root) => link(root, `${UNITS}/multi-user.target.wants/off.service`, '../off.service')],
  [`sshKeys /${KEYS}`, (root) => put(root, KEYS, 'ssh-rsa A\nssh-rsa INTRUDER\n', 0o600)],
  [`sshKeys /${OLDER_KEYS}`, (root) => put(root, OLDER_KEYS, 'ssh-rsa INTRUDER\n', 0o600)],
  [`mode /${KEYS}`, (root) => fs.chmodSync(join(root, KEYS), 0o666)],
  ['password /etc/shadow', (root) => put(root, 'etc/shadow', 'core:$6$EDITED:1::::::\n', 0o600)],
  ...(isRoot ? [['owner /etc/a', (root) => fs.chownSync(join(root, 'etc/a'), 5, 0)]] : []),
];

describe('drift', () => {
  it('of every kind is seen by the watch', () =>
    Promise.all(
      edits.map(async ([, edit]) => {
        const root = osRoot();
        await applyTo(root, rich);
        await withNode(root, async (node) => {
          const changed = vi.fn();
          const stop = node.watch(rich, changed);
          edit(root);
          await vi.waitFor(() => expect(changed, String(edit)).toHaveBeenCalled(), { timeout: 30_000 }).finally(stop);
        });
      }),
    ));

  it.for(edits)('%s is found and repaired', async ([finding, edit]) => {
    const root = osRoot();
    await applyTo(root, rich);
    edit(root);
    expect(await findingsOn(root, rich)).toEqual([finding]);
    const { plan, repairs } = await applyTo(root, rich);
    expect([plan.changes.length, repairs.length]).toEqual([1, 1]);
    expect(JSON.stringify([plan, repairs])).not.toMatch(/SECRET|EDITED|INTRUDER/);
    expect(await findingsOn(root, rich)).toEqual([]);
  });

  it("is reported all at once, in upstream's words", async () => {
    const root = osRoot();
    await applyTo(root, rich);
    put(root, 'etc/a', 'EDITED', 0o600);
    fs.rmdirSync(join(root, 'srv'));
    expect((await validateOn(root, rich)).findings.map(({ message }) => message)).toEqual([
      'could not stat file "/srv": no such file or directory',
      'content mismatch for file "/etc/a"',
      'mode mismatch for file: "/etc/a"; mode 0600, not 0644',
    ]);
  });

  it('is repaired with a reboot only if the policy says so', async () => {
    const root = osRoot();
    await applyTo(root, rich);
    const clean = diskOf(root);
    const configuration = { nodeDisruptionPolicy: { files: [{ path: '/etc/a', actions: [{ type: 'None' }] }] } };
    put(root, 'etc/a', 'EDITED');
    const { plan, keptCopies } = await applyTo(root, rich, { configuration });
    expect([plan.actions, read(root, keptCopies[0].copy)]).toEqual([[{ type: 'None' }], 'EDITED']);
    put(root, 'etc/a', 'EDITED');
    expect((await applyTo(root, rich)).plan.actions).toEqual([{ type: 'Reboot' }]);
    expect(diskOf(root)).toEqual(clean);
  });
});
