import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { firstBootConfig } from '../../../controller/server/first-boot-config.js';
import { runDaemon } from '../../../daemon/daemon.js';
import { createMachine } from '../../../daemon/model/machine.js';
import { API_VERSION, NAMESPACE, NodeAnnotation, ROLE_LABEL } from '../../../shared/api/names.js';
import { annotationOf } from '../../../shared/api/node-state.js';
import { ControllerConfigs, MachineConfigs, Nodes, Pools, resource } from '../../../shared/api/resources.js';
import { decodeContents } from '../../../shared/ignition/data-url.js';
import { connect } from '../../../shared/runtime/connection.js';
import { createLogger } from '../../../shared/runtime/log.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { parseYaml } from '../../../shared/yaml/parse.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { readManifests, resourceOf } from '../../simulator/control-plane/manifests.js';
import { corpus, mcfg } from '../support/cli.js';
import { describeCluster, eventually, kubectl, useControlPlane } from '../support/cluster.js';
import { useServices } from '../support/services.js';

const SINCE = '2025-01-02T03:04:05Z';
const FUTURE = { fromALaterRelease: { nested: [1, 'two'] } };
const CONDITION = {
  type: 'PinnedImageSetsDegraded',
  status: 'False',
  reason: 'AsExpected',
  message: '',
  lastTransitionTime: SINCE,
};
const object = (kind, name, fields, apiVersion = API_VERSION) => ({ apiVersion, kind, metadata: { name }, ...fields });

/** Fields that upstream stores and mcfg does not use, and one that neither knows yet. */
const STORED = [
  object('MachineConfig', '10-stored', { spec: { config: { ignition: { version: '3.2.0' }, ...FUTURE } } }),
  object('MachineConfigPool', 'stored', {
    spec: {
      machineConfigSelector: { matchLabels: { role: 'stored' } },
      nodeSelector: { matchLabels: { role: 'stored' } },
      pinnedImageSets: [{ name: 'images' }],
      osImageStream: { name: 'rhel-9' },
    },
    status: {
      certExpirys: [{ bundle: 'KubeAPIServerServingCAData', subject: 'CN=signer', expiry: SINCE }],
      poolSynchronizersStatus: [{ poolSynchronizerType: 'PinnedImageSets', machineCount: 0 }],
      ...FUTURE,
    },
  }),
  object('MachineConfigNode', 'stored', {
    spec: { node: { name: 'stored' }, pool: { name: 'stored' }, configVersion: { desired: 'not-yet-set' }, ...FUTURE },
    status: { conditions: [CONDITION], pinnedImageSets: [{ name: 'images', currentGeneration: 1 }], ...FUTURE },
  }),
  object('ControllerConfig', 'machine-config-controller', {
    spec: { clusterDNSIP: '192.0.2.10', images: { a: 'b' }, infra: { status: { platform: 'None' } }, ...FUTURE },
    status: { controllerCertificates: [{ bundleFile: 'a', signer: 'b', subject: 'c' }], ...FUTURE },
  }),
  object(
    'MachineConfiguration',
    'cluster',
    {
      spec: { managementState: 'Managed', managedBootImages: { machineManagers: [] }, ...FUTURE },
      status: { managedBootImagesStatus: { machineManagers: [] }, ...FUTURE },
    },
    'operator.openshift.io/v1',
  ),
];

const RBAC = 'rbac.authorization.k8s.io/v1';
const SCC = { group: 'security.openshift.io', resource: 'securitycontextconstraints' };
const inNamespace = (apiVersion, kind, name, fields = {}, namespace = NAMESPACE) => ({
  ...object(kind, name, fields, apiVersion),
  metadata: { name, namespace },
});
const networkPolicy = (name, spec) => inNamespace('networking.k8s.io/v1', 'NetworkPolicy', name, { spec });
const app = (name) => ({ matchLabels: { 'k8s-app': name } });

