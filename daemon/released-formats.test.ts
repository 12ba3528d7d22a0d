import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { applyTo, diskOf, exists, findingsOn, link, modeOf, osRoot, put, read, withNode } from './testing/roots.js';

// Each file is a root as that format's release left it: on `first`, and killed midway to `second`. Never edit one.
const RELEASED = new URL('./testing/released/', import.meta.url);

function restore(name) {
  const root = osRoot();
  const ownedByUs = (text) => text.replace(/"uid":0,"gid":0/g, `"uid":${process.getuid()},"gid":${process.getgid()}`);
  for (const [path, { mode, text, target }] of Object.entries(
    JSON.parse(fs.readFileSync(new URL(name, RELEASED), 'utf8')),
  )) {
    if (target) link(root, path, target);
    else if (text === undefined) fs.mkdirSync(join(root, path), { recursive: true, mode });
    else put(root, path, ownedByUs(text), mode);
  }
  return root;
}

describe.each(fs.readdirSync(RELEASED))('a node stored in %s', (name) => {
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
