import { expect, it } from 'vitest';
import { Events, Nodes, resource } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';

const FLOW_CONTROL = 'flowcontrol.apiserver.k8s.io/v1';

describeCluster('a rollout, while the control plane is in trouble', () => {
  const workloads = [{ name: 'web', replicas: 16 }];
  const sandbox = useSandbox({ nodes: 4, masters: 0, maxUnavailable: 2, workloads, requestsInFlight: 50 });

  async function rollOut(argument, meanwhile = async () => undefined) {
    const before = sandbox.nodes.map(({ reboots }) => reboots);
    await sandbox.apply(machineConfig('50-change', { kernelArguments: [argument] }));
    await meanwhile();
    expect(await sandbox.settle()).toEqual({ converged: true, problems: [] });
    expect(sandbox.nodes.map(({ reboots }, index) => reboots - before[index])).toEqual([1, 1, 1, 1]);
    expect(await sandbox.judge()).toEqual([]);
  }

  it('survives a restart of etcd, and the compaction of all its history', async () => {
    const { controlPlane, admin } = sandbox;
    const release = await sandbox.blockDrain('worker-0');
    await rollOut('etcd=restarted', async () => {
      await eventually(() => expect(sandbox.node('worker-0').phase).toBe('blocked'));
      const { resourceVersion: old } = await admin.list(Nodes);
      await controlPlane.restartEtcd({ downMs: 500 });
      await sandbox.patchNode('worker-3', { metadata: { labels: { since: 'restart' } } });
      const { resourceVersion: revision } = await admin.list(Nodes);
      const etcd = (verb, body) =>
        fetch(`${controlPlane.etcdUrl}/v3/kv/${verb}`, { method: 'POST', body: JSON.stringify(body) });
      await etcd('compaction', { revision, physical: true });
      expect(await (await etcd('range', { key: btoa('/'), revision: old })).text()).toContain('has been compacted');
      await release();
    });
  });

  it('survives priority and fairness that serves one of its requests at a time, and refuses the others', async () => {
    const { admin } = sandbox;
    const limited = { nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: { type: 'Reject' } };
    const metadata = { name: 'narrow' };
    await admin.create(resource(FLOW_CONTROL, 'PriorityLevelConfiguration'), {
      metadata,
      spec: { type: 'Limited', limited },
    });
    const subjects = [{ kind: 'Group', group: { name: 'system:serviceaccounts' } }];
    const resourceRules = [{ verbs: ['*'], apiGroups: ['*'], resources: ['*'], clusterScope: true, namespaces: ['*'] }];
    const FlowSchemas = resource(FLOW_CONTROL, 'FlowSchema');
    await admin.create(FlowSchemas, {
      metadata,
      spec: { priorityLevelConfiguration: metadata, matchingPrecedence: 10, rules: [{ subjects, resourceRules }] },
    });
    await eventually(async () => expect((await admin.get(FlowSchemas, 'narrow')).status.conditions).toBeDefined());
    const [events, recorded] = [async () => (await admin.list(Events)).items, sandbox.history.events.length];
    const earlier = new Set((await events()).map((event) => event.metadata.name));

    await rollOut('requests=throttled');
    expect(await admin.request('GET', '/metrics')).toMatch(/^apiserver_flowcontrol_rejected_requests_total.*"narrow"/m);
    // A throttled eviction has the status of one that a budget refuses, but blocks nothing.
    expect(sandbox.history.events.slice(recorded).filter(({ facts }) => facts?.drainBlocked)).toEqual([]);
    expect((await events()).filter((event) => event.type === 'Warning' && !earlier.has(event.metadata.name))).toEqual(
      [],
    );
  });
});