function accountWithConstraint(name, constraint) {
  const rules = [{ apiGroups: [SCC.group], resources: [SCC.resource], resourceNames: [constraint], verbs: ['use'] }];
  const subjects = [{ kind: 'ServiceAccount', name, namespace: NAMESPACE }];
  return [
    inNamespace('v1', 'ServiceAccount', name),
    object('ClusterRole', name, { rules }, RBAC),
    object('ClusterRoleBinding', name, { roleRef: { kind: 'ClusterRole', name }, subjects }, RBAC),
  ];
}

/** What stays when upstream's operator is stopped, after its manifests/ and pkg/operator/network_policy.go. */
const LEFT_BY_UPSTREAM = [
  object('Namespace', NAMESPACE, {}, 'v1'),
  object('Namespace', 'openshift-machine-api', {}, 'v1'),
  {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: 'openshift-config', annotations: { 'openshift.io/sa.scc.uid-range': '1000/10' } },
  },
  ...accountWithConstraint('machine-config-daemon', 'privileged'),
  ...accountWithConstraint('machine-config-server', 'hostnetwork'),
  // A binding's role cannot be changed, so one of ours with the same name and another role would fail to apply.
  ...['machine-config-controller-events', 'machine-config-daemon-events'].map((name) =>
    inNamespace(RBAC, 'RoleBinding', name, { roleRef: { kind: 'ClusterRole', name } }, 'default'),
  ),
  networkPolicy('default-deny', { podSelector: {}, policyTypes: ['Ingress', 'Egress'] }),
  networkPolicy('allow-all-egress', { podSelector: {}, policyTypes: ['Egress'], egress: [{}] }),
  networkPolicy('allow-machine-config-controller', {
    podSelector: app('machine-config-controller'),
    ingress: [{ ports: [{ port: 9001 }] }],
  }),
  inNamespace('apps/v1', 'DaemonSet', 'machine-config-server', {
    spec: {
      selector: app('machine-config-server'),
      template: {
        metadata: { labels: app('machine-config-server').matchLabels },
        spec: { containers: [{ name: 'machine-config-server', image: 'upstream' }] },
      },
    },
  }),
];

const PROXY = 'http://proxy.example:3128';
const STOCK_FILE = '/etc/kubernetes/kubelet.conf';
const STOCK_TEXT = 'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n';
const STOCK = [
  object('MachineConfigPool', 'stock', {
    spec: { machineConfigSelector: { matchLabels: { [ROLE_LABEL]: 'stock' } }, nodeSelector: app('stock') },
  }),
  machineConfig('97-stock-generated-kubelet', {
    role: 'stock',
    files: { [STOCK_FILE]: STOCK_TEXT },
    osImageURL: 'registry.example/os:stock',
    baseOSExtensionsContainerImage: 'registry.example/extensions:stock',
    kernelArguments: ['systemd.unified_cgroup_hierarchy=1', 'cgroup_no_v1="all"', 'psi=0'],
  }),
];

/** Adds what the config server gave the machine, and what upstream's first-boot service then stored as current. */
function finishFirstBoot({ root }, rendered) {
  const write = (path, bytes) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), bytes);
  };
  for (const { path, contents } of firstBootConfig({ rendered, version: '3.5.0' }).storage.files) {
    const isEncapsulated = path.endsWith('-encapsulated.json');
    if (path === STOCK_FILE) continue;
    write(isEncapsulated ? '/etc/machine-config-daemon/currentconfig' : path, decodeContents(contents));
  }
}

function realObjects() {
  if (!corpus) return [];
  const dump = parseYaml(readFileSync(join(corpus, 'current-cluster.yaml'), 'utf8')).flatMap(
    (document) => document.items ?? document,
  );
  return dump
    .filter(({ apiVersion }) => apiVersion === API_VERSION)
    .map(({ metadata: { name, labels, annotations }, ...rest }) => ({
      ...rest,
      metadata: { name, labels, annotations },
    }));
}

/** Stands for upstream's CRD: the same name, and it stores whatever it is given. */
function storingAnything(definition) {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    ...definition,
    spec: { ...definition.spec, versions: [{ name: 'v1', served: true, storage: true, schema }] },
  };
}

