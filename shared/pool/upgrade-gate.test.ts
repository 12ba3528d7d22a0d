import { describe, expect, it } from 'vitest';
import { ControllerConfigAnnotation } from '../api/names.js';
import { pool } from '../rollout/testing/objects.js';
import { releaseToRender } from './upgrade-gate.js';

function moving(from, to, upgradeable, force) {
  const { releaseVersion, forceUpgradeTo } = ControllerConfigAnnotation;
  return {
    metadata: { name: 'machine-config-controller', annotations: { [releaseVersion]: to, [forceUpgradeTo]: force } },
    spec: { baseOSContainerImage: 'os:new' },
    status: {
      acceptedRelease: { version: from, baseOSContainerImage: 'os:old', baseOSExtensionsContainerImage: '' },
      conditions: upgradeable ? [{ type: 'Upgradeable', status: upgradeable }] : [],
    },
  };
}

it.each([
  ['4.20.1', '4.21.0', 'False', undefined, 'os:old'],
  ['4.20.1', '5.20.1', 'False', undefined, 'os:old'],
  ['4.21.0', '4.20.1', 'False', undefined, 'os:old'],
  ['4.20.1', '4.20.9', 'False', undefined, 'os:new'],
  ['4.20.0-rc.1', '4.20.0', 'False', undefined, 'os:new'],
  ['4.20.1', 'nightly', 'False', undefined, 'os:old'],
  ['', '4.20.1', 'False', undefined, 'os:old'],
  ['4.20.1', '4.21.0', 'True', undefined, 'os:new'],
  ['4.20.1', '4.21.0', 'Unknown', undefined, 'os:new'],
  ['4.20.1', '4.21.0', undefined, undefined, 'os:new'],
  ['4.20.1', '4.21.0', 'False', '4.21.0', 'os:new'],
  ['4.20.1', '4.22.0', 'False', '4.21.0', 'os:old'],
])('from %j to %j with Upgradeable %s and force %s, renders %s', (from, to, upgradeable, force, image) => {
  const { release, held } = releaseToRender(moving(from, to, upgradeable, force), []);
  expect(release.baseOSContainerImage).toBe(image);
  expect(held?.version).toBe(image === 'os:old' ? to : undefined);
});

it('does not trust a True that a Degraded pool contradicts', () => {
  const degraded = pool({ status: { conditions: [{ type: 'Degraded', status: 'True' }] } });
  expect(releaseToRender(moving('4.20.1', '4.21.0', 'True'), [degraded]).held.version).toBe('4.21.0');
});

describe('with a release image, and a Degraded pool', () => {
  const [OLD, NEW] = ['r.example/release@sha256:1', 'r.example/release@sha256:2'];
  function withImage(annotated, reading, { image = NEW, os = 'os:new', versionSource = 'Image' } = {}) {
    const config = moving('4.20.1', annotated, 'False');
    config.metadata.generation = 2;
    config.spec = { baseOSContainerImage: os, releaseImage: image };
    config.status.acceptedFrom = { image: image.includes('@') ? OLD : image, versionSource };
    config.status.releaseImage = reading && { image, observedGeneration: 2, ...reading };
    const { release, held, from } = releaseToRender(config, []);
    return `${release.version} ${release.baseOSContainerImage} ${from.versionSource}${held ? ' held' : ''}`;
  }

  it('goes by the label, against the annotation', () => {
    expect(withImage('4.20.2', { version: '4.21.0' })).toBe('4.20.1 os:old Image held');
    expect(withImage('4.21.0', { version: '4.20.2' })).toBe('4.20.2 os:new Image');
  });

  it('takes the annotation only once the image has been tried', () => {
    expect(withImage('4.20.2', undefined)).toBe('4.20.1 os:old Image held');
    expect(withImage('4.20.2', { image: OLD, version: '4.20.1' })).toBe('4.20.1 os:old Image held');
    expect(withImage('4.20.2', { error: 'down' })).toBe('4.20.2 os:new Annotation');
    expect(withImage('4.21.0', { digest: 'sha256:2' })).toBe('4.20.1 os:old Image held');
  });

  it('does not judge a new spec by what its tag used to hold', () => {
    const stale = { version: '4.20.1', observedGeneration: 1 };
    expect(withImage('4.20.1', stale, { image: 'r.example/release:stable' })).toBe('4.20.1 os:old Image held');
  });

  it('corrects the version of the accepted release from its image, and never from the annotation', () => {
    const same = { image: OLD, os: 'os:old' };
    expect(withImage('4.20.1', { version: '4.19.0' }, { ...same, versionSource: 'Annotation' })).toBe(
      '4.19.0 os:old Image',
    );
    expect(withImage('9.9.9', { error: 'down' }, same)).toBe('4.20.1 os:old Image');
    expect(withImage('9.9.9', { error: 'down' }, { ...same, versionSource: 'Annotation' })).toBe(
      '4.20.1 os:old Annotation held',
    );
  });
});
