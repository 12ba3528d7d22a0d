/** `plan` on a repository as people keep it: what it cannot evaluate, deletions, the other operator, and its advice. */
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { scratchFiles } from '../../../cli/input/testing/scratch.js';
import { ConfigAnnotation } from '../../../shared/api/names.js';
import { file, machineConfig } from '../../../shared/disk/testing/configs.js';
import { mcfg } from '../support/cli.js';
import { example, exampleCluster, mcfgJson, written } from '../support/offline.js';
import { inPolicy, planInProcess as plan, suggestedYaml } from '../support/plan.js';

const CLUSTER = example('cluster.yaml');
const API = 'machineconfiguration.openshift.io/v1';
const NONE = ['--max-disruption', 'None'];
const worker = (name, parts) => machineConfig({ name, role: 'worker', ...parts });
const object = (apiVersion, kind, name, spec, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  spec,
});
const tuned = (isolated = '2-3') =>
  object('tuned.openshift.io/v1', 'Tuned', 'fast', {
    profile: [{ data: isolated }],
    recommend: [{ machineConfigLabels: { 'machineconfiguration.openshift.io/role': 'infra' } }],
  });
const proxy = (spec, metadata?) => object('config.openshift.io/v1', 'Proxy', 'cluster', spec, metadata);
const policy = (nodeDisruptionPolicy) =>
  object('operator.openshift.io/v1', 'MachineConfiguration', 'cluster', { nodeDisruptionPolicy });
const unrelated = object('apps/v1', 'Deployment', 'web', { replicas: 1 });
const motd = (text = 'hello\n') => worker('60-motd', { files: [file('/etc/motd', text)] });
const withObjects = (...objects) => exampleCluster((_, items) => items.push(...objects));
const actionsOf = ({ json }) => Object.fromEntries(json.pools.map(({ name, actions }) => [name, String(actions)]));

/** The flags for a repository that goes from some objects to others. */
function edit(before, after) {
  const root = scratchFiles({ 'base/all.yaml': [unrelated, ...before], 'head/all.yaml': [unrelated, ...after] });
  return ['--base', join(root, 'base'), '-f', join(root, 'head')];
}

