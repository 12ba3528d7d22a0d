import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { GROUP } from '../../../shared/api/names.js';
import { MachineConfigs, Nodes, Pools } from '../../../shared/api/resources.js';
import { renderPool } from '../../../shared/render/render.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { node, pool, source } from '../../../shared/status/testing/cluster-objects.js';
import { corpus, mcfg } from '../support/cli.js';
import { describeCluster, kubectl, useControlPlane } from '../support/cluster.js';
import { commandsOn } from '../support/cluster-commands.js';
import { scratchIn } from '../support/config-server.js';

const COMMANDS = [
  ['status'],
  ['status', '-w'],
  ['wait', 'mc/a'],
  ['rollout', 'pause', 'mcp/worker'],
  ['rollout', 'history', 'mcp/worker'],
  ['rollout', 'undo', 'mcp/worker'],
  ['repair', 'node/a'],
  ['prune', '--confirm'],
];

describeCluster('the cluster commands, where mcfg does not run', () => {
  const plane = useControlPlane({ manifests: false });
  const { run, json } = commandsOn(plane);

  async function expectEachToFail(message: RegExp, ...flags: string[]) {
    for (const command of COMMANDS) {
      const { exitCode, stdout, stderr } = await run(...command, ...flags);
      expect([command, exitCode, stdout, stderr]).toEqual([command, 2, '', expect.stringMatching(message)]);
    }
  }

  /** The administrator's kubeconfig, edited. */
  async function kubeconfigWith(edit) {
    const config = JSON.parse((await kubectl(plane, ['config', 'view', '--raw', '--flatten', '-o', 'json'])).stdout);
    edit(config);
    const file = join(scratchIn(plane), 'kubeconfig');
    writeFileSync(file, JSON.stringify(config));
    return `--kubeconfig=${file}`;
  }

  it('say that the CRDs are missing', () =>
    expectEachToFail(/^error: .* has no CustomResourceDefinition machineconfig.*\n {2}.*kubectl apply -k/));

  it('say that the cluster cannot be reached', async () => {
    const untrusted = await kubeconfigWith(({ clusters }) => delete clusters[0].cluster['certificate-authority-data']);
    await expectEachToFail(/^error: cannot reach the API server at https:\/\/127\.0\.0\.1.*\n {2}Check/, untrusted);
  });

  it('say that a request was refused', async () => {
    await kubectl(plane, ['create', 'serviceaccount', 'nobody'], { reject: true });
    const token = (await kubectl(plane, ['create', 'token', 'nobody'])).stdout;
    const powerless = await kubeconfigWith(({ users }) => Object.assign(users[0], { user: { token } }));
    await expectEachToFail(/^error: the API server refused: .*forbidden.*\n {2}Ask an administrator/, powerless);
  });

  describe('on a cluster as upstream leaves it, with no MachineConfigNodes', () => {
    const ntp = source('50-ntp', { path: '/etc/chrony.conf' });
    const { rendered } = renderPool({
      pool: pool('worker', { any: [] }),
      configs: [ntp],
      defaults: { osImage: '', extensionsImage: '' },
    });
    const { name } = rendered.metadata;
    const { status: _, ...worker } = pool('worker', { [name]: [ntp] });
    const drift = `unexpected on-disk state validating against ${name}: content mismatch for file "/etc/chrony.conf"`;
    const drifted = node('worker-1', name, { state: 'Degraded', reason: drift });
    const withoutUid = (config) => ({ ...config, metadata: { ...config.metadata, uid: undefined } });

    beforeAll(async () => {
      for (const plural of ['machineconfigs', 'machineconfigpools']) {
        await kubectl(plane, ['create', '-f', packagePath('manifests/crds', `${plural}.yaml`)], { reject: true });
      }
      await kubectl(plane, ['wait', '--for=condition=Established', 'crd', '--all'], { reject: true });
      await plane.admin.create(Pools, worker);
      await plane.admin.patch(Pools, 'worker', { status: { observedGeneration: 1 } }, { subresource: 'status' });
      for (const config of [ntp, rendered]) await plane.admin.create(MachineConfigs, withoutUid(config));
      await plane.admin.create(Nodes, node('worker-0', name));
    });

    it('wait tells by the rendered name whether the target holds this generation', async () => {
      expect(await run('wait', 'mc/50-ntp', '--timeout=0')).toMatchObject({ exitCode: 0 });
      await plane.admin.patch(MachineConfigs, '50-ntp', { spec: { kernelArguments: ['new'] } });
      expect(await json('wait', 'mc/50-ntp', '--timeout=0')).toMatchObject({
        result: 'timeout',
        problem: { reason: 'NotRendered' },
      });
    });

    it("status finds the drifted path in upstream's words, and who set it, live or in a must-gather", async () => {
      await plane.admin.create(Nodes, drifted);
      const gathered = scratchIn(plane);
      for (const [folder, object] of [
        [`${GROUP}/machineconfigpools`, worker],
        [`${GROUP}/machineconfigs`, ntp],
        ['core/nodes', drifted],
      ]) {
        const directory = join(gathered, 'image/cluster-scoped-resources', folder);
        mkdirSync(directory, { recursive: true });
        writeFileSync(join(directory, `${object.metadata.name}.yaml`), JSON.stringify(object));
      }
      for (const flags of [[], ['--from', gathered]]) {
        const { exitCode, stdout } = await run('status', ...flags);
        expect([exitCode, stdout]).toEqual([
          1,
          expect.stringMatching(/chrony.conf +content +set by 50-ntp\n.*Next: kubectl .*daemon-force/),
        ]);
      }
    });

    it('undo and repair refuse, since nothing there would act on them', async () => {
      for (const command of [
        ['rollout', 'undo', 'mcp/worker'],
        ['repair', 'node/worker-1'],
      ]) {
        expect(await run(...command, '--confirm')).toMatchObject({
          exitCode: 2,
          stderr: expect.stringContaining("mcfg's"),
        });
      }
    });

    it('no control character from the cluster reaches the terminal, and JSON keeps the text', async () => {
      const reason = 'a\u001b[2Jb\u009b31m\u202ec\r\nNext: something else';
      await plane.admin.create(
        Nodes,
        node('worker-2', 'old\u001b[1m', { desiredConfig: name, state: 'Degraded', reason }),
      );
      const commands = [['status'], ['status', 'node/worker-2'], ['status', 'mc/50-ntp'], ['status', '-o', 'json']];
      for (const command of commands) {
        const { stdout } = await run(...command);
        expect(stdout).toContain('a\\u001b[2Jb\\u009b31m\\u202ec\\r\\nNext');
        expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
      }
      expect((await json('status', 'node/worker-2')).problem.message).toBe(reason);
    });

    it('a wrong name is told from a missing CRD', async () => {
      expect(await run('rollout', 'pause', 'mcp/wroker')).toMatchObject({
        exitCode: 2,
        stderr: 'error: there is no MachineConfigPool named wroker\n  There are: worker.\n',
      });
    });
  });
});

it.skipIf(!corpus)("status reads a real cluster's dump", async () => {
  const { exitCode, stdout } = await mcfg(['status', '--from', join(corpus, 'current-cluster.yaml'), '-o', 'json']);
  const { pools } = JSON.parse(stdout);
  expect([exitCode, pools.map(({ state }) => state)]).toEqual([0, ['Updated', 'Updated', 'Updated']]);
  expect(pools.flatMap(({ nodes }) => nodes)).toHaveLength(9);
});
