import { beforeAll, expect, it } from 'vitest';
import { MachineConfigs } from '../../../shared/api/resources.js';
import { file, machineConfig } from '../../../shared/disk/testing/configs.js';
import { mcfg } from '../support/cli.js';
import { describeCluster, kubectl, useSandbox } from '../support/cluster.js';
import { example, mcfgJson, written } from '../support/offline.js';

const byName = (pools, pick) => Object.fromEntries(pools.map((pool) => [pool.name, pick(pool)]));

describeCluster('plan and simulate', () => {
  it('agree on targets, actions, drains and reboots', { timeout: 300_000 }, async () => {
    const change = written([
      machineConfig({ name: '60-infra-audit', role: 'infra', kernelArguments: ['audit=1'] }),
      machineConfig({
        name: '60-master-key',
        role: 'master',
        users: [{ name: 'core', sshAuthorizedKeys: ['ssh-ed25519 NEW'] }],
      }),
    ]);
    const args = [
      '--from',
      example('cluster.yaml'),
      '-f',
      example('machineconfigs'),
      '-f',
      example('disruption-policy.yaml'),
      '-f',
      change,
    ];
    const [plan, simulation] = [await mcfgJson(['plan', ...args]), await mcfgJson(['simulate', ...args])];
    expect(simulation.exitCode, simulation.stderr).toBe(0);

    const foreseen = byName(plan.json.pools, ({ from, to, nodes, actions, reboots, drain }) => ({
      from,
      to,
      nodes,
      actions,
      reboots,
      drains: drain ? nodes : 0,
    }));
    expect(foreseen).toMatchObject({
      worker: { actions: ['Restart'] },
      infra: { actions: ['Reboot'] },
      master: { actions: ['None'] },
    });
    expect(byName(simulation.json.pools, (pool) => pool)).toMatchObject(foreseen);
    expect([plan.json.reboots, simulation.json.reboots]).toEqual([2, 2]);
  });
});

describeCluster('plan on a live cluster', () => {
  const sandbox = useSandbox({ nodes: 2 });
  const change = machineConfig({ name: '60-a', role: 'worker', files: [file('/etc/a', 'a\n')] });
  const plan = (...args) => mcfgJson(['plan', '-f', written(change), ...args]);
  beforeAll(async () => {
    await sandbox.blockDrain('worker-1');
  });

  it('writes nothing, foresees a blocked drain, and says what it says of a dump', async () => {
    const before = await sandbox.admin.list(MachineConfigs);
    const live = await plan('--kubeconfig', sandbox.kubeconfig);
    expect(live.json.pools[0]).toMatchObject({
      name: 'worker',
      nodes: 2,
      actions: ['Reboot'],
      blockedDrains: [{ nodes: ['worker-1'] }],
    });
    expect((await sandbox.admin.list(MachineConfigs)).items).toEqual(before.items);

    const dump = await kubectl(sandbox, ['get', 'mc,mcp,nodes,controllerconfig,pods,pdb', '-A', '-o', 'yaml']);
    expect((await plan('--from', written(dump.stdout))).json.pools).toEqual(live.json.pools);
  });

  it('exits 2 for a context that is not there', async () => {
    expect(await mcfg(['plan', '--kubeconfig', sandbox.kubeconfig, '--context', 'none'])).toMatchObject({
      exitCode: 2,
      stdout: '',
    });
  });
});
