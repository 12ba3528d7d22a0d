/** What the recorded cases cannot show: takeovers, inputs that lack something, kubeadm nodes and bad input. */
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { selectSources } from '../render/sources.js';
import { explainSettings } from './explain.js';
import { filesOf, specFor, textOf } from './files.js';
import { generateConfigs } from './generate.js';
import { KUBELET_CONF, parseKubeletConf } from './kubelet/conf.js';
import { GENERATOR_RESOURCES } from './objects.js';
import { changedSettings } from './settings.js';
import { conditionsOf } from './status.js';
import { Cluster } from './testing/cluster.js';
import {
  bases,
  CONFIG_API,
  deleted,
  featureGate,
  kubeletConfig,
  mirrorSet,
  pool,
  selecting,
  singleton,
} from './testing/objects.js';

const [KUBELET, REGISTRIES] = ['99-worker-generated-kubelet', '99-worker-generated-registries'];
const REGISTRIES_CONF = '/etc/containers/registries.conf';

const openShift = (...custom) => new Cluster(['worker', ...custom].map(pool), bases('worker'));
const kubeadm = (...custom) => new Cluster(['worker', ...custom].map(pool), []);
const codes = (cluster) => cluster.generation.diagnostics.map(({ code }) => code);

/** As upstream would have left it, with each generated file passed through `edit`. */
function asUpstreams(cluster, edit = (text) => text) {
  const generated = cluster.generated();
  cluster.configs = cluster.configs.map((config) => {
    if (!generated.includes(config.metadata.name)) return config;
    const files = Object.entries(filesOf(config)).map(([path, text]) => [path, edit(text, config.metadata.name)]);
    return {
      metadata: { ...config.metadata, annotations: {} },
      spec: specFor(Object.fromEntries(files), config.spec.kernelArguments),
    };
  });
  for (const object of cluster.objects.values()) {
    object.metadata.generation = 1;
    object.status = { ...object.status, observedGeneration: 1, conditions: [{ type: 'Success' }] };
  }
  return cluster;
}

const specs = (cluster) => cluster.generated().map((name) => [name, cluster.config(name).spec]);

function expectTakenOver(cluster) {
  const before = specs(cluster);
  expect(specs(cluster.apply())).toEqual(before);
  expect(specs(cluster.apply())).toEqual(before);
}

it('returns the very same configs when there is nothing to generate from', () => {
  const configs = bases('worker');
  expect(generateConfigs({ pools: [pool('worker')], configs, objects: [] }).configs).toBe(configs);
});

describe('a takeover', () => {
  const everything = () =>
    openShift().apply(
      featureGate('Alpha'),
      singleton('Node', {}),
      singleton('Image', {}),
      kubeletConfig('tune', { maxPods: 500 }),
      mirrorSet('a', 'a.example', 'm.example'),
    );

  it("keeps another release's bytes, and says so when it must write its own", () => {
    const older = (text) =>
      parseKubeletConf(text) ? JSON.stringify(parseKubeletConf(text)) : text.replace(/^additional-layer.*\n/m, '');
    const cluster = asUpstreams(everything(), older);
    expectTakenOver(cluster);
    cluster.apply(kubeletConfig('tune', { maxPods: 600 }));
    expect(cluster.text(KUBELET, KUBELET_CONF)).toContain('maxPods: 600');
    expect(codes(cluster)).toEqual(['other-release']);
  });

  it('keeps a stale config, with a warning, until its object changes', () => {
    const cluster = asUpstreams(everything(), (text, name) =>
      name === KUBELET ? text.replace('Frequency: 10s', 'Frequency: 20s') : text,
    );
    expectTakenOver(cluster);
    expect(cluster.generation.diagnostics).toMatchObject([
      { code: 'stale-config', message: expect.stringContaining('nodeStatusUpdateFrequency') },
    ]);
    cluster.apply(kubeletConfig('tune', { maxPods: 600 }));
    expect(cluster.text(KUBELET, KUBELET_CONF)).toContain('nodeStatusUpdateFrequency: 10s');
  });

  it.each([
    ['a new value, in a file that kept the old status', { maxPods: 600, podsPerCore: 5 }, 1, 'maxPods: 600'],
    ['a removed field that upstream never saw', { podsPerCore: 5 }, 2, 'maxPods: 250'],
  ])('does not miss %s', (_, settings, generation, line) => {
    const cluster = asUpstreams(openShift().apply(kubeletConfig('tune', { maxPods: 500, podsPerCore: 5 })));
    const object = cluster.objects.get('KubeletConfig/tune');
    Object.assign(object, { spec: kubeletConfig('tune', settings).spec, metadata: { ...object.metadata, generation } });
    expect(cluster.apply().text(KUBELET, KUBELET_CONF)).toContain(line);
  });

  it('keeps a config that upstream left in a pool that is no longer selected, until the object changes', () => {
    const cluster = asUpstreams(
      openShift('infra').apply(
        kubeletConfig(
          'tune',
          { maxPods: 500 },
          { machineConfigPoolSelector: { matchExpressions: [{ key: 'x', operator: 'DoesNotExist' }] } },
        ),
      ),
    );
    const object = cluster.objects.get('KubeletConfig/tune');
    object.spec.machineConfigPoolSelector = selecting('worker');
    expectTakenOver(cluster);
    object.metadata.generation = 2;
    expect(cluster.apply().generated()).toEqual([KUBELET]);
  });

  it('keeps a name from before OpenShift 4.6', () => {
    const cluster = asUpstreams(openShift().apply(kubeletConfig('tune', { maxPods: 500 })));
    cluster.config(KUBELET).metadata.name = '99-worker-0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f-kubelet';
    expectTakenOver(cluster);
  });

  it('adds no 98 config where an older release made none', () => {
    const cluster = openShift();
    for (const { spec } of cluster.configs) spec.config.ignition.version = '3.4.0';
    expect(cluster.apply(featureGate('Alpha')).generated()).toEqual([]);
  });

  it('restores a generated config that is edited by hand afterwards', () => {
    const cluster = asUpstreams(everything()).apply();
    const { spec } = cluster.config(KUBELET);
    cluster.config(KUBELET).spec = specFor({ [KUBELET_CONF]: 'kind: KubeletConfiguration\n' });
    expect(cluster.apply().config(KUBELET).spec).toEqual(spec);
  });
});

