/** `plan` as a required check on a pull request: definite answers with no cluster, releases, digests and quiet comments. */
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { scratchFiles } from '../../../cli/input/testing/scratch.js';
import { file, machineConfig } from '../../../shared/disk/testing/configs.js';
import { mcfg } from '../support/cli.js';
import { example, exampleCluster, written } from '../support/offline.js';
import { inPolicy, planInProcess as plan } from '../support/plan.js';

const GROUP = 'machineconfiguration.openshift.io';
const object = (apiVersion, kind, name, spec, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  spec,
});
const setting = (kind, spec, metadata?) =>
  object('config.openshift.io/v1', kind, kind === 'ClusterVersion' ? 'version' : 'cluster', spec, metadata);
const worker = (name, parts) => machineConfig({ name, role: 'worker', ...parts });
const pools = (label) => ({ machineConfigPoolSelector: { matchLabels: { [label]: '' } } });
const WORKER = `pools.operator.${GROUP}/worker`;
const kubelet = (maxPods, name = 'pods', label = WORKER) =>
  object(`${GROUP}/v1`, 'KubeletConfig', name, { ...pools(label), kubeletConfig: { maxPods } });
const runtime = (containerRuntimeConfig) =>
  object(`${GROUP}/v1`, 'ContainerRuntimeConfig', 'r', { ...pools(WORKER), containerRuntimeConfig });
const mirrors = (kind, ...names) =>
  object('config.openshift.io/v1', `Image${kind}MirrorSet`, 'm', {
    [`image${kind}Mirrors`]: names.map((name) => ({ source: `${name}.example`, mirrors: [`mirror.example/${name}`] })),
  });
const profile = (isolated, role = 'worker', metadata?) =>
  object(
    'performance.openshift.io/v2',
    'PerformanceProfile',
    'fast',
    { cpu: { isolated }, nodeSelector: { [`node-role.kubernetes.io/${role}`]: '' } },
    metadata,
  );
const release = (version, channel = 'stable') =>
  setting('ClusterVersion', { channel, desiredUpdate: version && { version } });
const network = (spec) => object('operator.openshift.io/v1', 'Network', 'cluster', spec);
const pullSecret = (text) => ({
  ...object('v1', 'Secret', 'pull-secret', undefined, { namespace: 'openshift-config' }),
  stringData: { a: text },
});
const policy = (nodeDisruptionPolicy) =>
  object('operator.openshift.io/v1', 'MachineConfiguration', 'cluster', { nodeDisruptionPolicy });
const app = object('v1', 'Namespace', 'app');

const trees = (before, after) => ['--base', scratchFiles(before), '-R', '-f', scratchFiles(after)];
const edit = (before, after) => trees({ 'all.yaml': [app, ...before] }, { 'all.yaml': [app, ...after] });
const alone = (...args) => plan('--no-cluster', ...args);
/** The pools that do anything, each with what it does. */
const outcome = ({ json }) =>
  json.pools
    .filter(({ actions }) => actions[0] !== 'None')
    .map(({ name, actions, drain }) => `${name} ${drain && actions.includes('Special') ? 'Drain' : actions.at(-1)}`)
    .join(', ');

