import { describe, expect, it } from 'vitest';
import { config, file, service } from '../testing/configs.js';
import { hostConfig } from '../testing/host.js';
import { Sweep } from '../testing/sweep.js';

const files = [file('/etc/edited', 'declared')];
const units = [{ name: 'old.service', contents: service(), enabled: true }];
const user = { name: 'ops', groups: ['adm'], sshKeys: ['ssh-ed25519 ONE'] };
const subject = {
  os: 'debian',
  installed: config('installed'),
  before: hostConfig(
    'before',
    {
      edits: [{ path: '/etc/packaged', name: 'a', block: 'one' }],
      packages: [{ name: 'kept', version: '1' }, { name: 'dropped' }],
      users: [user],
    },
    { files, units },
  ),
  after: hostConfig(
    'after',
    {
      edits: [
        { path: '/etc/packaged', name: 'a', block: 'two' },
        { path: '/etc/hosts', name: 'b', line: 'ours', replaces: '^local', mode: 0o600 },
      ],
      packages: [{ name: 'kept', version: '2' }, { name: 'added' }],
      users: [{ ...user, groups: ['sudo'], shell: '/bin/bash' }],
    },
    { files, units },
  ),
};

describe('an update of edits, packages and users ends whole', { timeout: 600_000 }, () => {
  it.for([
    ['a kill, and carrying on', 'kill', false],
    ['a kill, and backing out', 'kill', true],
    ['a failure', 'error', true],
  ])('after %s at any point', async ([, kind, backOut]) => {
    const sweep = await Object.assign(new Sweep(), { subject }).prepare();
    expect(sweep.points.filter((point) => point.startsWith('run systemd-run')).length).toBeGreaterThan(1);
    expect(await sweep.everywhere((at) => ({ faults: [{ at, kind }], backOut }))).toEqual([]);
  });
});