/** A null and a missing field are the same to every client. */
const content = ({ spec, status }) => JSON.parse(JSON.stringify({ spec, status }, (_, value) => value ?? undefined));

describeCluster("installing over upstream's objects", () => {
  const plane = useControlPlane({ manifests: false });
  const start = useServices();
  const objects = [
    ...new Map([...realObjects(), ...STORED].map((each) => [`${each.kind}/${each.metadata.name}`, each])).values(),
  ];

  it('loses no stored field, even once each object is written again', async () => {
    for (const crd of readManifests('crds')) await plane.admin.create(resourceOf(crd), storingAnything(crd));
    for (const each of objects) await eventually(() => plane.admin.create(resourceOf(each), each));
    for (const each of LEFT_BY_UPSTREAM) await plane.admin.create(resourceOf(each), each);

    expect(await kubectl(plane, ['apply', '-k', packagePath('manifests')])).toMatchObject({ exitCode: 0 });
    await eventually(async () => expect((await kubectl(plane, ['get', 'mcp'])).stdout).toContain('MACHINECOUNT'));
    for (const each of objects) {
      const written = await plane.admin.patch(resourceOf(each), each.metadata.name, {
        metadata: { labels: { seen: '' } },
      });
      expect(content(written), each.metadata.name).toMatchObject(content(each));
    }
  });

  it('loses none when the controller writes its own beside them', async () => {
    await start(plane, 'controller');
    const [, pool, , controllerConfig, configuration] = STORED;
    const stored = (each) => plane.admin.get(resourceOf(each), each.metadata.name);
    await eventually(async () => {
      expect((await plane.admin.get(Pools, 'stored')).status.configuration.name).toMatch(/^rendered-stored-/);
      expect((await stored(controllerConfig)).status.conditions).toBeDefined();
      expect((await stored(configuration)).status.nodeDisruptionPolicyStatus).toBeDefined();
    });
    for (const each of [pool, controllerConfig, configuration]) expect(await stored(each)).toMatchObject(content(each));
  });

  async function mayUse(account, name) {
    const user = `system:serviceaccount:${NAMESPACE}:${account}`;
    const spec = { user, resourceAttributes: { ...SCC, name, verb: 'use', namespace: NAMESPACE } };
    const Reviews = resource('authorization.k8s.io/v1', 'SubjectAccessReview');
    return (await plane.admin.create(Reviews, { metadata: {}, spec })).status.allowed;
  }

  it("leaves the daemon's pods admitted, and the controller's metrics within reach", async () => {
    expect(await mayUse('machine-config-daemon', 'privileged')).toBe(true);
    expect(await mayUse('machine-config-controller', 'privileged')).toBe(false);

    const { metadata, spec } = readManifests('controller.yaml')[0].spec.template;
    const { items } = await plane.admin.list(resourceOf(networkPolicy('', {})), { namespace: NAMESPACE });
    const openPorts = items
      .filter(
        (policy) => (policy.spec.podSelector.matchLabels ?? metadata.labels)['k8s-app'] === metadata.labels['k8s-app'],
      )
      .flatMap((policy) => policy.spec.ingress ?? [])
      .flatMap(({ ports }) => ports.map(({ port }) => port));
    expect(openPorts).toContain(spec.containers[0].ports[0].containerPort);
  });

  it("does not let a delete of the manifests take OpenShift's namespace", async () => {
    const remove = ['delete', '--dry-run=server', '-f', packagePath('manifests/rbac/pull-secret.yaml')];
    await eventually(async () =>
      expect((await kubectl(plane, remove)).stderr).toContain("this namespace is OpenShift's"),
    );
  });

  it("replaces upstream's config server only once that has been deleted", async () => {
    const server = LEFT_BY_UPSTREAM.filter(({ metadata }) => metadata.name === 'machine-config-server');
    const stored = () =>
      Promise.all(server.map((each) => plane.admin.get(resourceOf(each), each.metadata.name, each.metadata)));
    const apply = (...flags) => kubectl(plane, ['apply', '-k', packagePath('manifests/server'), ...flags]);
    const before = await stored();
    // A policy comes into force a moment after it is stored.
    await eventually(async () => expect((await apply('--dry-run=server')).stderr).toContain('docs/server.md'));
    expect((await apply()).exitCode).toBe(1);
    expect(await stored()).toEqual(before);

    const kinds = 'daemonset,serviceaccount,clusterrole,clusterrolebinding';
    await kubectl(plane, ['delete', '-n', NAMESPACE, kinds, 'machine-config-server'], { reject: true });
    expect([(await apply()).exitCode, (await apply()).exitCode]).toEqual([0, 0]);
    await eventually(async () => expect(await mayUse('machine-config-server', 'hostnetwork-v2')).toBe(true));
  });

  it('takes over an old node and a new one with no reboot, catches a later edit on each, and pulls through the proxy', async () => {
    const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: STOCK });
    const rendered = JSON.parse((await mcfg(['render', '-f', '-', '--pool', 'stock', '-o', 'json'], { input })).stdout);
    const { name: config } = rendered.metadata;
    for (const each of [...STOCK, rendered]) await plane.admin.create(resourceOf(each), each);
    const { currentConfig, desiredConfig, state } = NodeAnnotation;
    const nodes = { old: { [currentConfig]: config, [desiredConfig]: config, [state]: 'Done' }, fresh: {} };
    const rootOf = (name) => join(dirname(plane.kubeconfig), name);
    const disruptions = [];
    const states = new Set();
    const stop = new AbortController();
    const daemons = [];
    onTestFinished(async () => {
      stop.abort();
      await Promise.all(daemons);
    });

    for (const [name, annotations] of Object.entries(nodes)) {
      const note = (what) => disruptions.push(what);
      const machine = await createMachine({
        root: rootOf(name),
        config: rendered,
        proxy: PROXY,
        onReboot: note,
        onServiceAction: note,
      });
      expect(readFileSync(join(machine.root, 'proc/cmdline'), 'utf8')).toContain(' cgroup_no_v1=all ');
      if (name === 'fresh') finishFirstBoot(machine, rendered);
      const node = await plane.admin.create(Nodes, {
        metadata: { name, annotations, labels: app('stock').matchLabels },
      });
      const client = connect({
        kubeconfig: plane.kubeconfig,
        token: await plane.tokenFor('machine-config-daemon', node),
      });
      const options = { client, host: machine.connect().host, nodeName: name, log: createLogger({ level: 'silent' }) };
      const onReport = (report) => states.add(`${name} ${report.state}`);
      daemons.push(runDaemon({ ...options, signal: stop.signal, onReport }).finally(() => client.close()));
    }
    await start(plane, 'controller');
    await eventually(async () => {
      const { status } = await plane.admin.get(Pools, 'stock');
      expect(status).toMatchObject({
        configuration: { name: config },
        updatedMachineCount: 2,
        degradedMachineCount: 0,
      });
      expect([...states]).toEqual(expect.arrayContaining(['old Done', 'fresh Done']));
    });
    expect([...states].join()).not.toContain('Degraded');

    for (const name of Object.keys(nodes)) {
      writeFileSync(join(rootOf(name), STOCK_FILE), 'edited');
      await eventually(async () =>
        expect(annotationOf(await plane.admin.get(Nodes, name), 'reason')).toContain(STOCK_FILE),
      );
      expect(annotationOf(await plane.admin.get(Nodes, name), 'desiredDrain')).not.toMatch(/^drain-/);
    }
    expect(disruptions).toEqual([]);

    // These machines reach a registry only through the cluster's proxy, and ask for a reboot once they have the image.
    await plane.admin.patch(ControllerConfigs, 'machine-config-controller', { spec: { proxy: { httpsProxy: PROXY } } });
    for (const name of Object.keys(nodes)) writeFileSync(join(rootOf(name), STOCK_FILE), STOCK_TEXT);
    await plane.admin.create(
      MachineConfigs,
      machineConfig('99-image', { role: 'stock', osImageURL: 'registry.example/os:next' }),
    );
    await eventually(() => expect(disruptions).toEqual(['daemon']));
  });
});
