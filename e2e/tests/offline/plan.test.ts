import { describe, expect, it } from 'vitest';
import { ControllerConfigAnnotation, NodeAnnotation, PoolAnnotation } from '../../../shared/api/names.js';
import { file, machineConfig } from '../../../shared/disk/testing/configs.js';
import { mcfg } from '../support/cli.js';
import { example, exampleCluster, written } from '../support/offline.js';
import { planInProcess } from '../support/plan.js';

const CLUSTER = example('cluster.yaml');
const NTP = ['-f', example('machineconfigs')];
const API = 'machineconfiguration.openshift.io/v1';
const worker = (name, parts) => ['-f', written(machineConfig({ name, role: 'worker', ...parts }))];

const plan = (dump, ...args) => planInProcess('--from', dump, ...args);

it('gives each pool its action, cause and changes, and exits 0', async () => {
  const { pools, json, exitCode } = await plan(CLUSTER, ...NTP);
  const changes = [{ path: '/etc/chrony.conf', change: 'modified', setBy: ['50-ntp'] }];
  expect(pools).toMatchObject({
    worker: { nodes: 4, actions: ['Reboot'], drain: true, changes, reboots: 4, waves: 4 },
    infra: { nodes: 2, actions: ['Reboot'], inherits: ['50-ntp'] },
    master: { actions: ['None'], drain: false, changes: [], to: pools.master.from },
  });
  expect([json.reboots, json.waves, exitCode]).toEqual([6, 4, 0]);
});

it('names the config whose deletion removes a file, and refuses to delete one that is not there', async () => {
  expect((await plan(CLUSTER, '--delete', 'mc/50-ntp')).pools.worker.changes).toMatchObject([
    { change: 'removed', setBy: ['50-ntp'] },
  ]);
  expect(await mcfg(['plan', '--from', CLUSTER, '--delete', '50-none'])).toMatchObject({ exitCode: 2, stdout: '' });
});

it('says when the nodes would change even with nothing applied', async () => {
  const dump = exampleCluster((named) => Object.assign(named('50-ntp').spec, { kernelArguments: ['a'] }));
  expect((await plan(dump)).pools.worker).toMatchObject({
    actions: ['Reboot'],
    notes: [expect.stringContaining('already 1 change behind')],
  });
});

it('moves the nodes of a deleted pool back to worker', async () => {
  const { pools } = await plan(CLUSTER, '--delete', 'mcp/infra');
  expect(pools.worker).toMatchObject({
    nodes: 6,
    reboots: 2,
    moves: [
      { nodes: 2, actions: ['Reboot'] },
      { nodes: 4, actions: ['None'] },
    ],
  });
});

it('counts waves by maxUnavailable and the canary steps of a pool in the change', async () => {
  const pool = (spec) => [
    '-f',
    written({ apiVersion: API, kind: 'MachineConfigPool', metadata: { name: 'worker' }, spec }),
  ];
  expect((await plan(CLUSTER, ...NTP, ...pool({ maxUnavailable: '100%' }))).pools.worker.waves).toBe(2);
  expect(
    (await plan(CLUSTER, ...NTP, ...pool({ maxUnavailable: 2, rollout: { steps: [1] } }))).pools.worker.waves,
  ).toBe(3);
});

it.each([
  ['Reload', 1],
  ['restart', 0],
])('with a Restart policy, --max-disruption %s exits %i', async (level, exitCode) => {
  const run = await plan(CLUSTER, ...NTP, '-f', example('disruption-policy.yaml'), '--max-disruption', level);
  expect(run).toMatchObject({ exitCode, pools: { worker: { actions: ['Restart'], drain: false, reboots: 0 } } });
});

it('exits 1 for a change that running nodes cannot make, naming its source and line', async () => {
  const { exitCode, json, pools } = await plan(
    CLUSTER,
    ...worker('60-disk', { ignition: { storage: { disks: [{ device: '/dev/sdb' }] } } }),
  );
  expect(json.diagnostics).toContainEqual(
    expect.objectContaining({ code: 'irreconcilable', config: '60-disk', line: 12 }),
  );
  expect([exitCode, pools.worker.held, pools.worker.to, pools.master.actions]).toEqual([1, 'invalid', null, ['None']]);
});

