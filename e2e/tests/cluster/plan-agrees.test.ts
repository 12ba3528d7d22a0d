import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { scratchFiles } from '../../../cli/input/testing/scratch.js';
import { PoolAnnotation } from '../../../shared/api/names.js';
import { MachineConfigs } from '../../../shared/api/resources.js';
import { file, machineConfig } from '../../../shared/disk/testing/configs.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { findBinaries } from '../../simulator/control-plane/binaries.js';
import { tally } from '../../simulator/scenario/summary.js';
import { mcfg, mcfgBin } from '../support/cli.js';
import { describeCluster, eventually, kubectl, useSandbox } from '../support/cluster.js';
import { example, mcfgJson, written } from '../support/offline.js';
import { planInProcess, suggestedYaml } from '../support/plan.js';
import { observeNodes } from '../support/repository.js';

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

describeCluster('the pull request check in docs/pull-requests.md', () => {
  it('passes a harmless branch, and fails one that deletes a config or that cannot be evaluated', async () => {
    const [, script] = /```sh\n(.*?)```/s.exec(readFileSync(packagePath('docs/pull-requests.md'), 'utf8'));
    const kustomization = (...resources) => ({ 'clusters/prod/kustomization.yaml': JSON.stringify({ resources }) });
    const cwd = scratchFiles({
      ...kustomization('ntp.yaml', 'app.yaml'),
      'clusters/prod/ntp.yaml': readFileSync(example('machineconfigs/50-ntp.yaml')),
      'clusters/prod/app.yaml': { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'app' } },
      'clusters/prod/proxy.yaml': {
        apiVersion: 'config.openshift.io/v1',
        kind: 'Proxy',
        metadata: { name: 'cluster' },
        spec: { trustedCA: { name: 'ca' } },
      },
    });
    const bin = scratchFiles({ mcfg: `#!/bin/sh\nexec "${process.execPath}" "${mcfgBin}" "$@"\n` });
    chmodSync(join(bin, 'mcfg'), 0o755);
    const PATH = [bin, dirname((await findBinaries()).kubectl), process.env.PATH].join(delimiter);
    const shell = (text) => execa('sh', ['-c', text], { cwd, env: { PATH, TMPDIR: bin }, reject: false });
    await shell(`git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm base &&
      git update-ref refs/remotes/origin/main HEAD`);

    for (const [resources, exitCode, says] of [
      [['ntp.yaml'], 0, 'No changes to any node.'],
      [['app.yaml'], 1, 'Any node of worker would reboot.'],
      [['ntp.yaml', 'proxy.yaml'], 1, 'Proxy cluster'],
    ]) {
      for (const [path, text] of Object.entries(kustomization(...resources))) writeFileSync(join(cwd, path), text);
      expect(await shell(script)).toMatchObject({ exitCode });
      expect(readFileSync(join(cwd, 'plan.md'), 'utf8')).toContain(says);
    }
  });
});

describeCluster('plan on a live cluster', () => {
  const sandbox = useSandbox({ nodes: 2, maxUnavailable: 2 });
  const live = (...args) => planInProcess('--kubeconfig', sandbox.kubeconfig, ...args);

  const observe = (act) => observeNodes(sandbox, act);

  const config = (text) => machineConfig({ name: '70-a', role: 'worker', files: [file('/etc/issue.net', text)] });

  /** Runs the command that the plan of a change ends its note with. */
  async function followAdvice(change, note) {
    const command = (await live('-f', written(change))).text.match(new RegExp(`${note}.*: mcfg (.*)`))[1];
    return mcfg(command.split(' '));
  }

  it('suggests a policy that kubectl applies, and that spares the reboot', async () => {
    const { text } = await live('-f', written(config('1')));
    expect(await kubectl(sandbox, ['apply', '-f', written(suggestedYaml(text))])).toMatchObject({ exitCode: 0 });
    await sandbox.settle();
    expect(await observe(() => sandbox.apply(config('1')))).toEqual({ reboots: 0, level: 0 });
  });

  const pin = () => `${PoolAnnotation.pinnedConfig}=${sandbox.pool('worker').spec.configuration.name}`;

  it.each([
    ['paused', () => sandbox.patchPool('worker', { paused: true })],
    ['pinned', () => kubectl(sandbox, ['annotate', 'mcp/worker', pin()])],
  ])('suggests a command that lets a change reach a %s pool', async (state, hold) => {
    await hold();
    expect(await followAdvice(config(state), `it is ${state}`)).toMatchObject({ exitCode: 0 });
    await observe(() => sandbox.apply(config(state)));
    expect(readFileSync(join(sandbox.node('worker-0').root, 'etc/issue.net'), 'utf8')).toBe(state);
  });

  it('names a drifted node that then does hold the rollout, and a command that says why', async () => {
    await sandbox.patchPool('worker', { maxUnavailable: 1 });
    const path = join(sandbox.node('worker-1').root, 'etc/issue.net');
    const original = readFileSync(path);
    writeFileSync(path, 'edited');
    await eventually(() => expect(sandbox.node('worker-1').phase).toBe('degraded'));
    const change = machineConfig({ name: '71-b', role: 'worker', kernelArguments: ['b'] });
    expect((await live('-f', written(change))).pools.worker).toMatchObject({ held: 'blocked', reboots: 0 });
    expect((await followAdvice(change, 'worker-1 is drifted')).stdout).toContain('/etc/issue.net');

    const first = sandbox.history.events.length;
    await sandbox.apply(change);
    expect(await sandbox.settle()).toMatchObject({ converged: false });
    expect(tally(sandbox.history.events, first).reboots).toBe(0);
    await sandbox.delete('71-b');
    await observe(() => writeFileSync(path, original));
  });

  it('writes nothing, foresees a blocked drain, and says what it says of a dump', async () => {
    await sandbox.blockDrain('worker-1');
    const change = ['-f', example('kernel-argument.yaml')];
    const before = await sandbox.admin.list(MachineConfigs);
    const { json } = await mcfgJson(['plan', ...change, '--kubeconfig', sandbox.kubeconfig]);
    expect(json.pools[0]).toMatchObject({
      name: 'worker',
      nodes: 2,
      actions: ['Reboot'],
      blockedDrains: [{ nodes: ['worker-1'] }],
    });
    expect((await sandbox.admin.list(MachineConfigs)).items).toEqual(before.items);

    const kinds = 'mc,mcp,nodes,controllerconfig,machineconfiguration,pods,pdb';
    const dump = await kubectl(sandbox, ['get', kinds, '-A', '-o', 'yaml']);
    expect((await planInProcess(...change, '--from', written(dump.stdout))).json.pools).toEqual(json.pools);
  });

  it('exits 2 for a context that is not there', async () => {
    expect(await mcfg(['plan', '--kubeconfig', sandbox.kubeconfig, '--context', 'none'])).toMatchObject({
      exitCode: 2,
      stdout: '',
    });
  });
});