describe('an input that lacks objects', () => {
  const [first, second] = [mirrorSet('a', 'a.example', 'm.example/a'), mirrorSet('b', 'b.example', 'm.example/b')];
  const dumps = { "upstream's": () => asUpstreams(openShift().apply(first)), "mcfg's": () => openShift().apply(first) };

  it.each(Object.keys(dumps))('drops no mirror from a dump of %s configs', (whose) => {
    const { pools, configs } = dumps[whose]();
    const alone = generateConfigs({ pools, configs, objects: [second] });
    expect(alone.configs).toEqual(configs);
    expect(alone.results).toMatchObject([
      { state: 'Unknown', pools: ['worker'], reason: { message: expect.stringContaining('m.example/a') } },
    ]);
    const both = generateConfigs({ pools, configs, objects: [first, second] });
    expect(textOf(both.configs.at(-1), REGISTRIES_CONF)).toMatch(/m.example\/a.*m.example\/b/s);
  });

  it('deletes a config for want of its object only in the cluster that had both', () => {
    const { pools, configs, listed } = openShift().apply(first, kubeletConfig('tune', { maxPods: 500 }));
    const restored = pools.map((each) => ({ ...each, metadata: { ...each.metadata, uid: 'new' } }));
    expect(generateConfigs({ pools, configs, objects: [] }).configs).toEqual(configs);
    expect(generateConfigs({ pools: restored, configs, objects: [], listed }).configs).toEqual(configs);
    expect(generateConfigs({ pools, configs, objects: [], listed }).configs).toEqual(bases('worker'));
  });

  it('takes the next suffix after a config whose object is missing, and says what it hides', () => {
    const { pools, configs } = asUpstreams(openShift().apply(kubeletConfig('old', { maxPods: 500 })));
    const [result] = generateConfigs({ pools, configs, objects: [kubeletConfig('new', { podsPerCore: 5 })] }).results;
    expect(result).toMatchObject({
      configs: [`${KUBELET}-1`],
      diagnostics: [{ message: expect.stringContaining('KubeletConfig/old') }],
    });
  });

  it('takes the feature gates from the 98 config, and follows a deleted Node back to the base', () => {
    const cluster = openShift().apply(
      featureGate('Alpha'),
      singleton('Node', { workerLatencyProfile: 'LowUpdateSlowReaction' }),
    );
    const { configs } = generateConfigs({
      pools: cluster.pools,
      configs: cluster.configs,
      objects: [kubeletConfig('tune', { maxPods: 500 })],
    });
    expect(textOf(configs.at(-1), KUBELET_CONF)).toMatch(/Alpha: true.*nodeStatusUpdateFrequency: 1m0s/s);
    expect(cluster.apply(deleted(singleton('Node', {}))).generated()).toEqual(['98-worker-generated-kubelet']);
    expect(cluster.text('98-worker-generated-kubelet', KUBELET_CONF)).toContain('nodeStatusUpdateFrequency: 10s');
  });

  it.each([
    ['the base that its pool names', [kubeletConfig('tune', { maxPods: 500 })], []],
    ['the release', [singleton('Image', { registrySources: { blockedRegistries: ['a.example'] } })], bases('worker')],
    [
      'the status of a FeatureGate',
      [singleton('FeatureGate', { featureSet: 'TechPreviewNoUpgrade' })],
      bases('worker'),
    ],
  ])('does not guess %s', (_, objects, configs) => {
    const worker = pool('worker');
    worker.spec.configuration = { name: 'rendered', source: [{ name: '01-worker-kubelet' }] };
    expect(generateConfigs({ pools: [worker], configs, objects })).toMatchObject({
      configs,
      results: [{ state: 'Unknown' }],
    });
  });
});

