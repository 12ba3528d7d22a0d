import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { API_VERSION } from '../../../shared/api/names.js';
import { Pools } from '../../../shared/api/resources.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { parseYaml } from '../../../shared/yaml/parse.js';
import { readManifests, resourceOf } from '../../simulator/control-plane/manifests.js';
import { corpus } from '../support/cli.js';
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

/** A binding's role cannot be changed, so one of ours with the same name and another role would fail to apply. */
const UPSTREAM_BINDINGS = ['machine-config-controller-events', 'machine-config-daemon-events'].map((name) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'RoleBinding',
  metadata: { name, namespace: 'default' },
  roleRef: { kind: 'ClusterRole', name },
}));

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
    for (const binding of UPSTREAM_BINDINGS) await plane.admin.create(resourceOf(binding), binding);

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
});