describe('with no cluster', () => {
  const [WORKERS, BOTH] = ['worker Reboot', (action) => `master ${action}, worker ${action}`];
  const restartsKubelet = policy({
    files: [
      {
        path: '/etc/kubernetes/kubelet.conf',
        actions: [{ type: 'Restart', restart: { serviceName: 'kubelet.service' } }],
      },
    ],
  });
  const gpu = machineConfig({ name: '60-gpu', role: 'gpu', kernelArguments: ['a'] });
  const tls = (type) => ({ tlsSecurityProfile: { type } });

  it.each([
    ['a new KubeletConfig', [], [kubelet(300)], WORKERS],
    ['one that sets what the base has', [], [kubelet(250)], WORKERS],
    ['a changed one', [kubelet(300)], [kubelet(400)], WORKERS],
    ['a deleted one', [kubelet(300)], [], WORKERS],
    ['one under a policy', [restartsKubelet, kubelet(300)], [restartsKubelet, kubelet(400)], 'worker Restart'],
    ['one that another may hide', [kubelet(300), kubelet(500, 'b')], [kubelet(400), kubelet(500, 'b')], WORKERS],
    ['the loss of such a one', [kubelet(300), kubelet(500, 'b')], [kubelet(500, 'b')], WORKERS],
    ['one for a custom pool', [], [kubelet(300, 'a', `pools.operator.${GROUP}/infra`)], 'infra Reboot'],
    ['one that a custom pool inherits', [gpu], [gpu, kubelet(300)], 'gpu Reboot, worker Reboot'],
    ['one for masters', [], [kubelet(300, 'a', `pools.operator.${GROUP}/master`)], 'master Reboot'],
    ['one for a label that only the cluster has', [], [kubelet(300, 'a', 'big')], BOTH('Reboot')],
    ['such a one that stays', [kubelet(300, 'a', 'big')], [kubelet(300, 'a', 'big')], ''],
    ['a runtime config', [runtime({ logLevel: 'info' })], [runtime({ logLevel: 'debug' })], WORKERS],
    ["a runtime config's storage", [], [runtime({ overlaySize: '8G' })], WORKERS],
    ['a first digest mirror', [], [mirrors('Digest', 'a')], BOTH('Special')],
    ['a second one', [mirrors('Digest', 'a')], [mirrors('Digest', 'a', 'b')], BOTH('Special')],
    ['the loss of one', [mirrors('Digest', 'a', 'b')], [mirrors('Digest', 'a')], BOTH('Drain')],
    ['the loss of the last', [mirrors('Digest', 'a')], [], BOTH('Drain')],
    ['a tag mirror', [], [mirrors('Tag', 'a')], BOTH('Drain')],
    [
      'a blocked registry',
      [],
      [setting('Image', { registrySources: { blockedRegistries: ['a.example'] } })],
      BOTH('Drain'),
    ],
    ['a profile', [profile('2-3')], [profile('2-7')], WORKERS],
    ['a profile for a custom pool', [], [profile('2', 'cnf')], 'cnf Reboot'],
    [
      "a profile's sync wave",
      [profile('2')],
      [profile('2', 'worker', { annotations: { 'argocd.argoproj.io/sync-wave': '1' } })],
      '',
    ],
    [
      "a profile's kubelet annotation",
      [profile('2')],
      [profile('2', 'worker', { annotations: { 'kubeletconfig.experimental': '{}' } })],
      WORKERS,
    ],
    ['a new release', [release('4.18.1')], [release('4.18.2')], BOTH('Reboot')],
    ['a new channel', [release('4.18.1')], [release('4.18.1', 'eus')], ''],
    ['the end of a desired update', [release('4.18.1')], [release(undefined)], ''],
    [
      'an audit profile',
      [setting('APIServer', tls('Old'))],
      [setting('APIServer', { ...tls('Old'), audit: { profile: 'None' } })],
      '',
    ],
    ['the loss of a TLS profile', [setting('APIServer', tls('Old'))], [setting('APIServer', {})], BOTH('Reboot')],
    ['a feature set', [], [setting('FeatureGate', { featureSet: 'TechPreviewNoUpgrade' })], BOTH('Reboot')],
    ['a cgroup mode', [setting('Node', {})], [setting('Node', { cgroupMode: 'v2' })], BOTH('Reboot')],
    ['an additional network', [], [network({ additionalNetworks: [{ name: 'a' }] })], ''],
    ['an MTU migration', [], [network({ migration: { mtu: { machine: { to: 9000 } } } })], BOTH('Reboot')],
    ["a proxy's CA", [], [setting('Proxy', { trustedCA: { name: 'a' } })], BOTH('Unknown')],
  ])('judges %s', async (_, before, after, expected) => {
    const run = await alone(...edit(before, after), '--operator', 'upstream');
    expect(outcome(run)).toBe(expected);
    expect(run.json.unknown.length > 0).toBe(expected.includes('Unknown'));
    expect([run.exitCode, run.text.includes('No changes'), /kubelet\.conf\.d|foreseen/.test(run.text)]).toEqual([
      0,
      !expected,
      false,
    ]);
  });

  it('a new pull secret is a change that disturbs nothing, and is not shown', async () => {
    const run = await alone(...edit([pullSecret('a')], [pullSecret('CANARY')]), '--max-disruption', 'None');
    expect([run.exitCode, run.pools.worker.changes.length]).toEqual([0, 1]);
    expect(JSON.stringify(run)).not.toContain('CANARY');
  });

  it("a KubeletConfig only restarts the kubelet of kubeadm's nodes, and shows its settings in a comment", async () => {
    const flags = edit([kubelet(300)], [kubelet(400)]);
    expect(outcome(await alone(...flags, '--os', 'debian'))).toBe('worker Restart');
    expect((await alone(...flags)).markdown).toContain('maxPods: 300 -> 400');
  });
});

