import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { get as plainGet } from 'node:http';
import { connect as connectTcp } from 'node:net';
import { dirname, join } from 'node:path';
import { connect as connectTls } from 'node:tls';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { poolToken } from '../../../controller/server/credentials.js';
import { writeCredentials } from '../../../controller/server/testing/credentials.js';
import { startUserData } from '../../../controller/user-data/user-data.js';
import { GROUP } from '../../../shared/api/names.js';
import { MachineConfigs, Pools, Secrets } from '../../../shared/api/resources.js';
import { decodeContents } from '../../../shared/ignition/data-url.js';
import { parseIgnition } from '../../../shared/ignition/parse.js';
import { Informer } from '../../../shared/runtime/informer.js';
import { createLogger } from '../../../shared/runtime/log.js';
import { mcfg } from '../support/cli.js';
import { describeCluster, eventually, useControlPlane } from '../support/cluster.js';
import {
  clientAs,
  fetchFrom,
  installServerOverlay,
  USER_DATA_NAMESPACE as namespace,
  scratchIn,
  startConfigServer,
} from '../support/config-server.js';

const SECRET_TEXT = 'only-for-nodes';

function textAt(body: string, path: string) {
  return decodeContents(JSON.parse(body).storage.files.find((file) => file.path === path).contents).toString();
}

