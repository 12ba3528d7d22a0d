import { randomBytes } from 'node:crypto';
import { expect, it } from 'vitest';
import { ConfigAnnotation } from '../api/names.js';
import { encodeDataUrl } from '../ignition/data-url.js';
import { renderPool } from './render.js';
import { inferPools, selectSources } from './sources.js';
import { configWith, file, machineConfig, poolOf, render } from './testing/configs.js';

const names = (objects) => objects.map(({ metadata }) => metadata.name);

it('stamps a rendered config with its pool, its controller and its release', () => {
  const pool = { ...poolOf('worker'), metadata: { name: 'worker', uid: 'u-1' } };
  const defaults = { osImage: 'os:1', extensionsImage: '', releaseVersion: '4.20.1' };
  const configs = [machineConfig('50-os', { osImageURL: 'os:2' })];
  expect(renderPool({ pool, configs, defaults, generatedBy: 'v1' }).rendered.metadata).toEqual({
    name: expect.stringMatching(/^rendered-worker-[0-9a-f]{32}$/),
    annotations: {
      [ConfigAnnotation.generatedBy]: 'v1',
      [ConfigAnnotation.releaseVersion]: '4.20.1',
      [ConfigAnnotation.osImageOverridden]: 'true',
    },
    ownerReferences: [
      expect.objectContaining({ kind: 'MachineConfigPool', name: 'worker', uid: 'u-1', controller: true }),
    ],
  });
});

it('renders an empty config for a pool that selects nothing', () => {
  expect(render([]).rendered).toEqual(render([machineConfig('00-empty', {})]).rendered);
  expect(render([]).rendered.spec.config).toEqual({ ignition: { version: '3.5.0' } });
});

it('never takes a rendered config for a source, even under a selector that matches it', () => {
  const pool = poolOf('all');
  pool.spec.machineConfigSelector.matchExpressions[0].operator = 'NotIn';
  const mine = machineConfig('rendered-by-hand', {}, 'master');
  expect(selectSources(pool, [render([]).rendered, { metadata: { name: 'rendered-worker-1' } }, mine])).toEqual([mine]);
});

it('infers a pool for each role, where only a custom role inherits worker', () => {
  const configs = ['worker', 'master', 'infra'].map((role) => machineConfig(`00-${role}`, {}, role));
  expect(inferPools(configs).map((pool) => [pool.metadata.name, names(selectSources(pool, configs))])).toEqual([
    ['infra', ['00-worker', '00-infra']],
    ['master', ['00-master']],
    ['worker', ['00-worker']],
  ]);
});

it('refuses three configs of 600 KB before etcd would, listing the largest files and their owners', () => {
  const large = (name, kilobytes) =>
    configWith(name, {
      files: [
        file('/etc/small'),
        { path: `/opt/${name}`, contents: { source: encodeDataUrl(randomBytes(kilobytes * 750)) } },
      ],
    });
  const configs = [large('50-a', 600), large('51-b', 620), large('52-c', 610)];
  expect(render(configs.slice(1)).rendered).toBeDefined();
  const { rendered, diagnostics } = render(configs);
  expect(rendered).toBeUndefined();
  expect(diagnostics).toMatchObject([{ severity: 'error', code: 'rendered-too-large', config: 'worker' }]);
  expect(diagnostics[0].message).toMatch(
    /Largest: \/opt\/51-b \(620\d{3} bytes, from 51-b\), \/opt\/52-c .* \/opt\/50-a /,
  );
});

it('counts the characters that the API server escapes towards the size', () => {
  const repeated = (character) =>
    configWith('50-x', { files: [{ path: '/a', contents: { source: `data:,${character.repeat(300_000)}` } }] });
  expect(render([repeated('a')]).diagnostics).toEqual([]);
  expect(render([repeated('&')]).diagnostics).toMatchObject([{ code: 'rendered-too-large' }]);
});

it('blames a clash on the field of the later source, in the position where its author wrote it', () => {
  const configs = [
    configWith('10-id', { files: [file('/a', 'x', { user: { id: 0 } })] }),
    configWith(
      '20-name',
      { files: [file('/a', 'y', { user: { name: 'core' } }), file('/b'), file('/c')] },
      { version: '2.2.0' },
    ),
  ];
  expect(render(configs).diagnostics).toMatchObject([
    {
      config: '20-name',
      path: 'spec.config.storage.files[0].user',
      message: '/a: the user has both an id and a name, once merged with 10-id',
    },
  ]);
});

it.each([
  [
    'a unit',
    { units: [{ name: 'a.service', contents: '[Unit]' }] },
    { files: [file('/etc/systemd/system/a.service')] },
  ],
  [
    'a link',
    { links: [{ path: '/opt/a.service', target: '/b' }] },
    { files: [file('/opt/a.service/x')], units: [{ name: 'a.service' }] },
  ],
])('names the config of %s that is in the way', (_, first, second) => {
  const { diagnostics } = render([configWith('10-first', first), configWith('20-second', second)]);
  expect(diagnostics).toMatchObject([{ config: '20-second', message: expect.stringContaining('(from 10-first)') }]);
});

it('refuses a compression that a later config lays over plain contents', () => {
  const configs = [
    configWith('10-a', { files: [file('/a')] }),
    configWith('20-b', { files: [{ path: '/a', contents: { compression: 'gzip' } }] }),
  ];
  expect(render(configs).diagnostics).toMatchObject([
    { code: 'invalid-gzip', message: expect.stringContaining('20-b') },
  ]);
});

it('refuses an OS image in a pool that follows an image stream', () => {
  const pool = poolOf('worker');
  pool.spec.osImageStream = { name: 'rhel-10' };
  expect(render([machineConfig('50-os', { osImageURL: 'os:2' })], pool).diagnostics).toMatchObject([
    { code: 'os-image-conflict', config: '50-os', path: 'spec.osImageURL' },
  ]);
});

it('reports the errors of every source at once', () => {
  const { diagnostics, sources } = render([
    machineConfig('20-b', { kernelType: 'rt' }),
    machineConfig('10-a', { config: {} }),
  ]);
  expect(names(sources)).toEqual(['10-a', '20-b']);
  expect(diagnostics.map(({ config }) => config)).toEqual(['10-a', '20-b']);
});
