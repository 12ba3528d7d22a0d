import { expect, it } from 'vitest';
import { proxyFor, proxyFromEnvironment } from './proxy.js';

const PROXY = 'http://proxy.example:3128';

it.each([
  ['https://api.example.com', '', PROXY],
  ['https://api.example.com', 'example.com', undefined],
  ['https://example.com', 'other.test, EXAMPLE.com', undefined],
  ['https://example.com', '.example.com', PROXY],
  ['https://api.example.com', '*.example.com', undefined],
  ['https://notexample.com', 'example.com', PROXY],
  ['https://example.com:6443', 'example.com:443', PROXY],
  ['https://example.com', 'example.com:443', undefined],
  ['https://192.0.2.1', '192.0.2.0/24', undefined],
  ['https://192.0.2.1', '198.51.100.0/24,192.0.2.0/99', PROXY],
  ['https://[2001:db8::1]:6443', '2001:db8::/32', undefined],
  ['https://[2001:db8::1]:6443', '[2001:db8::1]:6443', undefined],
  ['https://example.com', '*', undefined],
  ['https://127.0.0.2:6443', '', undefined],
  ['https://localhost', '', undefined],
  ['http://example.com', '', undefined],
])('sends %s, with NO_PROXY=%s, to %s', (url, NO_PROXY, expected) => {
  expect(proxyFor(new URL(url), proxyFromEnvironment({ https_proxy: 'proxy.example:3128', NO_PROXY }))).toBe(expected);
});
