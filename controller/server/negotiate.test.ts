import { expect, it } from 'vitest';
import { negotiateVersion } from './negotiate.js';

const ignition = (parameters) => `application/vnd.coreos.ignition+json;${parameters}`;

it.each([
  [undefined, '2.2.0'],
  ['*/*', '2.2.0'],
  [ignition('version=1'), '2.2.0'],
  [`${ignition(' version=2.4.0')}, ${ignition(' version=1; q=0.5')}, */*; q=0.1`, '2.2.0'],
  [ignition('version=3.0.0'), '3.0.0'],
  [`${ignition('version=3.3.0')}, */*;q=0.1`, '3.3.0'],
  [ignition('version="3.5.0"'), '3.5.0'],
  [ignition('version=3.12.0'), '3.5.0'],
  [ignition('version=3.4.0-experimental'), '3.3.0'],
  [`${ignition('version=3.1.0;q=0.2')}, ${ignition('version=3.4.0;q=0.9')}`, '3.4.0'],
  [`${ignition('version=3.4.0;q=0')}, ${ignition('version=3.1.0;q=0.1')}`, '3.1.0'],
])('answers %s with %s', (accept, version) => {
  expect(negotiateVersion(accept)).toBe(version);
});

it.each(['1.0.0', '2.1.0', '4.0.0'])('has nothing for a client at %s', (version) => {
  expect(negotiateVersion(ignition(`version=${version}`))).toBeUndefined();
});
