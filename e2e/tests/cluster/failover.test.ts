import { beforeEach, expect, it } from 'vitest';
import { NAMESPACE as namespace } from '../../../shared/api/names.js';
import { Leases } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';
import { useServices } from '../support/services.js';

describeCluster('two controller processes', () => {
  const sandbox = useSandbox({ nodes: 3, controller: false });
  const start = useServices();
  const leads = async (replica) => (await replica.metrics()).includes('\nmcc_leader 1');

  beforeEach(() => sandbox.admin.delete(Leases, 'machine-config-controller', { namespace }));

  /** Starts a leader and a standby, and a rebooting change that a budget holds up at the second node. */
  async function midRollout(change, leaseDuration) {
    const args = ['--lease-duration', leaseDuration];
    const leader = await start(sandbox.controlPlane, 'controller', { args });
    await eventually(async () => expect(await leads(leader)).toBe(true));
    const standby = await start(sandbox.controlPlane, 'controller', { args });
    await eventually(async () => expect((await standby.get('/readyz')).status).toBe(200));
    await sandbox.settle();

    const before = sandbox.nodes.map(({ reboots }) => reboots);
    const unblock = await sandbox.blockDrain('worker-1');
    await sandbox.apply(machineConfig('50-failover', { kernelArguments: [change] }));
    await eventually(() => expect(sandbox.node('worker-1').phase).toBe('blocked'));
    expect(await leads(standby)).toBe(false);

    async function finish() {
      await eventually(async () => expect(await leads(standby)).toBe(true));
      await unblock();
      await eventually(() => {
        for (const node of sandbox.nodes) expect(node.read('/proc/cmdline')).toContain(change);
      });
      expect(await sandbox.settle()).toMatchObject({ converged: true });
      expect(sandbox.nodes.map(({ reboots }) => reboots)).toEqual(before.map((count) => count + 1));
      expect(await sandbox.judge()).toEqual([]);
    }
    return { leader, standby, finish };
  }

  it('finish a rollout whose leader was killed', async () => {
    const { leader, standby, finish } = await midRollout('leader=killed', '9s');
    leader.signal('SIGKILL');
    await finish();
    await eventually(async () =>
      expect(await standby.metrics()).toContain('mco_updated_machine_count{pool="worker"} 3'),
    );
    const metrics = await standby.metrics();
    for (const series of [
      /^controller_runtime_reconcile_total\{controller="drains",result="success"\} [1-9]/m,
      /^controller_runtime_reconcile_time_seconds_count\{controller="pools"\} [1-9]/m,
      /^controller_runtime_reconcile_errors_total\{controller="health"\} 0/m,
      /^workqueue_depth\{name="pools",controller="pools"\} \d/m,
      /^rest_client_requests_total\{method="PATCH"\} [1-9]/m,
    ])
      expect(metrics).toMatch(series);
  });

  it('hand over on SIGTERM without waiting for the lease to run out', async () => {
    const { leader, finish } = await midRollout('leader=stopped', '1h');
    expect(await leader.stop()).toBe(0);
    expect(leader.log()).not.toMatch(/"level":"error"|lost the lease/);
    await finish();
  });

  it('keep one leader when the old one was only frozen', async () => {
    const { leader, standby, finish } = await midRollout('leader=frozen', '9s');
    leader.signal('SIGSTOP');
    await eventually(async () => expect(await leads(standby)).toBe(true));
    leader.signal('SIGCONT');
    await finish();
    expect(leader.log()).toContain('lost the lease');
    expect(await leader.metrics()).not.toMatch(/^mco_machine_count|^mcc_leader 1/m);

    expect(await standby.stop()).toBe(0);
    await eventually(async () => expect(await leader.metrics()).toContain('mco_machine_count{pool="worker"} 3'));
  });
});
