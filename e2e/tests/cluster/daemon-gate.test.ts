import { afterEach, describe, expect, it } from 'vitest';
import { CONTROLLER_CONFIG_NAME } from '../../../shared/api/controller-config.js';
import { findCondition } from '../../../shared/api/kubernetes.js';
import { NodeAnnotation } from '../../../shared/api/names.js';
import { gateHoldOf } from '../../../shared/api/node-protocol.js';
import { annotationOf } from '../../../shared/api/node-state.js';
import { ControllerConfigs, MachineConfigNodes, MachineConfigs, Nodes } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { mcfg } from '../support/cli.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';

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
  const annotate = (name, value, spec = {}) =>
    sandbox.patchNode(NAME, { metadata: { annotations: { [NodeAnnotation[name]]: value } }, spec });
  const ready = async () => findCondition(await sandbox.admin.get(MachineConfigNodes, NAME), 'Ready');
  const settles = () => eventually(async () => expect(await sandbox.settle()).toMatchObject({ converged: true }));

  async function setTopology(controlPlaneTopology) {
    const spec = { infra: { status: { controlPlaneTopology } } };
    await sandbox.admin.patch(ControllerConfigs, CONTROLLER_CONFIG_NAME, { spec });
    await eventually(() => expect(annotation('controlPlaneTopology') || 'HighlyAvailable').toBe(controlPlaneTopology));
  }

  async function driftOutsideWindow() {
    await sandbox.patchPool('worker', { rollout: { drift: 'Repair', maintenanceWindows: CLOSED } });
    await shows('driftPolicy', 'Repair');
    node().edit(FILE, { contents: 'edited' });
    await shows('reason', expect.stringMatching(/^unexpected on-disk state.*chrony.*the repair is waiting.*window/));
  }

  /** The gate has refused, and nothing has happened. Once it opens, there is one reboot. */
  async function rebootsOnlyOnceAllowed(before, rule, allow = { rollout: { maintenanceWindows: null } }) {
    await eventually(() => expect(gateHoldOf(node().object)?.rule).toBe(rule));
    expect([node().reboots, node().object.spec.unschedulable]).toEqual([before, undefined]);
    expect(annotation('state')).not.toBe('Done');
    await sandbox.patchPool('worker', allow);
    await eventually(() => expect(node().reboots).toBe(before + 1));
    await settles();
    expect([node().reboots, node().read(FILE), annotation('disruptionRequested')]).toEqual([before + 1, 'right', '']);
  }

  describe.each(['HighlyAvailable', 'SingleReplica'])('in a %s cluster', (topology) => {
    afterEach(async () => {
      await sandbox.patchPool('worker', { rollout: null });
      await shows('driftPolicy', '');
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
      const token = annotation('disruptionRequested');
      await node().killDaemon();
      await eventually(() => expect(annotation('disruptionRequested')).not.toBe(token));
      node().edit(FILE, { contents: 'right' });
      await shows('state', 'Done');
      expect([node().reboots, annotation('disruptionRequested')]).toEqual([before, '']);
    });
  });

  // The test stands in for that controller, which echoes each request and knows nothing of holds or of the gate's taint.
  describe("under the first release's controller", () => {
    const grant = () => annotate('disruptionGranted', annotation('disruptionRequested'));

    async function answer(verb, config) {
      await shows('desiredDrain', `${verb}-${config}`);
      await annotate('lastAppliedDrain', `${verb}-${config}`, { unschedulable: verb === 'drain' });
    }

    async function target(name) {
      const { spec } = structuredClone(sandbox.config(annotation('currentConfig')));
      await sandbox.admin.create(MachineConfigs, { metadata: { name }, spec: { ...spec, kernelArguments: [name] } });
      await annotate('desiredConfig', name);
    }

    it('need only a token on a single node, and a new one for each target', async () => {
      await sandbox.stopController();
      const before = node().reboots;
      await target('first');
      await shows('disruptionRequested', expect.stringMatching(/./));
      const spent = annotation('disruptionRequested');
      await target('second');
      await eventually(() => expect(annotation('disruptionRequested')).not.toBe(spent));
      await annotate('disruptionGranted', spent);
      await eventually(async () => expect(await ready()).toMatchObject({ reason: 'AwaitingBudget' }));
      expect(node().reboots).toBe(before);
      await grant();
      await answer('uncordon', 'second');
      await shows('currentConfig', 'second');
      expect(node().reboots).toBe(before + 1);
    });

    it('need only a drain for an update, and do not believe an answer without a cordon', async () => {
      await annotate('controlPlaneTopology', 'HighlyAvailable');
      const before = node().reboots;
      await target('third');
      await shows('desiredDrain', 'drain-third');
      await annotate('lastAppliedDrain', 'drain-third');
      await answer('uncordon', 'third');
      await shows('desiredDrain', 'drain-third');
      expect([node().reboots, annotation('disruptionRequested')]).toEqual([before, '']);
      await answer('drain', 'third');
      await answer('uncordon', 'third');
      await shows('currentConfig', 'third');
      expect(node().reboots).toBe(before + 1);
    });

    it('need a token before the drain for a repair', async () => {
      await annotate('driftPolicy', 'Repair');
      node().edit(FILE, { contents: 'edited' });
      await shows('reason', expect.stringContaining('the repair is waiting'));
      expect(annotation('desiredDrain')).toBe('uncordon-third');
      await grant();
      await answer('drain', 'third');
      await answer('uncordon', 'third');
      await shows('state', 'Done');
      expect(node().read(FILE)).toBe('right');
    });

    it.each([
      ['fourth', 'drain-by-hand', 'drain-by-hand'],
      ['fifth', 'drain-by-hand', undefined],
      ['sixth', null, null],
    ])('end with an uncordon of their own (%s), if %s overwrites the request', async (name, asked, answered) => {
      await target(name);
      await answer('drain', name);
      await shows('desiredDrain', `uncordon-${name}`);
      const annotations = { [NodeAnnotation.desiredDrain]: asked, [NodeAnnotation.lastAppliedDrain]: answered };
      await sandbox.patchNode(NAME, { metadata: { annotations } });
      await eventually(async () => {
        const object = await sandbox.admin.get(Nodes, NAME);
        expect(['desiredDrain', 'state'].map((key) => annotationOf(object, key))).toEqual([
          `uncordon-${name}`,
          'Working',
        ]);
      });
      await answer('uncordon', name);
      await shows('currentConfig', name);
    });
  });
});
