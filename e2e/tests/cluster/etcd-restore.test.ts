import { expect, it } from 'vitest';
import { MachineConfigs } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';

describeCluster('a cluster whose etcd is restored', () => {
  const sandbox = useSandbox({ nodes: 2, masters: 0, maxUnavailable: 2 });

  // The checker is not asked, since it orders its history by versions, and these go back.
  it('takes its nodes off a config that the backup never knew, and on to the next', async () => {
    await sandbox.patchPool('worker', { rollout: { steps: [], soak: '0s' } });
    const restore = sandbox.controlPlane.backUpEtcd();
    await sandbox.apply(machineConfig('50-change', { kernelArguments: ['etcd=forgotten'] }));
    expect((await sandbox.settle()).converged).toBe(true);
    await restore();
    await sandbox.admin.create(MachineConfigs, machineConfig('60-after', { files: { '/etc/after': 'restored' } }));
    await eventually(() => {
      for (const node of sandbox.nodes) {
        expect(node.read('/etc/after')).toBe('restored');
        expect(node.read('/proc/cmdline')).not.toContain('forgotten');
      }
      expect(sandbox.pool('worker').status).toMatchObject({ readyMachineCount: 2, degradedMachineCount: 0 });
    });
  });
});