describe('with a dump', () => {
  const CLUSTER = ['--from', example('cluster.yaml')];

  it('counts the reboots and waves of a profile, but does not guess at one whose kind the dump may leave out', async () => {
    expect((await plan(...CLUSTER, ...edit([], [profile('2', 'infra')]))).json).toMatchObject({
      reboots: 2,
      waves: 2,
      unknown: [],
    });
    expect(outcome(await plan(...CLUSTER, '-f', written(profile('2', 'infra'))))).toBe('infra Unknown');
  });

  it('asking for the release that the cluster is on changes nothing', async () => {
    const stored = { ...release(undefined), status: { desired: { version: '4.20.1' } } };
    const dump = exampleCluster((_, items) => items.push(stored));
    const reboots = async (version) => (await plan('--from', dump, '-f', written(release(version)))).json.reboots;
    expect([await reboots('4.20.1'), await reboots('4.20.2')]).toEqual([0, 9]);
  });

  it("upstream never gets kubeadm's files", async () => {
    const dump = exampleCluster((named) => Object.assign(named('worker').metadata, { labels: { [WORKER]: '' } }));
    const run = await plan('--from', dump, '-f', written(kubelet(300)), '--operator', 'upstream');
    expect([run.pools.worker.actions, run.pools.worker.changes]).toEqual([['Unknown'], []]);
  });
});

describe('--release', () => {
  const restart = (name) =>
    policy({ units: [{ name, actions: [{ type: 'Restart', restart: { serviceName: name } }] }] });

  it.each([
    ['spec 3.5', worker('a', { version: '3.5.0', files: [file('/etc/a', 'a')] }), '4.18', '4.19'],
    ['spec 3.4', worker('a', { version: '3.4.0', files: [file('/etc/a', 'a')] }), '4.12', '4.13'],
    ['an extension', worker('a', { version: '3.2.0', extensions: ['sysstat'] }), '4.17', '4.18.3'],
    ['a kernel', worker('a', { version: '3.2.0', kernelType: '64k-pages' }), '4.14', '4.15'],
    ['a policy', restart('a.service'), '4.16', '4.17'],
  ])('%s is refused by the release before it came', async (_, config, older, newer) => {
    const run = (version) => alone(...edit([], [config]), '--release', version);
    expect(await run(older)).toMatchObject({ exitCode: 1, markdown: expect.stringContaining(`release ${older}`) });
    expect((await run(newer)).exitCode).toBe(0);
  });

  it("is the dump's unless it is given, also for diff", async () => {
    const dump = exampleCluster((named) =>
      Object.assign(named('machine-config-controller').metadata.annotations, {
        [`${GROUP}/release-image-version`]: '4.18.20',
      }),
    );
    const config = written(worker('a', { version: '3.5.0', kernelArguments: ['a'] }));
    const run = (...flags) => plan('--from', dump, '-f', config, '--operator', 'upstream', ...flags);
    expect([(await run()).exitCode, (await run('--release', '4.19')).exitCode]).toEqual([1, 0]);
    expect((await mcfg(['diff', written(worker('a')), config, '--release', '4.18'])).stderr).toContain('release 4.18');
  });

  it('refuses a unit name that upstream does not allow in a policy', async () => {
    const run = (...flags) => alone(...edit([], [restart('a@b.service')]), ...flags);
    expect([(await run()).exitCode, (await run('--operator', 'upstream')).exitCode]).toEqual([0, 1]);
  });

  it.each([
    ['/etc/crio/policies/a.json', '4.17', 'worker Reboot'],
    ['/etc/crio/policies/a.json', '4.18', 'worker Reload'],
    ['/etc/kubernetes/kubelet.conf.d/a.txt', '5.0', 'worker Reboot'],
    ['/etc/modules-load.d/a.conf', '5.0', 'worker Reboot'],
  ])("knows upstream's default policy for %s in %s", async (path, version, expected) => {
    const config = worker('a', { version: '3.2.0', files: [file(path, path.endsWith('json') ? '{}' : 'a\n')] });
    expect(outcome(await alone(...edit([], [config]), '--release', version))).toBe(expected);
  });

  it('suggests no policy for a release that has none', async () => {
    const flags = edit([], [worker('a', { version: '3.2.0', files: [file('/etc/chrony.conf', 'pool a\n')] })]);
    const suggests = async (version) => 'suggestedPolicy' in (await alone(...flags, '--release', version)).json;
    expect([await suggests('4.16'), await suggests('4.17')]).toEqual([false, true]);
  });
});

