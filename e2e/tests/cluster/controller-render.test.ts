import { randomBytes } from 'node:crypto';
import { afterEach, expect, it } from 'vitest';
import { CONTROLLER_CONFIG_NAME } from '../../../shared/api/controller-config.js';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { ControllerConfigAnnotation, ROLE_LABEL } from '../../../shared/api/names.js';
import {
  ControllerConfigs,
  MachineConfigs,
  MachineConfigurations,
  Pools,
  resource,
} from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';
import { eventsAbout, poolCondition } from '../support/pools.js';

const withConfig = (name, config) => ({
  ...machineConfig(name),
  spec: { config: { ignition: { version: '3.2.0' }, ...config } },
});
const broken = (name) =>
  withConfig(name, { storage: { files: [{ path: 'relative', contents: { source: 'data:,x' } }] } });

describeCluster('the controller, rendering', () => {
  const sandbox = useSandbox({ nodes: 1 });
  const worker = () => sandbox.admin.get(Pools, 'worker');
  const target = async () => (await worker()).spec.configuration.name;
  const rendered = async () => sandbox.admin.get(MachineConfigs, await target());
  const renderFails = (reason) => poolCondition(sandbox, 'worker', 'RenderDegraded', { status: 'True', reason });
  const converges = async () => expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });

  const controllerConfig = () => sandbox.admin.get(ControllerConfigs, CONTROLLER_CONFIG_NAME);
  const annotateRelease = (annotations, spec) =>
    sandbox.admin.patch(ControllerConfigs, CONTROLLER_CONFIG_NAME, { metadata: { annotations }, spec });
  const askFor = (version) =>
    annotateRelease(
      { [ControllerConfigAnnotation.releaseVersion]: version },
      { baseOSContainerImage: `registry.example/os:${version}` },
    );
  const rendersWith = (version) =>
    eventually(async () => expect((await rendered()).spec.osImageURL).toBe(`registry.example/os:${version}`));
  const isHeld = (version) =>
    eventually(async () =>
      expect(findCondition(await controllerConfig(), 'Upgradeable').message).toContain(`${version} is held`),
    );
  /** The master pool is Degraded, while worker can still render. */
  async function degradeMaster() {
    const config = broken('90-broken');
    config.metadata.labels[ROLE_LABEL] = 'master';
    await sandbox.apply(config);
    await eventually(async () =>
      expect(findCondition(await controllerConfig(), 'Upgradeable')).toMatchObject({
        status: 'False',
        reason: 'DegradedPool',
        message: expect.stringContaining('mcfg status mcp/master'),
      }),
    );
  }

  /** Makes the API server refuse updates to the object's `part`, as an admission webhook might. Returns the way to stop. */
  async function refuse(part, name, probe) {
    const [policies, bindings] = [
      ['Policy', 'policies'],
      ['PolicyBinding', 'policybindings'],
    ].map(([kind, plural]) =>
      resource('admissionregistration.k8s.io/v1', `ValidatingAdmission${kind}`, `validatingadmission${plural}`),
    );
    const metadata = { name: 'refuse' };
    const rule = {
      apiGroups: ['*'],
      apiVersions: ['*'],
      operations: ['UPDATE'],
      resources: [part],
      resourceNames: [name],
    };
    const validations = [{ expression: 'false', message: 'not today' }];
    await sandbox.admin.create(policies, {
      metadata,
      spec: { matchConstraints: { resourceRules: [rule] }, validations },
    });
    await sandbox.admin.create(bindings, { metadata, spec: { policyName: 'refuse', validationActions: ['Deny'] } });
    await eventually(() => expect(probe()).rejects.toThrow('not today'));
    return async () => {
      for (const kind of [bindings, policies]) await sandbox.admin.delete(kind, 'refuse');
      await eventually(probe);
    };
  }

  afterEach(async () => {
    const { items } = await sandbox.admin.list(MachineConfigs);
    for (const { metadata } of items) if (/^[1-9]/.test(metadata.name)) await sandbox.delete(metadata.name);
    await converges();
    expect(await sandbox.judge()).toEqual([]);
  });

  it('keeps the old target for a bad source, and names the config and the field', async () => {
    const before = await target();
    await sandbox.apply(broken('50-broken'));
    const { message } = await renderFails('InvalidConfig');
    expect(message).toMatch(
      /^Failed to render configuration for pool worker: 50-broken: spec.config.storage.files\[0\].path/,
    );
    const pool = await worker();
    expect(pool.spec.configuration.name).toBe(before);
    expect(['Degraded', 'Updated', 'Updating'].map((type) => findCondition(pool, type).status)).toEqual([
      'True',
      'False',
      'False',
    ]);
    expect(pool.status.observedSources.map(({ name }) => name)).toEqual(['00-worker', '50-broken']);
    expect(pool.status.revisions.at(-1).sources.map(({ name }) => name)).toEqual(['00-worker']);
  });

  it('flags a config that no pool selects, and renders it once only its label changes', async () => {
    await sandbox.apply(machineConfig('50-typo', { role: 'wroker', files: { '/etc/typo': 'x' } }));
    await eventually(async () => expect(JSON.stringify(await eventsAbout(sandbox, '50-typo'))).toMatch(/no pool/i));
    await sandbox.apply(machineConfig('50-typo', { files: { '/etc/typo': 'x' } }));
    await converges();
    expect(sandbox.node('worker-0').read('/etc/typo')).toBe('x');
  });

  it('tells of a warning once, through later syncs and a restart', async () => {
    await sandbox.apply(withConfig('50-misspelt', { storage: { filez: [] } }));
    await eventually(async () => expect(await eventsAbout(sandbox, '50-misspelt')).not.toEqual([]));
    await sandbox.killController();
    await sandbox.apply(machineConfig('51-later', { files: { '/etc/later': 'x' } }));
    await converges();
    const told = (await eventsAbout(sandbox, '50-misspelt')).filter(({ message }) => message.includes('filez'));
    expect(told).toMatchObject([{ type: 'Warning' }]);
  });

  it.each([
    ['FIPS', machineConfig('50-guilty', { fips: true }), /50-guilty: spec.fips/],
    [
      'a disk',
      withConfig('50-guilty', { storage: { disks: [{ device: '/dev/sdb' }] } }),
      /50-guilty: spec.config.storage.disks/,
    ],
    [
      'a user',
      withConfig('50-guilty', { passwd: { users: [{ name: 'alice' }] } }),
      /50-guilty: spec.config.passwd.users\[0\]/,
    ],
  ])('refuses %s on running nodes, and names the guilty source', async (_, guilty, message) => {
    const before = await target();
    await sandbox.apply(guilty, machineConfig('60-innocent', { files: { '/etc/fine': 'x' } }));
    const condition = await poolCondition(sandbox, 'worker', 'RenderDegraded', { status: 'True' });
    expect(condition.message).toMatch(message);
    expect(condition.message).not.toContain('60-innocent');
    expect(await target()).toBe(before);
  });

  it('refuses a result that is too large to store, and lists the largest files', async () => {
    const big = (name) => machineConfig(name, { files: { [`/etc/${name}`]: randomBytes(225_000).toString('hex') } });
    await sandbox.apply(big('51-a'), big('52-b'), big('53-c'), big('54-d'));
    expect((await renderFails('InvalidConfig')).message).toContain('/etc/51-a');
  });

  it('does not wipe the nodes of a pool whose selector is empty', async () => {
    const { machineConfigSelector, configuration } = (await worker()).spec;
    await sandbox.patchPool('worker', { machineConfigSelector: { matchLabels: null } });
    await renderFails('SelectingAll');
    expect(await target()).toBe(configuration.name);
    await eventually(async () => expect(await eventsAbout(sandbox, 'worker', 'SelectingAll')).toHaveLength(1));
    await sandbox.patchPool('worker', { machineConfigSelector });
  });

  it('makes the target again when it is deleted or edited', async () => {
    await sandbox.apply(machineConfig('50-any', { files: { '/etc/any': 'x' } }));
    await converges();
    const { metadata, spec } = await rendered();
    await sandbox.admin.delete(MachineConfigs, metadata.name);
    await eventually(async () => expect((await rendered()).spec).toEqual(spec));
    await sandbox.admin.patch(MachineConfigs, metadata.name, { spec: { kernelArguments: ['tampered'] } });
    await eventually(async () => expect((await rendered()).spec).toEqual(spec));
    expect((await rendered()).metadata.ownerReferences).toMatchObject([
      { uid: (await worker()).metadata.uid },
      { kind: 'PoolRollout' },
    ]);
  });

  it('records a new generation of a source that changes nothing, and stays Updated', async () => {
    await sandbox.apply(machineConfig('50-same', { files: { '/etc/same': 'x' } }));
    await converges();
    const before = await worker();
    await sandbox.apply(machineConfig('50-same', { files: { '/etc/same': 'x' }, kernelType: 'default' }));
    await converges();
    const after = await worker();
    expect(after.status.revisions.at(-1)).toMatchObject({
      name: before.spec.configuration.name,
      sources: [{}, { generation: 2 }],
    });
    expect(findCondition(after, 'Updated')).toEqual(findCondition(before, 'Updated'));
  });

  it('publishes the disruption policy that is in force', async () => {
    const own = { path: '/etc/containers/policy.json', actions: [{ type: 'None' }] };
    await sandbox.admin.create(MachineConfigurations, {
      metadata: { name: 'cluster' },
      spec: { nodeDisruptionPolicy: { files: [own] } },
    });
    await eventually(async () => {
      const { status } = await sandbox.admin.get(MachineConfigurations, 'cluster');
      const { files } = status.nodeDisruptionPolicyStatus.clusterPolicies;
      expect(status.observedGeneration).toBe(1);
      expect(files.filter(({ path }) => path === own.path)).toEqual([own]);
      expect(files).toContainEqual({ path: '/etc/containers/registries.conf', actions: [{ type: 'Special' }] });
    });
  });

  it("keeps rolling out while the ControllerConfig's status is refused, and says that the release waits", async () => {
    const probe = () => sandbox.admin.patch(ControllerConfigs, CONTROLLER_CONFIG_NAME, {}, { subresource: 'status' });
    const allow = await refuse('controllerconfigs/status', CONTROLLER_CONFIG_NAME, probe);
    await askFor('4.20.0');
    await sandbox.apply(machineConfig('50-meanwhile', { files: { '/etc/meanwhile': 'x' } }));
    await eventually(() => expect(sandbox.node('worker-0').read('/etc/meanwhile')).toBe('x'));
    await poolCondition(sandbox, 'worker', 'InProgress', { reason: 'Idle' });
    const { message } = await poolCondition(sandbox, 'worker', 'SyncDegraded', { reason: 'ReleaseNotRecorded' });
    expect([message, findCondition(await worker(), 'Updated').status]).toEqual([
      expect.stringContaining('not today'),
      'False',
    ]);
    await allow();
    await rendersWith('4.20.0');
    await poolCondition(sandbox, 'worker', 'SyncDegraded', { status: undefined });
  });

  it('says that a new target was refused, and serves the other pools meanwhile', async () => {
    const allow = await refuse('machineconfigpools', 'master', () => sandbox.patchPool('master', {}));
    await sandbox.apply(
      ...['master', 'worker'].map((role) => machineConfig(`50-${role}`, { role, files: { '/etc/role': role } })),
    );
    const { message } = await poolCondition(sandbox, 'master', 'SyncDegraded', { reason: 'SyncFailed' });
    expect(message).toContain('not today');
    await poolCondition(sandbox, 'master', 'Updated', { status: 'False' });
    await eventually(() => expect(sandbox.node('worker-0').read('/etc/role')).toBe('worker'));
    await allow();
    await poolCondition(sandbox, 'master', 'SyncDegraded', { status: undefined });
  });

  it('holds a minor upgrade while a pool is Degraded, through a restart, and lets a fix roll out', async () => {
    await askFor('4.20.1');
    await rendersWith('4.20.1');
    await degradeMaster();
    await askFor('4.21.0');
    await isHeld('4.21.0');
    await sandbox.killController();
    await sandbox.apply(machineConfig('50-fix', { files: { '/etc/fix': 'x' } }));
    await eventually(() => expect(sandbox.node('worker-0').read('/etc/fix')).toBe('x'));
    await rendersWith('4.20.1');

    await sandbox.delete('90-broken');
    await rendersWith('4.21.0');
    expect(findCondition(await controllerConfig(), 'Upgradeable').status).toBe('True');
  });

  it('lets a patch release and a forced one through the closed gate, but not an unreadable one', async () => {
    await askFor('4.21.0');
    await rendersWith('4.21.0');
    await degradeMaster();
    await askFor('4.21.5');
    await rendersWith('4.21.5');
    await askFor('nightly');
    await isHeld('nightly');
    expect((await controllerConfig()).status.acceptedRelease.version).toBe('4.21.5');
    await annotateRelease({ [ControllerConfigAnnotation.forceUpgradeTo]: 'nightly' });
    await rendersWith('nightly');
  });
});
