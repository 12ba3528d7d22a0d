import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import { runController } from '../../../controller/controller.js';
import { GUARD_DIRECTORY, GUARD_SCRIPT } from '../../../daemon/paths.js';
import { exists, putTree } from '../../../daemon/testing/roots.js';
import { MOVED_ANNOTATIONS } from '../../../shared/api/node-annotations.js';
import { MachineConfigNodes } from '../../../shared/api/resources.js';
import { startSandbox } from '../../simulator/sandbox.js';
import { describeCluster, eventually } from '../support/cluster.js';

// The objects and the changed files of b047812's own sandbox, in the middle of a change to /etc/motd that reboots. A
// budget holds worker-0's drain. worker-1 has rebooted, and its guard is armed until its kubelet is Ready. Never edit it.
const { at, objects, disks } = JSON.parse(
  readFileSync(new URL('../support/released-mid-rollout.json', import.meta.url), 'utf8'),
);
const ARMED = `${GUARD_DIRECTORY}/armed`;
const MINUTE = 60_000;

/** The recorded cluster, with this release's daemons and then its controller started on it. */
async function upgraded() {
  let isRestored = false;
  const sandbox = await startSandbox({
    from: objects,
    start: Date.parse(at),
    os: 'debian',
    daemonSets: ['net'],
    controllerManager: false,
    settle: false,
    controller: async (options) => {
      if (isRestored) return runController(options);
      options.onSynced(undefined);
      await once(options.signal, 'abort');
    },
  });
  onTestFinished(() => sandbox.stop());
  await sandbox.stopController();
  const [draining, judged, waiting] = sandbox.nodes;
  for (const node of sandbox.nodes) putTree(node.root, disks[node.name]);
  // The model runs only a script that a daemon has renamed into place, and starts the guard's timer at a boot.
  const { host, kill } = judged.machine.connect();
  host.files.rename(GUARD_SCRIPT, GUARD_SCRIPT);
  kill();
  const heal = judged.impair('notReady');
  await judged.cutPower();
  const unblock = await sandbox.blockDrain(draining.name);

  for (const { metadata, status, ...machine } of objects.filter(({ kind }) => kind === MachineConfigNodes.kind)) {
    const { name } = metadata;
    const ownerReferences = [{ ...metadata.ownerReferences[0], uid: sandbox.node(name).object.metadata.uid }];
    await sandbox.admin.create(MachineConfigNodes, { ...machine, metadata: { name, ownerReferences } });
    await sandbox.admin.patch(MachineConfigNodes, name, { status }, { subresource: 'status' });
  }
  isRestored = true;
  await sandbox.startController();
  await eventually(() => {
    const annotations = sandbox.nodes.flatMap(({ object }) => Object.keys(object.metadata.annotations));
    expect(annotations.filter((key) => MOVED_ANNOTATIONS.includes(key))).toEqual([]);
  });
  return { sandbox, draining, judged, waiting, heal, unblock };
}

const stateOf = (node) => ({
  motd: node.read('/etc/motd'),
  reboots: node.reboots,
  cordoned: node.object.spec.unschedulable === true,
  armed: exists(node.root, ARMED),
});

describeCluster('a cluster that the last release left in the middle of a rollout', () => {
  it('keeps the drain and the guard until their time, and then finishes', async () => {
    const { sandbox, draining, judged, waiting, heal, unblock } = await upgraded();
    await sandbox.pass(8 * MINUTE);
    expect([draining, judged, waiting].map(stateOf)).toEqual([
      { motd: undefined, reboots: 0, cordoned: true, armed: false },
      { motd: 'new\n', reboots: 0, cordoned: true, armed: true },
      { motd: undefined, reboots: 0, cordoned: false, armed: false },
    ]);

    await Promise.all([heal(), unblock()]);
    expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
    expect([draining, judged, waiting].map(stateOf)).toEqual(
      [1, 0, 1].map((reboots) => ({ motd: 'new\n', reboots, cordoned: false, armed: false })),
    );
    expect(sandbox.history.events.filter(({ by }) => by === 'guard')).toEqual([]);
    const { items } = await sandbox.admin.list(MachineConfigNodes);
    expect(items.flatMap(({ metadata }) => metadata.ownerReferences ?? [])).toEqual([]);
    expect(await sandbox.judge()).toEqual([]);
  });

  it('lets the old guard undo the change on a node that is cut off, and no other node takes it', async () => {
    const { sandbox, draining, judged, waiting, heal } = await upgraded();
    const reconnect = judged.partition();
    await sandbox.pass(11 * MINUTE);
    await eventually(() => expect(stateOf(judged)).toMatchObject({ motd: undefined, reboots: 1, armed: false }));
    await Promise.all([heal(), reconnect()]);
    await sandbox.settle();
    expect(sandbox.pool('worker').status.halt).toMatchObject({ node: judged.name });
    expect([draining, judged, waiting].map(stateOf)).toEqual(
      [0, 1, 0].map((reboots) => ({ motd: undefined, reboots, cordoned: false, armed: false })),
    );
  });
});