describe('what cannot be evaluated', () => {
  it('heads the report, makes the pools that it reaches Unknown, and fails --max-disruption', async () => {
    const run = await plan('--from', CLUSTER, '-f', written([tuned(), unrelated]), '--max-disruption', 'Drain');
    expect(actionsOf(run)).toEqual({ infra: 'Unknown', master: 'None', worker: 'None' });
    expect(run).toMatchObject({
      exitCode: 1,
      json: { diagnostics: [{ code: 'not-evaluated' }], overLimit: { pools: ['infra'] } },
    });
    expect(run.text).toMatch(/^Unknown: 1 change .*\n\? Tuned fast \(applied, .*in\.yaml:\d+\) may reach infra/);
    expect(run.markdown).toMatch(/^### mcfg plan\n\n\*\*Unknown: /);
    expect(run.text).not.toContain('No changes');
  });

  it('does not hide the reboots that are certain', async () => {
    const { pools } = await plan('--from', CLUSTER, '-f', written([tuned(), motd()]));
    expect(pools.infra).toMatchObject({ actions: ['Reboot'], drain: true, reboots: 2, to: null });
  });

  const applied = (manifest) => ({
    annotations: { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(manifest) },
  });
  const [short, long] = [{ httpProxy: 'http://a' }, { httpProxy: 'http://a', noProxy: 'b' }];

  it.each([
    ['the same object', 'None', { ...proxy(short, { uid: '1' }), status: long }],
    ['it with empty defaults', 'None', proxy({ ...short, trustedCA: { name: '' } })],
    ['it with a field that no manifest gave', 'None', proxy(long, applied(proxy(short)))],
    ['it with a field that the manifest dropped', 'Unknown', proxy(long, applied(proxy(long)))],
    ['it with a field that the manifest may have dropped', 'Unknown', proxy(long)],
    ['it with a field that no node gets', 'None', proxy({ ...short, readinessEndpoints: ['a'] })],
    ['another value', 'Reboot', proxy({ httpProxy: 'http://b' }, applied(proxy(short)))],
  ])('where the cluster has %s, it is %s', async (_, action, stored) => {
    expect(actionsOf(await plan('--from', withObjects(stored), '-f', written(proxy(short)))).master).toBe(action);
  });

  it.each([
    ['stays', 'None', [tuned()], [tuned()]],
    ['changes', 'Unknown', [tuned()], [tuned('2-7')]],
    ['comes', 'Unknown', [], [tuned()]],
    ['goes', 'Unknown', [tuned()], []],
  ])('one that %s against --base is %s', async (_, action, before, after) => {
    const run = await plan('--from', CLUSTER, ...edit(before, after), '--strict');
    expect([actionsOf(run).infra, run.exitCode]).toEqual([action, Number(action !== 'None')]);
  });

  it('one that stays is a change to a pool that it starts to select', async () => {
    const waiting = object('performance.openshift.io/v2', 'PerformanceProfile', 'fast', {
      machineConfigPoolSelector: { fast: 'yes' },
    });
    const labelled = object(API, 'MachineConfigPool', 'infra', {}, { labels: { fast: 'yes' } });
    expect(actionsOf(await plan('--from', CLUSTER, ...edit([waiting], [waiting, labelled]))).infra).toBe('Reboot');
  });

  it('an edit to the first of two configs of one name is not taken for no change', async () => {
    const run = await plan('--no-cluster', ...edit([motd('a'), motd('z')], [motd('b'), motd('z')]));
    expect(run.json.unknown).toMatchObject([{ what: 'MachineConfig 60-motd' }]);
  });
});

describe('--base', () => {
  it('deletes what the repository loses, and leaves what it never had', async () => {
    const { pools } = await plan('--from', CLUSTER, ...edit([worker('50-ntp')], []));
    expect(pools.worker.changes).toMatchObject([{ path: '/etc/chrony.conf', change: 'removed', setBy: ['50-ntp'] }]);
  });

  it('drops a field that the manifest loses, and keeps one that was set by hand', async () => {
    const dump = exampleCluster((named) => Object.assign(named('worker').spec, { paused: true, maxUnavailable: 4 }));
    const pool = (spec) => object(API, 'MachineConfigPool', 'worker', spec);
    const { pools } = await plan('--from', dump, ...edit([pool({ paused: true })], [pool({}), motd()]));
    expect(pools.worker).toMatchObject({ reboots: 4, waves: 2 });
  });

  it('still plans for a built-in pool whose manifest goes', async () => {
    const { pools } = await plan(
      '--from',
      CLUSTER,
      ...edit([object(API, 'MachineConfigPool', 'worker', {})], [motd()]),
    );
    expect(pools.worker.reboots).toBe(4);
  });

  const gpu = (label = 'gpu') => [
    object(API, 'MachineConfigPool', 'gpu', {
      machineConfigSelector: {
        matchExpressions: [
          { key: 'machineconfiguration.openshift.io/role', operator: 'In', values: ['worker', 'gpu'] },
        ],
      },
      nodeSelector: { matchLabels: { [label]: '' } },
    }),
    machineConfig({ name: '60-gpu', role: 'gpu', kernelArguments: ['iommu=pt'] }),
  ];
  const mirror =
    '[[registry]]\nlocation = "a.example"\n[[registry.mirror]]\nlocation = "b.example"\npull-from-mirror = "digest-only"\n';
  const node = (labels) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'a', labels } });
  const spared = policy({ files: [{ path: '/etc/motd', actions: [{ type: 'None' }] }] });

  it.each([
    ['nothing', [motd(), ...gpu()], [...gpu(), motd()], 0],
    ['a file under a policy', [spared, motd()], [spared, motd('bye\n')], 0],
    ['a file and the end of its policy', [spared, motd()], [motd('bye\n')], 1],
    ['the first config', [], [motd()], 1],
    ['the loss of the last config', [motd()], [], 1],
    ['the end of an OS image override', [worker('60-os', { osImageURL: 'registry.example/os:1' })], [], 1],
    ['a new pool', [], gpu(), 1],
    ['the loss of a pool', gpu(), [], 1],
    ['a node selector', gpu(), gpu('cuda'), 1],
    ["a node's labels", [node({})], [node({ gpu: '' })], 1],
    ['a Policy that starts to enforce', [inPolicy(motd(), 'inform')], [inPolicy(motd(), 'enforce')], 1],
  ])('with no cluster, judges %s', async (_, before, after, exitCode) => {
    const run = await plan('--no-cluster', ...edit(before, after), ...NONE);
    expect([run.exitCode, run.json.diagnostics.length]).toEqual([exitCode, run.json.unknown.length]);
    expect(/No (changes|reboots)/.test(run.text)).toBe(exitCode === 0);
  });

  it("with no cluster, a registries.conf that replaces the cluster's may drain", async () => {
    const config = worker('60-mirror', { files: [file('/etc/containers/registries.conf', mirror)] });
    expect((await plan('--no-cluster', ...edit([], [config]))).pools.worker).toMatchObject({ drain: true, to: null });
  });

  it('does without a cluster where there is no kubeconfig, but not where one is named', async () => {
    const args = ['plan', ...edit([], [motd()])];
    const env = { KUBECONFIG: '', HOME: scratchFiles({}), KUBERNETES_SERVICE_HOST: '' };
    expect(await mcfg(args, { env })).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('No cluster was read'),
    });
    expect(await mcfg([...args, '--kubeconfig', join(env.HOME, 'none')], { env })).toMatchObject({ exitCode: 2 });
  });
});

