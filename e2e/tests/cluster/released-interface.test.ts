import { expect, it } from 'vitest';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';
import { jsonKeysOf, lostFrom, released } from '../support/released-interface.js';

const PATH = '/etc/version';
const version = (text) => machineConfig('50-version', { files: { [PATH]: text } });

describeCluster(`the commands of release ${released.release} that need a cluster`, () => {
  const sandbox = useSandbox({ nodes: 1, masters: 0, objects: [version('1')] });

  it('keep their JSON keys', async () => {
    await sandbox.apply(version('2'));
    await sandbox.settle();
    sandbox.node('worker-0').edit(PATH, { contents: 'edited' });
    await eventually(() => expect(sandbox.pool('worker').status.degradedMachineCount).toBe(1));
    await sandbox.settle();

    for (const [commandLine, keys] of Object.entries(released.clusterJson)) {
      const present = await jsonKeysOf(commandLine, { KUBECONFIG: sandbox.kubeconfig });
      expect(lostFrom(present, keys), commandLine).toEqual([]);
    }
  });
});