describe('on kubeadm nodes', () => {
  it('each KubeletConfig is a drop-in that keeps its zeros, and they combine', () => {
    const cluster = kubeadm('infra').apply(
      kubeletConfig(
        'a',
        { maxPods: 500, podPidsLimit: 0, systemReserved: { cpu: 1 }, clusterDNS: [] },
        { logLevel: 4 },
      ),
      kubeletConfig('b', { podsPerCore: 5 }),
      kubeletConfig('c', { maxPods: 20 }, { machineConfigPoolSelector: selecting('infra') }),
    );
    const files = Object.assign({}, ...cluster.configs.map(filesOf));
    expect(Object.keys(files).sort()).toEqual([
      '/etc/kubernetes/kubelet.conf.d/50-worker-generated.conf',
      '/etc/kubernetes/kubelet.conf.d/51-worker-generated.conf',
      '/etc/kubernetes/kubelet.conf.d/60-infra-generated.conf',
      '/etc/systemd/system/kubelet.service.d/20-mcfg-config-dir.conf',
    ]);
    expect(files['/etc/kubernetes/kubelet.conf.d/50-worker-generated.conf']).toBe(
      'apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nlogging:\n  verbosity: 4\nmaxPods: 500\npodPidsLimit: 0\nsystemReserved:\n  cpu: "1"\n',
    );
    expect(cluster.result('a').diagnostics).toMatchObject([
      { message: expect.stringMatching(/^maxPods has no effect in the pool infra/) },
    ]);
    expect(cluster.result('b').diagnostics).toEqual([]);
  });

  it('the other kinds say that they mean nothing', () => {
    const runtime = {
      ...kubeletConfig('r'),
      kind: 'ContainerRuntimeConfig',
      spec: { machineConfigPoolSelector: selecting('worker'), containerRuntimeConfig: { pidsLimit: 2048 } },
    };
    const search = singleton('Image', { registrySources: { containerRuntimeSearchRegistries: ['a.example'] } });
    for (const object of [
      runtime,
      mirrorSet('a', 'a.example', 'm.example'),
      singleton('Node', {}),
      featureGate('Alpha'),
      search,
    ]) {
      const cluster = kubeadm().apply(object);
      expect(cluster.configs, object.kind).toEqual([]);
      expect(conditionsOf(cluster.generation.results[0]).at(-1)).toMatchObject({
        type: 'Failure',
        reason: 'NotApplicable',
      });
    }
  });

  it('a kubeconfig is never taken for a base, whatever its config is called', () => {
    const cluster = kubeadm();
    cluster.configs = [
      { metadata: { name: '01-worker-kubelet' }, spec: specFor({ [KUBELET_CONF]: 'kind: Config\n' }) },
    ];
    expect(cluster.apply(kubeletConfig('a', { maxPods: 500 })).generated()).toEqual([]);
    expect(changedSettings(KUBELET_CONF, 'kind: Config\n', 'kind: Config\nusers: []\n')).toBeUndefined();
  });
});

