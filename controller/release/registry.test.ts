/** Registries that misbehave, which a real one cannot be made to do. e2e/tests/cluster has the real one. */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterEach, describe, expect, it } from 'vitest';
import { follow, isLoopback } from './http.js';
import { credentialsFor, parseImage, placesOf } from './reference.js';
import { Repository } from './registry.js';

const digestOf = (text) => `sha256:${createHash('sha256').update(text).digest('hex')}`;
const CONFIG = JSON.stringify({ config: { Labels: { 'io.openshift.release': '4.20.1' } } });
const MANIFEST = JSON.stringify({ config: { digest: digestOf(CONFIG) } });
const CREDENTIALS = btoa('user:hunter2');
const servers = [];

/** An honest registry, but for the requests that `handle` answers. */
async function serve(handle = () => undefined) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push({ url: request.url, authorization: request.headers.authorization });
    if (!handle(request, response)) response.end(request.url.includes('/blobs/') ? CONFIG : MANIFEST);
  });
  servers.push(server);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { host: `127.0.0.1:${server.address().port}`, seen };
}

function read(
  { host },
  { reference = 'latest', known = new Map(), credentials = { basic: CREDENTIALS }, ...network } = {},
) {
  const defaults = {
    mayReach: isLoopback,
    authoritiesFor: () => undefined,
    proxy: {},
    signal: new AbortController().signal,
  };
  return new Repository(`${host}/os/release`, credentials, { ...defaults, ...network }).readVersion(reference, known);
}

const redirect = (response, location) => response.writeHead(307, { location }).end();
const challenge = (response, header) => response.writeHead(401, { 'www-authenticate': header }).end();

afterEach(() => {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
});

describe('a registry', () => {
  it('gets the credentials, and the storage that it redirects to does not', async () => {
    const storage = await serve();
    const registry = await serve(({ url, headers }, response) => {
      if (!headers.authorization) return challenge(response, 'Basic realm="x"');
      return url.includes('/blobs/') && redirect(response, `http://${storage.host}${url}`);
    });
    expect(await read(registry)).toEqual({ digest: digestOf(MANIFEST), version: '4.20.1' });
    expect(registry.seen.at(-1).authorization).toBe(`Basic ${CREDENTIALS}`);
    expect(storage.seen.map(({ authorization }) => authorization)).toEqual([undefined]);
  });

  it('trades an identity token for access, in the body of a POST', async () => {
    let form;
    const registry = await serve((request, response) => {
      if (request.method === 'POST')
        return text(request).then((body) => {
          form = Object.fromEntries(new URLSearchParams(body));
          response.end('{"access_token":"granted"}');
        });
      const header = `Bearer realm="http://${registry.host}/token",service="r"`;
      return request.headers.authorization !== 'Bearer granted' && challenge(response, header);
    });
    expect(await read(registry, { credentials: { identityToken: 'a&b' } })).toHaveProperty('version', '4.20.1');
    const scope = 'repository:os/release:pull';
    expect(form).toEqual({ grant_type: 'refresh_token', refresh_token: 'a&b', client_id: 'mcfg', service: 'r', scope });
    expect(registry.seen.map(({ url }) => url).join()).not.toContain('refresh_token');
  });

  it('cannot pass its challenge on to another host', async () => {
    const other = await serve((_, response) => challenge(response, `Bearer realm="http://${other.host}/token"`));
    const registry = await serve(({ url }, response) => redirect(response, `http://${other.host}${url}`));
    await expect(read(registry)).rejects.toThrow('(401)');
    expect(other.seen).toEqual([{ url: '/v2/os/release/manifests/latest', authorization: undefined }]);
  });

  it('is asked for one manifest when a tag holds a digest that was read before', async () => {
    const [registry, found] = [await serve(), { digest: digestOf(MANIFEST), version: '1.0.0' }];
    expect(await read(registry, { known: new Map([[found.digest, found]]) })).toBe(found);
    expect(registry.seen).toHaveLength(1);
  });

  const index = JSON.stringify({ manifests: [{ digest: digestOf(MANIFEST), platform: { os: 'unknown' } }] });
  it.each([
    [
      'a blob that is not its digest',
      ({ url }, response) => url.includes('/blobs/') && response.end(`${CONFIG} `),
      'does not match the digest',
    ],
    [
      'a false digest header',
      (_, response) => void response.setHeader('docker-content-digest', digestOf('')),
      'does not match the digest',
    ],
    ['a body past the limit', (_, response) => response.end(Buffer.alloc(4 * 1024 * 1024 + 1)), 'more than 4 MiB'],
    ['endless redirects', ({ url }, response) => redirect(response, url), 'redirects more than 5 times'],
    [
      'a redirect to plain HTTP',
      (_, response) => redirect(response, 'http://storage.invalid/x'),
      'not reached over HTTPS',
    ],
    [
      'a token service on plain HTTP',
      (_, response) => challenge(response, 'Bearer realm="http://auth.invalid"'),
      'not reached over HTTPS',
    ],
    [
      'a host that may not be reached',
      (_, response) => redirect(response, 'https://storage.invalid/x'),
      'may not reach storage.invalid',
    ],
    ['a web page', (_, response) => response.end('<html>'), 'is not JSON'],
    ['an index of attestations', (_, response) => response.end(index), 'names no Linux image'],
    ['a path for a digest', (_, response) => response.end('{"config":{"digest":"../../x"}}'), 'names no configuration'],
  ])('is not believed with %s', async (_, handle, message) => {
    await expect(read(await serve(handle))).rejects.toThrow(message);
  });

  it('is not believed with another manifest than the one that was asked for', async () => {
    await expect(read(await serve(), { reference: digestOf('other') })).rejects.toThrow('does not match the digest');
  });

  it.each([() => undefined, (response) => response.write('{')])(
    'is left when the time is up, however far it got',
    async (begin) => {
      const stop = new AbortController();
      const registry = await serve((_, response) => {
        begin(response);
        return setTimeout(() => stop.abort(), 10);
      });
      await expect(read(registry, { signal: stop.signal })).rejects.toThrow(/aborted/);
    },
  );

  it('elsewhere cannot point to this machine', () => {
    expect(() => follow('http://127.1:8080/x', new URL('https://r.example'))).toThrow('which is this machine');
    expect(isLoopback(new URL('http://127.0.0.1.example'))).toBe(false);
  });
});

