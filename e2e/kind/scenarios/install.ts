import { NodeAnnotation } from '../../../shared/api/names.js';
import type { KindCluster } from '../cluster.js';
import { file, workerConfig } from '../objects.js';
import { expectSame, type KindScenario } from './scenario.js';

const OLD_NAME = 'rendered-worker-00000000000000000000000000000002';
const UNIT = '[Service]\nType=oneshot\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n';

// Spec 2 allows the repeated path, and spec 3 does not.
const SPEC_2 = {
  storage: {
    files: ['first\n', 'last\n'].map((text) => ({ filesystem: 'root', ...file('/etc/acme/site.conf', text) })),
  },
  systemd: { units: [{ name: 'site.service', enabled: true, contents: UNIT }] },
};

/** Every entry of /etc but the daemon's own records, with what would show a rewrite. */
const LIST_ETC = "find /etc -path /etc/machine-config-daemon -prune -o ! -type d -printf '%p %i %C@\\n' | sort";

/** Leaves the workers as upstream would have, on a spec 2 rendered config. */
async function seedSpec2(cluster: KindCluster): Promise<void> {
  const source = workerConfig('00-site', SPEC_2, '2.2.0');
  const rendered = { ...source, metadata: { name: OLD_NAME } };
  await cluster.kubectl('apply', '--filename', `${cluster.overlay}/../image/manifests/crds`);
  await cluster.kubectl('wait', '--for=condition=Established', 'crd', '--all');
  await cluster.apply(source, rendered);
  for (const node of cluster.workers) {
    await cluster.shell(node, 'mkdir /etc/acme /etc/machine-config-daemon; echo last > /etc/acme/site.conf');
    await cluster.shell(node, 'cat > /etc/systemd/system/site.service; systemctl enable site.service', UNIT);
    await cluster.shell(node, 'cat > /etc/machine-config-daemon/currentconfig', JSON.stringify(rendered));
  }
  const { currentConfig, desiredConfig, state } = NodeAnnotation;
  const annotations = [`${currentConfig}=${OLD_NAME}`, `${desiredConfig}=${OLD_NAME}`, `${state}=Done`];
  await cluster.kubectl('annotate', 'node', ...cluster.workers, ...annotations);
}

export const install: KindScenario = {
  id: 'install',
  name: 'install, and the move from spec 2 to spec 3',
  async run(cluster) {
    await seedSpec2(cluster);
    const nodes = [cluster.controlPlane, ...cluster.workers];
    const listEtc = (): Promise<string[]> => Promise.all(nodes.map((node) => cluster.shell(node, LIST_ETC)));
    const sourceVersion = async (): Promise<unknown> => (await cluster.get('mc/00-site')).metadata.resourceVersion;
    const [etc, version, reboots] = [await listEtc(), await sourceVersion(), await cluster.rebootCounter()];

    await cluster.kubectl('apply', '--kustomize', cluster.overlay);
    const target = await cluster.updated(OLD_NAME);
    await cluster.until('the node that was never managed has joined', async () => {
      return (await cluster.pool('master')).status?.readyMachineCount === 1;
    });

    const specVersion = await cluster.kubectl('get', 'mc', target, '--output=jsonpath={.spec.config.ignition.version}');
    expectSame('the spec version', specVersion, '3.5.0');
    const before = new Set(etc.flatMap((list) => list.split('\n')));
    const after = new Set((await listEtc()).flatMap((list) => list.split('\n')));
    const changed = [...before, ...after].filter((entry) => before.has(entry) !== after.has(entry));
    expectSame('changed files in /etc', changed, []);
    expectSame("the source's resourceVersion", await sourceVersion(), version);
    expectSame('reboots', await reboots(), [0, 0]);
    return `workers on ${target}; no reboot, no file rewritten, the source untouched`;
  },
};
