import { readFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { packagePath } from '../../../shared/runtime/package.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { readManifests } from '../../simulator/control-plane/manifests.js';
import { eventsOf } from '../../simulator/history.js';
import { mcfgBin } from '../support/cli.js';
import { describeCluster, useSandbox } from '../support/cluster.js';
import { testDirectory } from '../support/processes.js';

const kubeadmNode = (name, labels = {}) => ({
  apiVersion: 'v1',
  kind: 'Node',
  metadata: { name, labels },
  status: { nodeInfo: { osImage: 'Debian GNU/Linux 12 (bookworm)' } },
});

describeCluster('docs/kubernetes.md', () => {
  const workers = ['a', 'b'];
  const sandbox = useSandbox({
    from: [
      // The controller's service makes these when it starts.
      ...readManifests('pools.yaml'),
      kubeadmNode('cp', { 'node-role.kubernetes.io/control-plane': '' }),
      ...workers.map((name) => kubeadmNode(name)),
    ],
  });

  it('works as written on Debian nodes that were never managed', { timeout: 400_000 }, async () => {
    const page = readFileSync(packagePath('docs', 'kubernetes.md'), 'utf8');
    const [install, change, takeBack] = [...page.matchAll(/```sh\n(.*?)```/gs)].map(([, text]) => text);
    expect((install + change).match(/^(docker|helm|kubectl|mcfg) /gm)).toHaveLength(5);
    const cwd = testDirectory();
    // The sandbox has mcfg already. The chart has a test of its own.
    const tools = `docker() { :; }; helm() { :; }; kubectl() { "$KUBECTL" --cache-dir=cache "$@"; }; mcfg() { "$NODE" "$MCFG" "$@"; }`;
    const env = { KUBECONFIG: sandbox.kubeconfig, KUBECTL: sandbox.kubectl, NODE: process.execPath, MCFG: mcfgBin };
    const run = async (...blocks) => {
      const { all, exitCode } = await execa('sh', ['-ec', [tools, ...blocks].join('\n')], {
        cwd,
        env,
        all: true,
        reject: false,
      });
      expect(exitCode, all.slice(-1500)).toBe(0);
      return all;
    };
    const onWorkers = () =>
      workers.map((name) => {
        const node = sandbox.node(name);
        return {
          sysctl: node.read('/etc/sysctl.d/90-inotify.conf'),
          argument: node.read('/proc/cmdline').includes('transparent_hugepage=madvise'),
          key: node.read('/home/debian/.ssh/authorized_keys')?.includes('Example0') ?? false,
          reboots: node.reboots,
        };
      });

    await run(install, change);
    const sysctl = 'fs.inotify.max_user_watches=524288\n';
    expect(onWorkers()).toEqual(Array(2).fill({ sysctl, argument: true, key: true, reboots: 1 }));
    const soaked = eventsOf(sandbox.history.events, 'pool').some(({ facts }) => facts.status.canary?.healthySince);
    expect(soaked).toBe(true);

    await run(takeBack);
    expect(onWorkers()).toEqual(Array(2).fill({ sysctl: undefined, argument: false, key: false, reboots: 2 }));
    expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
    expect([sandbox.node('cp').reboots, ...(await sandbox.judge())]).toEqual([0]);
  });

  it('refuses in the sandbox what Debian nodes would refuse', async () => {
    await sandbox.apply(machineConfig('60-realtime', { kernelType: 'realtime' }));
    expect(await sandbox.settle()).toMatchObject({
      converged: false,
      problems: [expect.stringMatching(/^a is (Degraded|Unreconcilable).*kernel/i)],
    });
    expect(sandbox.node('a').reboots).toBe(2);
  });
});