it("judges a repository's files as OpenShift would, and refuses nothing for kubeadm's sake", () => {
  const inferred = { metadata: { name: 'worker' }, spec: pool('worker').spec };
  const objects = [
    kubeletConfig('a', { cpuManagerPolicy: 'static', podPidsLimit: 0 }),
    kubeletConfig('b', { imageGCLowThresholdPercent: 90 }),
    kubeletConfig('c', {}, { machineConfigPoolSelector: selecting('infra') }),
  ];
  const { results } = generateConfigs({ pools: [inferred], configs: [], objects });
  expect(results.map(({ state, diagnostics }) => [state, ...diagnostics.map(({ code }) => code)])).toEqual([
    ['Generated', 'no-base-config', 'ignored-value'],
    ['Generated', 'no-base-config', 'hides-setting', 'stops-kubelet'],
    ['Unknown', 'no-base-config'],
  ]);
});

describe('a value that stops the kubelet', () => {
  it.each([
    { cpuManagerPolicy: 'Static' },
    { topologyManagerPolicy: 'single-numa' },
    { containerLogMaxFiles: 1 },
    { containerLogMaxSize: '50MB' },
    { maxPods: -1 },
    { imageGCLowThresholdPercent: 70, imageGCHighThresholdPercent: 70 },
    { shutdownGracePeriodCriticalPods: '2m', shutdownGracePeriod: '90s' },
    { evictionHard: { 'memory.availble': '1Gi' } },
    { evictionHard: { 'memory.available': '1GB' } },
    { kubeReserved: { storage: '1Gi' } },
    { systemReserved: { memory: '1Gi\nOTHER=1' } },
    { allowedUnsafeSysctls: ['vm.max_map_count'] },
    { maxParallelImagePulls: 4, serializeImagePulls: true },
  ])('is refused on any node, and the last good config stays: %j', (settings) => {
    for (const cluster of [openShift(), kubeadm()]) {
      const { configs } = cluster.apply(kubeletConfig('tune', { maxPods: 500 }));
      expect(cluster.apply(kubeletConfig('tune', settings)).configs).toEqual(configs);
      expect(cluster.result('tune').reason).toMatchObject({
        code: 'stops-kubelet',
        path: expect.stringContaining(`spec.kubeletConfig.${Object.keys(settings)[0]}`),
      });
    }
  });

  it('is judged with the base, or with the defaults of a kubeadm node', () => {
    const state = (cluster, settings) => cluster.apply(kubeletConfig('tune', settings)).result('tune').state;
    const [low, soft] = [{ imageGCLowThresholdPercent: 90 }, { evictionSoft: { 'memory.available': '1Gi' } }];
    expect([state(openShift(), low), state(kubeadm(), low)]).toEqual(['Refused', 'Refused']);
    expect([state(kubeadm(), soft), state(kubeadm(), { cpuManagerPolicy: 'static' })]).toEqual(['Refused', 'Refused']);
  });
});

describe('registries', () => {
  it('name the one bad object, and hold the others', () => {
    const cluster = openShift().apply(mirrorSet('good', 'a.example', 'm.example'));
    const { configs } = cluster;
    expect(cluster.apply(mirrorSet('bad', 'b.example', 'https://m.example')).configs).toEqual(configs);
    expect(cluster.result('bad').reason.path).toBe('spec.imageDigestMirrors[0].mirrors[0]');
    expect(conditionsOf(cluster.result('good')).at(-1)).toMatchObject({
      reason: 'Held',
      message: expect.stringContaining('ImageDigestMirrorSet/bad'),
    });
  });

  it("write a namespace's policy over the cluster's, and look for signatures on mirrors", () => {
    const policy = { rootOfTrust: { policyType: 'PublicKey', publicKey: { keyData: btoa('key') } } };
    const signed = (kind, namespace, ...scopes) => ({
      apiVersion: CONFIG_API,
      kind,
      metadata: { name: kind, namespace },
      spec: { scopes, policy },
    });
    const cluster = openShift().apply(
      featureGate('SigstoreImageVerification'),
      mirrorSet('a', 'a.example', 'm.example/a'),
      signed('ClusterImagePolicy', undefined, 'a.example/os'),
      signed('ImagePolicy', 'team', 'a.example/os/app', 'b.example'),
    );
    const scopesIn = (path) => Object.keys(JSON.parse(cluster.text(REGISTRIES, path)).transports.docker);
    expect(scopesIn('/etc/containers/policy.json')).toEqual(['a.example/os']);
    expect(scopesIn('/etc/crio/policies/team.json')).toEqual(['a.example/os', 'b.example']);
    expect(cluster.text(REGISTRIES, '/etc/containers/registries.d/sigstore-registries.yaml')).toContain(
      'm.example/a/os:',
    );
    expect(codes(cluster)).toEqual(['overridden']);
  });
});

