import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { service, withUnits } from '../../../daemon/testing/configs.js';
import { applyTo, linksIn, rootWith } from '../../../daemon/testing/roots.js';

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
