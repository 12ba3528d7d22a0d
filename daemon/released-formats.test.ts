import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createRig } from './testing/rig.js';
import { applyTo, diskOf, exists, findingsOn, modeOf, osRoot, putTree, read, withNode } from './testing/roots.js';

// Each file is a root as a release left it. Never edit one.
const RELEASED = new URL('./testing/released/', import.meta.url);

const restore = (name, root = osRoot()) => putTree(root, JSON.parse(fs.readFileSync(new URL(name, RELEASED), 'utf8')));

describe('a root on `first`, killed midway to `second`,', () => {
  const name = 'format-1.json';

  it.each([
    ['finished', (node) => node.resume(), 'second'],
    ['undone', (node) => node.abandon(), 'first'],
  ])('can have its update %s, and then gives back what its configs replaced', async (_, carryOn, outcome) => {
    const root = restore(name);
    const current = await withNode(root, async (node) => {
      expect((await node.inspect()).pending.target).toBe('second');
      await carryOn(node);
      return (await node.inspect()).current;
    });
    expect([current.metadata.name, read(root, 'etc/replaced.conf')]).toEqual([outcome, `${outcome}\n`]);
    expect(exists(root, 'etc/systemd/system/multi-user.target.wants/a.service')).toBe(outcome === 'first');
    expect(await findingsOn(root, current)).toEqual([]);

    await applyTo(root, { metadata: { name: 'empty' } });
    expect([read(root, 'etc/replaced.conf'), modeOf(root, 'etc/replaced.conf')]).toEqual(["the OS's own\n", 0o640]);
    expect(Object.keys(diskOf(root))).toEqual([...Object.keys(diskOf(osRoot())), '/etc/replaced.conf'].sort());
  });
});

describe('a node that 87b4ea5 left with its guard armed and its reboot asked for', () => {
  const GUARD = 'var/lib/machine-config-daemon/guard';
  const move = (from, to) => (root) => fs.renameSync(join(root, from), join(root, to));

  it.for([
    ['carries on', () => {}, 'second'],
    ['backs out', () => {}, 'first'],
    ['finishes an undo', move(`${GUARD}/../journal`, `${GUARD}/../journal.undo`), 'first'],
    ['finishes what the guard undid', move(`${GUARD}/armed`, `${GUARD}/fired`), 'first'],
  ])('%s', async ([, edit, outcome]) => {
    const rig = await createRig();
    edit(restore('87b4ea5-rebooting.json', rig.root));
    let node = await rig.start();
    if (outcome === 'first') expect(await node.abandon()).toBe(true);
    else {
      expect(await node.resume()).toBe('rebooting');
      await rig.reboot();
      node = await rig.start();
      expect(await node.resume()).toBe('complete');
      await node.keepBoot();
    }
    const { current, pending } = await node.inspect();
    expect([current.metadata.name, pending, read(rig.root, 'etc/replaced.conf')]).toEqual([
      outcome,
      undefined,
      `${outcome}\n`,
    ]);
    expect((await node.validate(current)).findings).toEqual([]);

    await rig.converge({ metadata: { name: 'empty' } });
    expect([read(rig.root, 'etc/replaced.conf'), read(rig.root, 'proc/cmdline')]).toEqual([
      "the OS's own\n",
      'root=LABEL=root rw\n',
    ]);
    expect(Object.keys(diskOf(rig.root)).filter((path) => /guard|a\.service/.test(path))).toEqual([]);
  });
});

it('a config that wedged 87b4ea5 can be removed, and an original that it had forgotten comes back', async () => {
  const rig = await createRig();
  restore('87b4ea5-wedged.json', rig.root);
  fs.rmSync(join(rig.root, 'etc/replaced.conf/foreign'));
  await rig.converge({ metadata: { name: 'empty' } });
  expect(read(rig.root, 'etc/replaced.conf')).toBe("the OS's own\n");
  expect(exists(rig.root, 'etc/machine-config-daemon/node-annotations.json')).toBe(false);
});
