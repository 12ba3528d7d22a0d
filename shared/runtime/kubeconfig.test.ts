import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, afterEach, expect, it, vi } from 'vitest';
import { loadKubeconfig } from './kubeconfig.js';

const folder = mkdtempSync(join(tmpdir(), 'mcfg-kubeconfig-'));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

function write(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const kubeconfig = (name, port, user = {}) =>
  write(
    name,
    JSON.stringify({
      'current-context': name,
      clusters: [{ name: 'shared', cluster: { server: `https://127.0.0.1:${port}` } }],
      users: [{ name, user }],
      contexts: [{ name, context: { cluster: 'shared', user: name } }],
    }),
  );

it("merges KUBECONFIG's files as kubectl does: the first to set a name wins, and missing ones are passed over", () => {
  vi.stubEnv('KUBECONFIG', [join(folder, 'missing'), kubeconfig('a', 1), kubeconfig('b', 2)].join(delimiter));
  expect(loadKubeconfig(undefined, undefined).getCurrentUser().name).toBe('a');
  const second = loadKubeconfig(undefined, 'b');
  expect([second.getCurrentUser().name, second.getCurrentCluster().server]).toEqual(['b', 'https://127.0.0.1:1']);
});

it('reads a tokenFile, relative to the kubeconfig', async () => {
  write('token', 'from-the-file');
  const options = {};
  await loadKubeconfig(kubeconfig('c', 1, { tokenFile: 'token' }), undefined).applyToHTTPSOptions(options);
  expect(options.headers.Authorization).toBe('Bearer from-the-file');
});

it('guesses no server when there is no kubeconfig', () => {
  vi.stubEnv('KUBECONFIG', join(folder, 'missing'));
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '');
  expect(() => loadKubeconfig(undefined, undefined)).toThrow('no kubeconfig was found');
});

it('names the contexts that exist when asked for another', () => {
  expect(() => loadKubeconfig(kubeconfig('d', 1), 'prod')).toThrow(
    expect.objectContaining({ message: expect.stringContaining('"prod"'), hint: 'Give --context with one of: d.' }),
  );
});

it('does not quote a broken kubeconfig, which holds credentials', () => {
  const load = () => loadKubeconfig(write('broken', 'token: hunter2\n  oops: [\n'), undefined);
  expect(load).toThrow(/cannot read the kubeconfig .* at line 2/);
  expect(load).not.toThrow(/hunter2/);
});