it.each([
  ['a file that others cannot read', { files: [file('/etc/a', 'hunter2', { mode: 0o600 })] }],
  ['a kernel argument', { kernelArguments: ['netroot=iscsi:user:hunter2@10.0.0.1::::iqn.2009-06.example:a'] }],
])('hides a secret in %s unless asked, in every format', async (_, parts) => {
  const formats = async (...flags) => {
    const { json, text, markdown } = await plan(CLUSTER, ...worker('60-key', parts), ...flags);
    return [JSON.stringify(json), text, markdown].map((output) => output.includes('hunter2'));
  };
  expect(await formats()).toEqual([false, false, false]);
  expect(await formats('--show-secrets')).toEqual([true, true, true]);
});

it('counts the nodes of a dump that has only their number', async () => {
  const dump = exampleCluster((_, items) => items.splice(0, Infinity, ...items.filter(({ kind }) => kind !== 'Node')));
  expect((await plan(dump, ...NTP)).json).toMatchObject({ reboots: 6, waves: 4 });
});

it('lets a new pool have disks, unless running nodes would join it', async () => {
  const change = (nodeSelector) => {
    const machineConfigSelector = { matchLabels: { 'machineconfiguration.openshift.io/role': 'big' } };
    return written([
      {
        apiVersion: API,
        kind: 'MachineConfigPool',
        metadata: { name: 'big' },
        spec: { machineConfigSelector, nodeSelector },
      },
      machineConfig({ name: '60-disk', role: 'big', ignition: { storage: { disks: [{ device: '/dev/sdb' }] } } }),
    ]);
  };
  const dump = exampleCluster((named) => Object.assign(named('worker-0').metadata.labels, { size: 'big' }));
  expect((await plan(dump, '-f', change({ matchLabels: { size: 'new' } }))).exitCode).toBe(0);
  expect((await plan(dump, '-f', change({ matchLabels: { size: 'big' } }))).pools.big.held).toBe('invalid');
});

