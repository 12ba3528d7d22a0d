import { expect, it } from 'vitest';
import { file, machineConfig } from '../disk/testing/configs.js';
import { renderPool } from '../render/render.js';
import { inferPools } from '../render/sources.js';
import { compareConfigs } from './compare.js';

function side(sources) {
  const configs = Object.entries({ '00-base': {}, ...sources }).map(([name, parts]) =>
    machineConfig({ name, role: 'worker', ...parts }),
  );
  const { rendered, provenance } = renderPool({ pool: inferPools(configs)[0], configs, defaults: { osImage: '' } });
  return { config: rendered, provenance };
}

const compare = (from, to, options = {}) =>
  compareConfigs(side(from), side(to), { isPlaceholder: () => false, ...options });
const keys = (...names) => ({
  users: [{ name: 'core', sshAuthorizedKeys: names.map((name) => `ssh-ed25519 ${name}`) }],
});
const restart = [{ type: 'Restart', restart: { serviceName: 'a.service' } }];

it('gives each change its own action, the closest policy entry, and its source', () => {
  const policy = { files: ['/etc/a/b', '/etc/a'].map((path) => ({ path, actions: restart })) };
  const files = ['/etc/a/b/c', '/etc/containers/policy.json', '/etc/z'].map((path) => file(path, 'x'));
  expect(compare({}, { '50-a': { files }, '60-b': keys('A') }, { policy })).toMatchObject({
    actions: ['Reboot'],
    rebootIsAvoidable: true,
    changes: [
      { setBy: ['50-a'], steps: ['Restart a.service'], policy: { entry: '/etc/a/b', isDefault: false } },
      { steps: ['Reload crio.service'], policy: { entry: '/etc/containers/policy.json', isDefault: true } },
      { steps: ['Reboot'], lacksPolicy: true },
      { setBy: ['60-b'], steps: ['None'], policy: { entry: 'sshkey', isDefault: true } },
    ],
  });
});

it.each([
  ['a replaced key', { a: keys('A'), b: keys('B') }, { a: keys('A'), b: keys('C') }, ['b']],
  ['a removed key', { a: keys('A'), b: keys('B') }, { b: keys('B') }, ['a']],
  [
    'a repeated argument',
    { a: { kernelArguments: ['x'] } },
    { a: { kernelArguments: ['x'] }, b: { kernelArguments: ['x'] } },
    ['b'],
  ],
  [
    'a removed extension',
    { a: { extensions: ['usbguard'] }, b: { extensions: ['kerberos'] } },
    { b: { extensions: ['kerberos'] } },
    ['a'],
  ],
])('names only the config behind %s', (_, from, to, setBy) => {
  expect(compare(from, to).changes).toMatchObject([{ setBy }]);
});

it('lists what a node would not act on only when asked', () => {
  const from = { a: { osImageURL: 'registry.example/os:1' } };
  expect(compare(from, {}).changes).toEqual([]);
  expect(compare(from, {}, { everyDifference: true })).toMatchObject({
    actions: ['None'],
    changes: [{ path: 'osImageURL', steps: ['None'] }],
  });
});
