import { expect, it } from 'vitest';
import { annotationOf } from '../../../shared/api/node-state.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { mcfg } from '../support/cli.js';
import { describeCluster, eventually, useSandbox } from '../support/cluster.js';

const withArguments = (...kernelArguments) => machineConfig('60-karg', { kernelArguments });

describeCluster('kernel arguments on trial', () => {
  const sandbox = useSandbox({ nodes: 1, os: 'debian' });
  const node = () => sandbox.node('worker-0');

  it('outlast the next boot once the node is Done', async () => {
    await sandbox.apply(withArguments('good=1'));
    await sandbox.settle();
    await node().cutPower();
    expect(await sandbox.settle()).toMatchObject({ converged: true });
    expect([node().reboots, node().machine.bootedKernelArguments()]).toEqual([1, expect.arrayContaining(['good=1'])]);
  });

  it.each([
    ['no health check', null],
    ['a health check', { healthTimeout: '10m' }],
  ])('that panic halt a pool with %s, and are tried again only on resume', async (_, rollout) => {
    const good = node().currentConfig;
    const before = node().reboots;
    await sandbox.patchPool('worker', { rollout });
    await sandbox.apply(withArguments('good=1', 'sim.fault=panic', `health=${rollout !== null}`));
    async function haltsInService(reboots) {
      await eventually(() => {
        const { spec, status } = sandbox.pool('worker');
        expect(status.halt).toMatchObject({
          config: spec.configuration.name,
          check: expect.stringContaining('did not stay up'),
        });
        const said = ['currentConfig', 'desiredConfig', 'state'].map((each) => annotationOf(node().object, each));
        expect([said, node().object.spec.unschedulable]).toEqual([[good, good, 'Done'], undefined]);
        expect(node().reboots - before).toBe(reboots);
      });
    }
    // Each try is the daemon's reboot, and the kernel's own after its panic.
    await haltsInService(2);
    await mcfg(['rollout', 'resume', 'mcp/worker', '--confirm', '--kubeconfig', sandbox.kubeconfig], { reject: true });
    await haltsInService(4);
    await sandbox.apply(withArguments('good=1'));
  });
});