describe('what holds a rollout', () => {
  it('a paused pool reboots nothing for now', async () => {
    const dump = exampleCluster((named) => Object.assign(named('worker').spec, { paused: true }));
    const { pools, json } = await plan(dump, ...NTP);
    expect([pools.worker.held, pools.worker.actions, json.reboots]).toEqual(['paused', ['Reboot'], 2]);
  });

  const degraded = (reason) => (node) =>
    Object.assign(node.metadata.annotations, { [NodeAnnotation.state]: 'Degraded', [NodeAnnotation.reason]: reason });
  const drifted = degraded('unexpected on-disk state validating against x: content mismatch for file "/etc/a"');
  const notReady = (node) => Object.assign(node, { status: { conditions: [{ type: 'Ready', status: 'False' }] } });

  it.each([
    ['drifted', drifted],
    ['not Ready', notReady],
  ])('a node that is %s is named, and the reboots behind it are not promised', async (state, spoil) => {
    const { pools, text } = await plan(
      exampleCluster((named) => spoil(named('worker-2'))),
      ...NTP,
    );
    const heldBy = [{ node: 'worker-2', state }];
    expect(pools.worker).toMatchObject({ held: 'blocked', heldBy, reboots: 0, waves: 0, waiting: 4 });
    expect(text).toContain('No reboots for now.');
    expect(text).toContain(`worker: worker-2 is ${state}, so with maxUnavailable 1 no other node starts`);
  });

  it('a node that is Degraded for another reason is named, though the new config may clear it', async () => {
    const { pools, text } = await plan(
      exampleCluster((named) => degraded('no space left')(named('worker-2'))),
      ...NTP,
    );
    expect(pools.worker.heldBy).toEqual([{ node: 'worker-2', state: 'Degraded' }]);
    expect(text).toContain('worker-2 is Degraded, so with maxUnavailable 1 no other node starts while that lasts');
  });

  it('with room in the budget, a drifted node slows the others and stays behind', async () => {
    const dump = exampleCluster((named) => {
      drifted(named('worker-2'));
      named('worker').spec.maxUnavailable = 2;
    });
    expect((await plan(dump, ...NTP)).pools.worker).toMatchObject({ reboots: 3, waves: 3, waiting: 1 });
  });

  it('a halt holds the config that failed, and not its successor', async () => {
    const { to } = (await plan(CLUSTER, ...NTP)).pools.worker;
    const halt = { config: to, node: 'worker-0', check: 'Ready is False', since: '2026-01-01T00:00:00Z' };
    const dump = exampleCluster((named) => Object.assign(named('worker').status, { halt }));
    expect((await plan(dump, ...NTP)).pools.worker).toMatchObject({ held: 'halted', reboots: 0, waiting: 4 });
    expect((await plan(dump, '-f', example('kernel-argument.yaml'))).pools.worker).toMatchObject({ reboots: 4 });
  });

  it('the command that it suggests for a halted pool gives the failed check', async () => {
    const dump = exampleCluster((named) => {
      const [{ spec, status }, { name: config }] = [named('worker'), named('infra').spec.configuration];
      notReady(named('worker-0'));
      status.halt = {
        config: spec.configuration.name,
        node: 'worker-0',
        check: 'Ready is False',
        since: '2026-01-01T00:00:00Z',
      };
      Object.assign(named('worker-1').metadata.annotations, {
        [NodeAnnotation.currentConfig]: config,
        [NodeAnnotation.desiredConfig]: config,
      });
    });
    const [, command] = /it halted .*: mcfg (.*)/.exec((await plan(dump)).text);
    expect((await mcfg(command.split(' '))).stdout).toContain('Ready is False');
  });

  it('a pool waits for the canary of the pool that it inherits from, and for ever if that one is paused', async () => {
    const withWorker = (spec) => exampleCluster((named) => Object.assign(named('worker').spec, spec));
    const canary = { maxUnavailable: 3, rollout: { steps: [1] } };
    const going = await plan(withWorker(canary), ...NTP);
    expect(going.pools.infra).toMatchObject({ waitsFor: { pool: 'worker', reason: 'WaitingForCanary' }, reboots: 2 });
    expect(going.text).toMatch(/infra: the change to .*50-ntp.* canary steps of pool worker/);
    expect(going.json.waves).toBe(3);
    const paused = await plan(withWorker({ ...canary, paused: true }), ...NTP);
    expect(paused.pools.infra).toMatchObject({ held: 'blocked', waitsFor: { pool: 'worker' }, reboots: 0 });
  });

  it('a pinned pool stays on its pin', async () => {
    const dump = exampleCluster((named) => {
      named('worker').metadata.annotations = { [PoolAnnotation.pinnedConfig]: named('worker').spec.configuration.name };
    });
    const { worker } = (await plan(dump, ...NTP)).pools;
    expect(worker).toMatchObject({ to: worker.from, pinned: worker.from, actions: ['None'] });
  });

  it.each([
    ['4.21.0', false, 'None'],
    ['4.21.0', true, 'Reboot'],
    ['4.20.2', false, 'Reboot'],
  ])('while a pool is Degraded, release %s (forced: %s) gives %s', async (version, forced, action) => {
    const dump = exampleCluster((named) => {
      named('infra').status.conditions = [{ type: 'Degraded', status: 'True' }];
      named('machine-config-controller').status = { conditions: [{ type: 'Upgradeable', status: 'False' }] };
    });
    const annotations = {
      [ControllerConfigAnnotation.releaseVersion]: version,
      [ControllerConfigAnnotation.forceUpgradeTo]: forced ? version : '',
    };
    const release = {
      apiVersion: API,
      kind: 'ControllerConfig',
      metadata: { name: 'machine-config-controller', annotations },
      spec: { baseOSContainerImage: 'new' },
    };
    const { json, pools } = await plan(dump, '-f', written(release));
    expect(pools.master.actions).toEqual([action]);
    expect(json.heldUpgrade).toEqual(
      action === 'None' ? { from: '4.20.1', to: version, reason: expect.stringContaining('infra') } : undefined,
    );
  });

  it('a node in two custom pools is in neither, and a cordoned one uses the budget', async () => {
    const dump = exampleCluster((named, items) => {
      items.push({
        ...named('infra'),
        metadata: { name: 'gpu' },
        spec: { ...named('infra').spec, nodeSelector: { matchLabels: { gpu: 'yes' } } },
      });
      named('infra-0').metadata.labels.gpu = 'yes';
      named('worker-0').spec = { unschedulable: true };
    });
    expect((await plan(dump, ...NTP)).text).toMatch(
      /worker: worker-0 .* no other node starts.*infra-0 matches pools gpu and infra/s,
    );
  });

  const pod = (name, metadata = {}, phase = 'Running') => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace: 'shop', labels: { app: 'db' }, ...metadata },
    spec: { nodeName: 'worker-1' },
    status: { phase },
  });
  const budget = (spec, status?) => ({
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: 'db', namespace: 'shop' },
    spec: { selector: { matchLabels: { app: 'db' } }, ...spec },
    status,
  });
  const ownedBy = (kind) => ({
    ownerReferences: [{ apiVersion: 'apps/v1', kind, name: 'd', uid: '1', controller: true }],
  });

  it('a pod that nothing will make again is named, except for upstream, which evicts it', async () => {
    const dump = exampleCluster((_, items) => items.push(pod('db-0')));
    expect((await plan(dump, ...NTP)).text).toMatch(/worker: .*shop\/db-0.*it has no controller/);
    expect((await plan(dump, ...NTP, '--operator', 'upstream')).pools.worker.blockedDrains).toEqual([]);
  });

  it.each([
    ['one replica with minAvailable 1', true, [pod('db-0'), budget({ minAvailable: 1 })]],
    ['maxUnavailable 0', true, [pod('db-0'), budget({ maxUnavailable: '0%' })]],
    ['a status that allows nothing', true, [pod('db-0'), budget({ maxUnavailable: 1 }, { disruptionsAllowed: 0 })]],
    ['two replicas with minAvailable 1', false, [pod('db-0'), pod('db-1'), budget({ minAvailable: 1 })]],
    ['a pending pod', false, [pod('db-0', {}, 'Pending'), budget({ minAvailable: 1 })]],
    ["a DaemonSet's pod", false, [pod('db-0', ownedBy('DaemonSet')), budget({ minAvailable: 1 })]],
    [
      'a pod of another namespace',
      false,
      [pod('db-0', { namespace: 'other', ...ownedBy('StatefulSet') }), budget({ minAvailable: 1 })],
    ],
  ])('%s blocks a drain: %s', async (_, blocks, objects) => {
    const { pools } = await plan(
      exampleCluster((_, items) => items.push(...objects)),
      ...NTP,
    );
    expect(pools.worker.blockedDrains).toMatchObject(
      blocks ? [{ budget: 'shop/db', pods: ['shop/db-0'], nodes: ['worker-1'] }] : [],
    );
  });
});

