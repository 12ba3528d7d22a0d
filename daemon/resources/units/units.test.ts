import { describe, expect, it } from 'vitest';
import { service, withUnits } from '../../testing/configs.js';
import { applyTo, diskOf, exists, findingsOn, link, linksIn, osRoot, put, rootWith } from '../../testing/roots.js';

const WANTS = 'etc/systemd/system/multi-user.target.wants';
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

  it.for([
    ['a link of the OS', service(), 'usr/lib/systemd/system/sockets.target.wants/a.service', true],
    ['having no [Install] section', '[Service]\nExecStart=/bin/true\n', undefined, true],
    ['nothing', service(), `${WANTS}/a.service`, false],
  ])('that are kept from being disabled by %s suggest a mask or not', async ([, text, path, suggests]) => {
    const root = rootWith({ 'a.service': text });
    if (path) link(root, path, '/usr/lib/systemd/system/a.service');
    const { warnings } = await applyTo(root, withUnits({ name: 'a.service', enabled: false }));
    expect(warnings.join().includes('Use mask: true')).toBe(suggests);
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