describe('--operator', () => {
  const runByUpstream = (status = {}) =>
    exampleCluster((named, items) => {
      for (const { metadata } of items.filter(({ metadata }) => metadata.name.startsWith('rendered-'))) {
        metadata.annotations = { [ConfigAnnotation.generatedBy]: '7ff337a' };
      }
      for (const name of ['master', 'worker', 'infra']) Object.assign(named(name).status, status);
    });
  const ntp = (fields) =>
    worker('50-ntp', {
      files: [file('/etc/chrony.conf', 'pool old.example.com iburst\n', { mode: 0o644, ...fields })],
    });
  const reencoded = ntp({ contents: { source: `data:;base64,${btoa('pool old.example.com iburst\n')}` } });

  it.each([
    ['a re-encoded file', reencoded],
    ['an explicit default owner', ntp({ user: { name: 'root' } })],
  ])('upstream reboots for %s, and mcfg does not', async (_, config) => {
    const args = ['--from', runByUpstream(), '-f', written(config), ...NONE];
    expect(await plan(...args, '--operator', 'mcfg')).toMatchObject({ exitCode: 0, json: { reboots: 0 } });
    expect(await plan(...args, '--operator', 'upstream')).toMatchObject({ exitCode: 1, json: { reboots: 6 } });
    const unset = await plan(...args);
    expect(unset).toMatchObject({
      exitCode: 1,
      pools: { worker: { actions: ['None'], upstream: { actions: ['Reboot'] } } },
    });
    expect(unset.text).toContain('No reboots under mcfg, but the upstream operator does more.');
  });

  it('says nothing of upstream for a cluster that mcfg has taken over', async () => {
    expect((await plan('--from', runByUpstream({ revisions: [] }), '-f', written(reencoded), ...NONE)).exitCode).toBe(
      0,
    );
  });

  it.each([
    ['a link', { links: [{ path: '/etc/localtime', target: '/usr/share/zoneinfo/UTC' }] }],
    ['a directory', { directories: [{ path: '/etc/acme' }] }],
    ['spec 3.6', { version: '3.6.0', files: [file('/etc/a', 'a')] }],
  ])('upstream refuses %s: an error when asked for, and a warning where it runs', async (_, parts) => {
    const args = ['--from', runByUpstream(), '-f', written(worker('60-a', parts))];
    const [asked, unset] = [await plan(...args, '--operator', 'upstream'), await plan(...args)];
    expect(asked).toMatchObject({ exitCode: 1, json: { reboots: 0 }, pools: { worker: { held: 'invalid' } } });
    expect(unset.json.diagnostics).toContainEqual(
      expect.objectContaining({ severity: 'warning', code: 'upstream-refuses', config: '60-a' }),
    );
    expect([unset.exitCode, (await plan(...args, '--strict')).exitCode]).toEqual([0, 1]);
  });

  it('with no cluster, a pool is not refused for having no config left', async () => {
    const run = await plan('--no-cluster', ...edit([motd()], []), '--operator', 'upstream');
    expect(run).toMatchObject({ exitCode: 0, pools: { worker: { actions: ['Reboot'] } } });
  });

  it('diff predicts either', async () => {
    const args = ['diff', written(ntp()), written(reencoded)];
    expect(await mcfgJson(args)).toMatchObject({ exitCode: 0, json: { actions: ['None'], changes: [] } });
    expect(await mcfgJson([...args, '--operator', 'upstream'])).toMatchObject({
      exitCode: 1,
      json: { actions: ['Reboot'], changes: [{ path: '/etc/chrony.conf', details: ['only written in another way'] }] },
    });
  });
});

