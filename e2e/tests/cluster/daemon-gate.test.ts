import { afterEach, describe, expect, it } from 'vitest';
import { CONTROLLER_CONFIG_NAME } from '../../../shared/api/controller-config.js';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { annotationOf } from '../../../shared/api/node-state.js';
import { ControllerConfigs, MachineConfigNodes, MachineConfigs } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { mcfg } from '../support/cli.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';
import { annotationsOf } from '../support/daemons.js';

const NAME = 'worker-0';
const FILE = '/etc/chrony.conf';
const FORCE_FILE = '/run/machine-config-daemon-force';
const ntp = (text = 'right') => machineConfig('50-ntp', { files: { [FILE]: text } });
const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
const CLOSED = [{ start: inHours(6), end: inHours(7) }];

function sshKey(key) {
  const config = machineConfig('60-key');
  config.spec.config.passwd = { users: [{ name: 'core', sshAuthorizedKeys: [`ssh-ed25519 ${key}`] }] };
  return config;
}

describeCluster("a daemon's drains and reboots", () => {
  const sandbox = useSandbox({ nodes: 1, objects: [ntp()] });
  const node = () => sandbox.node(NAME);
  const annotation = (name) => annotationOf(node().object, name);
  const shows = (name, value) => eventually(() => expect(annotation(name)).toEqual(value));
  const machine = () => sandbox.admin.get(MachineConfigNodes, NAME);
  const ordered = (field, value) => eventually(async () => expect((await machine()).spec[field]).toEqual(value));
  const ready = async () => findCondition(await machine(), 'Ready');
  const settles = () => eventually(async () => expect(await sandbox.settle()).toMatchObject({ converged: true }));

  async function setTopology(controlPlaneTopology) {
    const spec = { infra: { status: { controlPlaneTopology } } };
    await sandbox.admin.patch(ControllerConfigs, CONTROLLER_CONFIG_NAME, { spec });
    await ordered('singleNode', controlPlaneTopology === 'SingleReplica' || undefined);
  }

  async function driftOutsideWindow() {
    await sandbox.patchPool('worker', { rollout: { drift: 'Repair', maintenanceWindows: CLOSED } });
    await ordered('repairDrift', true);
    node().edit(FILE, { contents: 'edited' });
    await shows('reason', expect.stringMatching(/^unexpected on-disk state.*chrony.*the repair is waiting.*window/));
  }

  /** The gate has refused, and nothing has happened. Once it opens, there is one reboot. */
  async function rebootsOnlyOnceAllowed(before, rule, allow = { rollout: { maintenanceWindows: null } }) {
    await ordered('hold', expect.objectContaining({ rule }));
    expect([node().reboots, node().object.spec.unschedulable]).toEqual([before, undefined]);
    expect(annotation('state')).not.toBe('Done');
    await sandbox.patchPool('worker', allow);
    await eventually(() => expect(node().reboots).toBe(before + 1));
    await settles();
    expect([node().reboots, node().read(FILE), (await machine()).status.request]).toEqual([
      before + 1,
      'right',
      undefined,
    ]);
  }

  describe.each(['HighlyAvailable', 'SingleReplica'])('in a %s cluster', (topology) => {
    afterEach(async () => {
      await sandbox.patchPool('worker', { rollout: null });
      await ordered('repairDrift', undefined);
    });

    it('wait for the window when they are for a repair, which shows as drift meanwhile', async () => {
      await setTopology(topology);
      const before = node().reboots;
      await driftOutsideWindow();
      expect(annotation('state')).toBe('Degraded');
      await eventually(() => expect(sandbox.pool('worker').status.updatedMachineCount).toBe(0));
      const { stdout } = await mcfg(['status', 'mcp/worker', '--kubeconfig', sandbox.kubeconfig]);
      expect(stdout).toMatch(/Drift.*window/s);

      // By itself a new key needs no reboot, so the pool gives the node its target at once.
      await sandbox.apply(sshKey(topology));
      await eventually(async () => {
        expect(annotation('desiredConfig')).not.toBe(annotation('currentConfig'));
        expect(await ready()).toMatchObject({ reason: 'DisruptionHeld', message: expect.stringContaining('window') });
      });
      expect(annotation('desiredDrain').startsWith('drain-')).toBe(topology !== 'SingleReplica');
      await rebootsOnlyOnceAllowed(before, 'window');
    });

    it('wait for a pause when they are for the force file', async () => {
      const before = node().reboots;
      await sandbox.patchPool('worker', { paused: true });
      node().edit(FILE, { contents: 'edited' });
      await shows('state', 'Degraded');
      node().edit(FORCE_FILE, { contents: '' });
      await rebootsOnlyOnceAllowed(before, 'pause', { paused: false });
      expect(node().read(FORCE_FILE)).toBeUndefined();
    });

    it('are called off when the drift is undone while they wait, across a restart too', async () => {
      const before = node().reboots;
      await driftOutsideWindow();
      await node().killDaemon();
      node().edit(FILE, { contents: 'right' });
      await shows('state', 'Done');
      expect([node().reboots, (await machine()).status.request]).toEqual([before, undefined]);
    });
  });

  describe('with the test as the controller', () => {
    const order = (spec) => sandbox.admin.patch(MachineConfigNodes, NAME, { spec });
    const reports = (fields) => eventually(async () => expect((await machine()).status).toMatchObject(fields));

    async function target(name) {
      const { spec } = structuredClone(sandbox.config(annotation('currentConfig')));
      await sandbox.admin.create(MachineConfigs, { metadata: { name }, spec: { ...spec, kernelArguments: [name] } });
      await order({ configVersion: { desired: name }, operation: { id: name, cause: 'Update', check: null } });
      await reports({ request: { config: name, level: 'Reboot' } });
      return (await machine()).status.request.id;
    }

    it('need a grant for the very request, and no annotation stands in for it', async () => {
      await sandbox.stopController();
      const before = node().reboots;
      const spent = await target('first');
      const id = await target('second');
      await order({ grant: { id: spent }, hold: { rule: 'budget', message: 'not yet' } });
      const annotations = annotationsOf({ desiredDrain: 'drain-second', lastAppliedDrain: 'drain-second' });
      await sandbox.patchNode(NAME, { metadata: { annotations }, spec: { unschedulable: true } });
      await eventually(async () => expect(await ready()).toMatchObject({ reason: 'DisruptionHeld' }));
      expect(node().reboots).toBe(before);

      await order({ grant: { id }, hold: null });
      await reports({ phase: 'Uncordoning' });
      expect([node().reboots, (await ready()).status]).toEqual([before + 1, 'False']);
      await order({ grant: null });
      await reports({ phase: 'Idle', configVersion: { current: 'second' } });
    });

    it('happen once for each name of a reboot, with nothing to change', async () => {
      const before = node().reboots;
      await order({ operation: { id: 'again', cause: 'Reboot', reboot: 'monday' } });
      await reports({ request: { operation: 'again', level: 'Reboot' } });
      await order({ grant: { id: (await machine()).status.request.id } });
      await reports({ phase: 'Uncordoning', rebooted: 'monday' });
      await order({ grant: null, operation: { id: 'later', cause: 'Update' } });
      await node().killDaemon();
      await reports({ phase: 'Idle' });
      expect(node().reboots).toBe(before + 1);
    });
  });
});
