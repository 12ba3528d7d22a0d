import type { Node } from '../../../shared/api/kubernetes.js';
import { NAMESPACE } from '../../../shared/api/names.js';
import { annotationOf, isDegraded } from '../../../shared/api/node-state.js';
import type { KindCluster } from '../cluster.js';
import { restartPolicy, workerConfig } from '../objects.js';
import { expectSame, type KindScenario } from './scenario.js';

const DROP_IN = '/etc/systemd/system/greeter.service.d/10-greeting.conf';
const UNIT = `[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/sh -c 'echo $$GREETING >> /run/greetings'
[Install]
WantedBy=multi-user.target
`;

function greeter(greeting: string): object {
  const dropins = [{ name: '10-greeting.conf', contents: `[Service]\nEnvironment=GREETING=${greeting}\n` }];
  return workerConfig('50-greeter', {
    systemd: { units: [{ name: 'greeter.service', enabled: true, contents: UNIT, dropins }] },
  });
}

async function daemonMetrics(cluster: KindCluster, node: string): Promise<string> {
  const [pod] = await cluster.list(
    'pods',
    `--namespace=${NAMESPACE}`,
    '--selector=k8s-app=machine-config-daemon',
    `--field-selector=spec.nodeName=${node}`,
  );
  return cluster.kubectl('get', '--raw', `/api/v1/namespaces/${NAMESPACE}/pods/${pod?.metadata.name}/proxy/metrics`);
}

export const restartByPolicy: KindScenario = {
  id: 'restart',
  name: 'a unit and its drop-in, restarted by policy',
  async run(cluster) {
    const reboots = await cluster.rebootCounter();
    await cluster.apply(restartPolicy('greeter.service'));
    for (const greeting of ['hello', 'welcome']) {
      const previous = await cluster.updated();
      await cluster.apply(greeter(greeting));
      await cluster.updated(previous);
    }
    expectSame('what the unit wrote', await cluster.onWorkers('xargs < /run/greetings'), [
      'hello welcome',
      'hello welcome',
    ]);
    expectSame('its state', await cluster.onWorkers('systemctl is-enabled greeter.service'), ['enabled', 'enabled']);
    expectSame('reboots', await reboots(), [0, 0]);
    return 'systemd ran the unit once for each drop-in; no reboot';
  },
};

export const driftAndRepair: KindScenario = {
  id: 'drift',
  needs: ['restart'],
  name: 'drift, found and repaired',
  async run(cluster) {
    const [name] = cluster.workers;
    const reboots = await cluster.rebootCounter();
    const original = await cluster.shell(name, `cat ${DROP_IN}`);
    await cluster.shell(name, `echo Nice=5 >> ${DROP_IN}`);
    await cluster.until('the edit is reported', async () => {
      const node = await cluster.get<Node>('node', name);
      return isDegraded(node) && annotationOf(node, 'reason').includes(DROP_IN);
    });
    await cluster.until('the drift shows in the metrics', async () => {
      return /^mcd_config_drift [1-9]/m.test(await daemonMetrics(cluster, name));
    });
    await cluster.mcfg('repair', `node/${name}`, '--confirm');
    await cluster.updated();
    expectSame('the drop-in', await cluster.shell(name, `cat ${DROP_IN}`), original);
    expectSame('reboots', await reboots(), [0, 0]);
    return 'a hand edit made the node Degraded; mcfg repair put it back; no reboot';
  },
};
