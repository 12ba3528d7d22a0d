import { expect, it } from 'vitest';
import { confirmedPods } from '../../../controller/cache/node-pods.js';
import { runController } from '../../../controller/controller.js';
import { Pods } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';
import { poolCondition } from '../support/pools.js';

const OWN_PODS = 'k8s-app in (machine-config-controller,machine-config-operator)';

describeCluster('the pods that the controller reads', () => {
  const listed = new Set();
  const watched = [];
  /** The real controller, with a note kept of what it asks for. */
  function controller(options) {
    const { client } = options;
    const [list, watch] = [client.list.bind(client), client.watch.bind(client)];
    const selectorOf = ({ fieldSelector, labelSelector }) => fieldSelector ?? labelSelector;
    client.list = (resource, selection) => {
      if (resource.kind === 'Pod') listed.add(selectorOf(selection));
      return list(resource, selection);
    };
    client.watch = (resource, selection, onEvent) => {
      if (resource.kind !== 'Pod') return watch(resource, selection, onEvent);
      watched.push(selectorOf(selection));
      return watch(resource, selection, onEvent).finally(() =>
        watched.splice(watched.indexOf(selectorOf(selection)), 1),
      );
    };
    return runController(options);
  }
  const machines = { 'worker-0': { labels: { 'topology.kubernetes.io/zone': 'a' } } };
  const sandbox = useSandbox({ nodes: 3, masters: 0, machines, daemonSets: ['network'], controller });
  const watches = (...nodes) =>
    eventually(() => expect(watched).toEqual([OWN_PODS, ...nodes.map((node) => `spec.nodeName=${node}`)]));

  it('are its own, and those of a node while it is drained or is a canary', async () => {
    const release = await sandbox.blockDrain('worker-0');
    expect([...listed]).toEqual([OWN_PODS]);
    await sandbox.patchPool('worker', { rollout: { steps: [1], soak: '1h', healthTimeout: '1h' } });
    await sandbox.apply(machineConfig('50-change', { kernelArguments: ['changed'] }));
    await poolCondition(sandbox, 'worker', 'InProgress', { reason: 'DrainBlocked' });
    await watches('worker-0');

    await release();
    await poolCondition(sandbox, 'worker', 'InProgress', { reason: 'Soaking' });
    await sandbox.killController();
    await watches('worker-0');
    expect([...listed]).toEqual([OWN_PODS, 'spec.nodeName=worker-0']);

    // Nothing but the watch on its pods tells of this.
    const setReady = (status) => {
      const where = { namespace: 'default', subresource: 'status' };
      return sandbox.admin.patch(
        Pods,
        'network-worker-0',
        { status: { conditions: [{ type: 'Ready', status }] } },
        where,
      );
    };
    await setReady('False');
    await poolCondition(sandbox, 'worker', 'InProgress', { reason: 'CanaryUnhealthy' });
    await setReady('True');
    await sandbox.patchPool('worker', { rollout: { soak: '0s' } });
    expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
    await watches();
  });

  it("include one that has only just been bound, however far behind the server's cache is", async () => {
    const missed = [];
    const bindAndLook = async (lane) => {
      for (let round = 0; round < 25; round++) {
        const name = `node-${lane}-${round}`;
        const spec = { nodeName: name, containers: [{ name: 'app', image: 'app' }] };
        await sandbox.admin.create(Pods, { metadata: { name, namespace: 'default' }, spec });
        if ((await confirmedPods(sandbox.admin, name)).items.length !== 1) missed.push(name);
      }
    };
    await Promise.all(Array.from({ length: 16 }, (_, lane) => bindAndLook(lane)));
    expect(missed).toEqual([]);
  });
});