describe('provenance', () => {
  const cluster = openShift().apply(
    featureGate('Alpha'),
    kubeletConfig('first', { maxPods: 500 }),
    kubeletConfig('second', {
      evictionHard: { 'memory.available': '1Gi' },
      authentication: { webhook: { cacheTTL: '90s' } },
    }),
    mirrorSet('a', 'a.example', 'm.example/a'),
    mirrorSet('b', 'b.example', 'm.example/a'),
  );
  function explain(path) {
    const { config, settings, hides } = explainSettings(
      cluster.generation.results,
      selectSources(pool('worker'), cluster.configs),
      path,
    );
    const lines = cluster.text(config, path).split('\n');
    return {
      hides,
      settings,
      said: settings.map(({ line, object = 'base', field = '' }) =>
        `${lines[line - 1].trim()} < ${object} ${field}`.trim(),
      ),
    };
  }

  it('follows each line of kubelet.conf to its field, and names what is hidden', () => {
    const { said, hides } = explain(KUBELET_CONF);
    expect(said).toEqual([
      'cacheTTL: 1m30s < KubeletConfig/second spec.kubeletConfig.authentication.webhook.cacheTTL',
      'memory.available: 1Gi < KubeletConfig/second spec.kubeletConfig.evictionHard.memory.available',
      'Alpha: true < FeatureGate/cluster status.featureGates',
      'maxPods: 250 < base',
      'nodeStatusUpdateFrequency: 10s < base',
      'podPidsLimit: 4096 < base',
    ]);
    expect(hides).toEqual([{ object: 'KubeletConfig/first', config: KUBELET, fields: ['spec.kubeletConfig.maxPods'] }]);
  });

  it('follows each mirror to its set', () => {
    const { said, settings } = explain(REGISTRIES_CONF);
    expect(said.slice(1)).toEqual(
      ['a', 'b'].map(
        (name) => `location = "m.example/a" < ImageDigestMirrorSet/${name} spec.imageDigestMirrors[0].mirrors`,
      ),
    );
    expect(settings[2].line).toBeGreaterThan(settings[1].line);
  });

  it('compares files by their settings, and shows no header', () => {
    const text = (settings) => openShift().apply(kubeletConfig('a', settings)).text(KUBELET, KUBELET_CONF);
    const base = textOf(bases('worker')[0], KUBELET_CONF);
    expect(changedSettings(KUBELET_CONF, base, text({ maxPods: 500 }))).toEqual([
      { key: 'maxPods', from: '250', to: '500' },
    ]);
    expect(
      JSON.stringify(changedSettings(KUBELET_CONF, base, text({ staticPodURLHeader: { Authorization: ['hunter2'] } }))),
    ).not.toContain('hunter2');
  });
});

it('never throws, whatever an object holds, and settles at once', () => {
  const words =
    `machineConfigPoolSelector matchLabels matchExpressions kubeletConfig containerRuntimeConfig tlsSecurityProfile custom ciphers type logLevel
    evictionSoft systemReserved logging overlaySize additionalImageStores path imageDigestMirrors imageTagMirrors repositoryDigestMirrors source mirrors
    registrySources blockedRegistries allowedRegistries scopes policy rootOfTrust policyType featureGates enabled name conditions desired image constructor`.split(
      /\s+/,
    );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, true, 0, -1, 0.5, '', 'a.example', '*.example', 'Custom', 'PKI', '1Gi', 'constructor'),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(fc.constantFrom(...words), tie('value'), { minKeys: 2, maxKeys: 12 }),
    ),
  }));
  const object = fc
    .tuple(fc.constantFrom(...GENERATOR_RESOURCES), value, value)
    .map(([{ apiVersion, kind }, spec, status]) => ({
      apiVersion,
      kind,
      metadata: { name: kind === 'ClusterVersion' ? 'version' : 'cluster', namespace: 'team', generation: 1 },
      spec: spec?.constructor === Object ? { ...spec, machineConfigPoolSelector: selecting('worker') } : spec,
      status,
    }));
  fc.assert(
    fc.property(fc.array(object, { maxLength: 3 }), (objects) => {
      const cluster = openShift().apply(featureGate('SigstoreImageVerification'), ...objects);
      const before = specs(cluster);
      expect(specs(cluster.apply())).toEqual(before);
    }),
    { seed: 16, numRuns: 60 },
  );
});