describe('a dump that does not hold everything', () => {
  const redactedWith = (redact) =>
    exampleCluster((_, items) =>
      items.filter(({ kind }) => kind === 'MachineConfig').forEach(({ spec }) => void redact(spec)),
    );
  const eachFile = (redact) => (spec) => spec.config.storage?.files.forEach(redact);

  it.each([
    [
      'sanitized contents',
      eachFile((entry) => Object.assign(entry, { contents: { _REDACTED: 'This field has been redacted' } })),
    ],
    ['sources replaced by a word', eachFile((entry) => Object.assign(entry.contents, { source: 'REDACTED' }))],
    ['sources deleted', eachFile((entry) => delete entry.contents.source)],
    ['no Ignition at all', (spec) => Object.assign(spec, { config: '<redacted>' })],
  ])('with %s gives unknown, never no change', async (_, redact) => {
    const dump = redactedWith(redact);
    expect((await plan(dump)).pools.worker).toMatchObject({ actions: ['Unknown'], to: null });
    const run = await plan(dump, ...NTP, '--max-disruption', 'Drain');
    expect(run).toMatchObject({
      exitCode: 1,
      pools: { worker: { actions: ['Unknown'], changes: [{ path: '/etc/chrony.conf', change: 'unknown' }] } },
    });
    expect((await plan(dump, '-f', example('kernel-argument.yaml'))).pools.worker.actions).toEqual(['Reboot']);
  });

  it('still tells, without the rendered configs, when the sources render to their names', async () => {
    const dump = exampleCluster((_, items) =>
      items.splice(0, Infinity, ...items.filter(({ metadata }) => !metadata.name.startsWith('rendered-'))),
    );
    expect((await plan(dump, ...NTP)).pools.worker).toMatchObject({
      actions: ['Reboot'],
      changes: [{ change: 'modified' }],
    });
  });

  it('gives unknown for a node on a config that is gone', async () => {
    const gone = `rendered-worker-${'0'.repeat(32)}`;
    const dump = exampleCluster((named) =>
      Object.assign(named('worker-0').metadata.annotations, { [NodeAnnotation.currentConfig]: gone }),
    );
    expect((await plan(dump)).pools.worker.moves).toMatchObject([
      { from: gone, nodes: 1, actions: ['Unknown'] },
      { nodes: 3, actions: ['None'] },
    ]);
  });
});
