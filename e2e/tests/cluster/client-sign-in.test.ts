import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import yaml from 'js-yaml';
import { expect, it, onTestFinished } from 'vitest';
import { Nodes } from '../../../shared/api/resources.js';
import { connect } from '../../../shared/runtime/connection.js';
import { mcfg, mcfgBin } from '../support/cli.js';
import { describeCluster, eventually, useControlPlane } from '../support/cluster.js';
import { testDirectory } from '../support/processes.js';

const apiVersion = 'client.authentication.k8s.io/v1';
const NOWHERE = 'https://127.0.0.1:1';

describeCluster('reaching the API server', () => {
  const plane = useControlPlane();

  function kubeconfigWith(edit) {
    const config = yaml.load(readFileSync(plane.kubeconfig, 'utf8'));
    edit(config.users[0], config.clusters[0].cluster);
    const file = join(testDirectory(), 'kubeconfig');
    writeFileSync(file, JSON.stringify(config));
    return file;
  }

  const answer = (status) => `echo '${JSON.stringify({ apiVersion, kind: 'ExecCredential', status })}'`;

  function withPlugin(script, exec = {}) {
    const kubeconfig = kubeconfigWith((entry) => {
      entry.user = { exec: { apiVersion, command: './login', interactiveMode: 'IfAvailable', ...exec } };
    });
    const plugin = join(dirname(kubeconfig), 'login');
    writeFileSync(plugin, `#!/bin/sh\necho run >> "$0.runs"\n${script}\n`, { mode: 0o755 });
    return { kubeconfig, runs: () => readFileSync(`${plugin}.runs`, 'utf8').split('run').length - 1 };
  }

  it.each([['status'], ['wait', 'mcp/none'], ['rollout', 'history', 'mcp/none'], ['uninstall']])(
    'runs a credential plugin once for %s, shows its prompt, and gives it no input that is not a terminal',
    async (...command) => {
      const { kubeconfig, runs } = withPlugin(`echo 'Code: 1234' >&2; cat; ${answer({ token: plane.adminToken })}`);
      const { stderr } = await mcfg([...command, '--kubeconfig', kubeconfig], { input: 'not for the plugin' });
      expect(stderr).toContain('Code: 1234');
      expect(stderr).not.toMatch(/plugin|credentials/);
      expect(runs()).toBe(1);
    },
  );

  it('lets the plugin read from a terminal', async () => {
    const { kubeconfig } = withPlugin(`read code; [ "$code" = 1234 ] && ${answer({ token: plane.adminToken })}`);
    const env = { NODE: process.execPath, MCFG: mcfgBin, KUBECONFIG: kubeconfig };
    const { stdout } = await execa('script', ['-qec', '"$NODE" "$MCFG" uninstall', '/dev/null'], {
      env,
      input: '1234\n',
    });
    expect(stdout).toContain('dry run');
  });

  it.each([
    ['', { command: 'no-such-login', installHint: 'Get it from IT.' }, /no-such-login was not found.*Get it from IT/s],
    ['exit 3', {}, /failed with exit code 3/],
    ['echo hunter2', {}, /did not print an ExecCredential/],
    ['', { interactiveMode: 'Always' }, /needs a terminal/],
  ])('says why a plugin gave no credential: %s %j', async (script, exec, message) => {
    const { exitCode, stderr } = await mcfg([
      'wait',
      'mcp/worker',
      '--kubeconfig',
      withPlugin(script, exec).kubeconfig,
    ]);
    expect({ exitCode, stderr }).toEqual({ exitCode: 2, stderr: expect.stringMatching(message) });
    expect(stderr).not.toContain('hunter2');
  });

  it.each([
    ['has expired', () => ({ token: plane.adminToken, expirationTimestamp: '2020-01-01T00:00:00Z' })],
    ['is refused', () => ({ token: 'revoked' })],
  ])('runs the plugin once more when its credential %s', async (_, first) => {
    const script = `[ -e "$0.seen" ] && ${answer({ token: plane.adminToken })} && exit; touch "$0.seen"; ${answer(first())}`;
    const { kubeconfig, runs } = withPlugin(script);
    const client = connect({ kubeconfig });
    onTestFinished(() => client.close());
    const five = () => Array.from({ length: 5 }, () => client.list(Nodes));
    await Promise.allSettled(five());
    await Promise.all(five());
    expect(runs()).toBe(2);
  });

  it.each([
    ['the Service is down', '/etc/kubernetes/kubelet.conf', () => [plane.server, NOWHERE]],
    ['the Service is down, on k3s', '/var/lib/rancher/k3s/agent/kubelet.kubeconfig', () => [plane.server, NOWHERE]],
    ["the kubelet's address is down", '/var/lib/kubelet/kubeconfig', () => [NOWHERE, plane.server]],
    ["the kubelet's kubeconfig is broken", '/etc/kubernetes/kubelet.conf', () => ['[', plane.server]],
  ])('is done by a daemon while %s', async (_, path, addresses) => {
    const [kubelets, service] = addresses();
    const root = testDirectory();
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), `clusters:\n- cluster:\n    server: ${kubelets}\n`);
    // The kubeconfig stands in for the files that a pod has under /var/run/secrets.
    const KUBECONFIG = kubeconfigWith((_, cluster) => Object.assign(cluster, { server: service }));
    const flags = ['--root', root, '--node-name=none', '--metrics-address=127.0.0.1', '--metrics-port=0'];
    const daemon = mcfg(['daemon', ...flags], { env: { KUBECONFIG, KUBERNETES_SERVICE_HOST: '127.0.0.1' } });
    onTestFinished(() => void daemon.kill('SIGKILL'));
    const { value: line } = await daemon.iterable({ from: 'stderr' }).next();
    const ready = `http://127.0.0.1:${JSON.parse(line).metricsPort}/readyz`;
    await eventually(async () => expect((await fetch(ready)).status).toBe(200), 30_000);
  });
});
