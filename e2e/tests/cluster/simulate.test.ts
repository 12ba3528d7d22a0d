import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, it } from 'vitest';
import { NodeAnnotation } from '../../../shared/api/names.js';
import { packagePath } from '../../../shared/runtime/package.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { drawBlueprint } from '../../simulator/setup/blueprint.js';
import { corpus, mcfg, mcfgBin } from '../support/cli.js';
import { describeCluster } from '../support/cluster.js';
import { processesUsing, testDirectory } from '../support/processes.js';

const LONG = { timeout: 300_000 };
const list = (...items) => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });

async function simulate(args, input?) {
  const { stdout, ...run } = await mcfg(['simulate', ...args, ...(input ? ['-f', '-'] : []), '-o', 'json'], { input });
  return { ...run, result: stdout ? JSON.parse(stdout) : undefined };
}

function npmStart(env = {}) {
  const options = { cwd: packagePath(), env: { MCFG_BIN: mcfgBin, ...env }, reject: false };
  return execa(process.execPath, ['--import', 'tsx', 'scripts/start.ts'], options);
}

describeCluster('mcfg simulate', () => {
  it('runs the default scenario for `npm start`', LONG, async () => {
    const { stdout, stderr, exitCode } = await npmStart();
    expect(exitCode, stdout + stderr).toBe(0);
    expect(stdout).toMatch(
      /moves to spec 3.*0 reboots.*kernel argument.*3 drains, 3 reboots.*content mismatch for file.*Passed/s,
    );
    expect(stdout + stderr).not.toContain('\u001b');
  });

  it('rolls several configs out as one change, and keeps the nodes', LONG, async () => {
    const workdir = testDirectory();
    const input = list(
      machineConfig('50-a', { files: { '/etc/a': 'a\n' } }),
      machineConfig('60-b', { kernelArguments: ['b=1'] }),
      machineConfig('50-stray', { role: 'infra' }),
    );
    const { result, stderr, exitCode } = await simulate(
      ['--nodes', '4', '--os', 'debian', '--max-unavailable', '50%', '--workdir', workdir],
      input,
    );
    expect(result).toMatchObject({ converged: true, sourcesUnchanged: true, reboots: 4, violations: [] });
    expect(exitCode).toBe(0);
    expect(stderr).toMatch(/50-stray.*no pool selects/);
    const worker = result.pools.find(({ name }) => name === 'worker');
    expect(worker).toMatchObject({ nodes: 4, updated: 4, drains: 4, actions: ['Reboot'] });
    expect(worker.to).not.toBe(worker.from);
    expect(result.rolloutSeconds).toBeGreaterThan(0);
    expect(result.requests.daemons.PATCH).toBeGreaterThan(4);
    expect(readdirSync(join(workdir, 'nodes'))).toEqual(['worker-0', 'worker-1', 'worker-2', 'worker-3']);
    expect(readFileSync(join(workdir, 'nodes/worker-3/etc/a'), 'utf8')).toBe('a\n');
    expect(readFileSync(join(workdir, 'nodes/worker-3/proc/cmdline'), 'utf8')).toContain('b=1');
    expect(readdirSync(join(workdir, 'nodes/worker-3/boot/grub'))).toContain('grub.cfg');
    expect(await processesUsing(workdir)).toEqual([]);
  });

  it('applies a budget of the input, and names and fails what it cannot simulate', LONG, async () => {
    const scenario = join(testDirectory(), 'scenario.json');
    writeFileSync(
      scenario,
      JSON.stringify({ version: 1, cluster: { nodes: 1, workloads: [{ name: 'web', replicas: 1 }] } }),
    );
    const input = list(
      machineConfig('50-a', { kernelArguments: ['a'] }),
      {
        apiVersion: 'policy/v1',
        kind: 'PodDisruptionBudget',
        metadata: { name: 'frozen' },
        spec: { maxUnavailable: 0, selector: {} },
      },
      {
        apiVersion: 'tuned.openshift.io/v1',
        kind: 'Tuned',
        metadata: { name: 'fast' },
        spec: { recommend: [{ machineConfigLabels: { a: 'b' } }] },
      },
      { apiVersion: 'v1', kind: 'Service', metadata: { name: 'shop' } },
    );
    const { result, stderr, exitCode } = await simulate(
      [scenario, '--masters', '0', '--start', '2030-01-01T09:00:00+01:00'],
      input,
    );
    expect(result).toMatchObject({
      leftOut: [expect.stringMatching(/Tuned.*fast.*was not simulated/)],
      problems: [expect.stringContaining('default/frozen')],
      timeline: { start: expect.stringContaining('2030-01-01T08:00'), end: null },
    });
    expect(stderr).toMatch(/not applied.*Service shop.*error: .*Tuned/s);
    expect(exitCode).toBe(1);
  });

  it("keeps a dump's Degraded node, and stops at its own budget, by their names", LONG, async () => {
    const dump = join(testDirectory(), 'dump.json');
    const metadata = { name: 'db', namespace: 'shop', labels: { app: 'db' } };
    const pod = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...metadata, name: 'db-7f9' },
      spec: { nodeName: 'worker-0' },
    };
    const budget = {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata,
      spec: { maxUnavailable: 0, selector: { matchLabels: metadata.labels } },
    };
    const reason = 'unexpected on-disk state: content mismatch for file "/etc/x"';
    const drifted = { state: 'Degraded', annotations: { [NodeAnnotation.reason]: reason } };
    const { objects, machines } = drawBlueprint({ nodes: 3, maxUnavailable: 2, machines: { 'worker-2': drifted } });
    writeFileSync(dump, list(...objects, ...machines.map(({ node }) => node), pod, budget));
    const steps = [
      { apply: [{ name: '50-a', kernelArguments: ['a'] }] },
      { expect: { converged: false } },
      { delete: '50-a' },
      { repair: 'worker-2' },
      { expect: { reboots: 1 } },
    ];
    const scenario = join(testDirectory(), 'scenario.json');
    writeFileSync(scenario, JSON.stringify({ version: 1, steps }));
    const { result, stderr, exitCode } = await simulate([scenario, '--from', dump]);
    const blocked = expect.stringMatching(/drain of worker-0 is blocked.*shop\/db-7f9.*shop\/db\b/);
    expect(result).toMatchObject({
      violations: [],
      checkpoints: [
        { problems: [blocked, `worker-2 is Degraded: ${reason}`] },
        { converged: true, unmet: ['reboots: expected 1, found 0'] },
      ],
    });
    expect(result.pools.at(-1).to).toBe(machines[0].config.metadata.name);
    expect(stderr).toMatch(/worker-2 is Degraded in the dump.*error: reboots: expected 1/s);
    expect(exitCode).toBe(1);
  });

  it.skipIf(!corpus).each(['spec2-cluster.yaml', 'current-cluster.yaml'])(
    'takes over %s with no reboot',
    LONG,
    async (dump) => {
      const expected = JSON.parse(readFileSync(join(corpus, 'expected.json'), 'utf8'))[dump];
      const { result, exitCode } = await simulate(['--from', join(corpus, dump)]);
      expect(result).toMatchObject({ converged: true, sourcesUnchanged: true, reboots: 0, violations: [] });
      const pools = result.pools.map(({ name, from, to, updated }) => [
        name,
        { before: from, after: to, nodes: updated },
      ]);
      expect(Object.fromEntries(pools)).toEqual(expected);
      expect(result.checkpoints).toMatchObject([{ drains: 0, touched: dump === 'current-cluster.yaml' ? 0 : 6 }]);
      expect(exitCode).toBe(0);
    },
  );
});

