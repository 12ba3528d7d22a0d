import { expect, it } from 'vitest';
import { ControllerConfigAnnotation } from '../api/names.js';
import { pool } from './testing/objects.js';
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
