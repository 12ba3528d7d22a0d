/** Debian's docker-registry on loopback, with images pushed to it as a client would. */
import { createHash, randomUUID, sign, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { describe } from 'vitest';
import { packagePath } from '../../../shared/runtime/package.js';

const program = [packagePath('.cache/docker-registry'), '/']
  .map((root) => join(root, 'usr/bin/docker-registry'))
  .find(existsSync);

export const CREDENTIALS = btoa('puller:hunter2');
const HTPASSWD = 'puller:$2b$04$abcdefghijklmnopqrstuuV3duMsC0HpUex6N9qapiuOHHWkwRXVm\n';

/** `describe`, for tests that need the real registry. Without it they are skipped loudly, and in CI they fail. */
export function describeRegistry(name, body) {
  if (program) return describe(name, body);
  const missing = "Debian's docker-registry package was not found: run .ci/unpack docker-registry";
  if (process.env.CI) throw new Error(missing);
  process.stderr.write(`SKIPPED: ${name}. ${missing}.\n`);
  return describe.skip(name, body);
}

export async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `127.0.0.1:${server.address().port}`;
}

async function startRegistry(directory, name, { auth, tls }) {
  const storage = { filesystem: { rootdirectory: join(directory, 'storage') } };
  const file = join(directory, `${name}.yaml`);
  writeFileSync(file, JSON.stringify({ version: '0.1', storage, auth, http: { addr: '127.0.0.1:0', tls } }));
  const child = execa(program, ['serve', file], { reject: false, stdout: 'ignore' });
  return new Promise((resolve, reject) => {
    createInterface(child.stderr).on('line', (line) => {
      const [, host] = /listening on (127\.0\.0\.1:\d+)/.exec(line) ?? [];
      if (host) resolve({ host, child });
    });
    child.then(({ stderr }) => reject(new Error(stderr)));
  });
}

/** Signs what it is asked for, in the form that the registry checks. */
function tokenService(key, certificate) {
  const encode = (json) => Buffer.from(JSON.stringify(json)).toString('base64url');
  return createServer(({ url, headers }, response) => {
    if (headers.authorization !== `Basic ${CREDENTIALS}`) return response.writeHead(401).end();
    const query = new URL(url, 'http://localhost').searchParams;
    const [type, name, action] = query.get('scope').split(':');
    const claims = {
      iss: 'test',
      aud: query.get('service'),
      exp: 2 ** 32,
      jti: randomUUID(),
      access: [{ type, name, actions: [action] }],
    };
    const header = { typ: 'JWT', alg: 'RS256', x5c: [new X509Certificate(certificate).raw.toString('base64')] };
    const signed = `${encode(header)}.${encode(claims)}`;
    response.end(
      JSON.stringify({ token: `${signed}.${sign('sha256', Buffer.from(signed), key).toString('base64url')}` }),
    );
  });
}

/** Three over one store: `basic` on plain HTTP, `secure` with TLS and tokens, and `remote` to stand for registry.test. */
export async function startRegistries(directory) {
  const [keyFile, certificateFile, passwords] = ['tls.key', 'tls.crt', 'htpasswd'].map((name) => join(directory, name));
  const names = ['-subj', '/CN=registry.test', '-addext', 'subjectAltName=DNS:registry.test,IP:127.0.0.1'];
  await execa('openssl', [
    'req',
    '-x509',
    '-newkey',
    'rsa:2048',
    '-nodes',
    '-keyout',
    keyFile,
    '-out',
    certificateFile,
    ...names,
  ]);
  writeFileSync(passwords, HTPASSWD);
  const certificate = readFileSync(certificateFile, 'utf8');
  const tokens = tokenService(readFileSync(keyFile), certificate);
  const token = {
    realm: `http://${await listen(tokens)}/token`,
    service: 'registry',
    issuer: 'test',
    rootcertbundle: certificateFile,
  };
  const [htpasswd, tls] = [
    { realm: 'test', path: passwords },
    { certificate: certificateFile, key: keyFile },
  ];
  const basic = await startRegistry(directory, 'basic', { auth: { htpasswd } });
  const secure = await startRegistry(directory, 'secure', { auth: { token }, tls });
  const remote = await startRegistry(directory, 'remote', { auth: { htpasswd }, tls });

  async function send(method, path, body, type = 'application/octet-stream') {
    const headers = { authorization: `Basic ${CREDENTIALS}`, 'content-type': type };
    const response = await fetch(new URL(path, `http://${basic.host}/v2/os/release/`), { method, body, headers });
    if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
    return response;
  }
  const describeJson = (mediaType, json) => {
    const body = JSON.stringify(json);
    return [
      body,
      { mediaType, size: body.length, digest: `sha256:${createHash('sha256').update(body).digest('hex')}` },
    ];
  };
  async function putManifest(mediaType, fields, tag) {
    const [body, descriptor] = describeJson(mediaType, { schemaVersion: 2, mediaType, ...fields });
    await send('PUT', `manifests/${tag ?? descriptor.digest}`, body, mediaType);
    return descriptor;
  }

  return {
    basic: basic.host,
    secure: secure.host,
    remote: remote.host,
    certificate,
    /** Pushes os/release as an index of one image, and returns the digest of the index. */
    async push(tag, Labels) {
      const platform = { os: 'linux', architecture: 'amd64' };
      const [body, config] = describeJson('application/vnd.oci.image.config.v1+json', {
        ...platform,
        config: { Labels },
      });
      const upload = (await send('POST', 'blobs/uploads/')).headers.get('location');
      await send('PUT', `${upload}&digest=${config.digest}`, body);
      const image = await putManifest('application/vnd.oci.image.manifest.v1+json', { config, layers: [] });
      return (
        await putManifest('application/vnd.oci.image.index.v1+json', { manifests: [{ ...image, platform }] }, tag)
      ).digest;
    },
    async stop() {
      tokens.close();
      for (const { child } of [basic, secure, remote]) child.kill();
      await Promise.all([basic.child, secure.child, remote.child]);
    },
  };
}
