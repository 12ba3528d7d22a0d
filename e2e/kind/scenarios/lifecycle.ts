import type { Node } from '../../../shared/api/kubernetes.js';
import { NAMESPACE } from '../../../shared/api/names.js';
import { rebootingConfig, webBudget } from '../objects.js';
import { blockedWorker, expectSame, type KindScenario } from './scenario.js';

const DAEMON_SET = 'daemonset/machine-config-daemon';

export const daemonSetUpdate: KindScenario = {
  id: 'daemon-update',
  needs: ['reboot'],
  name: 'an update of the DaemonSet in mid-rollout',
  async run(cluster) {
    const daemons = (): Promise<string> =>
      cluster.kubectl('get', 'pods', '-A', '-l', 'k8s-app=machine-config-daemon', '-o', 'name');
    const [previous, before, reboots] = [await cluster.updated(), await daemons(), await cluster.rebootCounter()];
    // The budget holds the rollout in the middle for as long as the daemons take to be replaced.
    await cluster.apply(webBudget(2), rebootingConfig('two'));
    await blockedWorker(cluster);
    await cluster.kubectl('rollout', 'restart', DAEMON_SET, `--namespace=${NAMESPACE}`);
    await cluster.rolledOut(DAEMON_SET);
    const survivors = (await daemons()).split('\n').filter((pod) => before.includes(pod));
    expectSame('daemons that were not replaced', survivors, []);

    await cluster.apply(webBudget(1));
    await cluster.updated(previous);
    expectSame('the file', await cluster.onWorkers('cat /etc/acme/reboot.conf'), ['two', 'two']);
    expectSame('reboots', await reboots(), [1, 1]);
    return 'the new daemons finished the rollout; each worker rebooted once';
  },
};

export const uninstall: KindScenario = {
  id: 'uninstall',
  needs: ['restart', 'reboot'],
  name: 'the uninstall, in the middle of a drain',
  async run(cluster) {
    await cluster.kubectl('rollout', 'status', 'deployment/web', '--timeout=10m');
    await cluster.apply(webBudget(2), rebootingConfig('three'));
    await blockedWorker(cluster);
    const files = (): Promise<string[]> =>
      cluster.onWorkers('find /etc/acme /etc/systemd/system -type f -exec md5sum {} + | sort');
    const [before, reboots] = [await files(), await cluster.rebootCounter()];

    await cluster.mcfg('uninstall', '--confirm');
    await cluster.until('the namespace is gone', async () => {
      return (await cluster.kubectl('get', 'namespace', NAMESPACE, '--ignore-not-found')) === '';
    });
    const held = (await cluster.list<Node>('nodes', ...cluster.workers)).filter(
      ({ spec }) => spec?.unschedulable || spec?.taints,
    );
    expectSame(
      'workers left cordoned or tainted',
      held.map(({ metadata }) => metadata.name),
      [],
    );
    const configs = (await cluster.list('mc', '--selector=machineconfiguration.openshift.io/role')).map(
      ({ metadata }) => metadata.name,
    );
    expectSame("the users' configs", configs, ['00-site', '50-greeter', '60-reboot']);
    expectSame('the files', await files(), before);
    expectSame('reboots', await reboots(), [0, 0]);
    return "the namespace is gone, the nodes take pods, and their files and the users' configs are as they were";
  },
};