describe('where no control plane can be had', () => {
  const bare = () => ({
    PATH: testDirectory(),
    KUBEBUILDER_ASSETS: '',
    MCFG_CACHE_DIR: testDirectory(),
    MCFG_OFFLINE: '1',
  });

  it('mcfg simulate says why and how to get one, and exits 2', async () => {
    const { stdout, stderr, exitCode } = await mcfg(['simulate'], { env: bare() });
    expect(stderr).toMatch(/no Kubernetes control plane can be had.*PATH: no etcd.*Set KUBEBUILDER_ASSETS/s);
    expect({ stdout, exitCode }).toEqual({ stdout: '', exitCode: 2 });
  });

  it('`npm start` runs render, apply and verify instead, labelled as such', async () => {
    const { stdout, stderr, exitCode } = await npmStart(bare());
    expect(exitCode, stdout + stderr).toBe(0);
    expect(stderr).toContain('no Kubernetes control plane can be had');
    expect(stdout).toMatch(/WITHOUT A CLUSTER.*\$ mcfg render.*\$ mcfg apply.*\$ mcfg verify.*\/etc\/chrony\.conf/s);
  });
});

describe('`npm start`, where there is a control plane', () => {
  it.each([
    ['its etcd crashes', 'etcd stopped', undefined],
    ['the simulator crashes', 'boom', 'console.error("boom"); process.exit(2);'],
    ['the simulator is killed', 'SIGKILL', 'process.kill(process.pid, "SIGKILL");'],
  ])('fails, and does not fall back, when %s', async (_, words, program) => {
    const folder = testDirectory();
    writeFileSync(join(folder, 'etcd'), '#!/bin/sh\nexit 3\n', { mode: 0o755 });
    writeFileSync(join(folder, 'kube-apiserver'), '#!/bin/sh\nexec /bin/sleep 600\n', { mode: 0o755 });
    if (program) writeFileSync(join(folder, 'mcfg.js'), program);
    const { stdout, stderr, exitCode } = await npmStart({
      KUBEBUILDER_ASSETS: folder,
      ...(program && { MCFG_BIN: join(folder, 'mcfg.js') }),
    });
    expect(stderr).toContain(words);
    expect({ stdout, exitCode }).toEqual({ stdout: '', exitCode: 2 });
  });
});

describe('mcfg simulate, before it starts anything', () => {
  it.each([
    [2, 'there is no scenario named nope', ['nope']],
    [2, 'Give a count or a percentage', ['--max-unavailable', 'half']],
    [2, 'the most is 5000', ['--nodes', '99999']],
    [2, 'cannot be used with a scenario', ['midway', '--chaos', '2']],
    [2, 'it is a directory', ['--report', '.']],
    [1, 'not valid YAML', ['-f', '-']],
  ])('exits %i with "%s"', async (code, words, args) => {
    const { stderr, exitCode } = await mcfg(['simulate', ...args], { input: 'a: [' });
    expect(stderr).toContain(words);
    expect(exitCode).toBe(code);
  });
});
