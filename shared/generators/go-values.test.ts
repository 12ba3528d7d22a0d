import { expect, it } from 'vitest';
import { formatDuration, parseNanoseconds } from '../api/duration.js';
import { goYaml, parseQuantity } from './go-values.js';

it('spells durations as Go does', () => {
  const spelt = {
    '90s': '1m30s',
    '168h': '168h0m0s',
    '1500ms': '1.5s',
    '0.5ms': '500\u00b5s',
    '-.1m': '-6s',
    '100s': '1m40s',
    0: '0s',
  };
  for (const [given, canonical] of Object.entries(spelt))
    expect(formatDuration(parseNanoseconds(given))).toBe(canonical);
  for (const given of ['', '5', '1d', 's', '1s ', '9999999h']) expect(parseNanoseconds(given), given).toBeUndefined();
});

it('spells quantities as Kubernetes does', () => {
  const spelt = {
    '2048Mi': '2Gi',
    '2.5Gi': '2560Mi',
    8000000000: '8G',
    '0.5Ki': '512',
    '1.1Ki': '1126400m',
    '12e6': '12e6',
    1.5: '1500m',
    '-1': '-1',
  };
  for (const [given, canonical] of Object.entries(spelt)) expect(parseQuantity(given).canonical).toBe(canonical);
  expect(['1500m', '-1500m'].map((given) => parseQuantity(given).whole)).toEqual([2n, -2n]);
  for (const given of ['', 'Gi', '1GB', '1K', '1 Gi', '1e99']) expect(parseQuantity(given), given).toBeUndefined();
});

it('sorts and quotes keys as go-yaml does', () => {
  const keys = ['Gate10', 'GateA', 'Gate9', 'Gate_', 'true', '*.example'];
  const written = goYaml(Object.fromEntries(keys.map((key) => [key, 1])));
  expect(written).toBe(`'*.example': 1\nGate_: 1\nGate9: 1\nGate10: 1\nGateA: 1\n"true": 1\n`);
});
