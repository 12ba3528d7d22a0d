import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { config, service } from '../testing/configs.js';
import { applyTo, diskOf, exists, findingsOn, link, osRoot, put, snapshot } from '../testing/roots.js';

const WANTS = 'etc/systemd/system/multi-user.target.wants';
const withUnits = (...units) => config('units', { units });
const linksIn = (root) => Object.entries(snapshot(root)).filter(([, what]) => what.startsWith('link'));

function rootWith(packaged) {
  const root = osRoot();
  for (const [name, text] of Object.entries(packaged)) put(root, `usr/lib/systemd/system/${name}`, text);
  return root;
}

describe('units', () => {
  it('of the OS are enabled with no contents, and go back to how they were', async () => {
    const root = rootWith({ 'packaged.service': service() });
    const before = diskOf(root);
    await applyTo(root, withUnits({ name: 'packaged.service', enabled: true }));
    expect(linksIn(root)).toEqual([[`/${WANTS}/packaged.service`, 'link /usr/lib/systemd/system/packaged.service']]);
    await applyTo(root, withUnits());
    expect(diskOf(root)).toEqual(before);
  });

  it('that the node lacks are a warning, and no drift', async () => {
    const [root, target] = [osRoot(), withUnits({ name: 'ghost.service', enabled: true })];
    expect((await applyTo(root, target)).warnings).toEqual(['ghost.service cannot be enabled: it is not on the node']);
    expect(await findingsOn(root, target)).toEqual([]);
  });

  it('follow the presets where the config does not say', async () => {
    const root = osRoot();
    put(root, 'usr/lib/systemd/system-preset/90-default.preset', 'enable wanted-*.service\ndisable *\n');
    await applyTo(
      root,
      withUnits(...['wanted-1.service', 'other.service'].map((name) => ({ name, contents: service() }))),
    );
    expect(linksIn(root).map(([path]) => path)).toEqual([`/${WANTS}/wanted-1.service`]);
  });

  it("lose a mask with the config that gave it, and an admin's only to mask: false", async () => {
    const root = rootWith({ 'a.service': service() });
    await applyTo(root, withUnits({ name: 'a.service', mask: true }));
    await applyTo(root, withUnits({ name: 'a.service' }));
    expect(linksIn(root)).toEqual([]);
    link(root, 'etc/systemd/system/a.service', '/dev/null');
    await applyTo(root, withUnits({ name: 'a.service', enabled: true }));
    expect(linksIn(root)).toHaveLength(1);
    await applyTo(root, withUnits({ name: 'a.service', mask: false }));
    expect(linksIn(root)).toEqual([]);
  });

  it("keep an admin's unit file when their drop-in goes", async () => {
    const root = osRoot();
    put(root, 'etc/systemd/system/a.service', service());
    await applyTo(root, withUnits({ name: 'a.service', dropins: [{ name: '1.conf', contents: '[Unit]\n' }] }));
    await applyTo(root, withUnits());
    expect([exists(root, 'etc/systemd/system/a.service'), exists(root, 'etc/systemd/system/a.service.d')]).toEqual([
      true,
      false,
    ]);
  });

  it('cannot lead a link elsewhere by what they say', async () => {
    const root = osRoot();
    await applyTo(
      root,
      withUnits({ name: 'a.service', enabled: true, contents: service('../../x.target', 'Alias=../../y.service') }),
    );
    expect(linksIn(root)).toEqual([]);
  });
});

const hasSystemctl = spawnSync('systemctl', ['--version']).status === 0;

describe.skipIf(!hasSystemctl)('the links are those of the real systemctl --root', () => {
  const packaged = {
    'plain.service': service('a.target b.target', 'RequiredBy=c.target\n'),
    'aliased.service': service('a.target', 'Alias=other.service\nAlso=helper.socket\n'),
    'helper.socket': '[Socket]\nListenStream=1\n[Install]\nWantedBy=sockets.target\nAlso=aliased.service\n',
    'each@.service': service('a.target', 'DefaultInstance=first\n'),
    'by@.service': service('group@%i.target'),
    'reset.service': service(
      'gone.target',
      '# WantedBy=comment.target\nWantedBy=\nWantedBy = a.target \\\n  b.target\n',
    ),
    'dropped.service': '[Service]\nExecStart=/bin/true\n',
    'dropped.service.d/1.conf': '[Install]\nWantedBy=a.target\n',
    'static.service': '[Unit]\nWantedBy=a.target\n[Service]\nExecStart=/bin/true\n',
  };
  const names = ['plain', 'aliased', 'each@', 'each@2', 'by@x', 'reset', 'dropped', 'static'].map(
    (name) => `${name}.service`,
  );

  it.for(names)('for %s', async (name) => {
    const [ours, theirs] = [rootWith(packaged), rootWith(packaged)];
    const systemctl = (verb, root) => expect(spawnSync('systemctl', [`--root=${root}`, verb, name]).status).toBe(0);
    await applyTo(ours, withUnits({ name, enabled: true }));
    systemctl('enable', theirs);
    expect(linksIn(ours)).toEqual(linksIn(theirs));

    const enabled = rootWith(packaged);
    systemctl('enable', enabled);
    await applyTo(enabled, withUnits({ name, enabled: false }));
    systemctl('disable', theirs);
    expect(linksIn(enabled)).toEqual(linksIn(theirs));
  });
});
