import { describe, expect, it } from 'vitest';
import { emptyDisk } from '../disk/read.js';
import { disk, file } from '../disk/testing/configs.js';
import { describeAction } from './actions.js';
import { planUpdate } from './plan.js';
import { REGISTRIES_CONF } from './registries.js';

const restart = (name) => ({ type: 'Restart', restart: { serviceName: `${name}.service` } });
const actionsOf = (to, policy) => planUpdate(emptyDisk(), disk(to), { policy }).actions.map(describeAction);
const files = (...paths) => paths.map((path) => file(path, 'x'));

describe('actions', () => {
  it('never run a restart before the DaemonReload that a policy puts first', () => {
    const policy = {
      files: [{ path: '/etc/a', actions: [restart('a')] }],
      units: ['a', 'b'].map((name) => ({
        name: `${name}.service`,
        actions: [{ type: 'DaemonReload' }, restart(name)],
      })),
    };
    const units = ['b', 'a'].map((name) => ({ name: `${name}.service`, contents: '#' }));
    expect(actionsOf({ files: files('/etc/a'), units }, policy)).toEqual([
      'DaemonReload',
      'Restart a.service',
      'Restart b.service',
    ]);
  });

  it('follow the earlier path where two policies contradict, whatever the order of the config', () => {
    const policy = {
      files: [
        { path: '/etc/2', actions: [restart('b'), restart('a')] },
        { path: '/etc/1', actions: [restart('a'), restart('b')] },
      ],
    };
    expect(actionsOf({ files: files('/etc/2', '/etc/1') }, policy)).toEqual(['Restart a.service', 'Restart b.service']);
  });

  it('come from the user where a default covers the same path, with or without a final slash', () => {
    const policy = { files: [{ path: '/etc/containers/registries.d/', actions: [{ type: 'None' }] }] };
    expect(actionsOf({ files: files('/etc/containers/registries.d/a.yaml') }, policy)).toEqual(['None']);
  });

  it('for a drop-in are those of its unit, and for a link those of its path', () => {
    const policy = { files: [{ path: '/etc', actions: [restart('a')] }] };
    expect(actionsOf({ units: [{ name: 'b.service', dropins: [{ name: 'x.conf', contents: '#' }] }] }, policy)).toEqual(
      ['Reboot'],
    );
    expect(actionsOf({ links: [{ path: '/etc/localtime', target: '/x' }] }, policy)).toEqual(['Restart a.service']);
  });
});

it('gives the strongest cause first', () => {
  const to = disk({ files: files('/etc/containers/policy.json', '/etc/z'), kernelArguments: ['a'] });
  expect(planUpdate(emptyDisk(), to).causes).toEqual([
    'the kernel arguments change',
    '/etc/z has no disruption policy',
    'the policy for /etc/containers/policy.json is Reload crio.service',
  ]);
});

it('reboots for the force file even when nothing changes', () => {
  expect(planUpdate(emptyDisk(), emptyDisk(), { force: true })).toMatchObject({
    changes: [],
    actions: [{ type: 'Reboot' }],
    drain: true,
  });
});

it('does not reboot when the config stops naming an image, which the node keeps', () => {
  const from = disk({ osImageURL: 'registry.example/os:1', baseOSExtensionsContainerImage: 'registry.example/ext:1' });
  expect(planUpdate(from, emptyDisk())).toEqual({ changes: [], actions: [{ type: 'None' }], drain: false, causes: [] });
});

it('mends drift by the policy, and lists a path once', () => {
  const path = '/etc/containers/policy.json';
  const extraChanges = [{ kind: 'file', path, change: 'modified', fields: ['mode'] }];
  const [from, to] = ['1', '2'].map((text) => disk({ files: [file(path, text)] }));
  expect(planUpdate(from, from, { extraChanges })).toMatchObject({ actions: [{ type: 'Reload' }], drain: false });
  expect(planUpdate(from, to, { extraChanges }).changes).toHaveLength(1);
});

describe('a change to registries.conf', () => {
  const search = (...names) => `unqualified-search-registries = ${JSON.stringify(names)}\n`;
  const registry = (extra = '') => `[[registry]]\nlocation = "a.example"\n${extra}\n`;
  const mirror = (name, pull) =>
    `[[registry.mirror]]\nlocation = "${name}"\n${pull ? `pull-from-mirror = "${pull}"\n` : ''}`;
  const byDigest = registry('mirror-by-digest-only = true');
  const conf = (text) => disk({ files: [file(REGISTRIES_CONF, text)] });

  it.each([
    ['appends a search registry', false, search('a'), search('a', 'b')],
    ['reorders search registries', true, search('a', 'b'), search('b', 'a')],
    ['adds a digest-only mirror', false, registry(), registry() + mirror('m', 'digest-only')],
    ['adds a mirror to a digest-only registry', false, byDigest, byDigest + mirror('m')],
    ['adds a mirror for tags', true, registry(), registry() + mirror('m')],
    ['opens a mirror to tags', true, registry() + mirror('m', 'digest-only'), registry() + mirror('m', 'all')],
    ['closes a mirror to tags', false, registry() + mirror('m'), registry() + mirror('m', 'digest-only')],
    ['removes a mirror', true, registry() + mirror('m', 'digest-only'), registry()],
    ['blocks a registry', true, registry(), registry('blocked = true')],
    ['spells out a default', false, registry(), registry('blocked = false')],
    ['adds a registry with no mirror', true, '', registry()],
    ['breaks the TOML', true, '', '[[registry'],
  ])('that %s has drain: %s', (_, drain, before, after) => {
    expect(planUpdate(conf(before), conf(after))).toMatchObject({ actions: [{ type: 'Special' }], drain });
  });

  it('drains when it mends a hand edit, whose effect is unknown', () => {
    const extraChanges = [{ kind: 'file', path: REGISTRIES_CONF, change: 'modified' }];
    expect(planUpdate(conf(''), conf(''), { extraChanges }).drain).toBe(true);
  });
});