describe('--accept', () => {
  const secret = (text, fields = {}) => worker('60-a', { files: [file('/etc/a', text, { mode: 0o600, ...fields })] });
  const argument = (...kernelArguments) => worker('60-b', { kernelArguments });
  const tuned = (data) => object('tuned.openshift.io/v1', 'Tuned', 'a', { profile: [{ data }] });
  const user = (fields) => worker('60-c', { users: [{ name: 'core', ...fields }] });
  const digestOf = async (before, after, ...flags) => (await alone(...edit(before, after), ...flags)).json.digest;

  it('passes the plan that has that digest, and no other', async () => {
    const gate = (after, ...flags) => alone(...edit([], [after]), '--max-disruption', 'Restart', ...flags);
    const { json, text, markdown, exitCode } = await gate(secret('1'));
    expect([exitCode, text.includes(json.digest), markdown.includes(json.digest)]).toEqual([1, true, true]);
    expect(await gate(secret('1'), '--accept', json.digest, '--accept', 'other')).toMatchObject({
      exitCode: 0,
      json: { accepted: true },
    });
    expect(await gate(secret('2'), '--accept', json.digest)).toMatchObject({
      exitCode: 1,
      text: expect.stringContaining('not the plan that was accepted'),
    });
  });

  it('differs for everything that nodes get', async () => {
    const changes = [
      [secret('1')],
      [secret('2')],
      [secret('1', { mode: 0o640 })],
      [secret('1', { user: { name: 'core' } })],
      [machineConfig({ name: '60-a', role: 'master', files: [file('/etc/a', '1', { mode: 0o600 })] })],
      [argument('token=1')],
      [argument('token=2')],
      [user({ passwordHash: '$6$a' })],
      [user({ passwordHash: '$6$b' })],
      [tuned('1')],
      [tuned('2')],
      [profile('1')],
      [profile('2')],
      [kubelet(300)],
      [kubelet(400)],
      [release('4.18.1')],
      [release('4.18.2')],
      [],
    ];
    const digests = await Promise.all(changes.map((after) => digestOf([], after)));
    expect(new Set(digests).size).toBe(changes.length);
  });

  it('is the same whatever the names, the encoding, the other configs, the flags for output and the nodes', async () => {
    const wanted = await digestOf([], [secret('1'), argument('a')]);
    const other = worker('50-other', { kernelArguments: ['b'], files: [file('/etc/b', 'b')] });
    const rewritten = {
      ...secret('1', { contents: { source: 'data:;base64,MQ==' } }),
      metadata: worker('70-z').metadata,
    };
    expect(await digestOf([other], [other, argument('a'), rewritten], '--show-secrets')).toBe(wanted);
    const fewer = exampleCluster((named, items) => items.splice(items.indexOf(named('worker-3')), 1));
    const [all, some] = await Promise.all(
      [example('cluster.yaml'), fewer].map((dump) => plan('--from', dump, '-f', written(secret('1')))),
    );
    expect([some.json.digest, some.json.reboots]).toEqual([all.json.digest, all.json.reboots - 1]);
  });
});

