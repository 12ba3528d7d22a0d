import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { GUARD_DIRECTORY } from '../../../daemon/paths.js';
import { NAMESPACE } from '../../../shared/api/names.js';
import { annotationOf, isDone } from '../../../shared/api/node-state.js';
import { MachineConfigNodes, Nodes, resource } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { mcfg } from '../support/cli.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';

describeCluster.each([
  ['disarms the guard of a node that still awaits its verdict', 'crashing-pod', 'AwaitingHealth', '90s', false],
  ['leaves the guard of a node that is cut off, and says so', 'no-network', 'Activating', '1s', true],
])('an uninstall in mid-update', (title, fault, stage, timeout, staysArmed) => {
  const sandbox = useSandbox({ nodes: 1, daemonSets: ['network'] });
  const isArmed = () => existsSync(join(sandbox.node('worker-0').root, GUARD_DIRECTORY, 'armed'));

  it(title, async () => {
    const labels = { 'app.kubernetes.io/part-of': 'mcfg' };
    await sandbox.admin.create(resource('v1', 'ConfigMap'), {
      metadata: { name: 'ours', namespace: NAMESPACE, labels },
    });
    await sandbox.patchPool('worker', { rollout: { healthTimeout: '1h', onFailure: 'Revert' } });
    await sandbox.apply(machineConfig('60-mistake', { kernelArguments: [`sim.fault=${fault}`] }));
    await eventually(async () =>
      expect((await sandbox.admin.get(MachineConfigNodes, 'worker-0')).status.progress?.stage).toBe(stage),
    );
    expect(isArmed()).toBe(true);
    // The sandbox's controller is no pod, so deleting its Deployment would not stop it.
    await sandbox.stopController();
    const uninstall = async (...args) =>
      JSON.parse((await mcfg(['uninstall', '--kubeconfig', sandbox.kubeconfig, '-o', 'json', ...args])).stdout);

    expect((await uninstall()).warnings).toEqual([expect.stringContaining('worker-0 has a guard')]);
    expect(isArmed()).toBe(true);

    const { warnings } = await uninstall('--confirm', `--timeout=${timeout}`);
    expect(isArmed()).toBe(staysArmed);
    expect(warnings.some((warning) => warning.startsWith('worker-0 did not confirm'))).toBe(staysArmed);
    const node = await sandbox.admin.get(Nodes, 'worker-0');
    expect(node.spec.unschedulable).toBeUndefined();
    expect(annotationOf(node, 'desiredConfig')).toBe(sandbox.pool('worker').spec.configuration.name);
    expect(isDone(node)).toBe(!staysArmed);
    expect((await sandbox.admin.list(MachineConfigNodes)).items).toEqual([]);
  });
});