describeCluster('serving new nodes', () => {
  const plane = useControlPlane();
  let client;
  let server;

  async function createPool(name, config?) {
    const configuration = config && { name: `rendered-${name}-1` };
    if (config) {
      const spec = { config: { ignition: { version: '3.5.0' }, ...config } };
      await plane.admin.create(MachineConfigs, { metadata: configuration, spec });
    }
    // The target is one that no node has proven.
    const pool = await plane.admin.create(Pools, { metadata: { name }, spec: { configuration: { name: 'untried' } } });
    const status = { newNodeConfig: configuration?.name };
    return plane.admin.replace(Pools, { ...pool, status }, { subresource: 'status' });
  }

  async function anotherServer(overrides = {}, through = client) {
    const started = await startConfigServer(through, scratchIn(plane), overrides);
    onTestFinished(() => started.stop());
    return started;
  }

  beforeAll(async () => {
    await installServerOverlay(plane);
    await createPool('worker', {
      storage: { files: [{ path: '/etc/a', contents: { source: `data:,${SECRET_TEXT}` } }] },
    });
    await createPool('master', { storage: { luks: [{ name: 'data', device: '/dev/sdb' }] } });
    await createPool('fresh');
    client = await clientAs(plane, 'machine-config-server');
    server = await startConfigServer(client, scratchIn(plane));
    await eventually(async () => expect((await server.get('/config/worker')).status).toBe(200));
  });

  afterAll(async () => {
    await server?.stop();
    client?.close();
  });

  describe('the server', () => {
    it.each(['2.2.0', '3.0.0', '3.1.0', '3.2.0', '3.3.0', '3.4.0', '3.5.0'])(
      'serves valid spec %s',
      async (version) => {
        const { status, headers, body } = await server.get('/config/worker', { version });
        expect([status, headers['content-type'], Number(headers['content-length'])]).toEqual([
          200,
          'application/json',
          body.length,
        ]);
        expect(parseIgnition(JSON.parse(body))).toMatchObject({ config: { version }, diagnostics: [] });
        expect(textAt(body, '/etc/a')).toBe(SECRET_TEXT);
        expect(JSON.parse(textAt(body, '/etc/machine-config-daemon/node-annotations.json'))).toEqual({
          [`${GROUP}/currentConfig`]: 'rendered-worker-1',
          [`${GROUP}/desiredConfig`]: 'rendered-worker-1',
          [`${GROUP}/firstPivotConfig`]: 'rendered-worker-1',
          [`${GROUP}/state`]: 'Done',
        });
      },
    );

    it.each([
      [401, 'no token', '/config/worker', { token: '' }],
      [401, 'a wrong token', '/config/worker', { token: 'wrong' }],
      [401, 'an unknown pool without a token', '/config/nope', { token: '' }],
      [404, 'an unknown pool', '/config/nope', {}],
      [404, 'another path', '/config/', {}],
      [405, 'another method', '/config/worker', { method: 'POST' }],
      [400, 'a version that it lacks', '/config/worker', { version: '4.0.0' }],
      [500, 'a config that the version cannot hold', '/config/master', { version: '3.1.0' }],
      [503, 'a pool that has nothing for new nodes yet', '/config/fresh', {}],
      [200, 'a probe', '/healthz', { token: '' }],
      [200, 'HEAD', '/config/worker', { method: 'HEAD' }],
    ])('answers %i, with no body, to %s', async (status, _, path, options) => {
      expect(await server.get(path, options)).toMatchObject({ status, body: '' });
    });

    it("takes a pool's own token for that pool alone", async () => {
      const token = poolToken(server.token, 'worker');
      expect((await server.get('/config/worker', { token })).status).toBe(200);
      expect((await server.get('/config/master', { token })).status).toBe(401);
    });

    it('logs why it refused, and never a token or a file', async () => {
      await server.get(`/config/worker?token=${server.token}`);
      await server.get('/config/master', { version: '3.1.0' });
      expect(server.logged.join('')).toMatch(/cannot hold luks/);
      expect(server.logged.join('')).not.toMatch(new RegExp(`${server.token}|${SECRET_TEXT}`));
    });

    it('does not speak plain HTTP', async () => {
      const [error] = await once(plainGet({ host: '127.0.0.1', port: server.port, path: '/healthz' }), 'error');
      expect(error.code).toBe('ECONNRESET');
    });

    it('limits the rate, with a status that Ignition retries, and strangers do not use up the share of nodes', async () => {
      const limited = await anotherServer({ requestsPerSecond: 0.25 });
      const untilRefused = (options, status) =>
        eventually(async () =>
          expect(await limited.get('/config/worker', options)).toMatchObject({
            status,
            headers: { 'retry-after': '1' },
          }),
        );
      await untilRefused({ token: 'wrong' }, 429);
      expect((await limited.get('/config/worker')).status).toBe(200);
      await untilRefused({}, 429);
      await untilRefused({ headers: { 'user-agent': 'Ignition/2.14.0' } }, 503);
    });

    it('hangs up on a client that stalls, before or after the handshake', async () => {
      const { port, cert } = await anotherServer({ timeoutMs: 1500 });
      const silent = connectTcp(port, '127.0.0.1');
      const slow = connectTls({ port, host: '127.0.0.1', ca: cert });
      slow.write('GET /healthz HTTP/1.1\r\n');
      const dribble = setInterval(() => slow.write('X-More: 1\r\n'), 100);
      onTestFinished(() => clearInterval(dribble));
      for (const socket of [silent, slow]) socket.on('error', () => undefined).resume();
      await eventually(() => expect([silent.destroyed, slow.destroyed]).toEqual([true, true]));
    });

    it.each([
      ['another address', () => '127.0.0.2'],
      ['its own address, as behind a load balancer', () => '127.0.0.1'],
      ['many addresses', (index) => `127.0.1.${index + 1}`],
    ])('answers a machine while idle connections from %s fill it, and says so', async (_, addressOf) => {
      const { port, get, logged } = await anotherServer({ maxConnections: 8 });
      const idle = [];
      for (let index = 0; index < 20; index++) {
        const socket = connectTcp({ host: '127.0.0.1', port, localAddress: addressOf(index) });
        idle.push(socket.on('error', () => undefined).resume());
        await once(socket, 'connect');
      }
      expect((await get('/config/worker')).status).toBe(200);
      await eventually(() => expect(idle.filter(({ destroyed }) => !destroyed)).toHaveLength(7));
      expect(logged.filter((line) => line.includes('too many connections'))).toHaveLength(1);
      for (const socket of idle) socket.destroy();
    });

    it('reads a large config once for all the machines that ask at once', async () => {
      const text = 'x'.repeat(300_000);
      await createPool('large', { storage: { files: [{ path: '/etc/a', contents: { source: `data:,${text}` } }] } });
      const reads = vi.spyOn(client, 'get');
      const answers = await Promise.all(Array.from({ length: 10 }, () => server.get('/config/large')));
      expect(answers.map(({ body }) => textAt(body, '/etc/a') === text)).toEqual(Array(10).fill(true));
      expect(reads.mock.calls.filter(([kind]) => kind === MachineConfigs)).toHaveLength(1);
      reads.mockRestore();
    });

    it('takes up a new certificate and token, and keeps them when the files turn bad', async () => {
      const rotating = await anotherServer();
      const renewed = writeCredentials(dirname(rotating.certFile));
      const statusWith = async (token) =>
        (
          await fetchFrom(rotating.port, renewed.cert, '/config/worker', {
            headers: { authorization: `Bearer ${token}` },
          })
        ).status;
      await eventually(async () => expect(await statusWith(renewed.token)).toBe(200));
      expect(await statusWith(rotating.token)).toBe(401);
      writeFileSync(renewed.tokenFile, '');
      await eventually(async () => {
        await statusWith(renewed.token);
        expect(rotating.logged.join('')).toContain('keeping the credentials read earlier');
      });
      expect(await statusWith(renewed.token)).toBe(200);
    });

    it("adds the kubelet's kubeconfig when it has a bootstrap token", async () => {
      const bootstrapDirectory = scratchIn(plane);
      writeFileSync(join(bootstrapDirectory, 'token'), 'abc.def\n');
      writeFileSync(join(bootstrapDirectory, 'ca.crt'), 'PEM');
      const joining = await anotherServer({ bootstrapDirectory, apiServerUrl: 'https://api.example:6443' });
      expect(
        JSON.parse(textAt((await joining.get('/config/worker')).body, '/etc/kubernetes/kubeconfig')),
      ).toMatchObject({
        clusters: [
          { name: 'local', cluster: { server: 'https://api.example:6443', 'certificate-authority-data': btoa('PEM') } },
        ],
        users: [{ name: 'kubelet', user: { token: 'abc.def' } }],
        'current-context': 'kubelet',
      });
    });

    it('has Ignition try again while the API server is away', async () => {
      const cutOff = await clientAs(plane, 'machine-config-server');
      cutOff.close();
      expect((await (await anotherServer({}, cutOff)).get('/config/worker')).status).toBe(503);
    });

    it('may only get what it serves', async () => {
      await expect(client.list(MachineConfigs)).rejects.toMatchObject({ status: 403 });
      await expect(client.patch(Pools, 'worker', { spec: { paused: true } })).rejects.toMatchObject({ status: 403 });
    });
  });

  describe('mcfg server', () => {
    const run = ({ certFile, keyFile, tokenFile }, port = 0) =>
      mcfg([
        'server',
        '--kubeconfig',
        plane.kubeconfig,
        '--address=127.0.0.1',
        `--port=${port}`,
        '--tls-cert',
        certFile,
        '--tls-key',
        keyFile,
        '--token-file',
        tokenFile,
      ]);

    it('serves until SIGTERM, and then exits 0', async () => {
      const child = run(server);
      onTestFinished(() => void child.kill('SIGKILL'));
      const [line] = await once(child.stderr, 'data');
      const headers = { authorization: `Bearer ${server.token}` };
      const { body } = await fetchFrom(JSON.parse(line).port, server.cert, '/config/worker', { headers });
      expect(JSON.parse(body).ignition.version).toBe('2.2.0');
      child.kill('SIGTERM');
      expect((await child).exitCode).toBe(0);
    });

    it('refuses to start, and says why, with a weak token, the wrong key or a port in use', async () => {
      const other = writeCredentials(scratchIn(plane));
      writeFileSync(other.tokenFile, 'short\n');
      const results = await Promise.all([
        run(other),
        run({ ...server, keyFile: other.keyFile }),
        run(server, server.port),
      ]);
      expect(results.map(({ exitCode, stderr }) => [exitCode, stderr])).toEqual([
        [2, expect.stringContaining('at least 16')],
        [2, expect.stringContaining('not a PEM certificate and its key')],
        [2, expect.stringContaining(`cannot listen on port ${server.port}`)],
      ]);
    });
  });

  describe('the pointer Secrets', () => {
    const stop = new AbortController();
    const read = (name) => plane.admin.get(Secrets, name, { namespace });
    const pointerOf = async (pool) => JSON.parse(atob((await read(`${pool}-user-data-managed`)).data.userData));
    let controller;
    let access;
    let running;
    let others;

    beforeAll(async () => {
      const ownerReferences = [{ apiVersion: 'v1', kind: 'Namespace', name: namespace, uid: 'u', controller: true }];
      others = await Promise.all(
        [
          { name: 'worker-user-data' },
          { name: 'fresh-user-data-managed', ownerReferences },
          { name: 'gone-user-data-managed' },
        ].map((metadata) =>
          plane.admin.create(Secrets, { metadata: { ...metadata, namespace }, data: { userData: btoa('theirs') } }),
        ),
      );
      access = writeCredentials(scratchIn(plane));
      writeFileSync(access.certFile, access.key + access.cert);
      controller = await clientAs(plane, 'machine-config-controller');
      const shared = { signal: stop.signal, log: createLogger({ level: 'silent' }) };
      const pools = new Informer(controller, Pools, shared);
      const options = {
        serverUrl: 'https://api-int.example:22623/',
        caFile: access.certFile,
        tokenFile: access.tokenFile,
      };
      running = startUserData({ ...shared, ...options, client: controller, pools, namespace });
      await eventually(() => Promise.all(['worker', 'master'].map(pointerOf)));
    });

    afterAll(async () => {
      stop.abort();
      await running;
      controller?.close();
    });

    it("hold a spec 3.2 pointer with the CA, never its key, and the pool's token, and are owned by the pool", async () => {
      const { ignition } = await pointerOf('worker');
      const httpHeaders = [{ name: 'Authorization', value: `Bearer ${poolToken(access.token, 'worker')}` }];
      expect(ignition).toMatchObject({
        version: '3.2.0',
        config: { merge: [{ source: 'https://api-int.example:22623/config/worker', httpHeaders }] },
      });
      expect(decodeContents(ignition.security.tls.certificateAuthorities[0]).toString()).toBe(access.cert);
      const { uid } = (await plane.admin.get(Pools, 'worker')).metadata;
      expect(await read('worker-user-data-managed')).toMatchObject({
        type: 'Opaque',
        metadata: { ownerReferences: [{ kind: 'MachineConfigPool', name: 'worker', uid }] },
        data: { disableTemplating: btoa('true\n') },
      });
    });

    it('are made for a new pool, and put back after an edit or a deletion', async () => {
      await createPool('infra');
      const pointer = await eventually(() => pointerOf('infra'));
      await plane.admin.patch(Secrets, 'infra-user-data-managed', { data: { userData: btoa('{}') } }, { namespace });
      await eventually(async () => expect(await pointerOf('infra')).toEqual(pointer));
      await plane.admin.delete(Secrets, 'infra-user-data-managed', { namespace });
      await eventually(async () => expect(await pointerOf('infra')).toEqual(pointer));
    });

    it('follow a rotated token', async () => {
      const token = 'a-new-token-that-is-long-enough';
      writeFileSync(access.tokenFile, `${token}\n${access.token}\n`);
      await eventually(async () =>
        expect(JSON.stringify(await pointerOf('master'))).toContain(poolToken(token, 'master')),
      );
    });

    it('leave every other Secret alone', async () => {
      expect(await Promise.all(others.map(({ metadata }) => read(metadata.name)))).toEqual(others);
    });

    it('are the only Secrets that the controller may write, in the only namespace that it may read', async () => {
      const refused = { status: 403 };
      await expect(controller.replace(Secrets, { ...others[0], data: {} })).rejects.toMatchObject(refused);
      await expect(controller.delete(Secrets, 'worker-user-data-managed', { namespace })).rejects.toMatchObject(
        refused,
      );
      await expect(controller.list(Secrets, { namespace: 'default' })).rejects.toMatchObject(refused);
    });
  });
});