describe('the comment', () => {
  const argument = (value = 'a') => worker('60-a', { kernelArguments: [value] });
  const sloppy = (...paths) => worker('60-b', { files: paths.map((path) => file(path, 'a', { filesystem: 'root' })) });

  it('lists only the warnings that the change introduces', async () => {
    const warned = async (before, after) =>
      (await alone(...edit([before], [after, argument()]))).json.diagnostics.length;
    expect([
      await warned(sloppy('/etc/a'), sloppy('/etc/a')),
      await warned(sloppy('/etc/a'), sloppy('/etc/b', '/etc/a')),
    ]).toEqual([0, 1]);
  });

  it('warns of YAML that is stale each time that its Butane source is edited', async () => {
    const tree = (value) => ({
      'a.yaml': argument(),
      'a.bu': {
        variant: 'openshift',
        version: '4.18.0',
        metadata: argument().metadata,
        openshift: { kernel_arguments: [value] },
      },
    });
    const warns = async (before, after) =>
      (await alone(...trees(tree(before), tree(after)))).markdown.includes('stale');
    expect([await warns('a', 'b'), await warns('b', 'b'), await warns('b', 'c')]).toEqual([true, false, true]);
  });

  it('does not show what was not counted as 0, nor master as inheriting', async () => {
    const motd = (role) => machineConfig({ name: '60-a', role, files: [file('/etc/a', 'a')] });
    const { markdown, json } = await alone(...edit([motd('worker')], [motd('master')]));
    expect([markdown.includes('| master | - | Reboot | /etc/a has no'), json.countsNodes]).toEqual([true, false]);
  });

  it('mentions changes of pace', async () => {
    const pool = (spec) => object(`${GROUP}/v1`, 'MachineConfigPool', 'worker', spec);
    const { markdown } = await alone(
      ...edit([pool({ paused: true })], [pool({ maxUnavailable: '50%', rollout: { soak: '1h' } })]),
    );
    expect(markdown).toMatch(/unpaused.*maxUnavailable goes from 1 to 50%.*rollout.soak goes from its default to 1h/s);
    expect(markdown).not.toContain('No changes');
  });

  const several = {
    'a/x.yaml': [argument(), profile('1')],
    'b/x.yaml': [argument('b'), profile('2')],
    'c/x.yaml': [inPolicy(argument(), 'inform'), inPolicy(argument())],
  };

  it.each([
    ['a config is copied', { 'a/x.yaml': argument() }, { 'a/x.yaml': argument(), 'b/x.yaml': argument() }],
    ['a profile is copied', { 'a/x.yaml': profile('1') }, { 'a/x.yaml': profile('1'), 'b/x.yaml': profile('1') }],
    ['a copy goes', { 'a/x.yaml': argument(), 'b/x.yaml': argument() }, { 'b/x.yaml': argument() }],
    ['two are swapped', several, { ...several, 'a/x.yaml': several['b/x.yaml'], 'b/x.yaml': several['a/x.yaml'] }],
  ])('among several objects of one name, it is a change when %s', async (_, before, after) => {
    expect((await alone(...trees(before, after), '--max-disruption', 'Drain')).exitCode).toBe(1);
  });

  it('a tree equals its own copy', async () => {
    expect(await alone(...trees(several, several), '--strict')).toMatchObject({
      exitCode: 0,
      text: expect.stringContaining('No changes'),
    });
  });

  it('is given for a directory that is new or deleted, and for a base with errors', async () => {
    const [there, gone] = [scratchFiles({ 'a.yaml': argument() }), join(scratchFiles({}), 'none')];
    expect((await alone('--base', gone, '-f', there)).markdown).toMatch(/\+a\n.*/s);
    expect((await alone('--base', there, '-k', gone)).markdown).toMatch(/taken to be deleted.*-a\n/s);
    expect(outcome(await alone(...trees({ 'a.yaml': 'kind: MachineConfig\nspec: [' }, { 'app.yaml': app })))).toBe(
      'master Unknown, worker Unknown',
    );
    expect(
      (await plan('--from', example('cluster.yaml'), '--base', gone, '-f', written(app))).json.unknown,
    ).toMatchObject([{ what: 'The base' }]);
  });

  it('says why there is no plan', async () => {
    expect(await mcfg(['plan', '--no-cluster', '--base', 'none', '-f', 'neither', '-o', 'markdown'])).toMatchObject({
      exitCode: 2,
      stdout: expect.stringMatching(/No plan.*cannot read neither/s),
    });
  });
});