describe('an image', () => {
  const digest = digestOf('');

  it('has a host, and a tag or a digest', () => {
    expect(parseImage(`r.example:5000/a/b:1.0@${digest}`)).toEqual({
      repository: 'r.example:5000/a/b',
      reference: digest,
    });
    expect(parseImage('localhost:5000/a')).toEqual({ repository: 'localhost:5000/a', reference: 'latest' });
    for (const image of [
      'release:1',
      'os/release',
      'https://r.example/a',
      'r.example/a@sha256:1',
      'r.example/../a',
      'r.example/a:b?c',
    ])
      expect(() => parseImage(image), image).toThrow('not of the form');
  });

  it('is looked for where a node would look', () => {
    const conf = (blocked) => `[[registry]]
      location = "r.example/os"
      blocked = ${blocked}
      mirror = [{location = "d.example/m", pull-from-mirror = "digest-only"}, {location = "t.example", pull-from-mirror = "tag-only"}]`;
    expect(placesOf(parseImage(`r.example/os/release@${digest}`), conf(false))).toEqual([
      'd.example/m/release',
      'r.example/os/release',
    ]);
    expect(placesOf(parseImage('r.example/os/release:1'), conf(true))).toEqual(['t.example/release']);
    expect(placesOf(parseImage('r.example/osx:1'), conf(true))).toEqual(['r.example/osx']);
  });

  it('takes the most specific credentials, and none of another host or port', () => {
    const auths = { 'https://r.example/v1/': { username: 'a', password: 'b' }, 'r.example/os': { auth: CREDENTIALS } };
    const secret = { data: { '.dockerconfigjson': btoa(JSON.stringify({ auths })) } };
    const repositories = ['r.example/os/release', 'r.example/osx', 'r.example:5000/os', 'r.example.org/os'];
    expect(repositories.map((each) => credentialsFor(secret, each).basic)).toEqual([
      CREDENTIALS,
      btoa('a:b'),
      undefined,
      undefined,
    ]);
    expect(credentialsFor({ data: { '.dockerconfigjson': btoa('{') } }, 'r.example/os')).toEqual({});
  });

  it.each(['docker.io', 'registry-1.docker.io', 'https://index.docker.io/v1/'])('knows Docker Hub as %s', (key) => {
    const secret = {
      data: { '.dockerconfigjson': btoa(JSON.stringify({ auths: { [key]: { identitytoken: 't' } } })) },
    };
    expect(credentialsFor(secret, 'docker.io/os/release')).toEqual({ identityToken: 't' });
  });
});
