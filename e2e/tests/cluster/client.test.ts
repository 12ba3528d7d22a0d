import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createConnection } from 'node:net';
import { dirname, join } from 'node:path';
import yaml from 'js-yaml';
import { expect, it, onTestFinished, vi } from 'vitest';
import { connect } from '../../../shared/runtime/connection.js';
import { describeCluster, kubectl, useControlPlane } from '../support/cluster.js';

const WHO_AM_I = '/apis/authentication.k8s.io/v1/selfsubjectreviews';

describeCluster('the client, beside kubectl', () => {
  const plane = useControlPlane({ manifests: false });
  const folder = () => dirname(plane.kubeconfig);

  function kubeconfigWith(edit) {
    const config = yaml.load(readFileSync(plane.kubeconfig, 'utf8'));
    edit(config.users[0].user, config.clusters[0].cluster);
    writeFileSync(join(folder(), 'edited'), JSON.stringify(config));
    return join(folder(), 'edited');
  }

  async function ours(kubeconfig) {
    const client = connect({ kubeconfig });
    onTestFinished(() => client.close());
    return (await client.request('POST', WHO_AM_I, { body: {} })).status.userInfo;
  }

  async function kubectls(kubeconfig) {
    const { stdout } = await kubectl({ kubectl: plane.kubectl, kubeconfig }, ['auth', 'whoami', '-o', 'json'], {
      reject: true,
    });
    return JSON.parse(stdout).status.userInfo;
  }

  it('impersonates the same user, uid, groups and extras', async () => {
    const kubeconfig = kubeconfigWith((user) =>
      Object.assign(user, {
        as: 'ops',
        'as-uid': '7',
        'as-groups': ['a', 'b'],
        'as-user-extra': { 'x.example/why': ['test'] },
      }),
    );
    const user = await ours(kubeconfig);
    expect(user).toMatchObject({ username: 'ops', uid: '7', groups: ['a', 'b', 'system:authenticated'] });
    expect(user).toEqual(await kubectls(kubeconfig));
  });

  it('finds a credential plugin beside the kubeconfig, and tells it the same', async () => {
    const [plugin, apiVersion] = [join(folder(), 'bin', 'login'), 'client.authentication.k8s.io/v1'];
    const kubeconfig = kubeconfigWith((user) => {
      const answer = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token: user.token } });
      mkdirSync(dirname(plugin));
      writeFileSync(plugin, `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" > "$0.told"\necho '${answer}'\n`);
      chmodSync(plugin, 0o755);
      user.token = undefined;
      user.exec = { apiVersion, command: './bin/login', interactiveMode: 'Never', provideClusterInfo: true };
    });
    const told = () => JSON.parse(readFileSync(`${plugin}.told`, 'utf8'));
    const [user, toldByUs] = [await ours(kubeconfig), told()];
    expect(user).toEqual(await kubectls(kubeconfig));
    const { config: _, ...cluster } = told().spec.cluster;
    expect(toldByUs).toMatchObject({ ...told(), spec: { interactive: false, cluster } });
  });

  it('goes through HTTPS_PROXY', async () => {
    const asked = [];
    const proxy = createServer().on('connect', ({ url }, near) => {
      asked.push(url);
      const far = createConnection(Number(new URL(plane.server).port), '127.0.0.1');
      near.write('HTTP/1.1 200 OK\r\n\r\n');
      for (const socket of [near, far]) socket.on('error', () => undefined);
      near.pipe(far).pipe(near);
    });
    await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => void proxy.close());
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('HTTPS_PROXY', `http://127.0.0.1:${proxy.address().port}`);
    // Loopback is never proxied, so the server goes by a name that only the proxy knows.
    const kubeconfig = kubeconfigWith((_, cluster) =>
      Object.assign(cluster, { server: 'https://api.invalid:6443', 'tls-server-name': 'kubernetes' }),
    );
    expect(await ours(kubeconfig)).toHaveProperty('username');
    expect(asked).toEqual(['api.invalid:6443']);
  });
});
