import { findCondition, type Pod } from '../../../shared/api/kubernetes.js';
import { annotationOf, isDone, isHealthy } from '../../../shared/api/node-state.js';
import type { KindCluster } from '../cluster.js';
import { rebootingConfig, restartPolicy, webBudget, webDeployment, workerConfig } from '../objects.js';
import { blockedWorker, expectSame, type KindScenario } from './scenario.js';

const BAD_DROP_IN = '99-broken.conf';
const HEALTH_TIMEOUT = '90s';

function replaceKubeletWith(command: string): object {
  const dropins = [{ name: BAD_DROP_IN, contents: `[Service]\nExecStart=\nExecStart=${command}\n` }];
  return workerConfig('70-broken', { systemd: { units: [{ name: 'kubelet.service', dropins }] } });
}

async function webPods(cluster: KindCluster): Promise<string[]> {
  return (await cluster.list<Pod>('pods', '--selector=app=web')).map(({ metadata }) => metadata.name);
}

export const rebootWithDrain: KindScenario = {
  id: 'reboot',
  name: 'a reboot, after a drain under a disruption budget',
  async run(cluster) {
    await cluster.apply(webDeployment(cluster.image), webBudget(2));
    await cluster.kubectl('rollout', 'status', 'deployment/web', '--timeout=10m');
    const [previous, pods, reboots] = [await cluster.updated(), await webPods(cluster), await cluster.rebootCounter()];

    await cluster.apply(rebootingConfig('one'));
    const { metadata, spec } = await blockedWorker(cluster);
    expectSame('the blocked node is cordoned', spec?.unschedulable, true);
    expectSame('pods while the budget allows no eviction', await webPods(cluster), pods);
    expectSame('the blocked node has the file', await cluster.shell(metadata.name, 'ls /etc/acme'), 'site.conf');

    await cluster.apply(webBudget(1));
    await cluster.updated(previous);
    const neverEvicted = (await webPods(cluster)).filter((pod) => pods.includes(pod));
    expectSame('pods that were never evicted', neverEvicted, []);
    expectSame('the file', await cluster.onWorkers('cat /etc/acme/reboot.conf'), ['one', 'one']);
    expectSame('reboots', await reboots(), [1, 1]);
    return 'the budget held the drain until it was relaxed; then each worker was drained and rebooted once';
  },
};

export const guardReverts: KindScenario = {
  id: 'guard',
  name: "a drop-in that stops the kubelet, undone by the host's guard",
  async run(cluster) {
    const [good, reboots] = [await cluster.updated(), await cluster.rebootCounter()];
    await cluster.patch('mcp/worker', { rollout: { steps: [1], healthTimeout: HEALTH_TIMEOUT, onFailure: 'Revert' } });
    await cluster.apply(replaceKubeletWith('/bin/false'));

    const halt = await cluster.until('the pool halts', async () => (await cluster.pool()).status?.halt);
    await cluster.until('the canary is back in service', async () => {
      const nodes = await cluster.workerNodes();
      return nodes.every((node) => annotationOf(node, 'currentConfig') === good && isDone(node) && isHealthy(node));
    });
    expectSame('copies of the drop-in', await cluster.onWorkers(`find /etc -name ${BAD_DROP_IN}`), ['', '']);
    const intoItAndBack = cluster.workers.map((name) => (name === halt.node ? 2 : 0));
    expectSame('reboots', await reboots(), intoItAndBack);

    await cluster.kubectl('delete', 'mc/70-broken');
    expectSame('the config once the mistake is deleted', await cluster.updated(halt.config), good);
    await cluster.patch('mcp/worker', { rollout: null });
    expectSame('reboots in all', await reboots(), intoItAndBack);
    return `the canary rebooted into it and, with no kubelet, back out; the other worker was untouched (${halt.check})`;
  },
};

export const restartBreaksKubelet: KindScenario = {
  id: 'silent-kubelet',
  name: 'a restart that silences the kubelet, with no reboot to show it',
  async run(cluster) {
    const good = await cluster.updated();
    const started = (): Promise<string[]> => cluster.onWorkers('systemctl show kubelet --property=InvocationID');
    const before = await started();
    await cluster.apply(restartPolicy('kubelet.service'));
    await cluster.patch('mcp/worker', { rollout: { healthTimeout: HEALTH_TIMEOUT, onFailure: 'Revert' } });
    // systemd sees a healthy service, and the Node reads Ready until its grace period is over.
    await cluster.apply(replaceKubeletWith('/bin/sleep infinity'));

    await cluster.until('the pool is Degraded, or done', async () => {
      const pool = await cluster.pool();
      const hasFinished = pool.status?.configuration?.name !== good;
      return hasFinished || findCondition(pool, 'Degraded')?.status === 'True';
    });
    const touched = (await started()).filter((invocation) => !before.includes(invocation));
    expectSame('kubelets that were restarted', touched.length, 1);

    await cluster.kubectl('delete', 'mc/70-broken');
    await cluster.until('the workers are back', async () => (await cluster.updated()) === good);
    await cluster.patch('mcp/worker', { rollout: null });
    expectSame('running kubelets', await cluster.onWorkers('pgrep --count --exact kubelet'), ['1', '1']);
    return 'the rollout stopped at the first worker, whose kubelet runs again';
  },
};
