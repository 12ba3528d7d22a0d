import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { findBinaries, NoControlPlaneError } from './binaries.js';

let scratch;
let server;
let requests;
let archive;
let env;
const at = (...names) => join(scratch, ...names);
const cached = (name) => at('cache', 'kubernetes-1.34', name);

function writePrograms(directory, names = ['etcd', 'kube-apiserver'], script = '') {
  mkdirSync(directory, { recursive: true });
  for (const name of names) writeFileSync(join(directory, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return directory;
}

beforeEach(async () => {
  scratch = mkdtempSync(join(tmpdir(), 'mcfg-binaries-'));
  writePrograms(at('release', 'controller-tools', 'envtest'), ['etcd', 'kube-apiserver', 'kubectl']);
  await execa('tar', ['-czf', at('envtest.tar.gz'), '-C', at('release'), 'controller-tools']);
  const bytes = readFileSync(at('envtest.tar.gz'));
  requests = [];
  server = createServer(({ url }, response) => {
    requests.push(url);
    if (url === '/moved') response.writeHead(302, { location: '/envtest.tar.gz' }).end();
    else if (url === '/cut')
      response.writeHead(200, { 'content-length': bytes.length }).write(bytes.subarray(0, 9), () => response.destroy());
    else if (url.endsWith('.tar.gz')) response.end(bytes);
    else response.writeHead(404).end();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const mirror = `http://127.0.0.1:${server.address().port}`;
  archive = { url: `${mirror}/moved`, sha512: createHash('sha512').update(bytes).digest('hex') };
  env = { PATH: at('bin'), HOME: scratch, MCFG_CACHE_DIR: at('cache'), MCFG_ENVTEST_MIRROR: mirror };
});

afterEach(() => {
  server.close();
  rmSync(scratch, { recursive: true });
});

describe('finding the control plane', () => {
  it('prefers KUBEBUILDER_ASSETS to PATH, and PATH to the cache', async () => {
    for (const directory of [at('assets'), at('bin'), cached('')]) writePrograms(directory);
    expect((await findBinaries({ env: { ...env, KUBEBUILDER_ASSETS: at('assets') } })).etcd).toBe(at('assets', 'etcd'));
    expect((await findBinaries({ env })).etcd).toBe(at('bin', 'etcd'));
    rmSync(at('bin', 'kube-apiserver'));
    expect((await findBinaries({ env })).etcd).toBe(cached('etcd'));
    expect(requests).toEqual([]);
  });

  it('asks conda-forge, and no other channel, before it downloads the archive', async () => {
    const programs = writePrograms(at('packaged'), ['etcd', 'kube-apiserver', 'kube-controller-manager']);
    const install = `PATH='${process.env.PATH}'; echo "$@" > '${at('arguments')}'; mkdir -p "$5"; cp -R '${programs}' "$5/bin"`;
    writePrograms(at('bin'), ['mamba'], install);
    expect((await findBinaries({ env, archive })).controllerManager).toBe(cached('kube-controller-manager'));
    expect(readFileSync(at('arguments'), 'utf8')).toContain('--override-channels --channel conda-forge');
    expect(requests).toEqual([]);
  });

  it('falls back on the archive when conda fails, and downloads it only once', async () => {
    writePrograms(at('bin'), ['conda'], 'exit 1');
    const expected = { etcd: cached('etcd'), apiServer: cached('kube-apiserver'), kubectl: cached('kubectl') };
    expect(await findBinaries({ env, archive })).toEqual(expected);
    expect(await findBinaries({ env, archive })).toEqual(expected);
    expect(requests).toEqual(['/moved', '/envtest.tar.gz']);
  });

  it('ends with one whole cache when several fill it at once', async () => {
    const found = await Promise.all([1, 2, 3, 4].map(() => findBinaries({ env, archive })));
    expect(new Set(found.map(({ etcd }) => etcd))).toEqual(new Set([cached('etcd')]));
    expect(readdirSync(at('cache'))).toEqual(['kubernetes-1.34']);
  });

  it('refills a cache that has lost a program', async () => {
    writePrograms(cached(''), ['etcd']);
    expect((await findBinaries({ env, archive })).apiServer).toBe(cached('kube-apiserver'));
  });

  it("holds a mirror's archive to the pinned checksum, and keeps nothing of one that differs", async () => {
    await expect(findBinaries({ env })).rejects.toThrow('does not match its pinned checksum');
    expect(requests).toEqual([expect.stringMatching(/^\/envtest-v1\.34\.1\/envtest-v1\.34\.1-\w+-\w+\.tar\.gz$/)]);
    expect(readdirSync(at('cache'))).toEqual([]);
  });

  it.each(['/missing', '/cut'])('says all that it tried when the download of %s fails', async (path) => {
    const error = await findBinaries({ env, archive: { ...archive, url: env.MCFG_ENVTEST_MIRROR + path } }).catch(
      (thrown) => thrown,
    );
    expect(error).toBeInstanceOf(NoControlPlaneError);
    expect(error.message).toMatch(
      /KUBEBUILDER_ASSETS: not set.*PATH.*the cache.*conda-forge: none of.*cannot download/s,
    );
    expect(readdirSync(at('cache'))).toEqual([]);
  });

  it('downloads nothing with MCFG_OFFLINE', async () => {
    await expect(findBinaries({ env: { ...env, MCFG_OFFLINE: '1' }, archive })).rejects.toThrow('MCFG_OFFLINE is set');
    expect(requests).toEqual([]);
  });
});