describe('advice', () => {
  const unit = (name, fields) => ({
    name,
    contents: '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=a.target\n',
    ...fields,
  });
  const existing = policy({ files: [{ path: '/etc/kept', actions: [{ type: 'None' }] }] });
  const files = (length, path) => Array.from({ length }, (_, index) => file(`${path}${index}.conf`, 'a=1'));
  const service = (lines, name = 'a.service') => ({
    units: [
      unit(name, {
        enabled: true,
        contents: `[Service]\nExecStart=/bin/true\n${lines}\n[Install]\nWantedBy=a.target\n`,
      }),
    ],
  });
  const dropin = (name) => ({ units: [{ name, dropins: [{ name: 'a.conf', contents: '[Service]\nNice=1\n' }] }] });

  it.each([
    ['a file of a known service', { files: [file('/etc/chrony.conf', 'x')] }, ['Restart chronyd.service']],
    [
      'a path that YAML must quote',
      { files: [file('/etc/sudoers.d/a: #b', '# x\n'), file('/etc/kept', 'x')] },
      ['None'],
    ],
    ['an enabled service', service(''), ['DaemonReload', 'Restart a.service']],
    ["a drop-in of the OS's own service", dropin('crio.service'), ['DaemonReload', 'Restart crio.service']],
  ])('the policy for %s, pasted as it is printed, leaves no reboot', async (_, parts, steps) => {
    const args = ['--from', withObjects(existing), '-f', written(worker('60-a', parts))];
    const { text, markdown } = await plan(...args);
    expect(markdown).toContain(`\`\`\`yaml\n${suggestedYaml(text)}\`\`\``);
    const { json, pools } = await plan(...args, '-f', written(suggestedYaml(text)));
    expect([json.reboots, pools.worker.steps, json.suggestedPolicy]).toEqual([0, steps, undefined]);
  });

  it.each([
    ['a kernel argument', { files: [file('/etc/a', 'x')], kernelArguments: ['a'] }],
    ['more than a policy can cover', { files: files(60, '/etc/sysctl.d/f') }],
    ['a file of no known kind', { files: [file('/etc/chrony.conf', 'x'), file('/etc/a', 'x')] }],
    ['a file that only a boot reads', { files: [file('/etc/modprobe.d/a.conf', 'options a b=1\n')] }],
    [
      'a file whose service depends on an unknown OS',
      { files: [file('/etc/ssh/sshd_config.d/a.conf', 'X11Forwarding no\n')] },
    ],
    ['a path that the output must escape', { files: [file('/etc/sysctl.d/a\n::error::b.conf', 'a=1')] }],
    ['a one-shot service', service('Type=oneshot')],
    ['a shutdown hook', service('[Unit]\nBefore=shutdown.target')],
    ["a first boot's set-up", service('[Unit]\nConditionPathExists=!/var/done')],
    ['a service that is not enabled', { units: [unit('a.service')] }],
    ['a masked service', { units: [{ name: 'crio.service', mask: true }] }],
    ['a packaged service that is not known', dropin('a.service')],
    ['an instance of a template', service('', 'a@b.service')],
  ])('no policy is offered for %s', async (_, parts) => {
    const { json } = await plan('--from', CLUSTER, '-f', written(worker('60-a', parts)));
    expect([json.reboots, json.suggestedPolicy]).toEqual([6, undefined]);
  });

  it.each([
    ['a new value', 'a=2\nb=1\n', true],
    ['a setting that goes, since the kernel keeps it', 'a=1\n', false],
  ])('a policy for a sysctl is offered for %s: %s', async (_, text, isOffered) => {
    const sysctl = (contents) => [worker('60-a', { files: [file('/etc/sysctl.d/a.conf', contents)] })];
    const { json } = await plan('--no-cluster', ...edit(sysctl('a=1\nb=1\n'), sysctl(text)));
    expect('suggestedPolicy' in json).toBe(isOffered);
  });

  it('names the service of the OS that --os or the Nodes give', async () => {
    const sshd = [
      '-f',
      written(worker('60-a', { files: [file('/etc/ssh/sshd_config.d/a.conf', 'X11Forwarding no\n')] })),
    ];
    const ubuntu = exampleCluster((_, items) => {
      for (const node of items.filter(({ kind }) => kind === 'Node'))
        node.status = { nodeInfo: { osImage: 'Ubuntu 24.04' } };
    });
    const restarts = async (...flags) =>
      (await plan('--from', ubuntu, ...sshd, ...flags)).json.suggestedPolicy.restarts;
    expect([await restarts(), await restarts('--os', 'coreos')]).toEqual([['ssh.service'], ['sshd.service']]);
  });

  it.each([
    ['last-ssh-key', { users: [{ name: 'core', sshAuthorizedKeys: ['ssh-ed25519 AAAA'] }] }],
    ['lost-node-unit', { units: [unit('kubelet.service', { enabled: true })] }],
  ])('warns of %s, which fails only --strict', async (code, parts) => {
    const args = ['--no-cluster', ...edit([worker('60-a', parts)], [])];
    expect(await plan(...args)).toMatchObject({ exitCode: 0, json: { diagnostics: [{ code, config: 'worker' }] } });
    expect((await plan(...args, '--strict')).exitCode).toBe(1);
  });
});

it('gives a comment, but no JSON, for input that cannot be read', async () => {
  const args = ['plan', '--from', CLUSTER, '-f', written('a: [\n'), '-o'];
  expect(await mcfg([...args, 'json'])).toMatchObject({ exitCode: 1, stdout: '' });
  expect((await mcfg([...args, 'markdown'])).stdout).toMatch(/No plan: the input has errors\.\n\n- error: /);
});
