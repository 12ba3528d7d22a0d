/** The controller alone. The tests play the daemons and kubelets, and so can stop anywhere in an update. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { runController } from '../../../controller/controller.js';
import { NodeAnnotation } from '../../../shared/api/names.js';
import { annotationOf } from '../../../shared/api/node-state.js';
import {
  Budgets,
  ControllerConfigs,
  Leases,
  MachineConfigNodes,
  MachineConfigs,
  Nodes,
  Pods,
  PoolRollouts,
  Pools,
} from '../../../shared/api/resources.js';
import { ConnectionError } from '../../../shared/runtime/client.js';
import { connect } from '../../../shared/runtime/connection.js';
import { createLogger } from '../../../shared/runtime/log.js';
import { parseYaml } from '../../../shared/yaml/parse.js';
import { corpus } from '../support/cli.js';
import { describeCluster, eventually, useControlPlane } from '../support/cluster.js';
import { annotationsOf, playDaemons } from '../support/daemons.js';
import { customPool, poolCondition, roleLabel } from '../support/pools.js';

const OLD = 'rendered-old';
const evictable = { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' };
const inDefault = { namespace: 'default' };

describeCluster('the controller and a Node', () => {
  const plane = useControlPlane();
  const { adopt, ask, finish, orders, say } = playDaemons(plane);
  let client;
  let stop;
  let report;
  const get = (name) => plane.admin.get(Nodes, name);
  const annotate = (name, short) => plane.admin.patch(Nodes, name, { metadata: { annotations: annotationsOf(short) } });
  const shows = (name, annotation, value) =>
    eventually(async () => expect(annotationOf(await get(name), annotation)).toBe(value));
  const isHeld = (name, rule) => eventually(async () => expect((await orders(name)).hold?.rule).toBe(rule));
  const addPool = (spec) => plane.admin.create(Pools, customPool('p', spec, []));

  async function addNode(name, options = {}) {
    const { annotations, labels = { [roleLabel('p')]: '' }, unschedulable, ready = 'True', daemon = true } = options;
    const short = { currentConfig: OLD, desiredConfig: OLD, state: 'Done', ...annotations };
    const node = await plane.admin.create(Nodes, {
      metadata: { name, labels, annotations: annotationsOf(short) },
      spec: { unschedulable },
      status: { conditions: [{ type: 'Ready', status: ready }] },
    });
    if (daemon) await adopt(node);
  }

  async function addPod(name, nodeName, spec, metadata) {
    const containers = [{ name: 'main', image: 'none' }];
    await plane.admin.create(Pods, {
      metadata: { name, ...inDefault, labels: { app: name }, annotations: evictable, ...metadata },
      spec: { nodeName, containers, ...spec },
    });
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    await plane.admin.patch(Pods, name, { status }, { ...inDefault, subresource: 'status' });
  }

  async function targeted() {
    const { items } = await plane.admin.list(Nodes);
    return items.filter((node) => annotationOf(node, 'desiredConfig') !== OLD).map(({ metadata }) => metadata.name);
  }

  /** The controller's watch on this kind hears nothing from the server. */
  function deafenTo(deaf) {
    const watch = client.watch.bind(client);
    client.watch = (resource, options, onEvent) =>
      watch(resource, options, resource === deaf ? () => undefined : onEvent);
  }

  function start() {
    const stopping = new AbortController();
    return new Promise((resolve) => {
      const onSynced = (synced) => {
        report = synced;
        resolve();
      };
      const running = runController({
        client,
        log: createLogger({ level: 'silent' }),
        signal: stopping.signal,
        onSynced,
      });
      stop = () => {
        stopping.abort();
        return running;
      };
    });
  }

  beforeEach(async () => {
    client = connect({ kubeconfig: plane.kubeconfig, token: await plane.tokenFor('machine-config-controller') });
  });

  afterEach(async () => {
    await stop();
    client.close();
    for (const resource of [
      Pools,
      PoolRollouts,
      Nodes,
      MachineConfigNodes,
      MachineConfigs,
      ControllerConfigs,
      Budgets,
      Pods,
    ]) {
      for (const { metadata } of (await plane.admin.list(resource)).items) {
        await plane.admin.delete(resource, metadata.name, { namespace: metadata.namespace, gracePeriodSeconds: 0 });
      }
    }
  });

  it('keeps to the budget though its watch on nodes shows none of its writes', async () => {
    for (const name of ['a', 'b', 'c', 'd']) await addNode(name);
    await addPool({ maxUnavailable: 2, rollout: { steps: [] } });
    deafenTo(Nodes);
    await start();
    await eventually(async () => expect((await plane.admin.get(Pools, 'p')).status.updatingMachineCount).toBe(2));
    await plane.admin.patch(Pools, 'p', { spec: { rollout: { drift: 'Repair' } } });
    await eventually(async () => expect((await orders('d')).repairDrift).toBe(true));
    expect(await targeted()).toEqual(['a', 'b']);
  });

  it('counts a write whose answer was lost', async () => {
    for (const name of ['a', 'b']) await addNode(name);
    await addPool();
    deafenTo(Nodes);
    const patch = client.patch.bind(client);
    client.patch = async (resource, name, body, options) => {
      const written = await patch(resource, name, body, options);
      if (body.metadata?.annotations?.[NodeAnnotation.desiredConfig])
        throw new ConnectionError(client.server, new Error('reset'));
      return written;
    };
    await start();
    await eventually(async () => expect((await plane.admin.get(Pools, 'p')).status.nodes.updating).toEqual(['a']));
    expect(await targeted()).toEqual(['a']);
  });

  it('does not call a node drained while it has a pod that the watch has missed', async () => {
    const watch = client.watch.bind(client);
    client.watch = (resource, options, onEvent) =>
      watch(resource, options, (event) => (resource === Pods && event.type === 'ADDED') || onEvent(event));
    const isEvicted = (name) =>
      eventually(async () =>
        expect((await plane.admin.get(Pods, name, inDefault)).metadata.deletionTimestamp).toBeDefined(),
      );
    const end = (name) => plane.admin.delete(Pods, name, { ...inDefault, gracePeriodSeconds: 0 });
    await addNode('a');
    await addPod('early', 'a');
    await start();
    await ask('a');
    await isEvicted('early');
    const spec = { nodeName: 'a', containers: [{ name: 'main', image: 'none' }] };
    await plane.admin.create(Pods, { metadata: { name: 'late', ...inDefault, annotations: evictable }, spec });
    await end('early');
    await isEvicted('late');
    expect(annotationOf(await get('a'), 'lastAppliedDrain')).toBe('');
    await end('late');
    await shows('a', 'lastAppliedDrain', `drain-${OLD}`);
  });

  it('ends the drain of a NotReady node whose pods no kubelet will finish', async () => {
    await addNode('a', { ready: 'Unknown', annotations: { desiredDrain: `drain-${OLD}` } });
    await addPod('stranded', 'a', { terminationGracePeriodSeconds: 1 });
    await start();
    await shows('a', 'lastAppliedDrain', `drain-${OLD}`);
    expect((await plane.admin.get(Pods, 'stranded', inDefault)).metadata.deletionTimestamp).toBeDefined();
  });

  it('cordons again a node that is uncordoned mid-drain, and evicts once the budget allows', async () => {
    const allow = (disruptionsAllowed) => {
      const status = {
        observedGeneration: 1,
        disruptionsAllowed,
        currentHealthy: 1,
        desiredHealthy: 1,
        expectedPods: 1,
      };
      return plane.admin.patch(Budgets, 'one', { status }, { ...inDefault, subresource: 'status' });
    };
    await addNode('a', { annotations: { desiredDrain: `drain-${OLD}` } });
    await addPod('guarded', 'a', { terminationGracePeriodSeconds: 0 });
    await plane.admin.create(Budgets, {
      metadata: { name: 'one', ...inDefault },
      spec: { minAvailable: 1, selector: {} },
    });
    await allow(0);
    await start();
    await eventually(async () =>
      expect((await orders('a')).drainBlock).toMatchObject({ pod: 'default/guarded', budget: 'default/one' }),
    );
    await plane.admin.patch(Nodes, 'a', { spec: { unschedulable: false } });
    await eventually(async () => expect((await get('a')).spec.unschedulable).toBe(true));

    await allow(1);
    await shows('a', 'lastAppliedDrain', `drain-${OLD}`);
    expect((await orders('a')).drainBlock).toBeUndefined();
  });

  it('ends a drain though a pod keeps coming back, and evicts one whose DaemonSet is gone', async () => {
    const tolerant = { tolerations: [{ operator: 'Exists' }] };
    const ownerReferences = [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'gone', uid: 'gone' }];
    await addNode('a', { annotations: { desiredDrain: `drain-${OLD}` } });
    await addPod('operator-1', 'a', tolerant);
    await addPod('orphan', 'a', tolerant, { ownerReferences });
    await start();
    for (const name of ['operator-1', 'orphan']) {
      await eventually(async () =>
        expect((await plane.admin.get(Pods, name, inDefault)).metadata.deletionTimestamp).toBeDefined(),
      );
    }
    await addPod('operator-2', 'a', tolerant);
    await addPod('late', 'a', { terminationGracePeriodSeconds: 0 });
    for (const name of ['operator-1', 'orphan'])
      await plane.admin.delete(Pods, name, { ...inDefault, gracePeriodSeconds: 0 });
    await shows('a', 'lastAppliedDrain', `drain-${OLD}`);
    const { items } = await plane.admin.list(Pods);
    expect(items.map(({ metadata }) => [metadata.name, metadata.deletionTimestamp])).toEqual([
      ['operator-2', undefined],
    ]);
  });

  it('gates a daemon that asks, whatever the annotations of its Node claim', async () => {
    await addPool({ paused: true, rollout: { settle: '1h' } });
    await addNode('a');
    await addNode('b');
    for (const name of ['a', 'b']) await ask(name);
    await annotate('b', { desiredDrain: `drain-${OLD}`, lastAppliedDrain: `drain-${OLD}`, cordonedBy: 'controller' });
    await start();
    for (const name of ['a', 'b']) await isHeld(name, 'pause');
    await plane.admin.patch(Pools, 'p', { spec: { paused: false } });
    await shows('a', 'lastAppliedDrain', `drain-${OLD}`);
    await isHeld('b', 'budget');
    expect((await get('b')).spec.unschedulable).toBeUndefined();
    await finish('a');
    await shows('b', 'lastAppliedDrain', `drain-${OLD}`);
  });

  it('refuses a duration of more than a year', async () => {
    await addPool({ rollout: { settle: '8760h', soak: '525600m', healthTimeout: '31536000000ms' } });
    await start();
    for (const field of ['settle', 'soak', 'healthTimeout']) {
      for (const value of ['9999999999h', '8760h1s', '99999999999999999999ms']) {
        const patched = plane.admin.patch(Pools, 'p', { spec: { rollout: { [field]: value } } });
        await expect(patched).rejects.toThrow('must be at most a year');
      }
    }
  });

  it('returns a node to service whose drain is called off', async () => {
    await addNode('a', { annotations: { desiredDrain: `uncordon-${OLD}`, lastAppliedDrain: `uncordon-${OLD}` } });
    await addPod('slow', 'a');
    await ask('a');
    await start();
    await shows('a', 'cordonedBy', 'controller');
    await finish('a');
    await shows('a', 'desiredDrain', `uncordon-${OLD}`);
    expect((await get('a')).spec).toEqual({});
  });

  it("starts nothing until a node's daemon speaks its protocol, and then lifts upstream's cordons but not an admin's", async () => {
    const midway = { desiredConfig: 'rendered-new', state: 'Working', desiredDrain: 'drain-rendered-new' };
    const nodes = { draining: midway, drained: { ...midway, lastAppliedDrain: midway.desiredDrain }, parked: {} };
    for (const [name, annotations] of Object.entries(nodes))
      await addNode(name, { unschedulable: true, labels: {}, annotations, daemon: false });
    await addNode('idle', { daemon: false });
    await addPool();
    await start();
    const { message } = await poolCondition(plane, 'p', 'InProgress', { reason: 'WaitingForDaemon' });
    expect(message).toBe("No daemon of the controller's release has reported from idle");
    expect([
      annotationOf(await get('idle'), 'desiredConfig'),
      annotationOf(await get('draining'), 'lastAppliedDrain'),
    ]).toEqual([OLD, '']);

    const cordons = [];
    for (const name of Object.keys(nodes)) {
      await eventually(() =>
        plane.admin.patch(MachineConfigNodes, name, { status: { protocol: 1 } }, { subresource: 'status' }),
      );
      await eventually(async () => expect((await orders(name)).protocol).toBe(1));
      await ask(name);
      await eventually(async () => expect((await orders(name)).grant).toBeDefined());
      await finish(name);
      await eventually(async () => expect((await orders(name)).grant).toBeUndefined());
      cordons.push((await get(name)).spec.unschedulable);
    }
    expect(cordons).toEqual([undefined, undefined, true]);
  });

  it('leaves its own cordon on once an admin has claimed it', async () => {
    await addNode('a', { annotations: { desiredDrain: `drain-${OLD}` } });
    await start();
    await shows('a', 'lastAppliedDrain', `drain-${OLD}`);
    await annotate('a', { cordonedBy: 'admin' });
    await finish('a');
    await shows('a', 'lastAppliedDrain', `uncordon-${OLD}`);
    expect((await get('a')).spec.unschedulable).toBe(true);
  });

  it('holds the drain of a master that asks while another is down', async () => {
    await plane.admin.create(Pools, customPool('master', { rollout: { settle: '1h' } }, []));
    const labels = { [roleLabel('master')]: '' };
    await addNode('a', { labels });
    await addNode('b', { labels, ready: 'Unknown' });
    await addNode('c', { labels });
    await ask('a');
    await start();
    const { message } = await poolCondition(plane, 'master', 'InProgress', { reason: 'DrainBlocked' });
    expect(message).toBe('The drain of a is blocked: quorum allows no other master out while b is: it is not Ready');
    expect((await get('a')).spec.unschedulable).toBeUndefined();

    const status = { conditions: [{ type: 'Ready', status: 'True' }] };
    await plane.admin.patch(Nodes, 'b', { status }, { subresource: 'status' });
    await shows('a', 'lastAppliedDrain', `drain-${OLD}`);
  });

  it('passes a node that did not reboot only once its kubelet has been heard again', async () => {
    const location = { namespace: 'kube-node-lease' };
    await plane.admin.create(Leases, { metadata: { name: 'a', ...location }, spec: {} });
    await addPool({ rollout: { healthTimeout: '1h' } });
    await addNode('a');
    await start();
    const check = async () => (await orders('a')).operation.check;
    const { attempt } = await eventually(async () => (await check()) ?? Promise.reject());
    const config = (await orders('a')).configVersion.desired;
    await say('a', { phase: 'AwaitingHealth', progress: { config, attempt, stage: 'AwaitingHealth' } });
    await eventually(async () => expect((await check()).startedAt).toBeDefined());
    // The pass that started the clock would have given a verdict instead, had it not waited for the heartbeat.
    expect((await check()).verdict).toBeUndefined();

    await eventually(async () => {
      const renewTime = new Date().toISOString().replace('Z', '000Z');
      await plane.admin.patch(Leases, 'a', { spec: { renewTime } }, location);
      expect((await check()).verdict).toBe('Healthy');
    });
  });

  it('grants restarts one at a time, and withdraws a grant that is spent', async () => {
    await addPool({ rollout: { settle: '1h' } });
    for (const name of ['a', 'b']) {
      await addNode(name);
      await ask(name, 'Restart');
    }
    await start();
    const isGranted = (name, expected) =>
      eventually(async () => expect('grant' in (await orders(name))).toBe(expected));
    await isGranted('a', true);
    await isHeld('b', 'budget');
    await isGranted('b', false);
    await finish('a');
    await isGranted('a', false);
    await isGranted('b', true);
  });

  it('holds a master while the etcd pod of another is not ready, and while another was deleted dead', async () => {
    await plane.admin.create(Pools, customPool('master', { rollout: { settle: '1h' } }, []));
    for (const name of ['a', 'b', 'c']) await addNode(name, { labels: { [roleLabel('master')]: '' } });
    await addPod('etcd-b', 'b', {}, { annotations: { 'kubernetes.io/config.mirror': 'x' } });
    const setReady = (resource, name, status, location) =>
      plane.admin.patch(
        resource,
        name,
        { status: { conditions: [{ type: 'Ready', status }] } },
        { ...location, subresource: 'status' },
      );
    const waitsFor = (words) => eventually(async () => expect((await orders('a')).hold?.message).toContain(words));
    await setReady(Pods, 'etcd-b', 'False', inDefault);
    await ask('a');
    await start();
    await waitsFor('static pod default/etcd-b is not ready');

    await setReady(Nodes, 'c', 'Unknown');
    await plane.admin.delete(Nodes, 'c');
    await eventually(async () => expect((await orders('c')).registration.deleted.down).toBe(true));
    await setReady(Pods, 'etcd-b', 'True', inDefault);
    await waitsFor('kubectl delete machineconfignode c');
    await plane.admin.delete(MachineConfigNodes, 'c');
    await shows('a', 'lastAppliedDrain', `drain-${OLD}`);
  });

  it('labels a new node for the custom pool that it booted from', async () => {
    await addPool();
    await start();
    const first = await eventually(async () => (await plane.admin.get(Pools, 'p')).status.configuration.name);
    await addNode('a', {
      labels: {},
      daemon: false,
      annotations: { currentConfig: first, desiredConfig: first, firstPivotConfig: first },
    });
    await shows('a', 'customPoolLabelsApplied', 'true');
    expect((await get('a')).metadata.labels).toEqual({ [roleLabel('p')]: '' });
  });

  it('reports the facts behind its metrics, and keeps the MachineConfigNode of a deleted Node for a day', async () => {
    await addPool({ paused: true });
    await addNode('a', { annotations: { state: 'Degraded' } });
    await start();
    await eventually(() =>
      expect({ pools: report.pools(), nodes: report.nodes() }).toMatchObject({
        pools: [{ name: 'p', machineCount: 1, degradedMachineCount: 1, degraded: true, paused: true }],
        nodes: [{ name: 'a', pool: 'p', state: 'Degraded', drainFailed: false, poolAlert: false }],
      }),
    );
    await plane.admin.delete(Nodes, 'a');
    await eventually(async () => expect((await orders('a')).registration.deleted).toMatchObject({ down: false }));
    const deleted = { since: new Date(Date.now() - 25 * 3_600_000).toISOString() };
    await plane.admin.patch(MachineConfigNodes, 'a', { spec: { registration: { deleted } } });
    await eventually(async () => expect(await plane.admin.get(MachineConfigNodes, 'a')).toBeUndefined());
  });

  it.skipIf(!corpus)('takes a cluster over from upstream without a write to any Node or MachineConfig', async () => {
    const [{ items }] = parseYaml(readFileSync(join(corpus, 'current-cluster.yaml'), 'utf8'));
    for (const resource of [ControllerConfigs, MachineConfigs, Pools, Nodes]) {
      for (const { metadata, ...object } of items.filter(({ kind }) => kind === resource.kind)) {
        await plane.admin.create(resource, { ...object, metadata: { ...metadata, resourceVersion: undefined } });
      }
    }
    async function versions() {
      const lists = await Promise.all([Nodes, MachineConfigs].map((resource) => plane.admin.list(resource)));
      return lists.flatMap((list) => list.items.map(({ metadata }) => [metadata.name, metadata.resourceVersion]));
    }
    const before = await versions();
    await start();
    for (const pool of ['master', 'worker', 'kata-oc']) await poolCondition(plane, pool, 'Updated', { status: 'True' });
    await eventually(() => expect(report.pools().map((pool) => pool.updatedMachineCount)).toEqual([2, 3, 4]));
    expect(await versions()).toEqual(before);
  });
});
