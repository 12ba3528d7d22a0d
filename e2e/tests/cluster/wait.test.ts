import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, it } from 'vitest';
import { MachineConfigs } from '../../../shared/api/resources.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { describeCluster, useSandbox } from '../support/cluster.js';
import { commandsOn, makeUnwritable } from '../support/cluster-commands.js';

const PATH = '/etc/waited-for';
const config = (text, more = {}) => machineConfig('50-waited', { files: { [PATH]: text }, ...more });
const nextIn = (output) => /^Next: (.*)/m.exec(output)[1];

describeCluster('mcfg wait, and the status of one config', () => {
  const sandbox = useSandbox({ nodes: 3, masters: 0 });
  const { run, json, start, paste } = commandsOn(sandbox);
  const onDisks = () => sandbox.nodes.map((node) => node.read(PATH));
  const everywhere = (text) => [text, text, text];
  const waitFor = (goal, ...flags) => run('wait', 'mc/50-waited', `--for=${goal}`, ...flags);

  /** Makes a change that the controller cannot have seen when the wait begins, which is when `kubectl wait` is wrong. */
  async function waitAcross(change, goal) {
    await sandbox.stopController();
    await change();
    const waiting = start('wait', 'mc/50-waited', `--for=${goal}`, '--progress');
    await waiting.says(/has not yet made the change.*; no controller is running/);
    await sandbox.startController();
    expect(await waiting.child).toMatchObject({ exitCode: 0 });
    return onDisks();
  }

  afterEach(() => sandbox.startController());

  it('returns only once a new config is on every node', async () => {
    expect(await waitAcross(() => sandbox.apply(config('one')), 'applied')).toEqual(everywhere('one'));
  });

  it('waits for an edit, though the generation before is everywhere', async () => {
    expect(await waitAcross(() => sandbox.apply(config('two')), 'applied')).toEqual(everywhere('two'));
  });

  it('returns at once after an unchanged re-apply, and never writes to the config', async () => {
    await sandbox.apply(config('two'));
    const before = await sandbox.admin.get(MachineConfigs, '50-waited');
    expect(await waitFor('applied', '--timeout=0')).toMatchObject({
      exitCode: 0,
      stdout: 'mc/50-waited (generation 2) is applied on 3 nodes\n',
    });
    expect((await json('status', 'mc/50-waited')).nodes.installed).toEqual(['worker-0', 'worker-1', 'worker-2']);
    expect(await sandbox.admin.get(MachineConfigs, '50-waited')).toEqual(before);
  });

  it('returns after an edit that changes no node', async () => {
    const reboots = sandbox.nodes.map((node) => node.reboots);
    await waitAcross(() => sandbox.apply(config('two', { kernelType: 'default' })), 'applied');
    expect(sandbox.nodes.map((node) => node.reboots)).toEqual(reboots);
  });

  it('tells a config that was made again from the one deleted, at the same generation', async () => {
    const remake = async (text) => {
      await sandbox.delete('50-waited');
      await sandbox.apply(config(text));
    };
    await waitAcross(() => remake('three'), 'applied');
    expect(await waitAcross(() => remake('four'), 'applied')).toEqual(everywhere('four'));
  });

  it('waits through a pause, and says why when it gives up', async () => {
    await run('rollout', 'pause', 'mcp/worker');
    await sandbox.apply(config('five'));
    const waiting = start('wait', 'mc/50-waited');
    await waiting.says('mcp/worker: the pool is paused');
    const timedOut = await waitFor('applied', '--timeout=0');
    expect(timedOut).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/timed out.*3 waiting.*paused\nNext: mcfg rollout resume mcp\/worker/),
    });
    expect(await json('wait', 'mc/50-waited', '--fail-if-paused')).toMatchObject({
      result: 'failed',
      problem: { reason: 'Paused' },
    });
    await paste(nextIn(timedOut.stderr));
    expect(await waiting.child).toMatchObject({ exitCode: 0 });
    expect(onDisks()).toEqual(everywhere('five'));
  });

  it('is not held up by another config that keeps the pool busy, and lists where that one is', async () => {
    const release = await sandbox.blockDrain('worker-1');
    await sandbox.apply(machineConfig('60-other', { kernelArguments: ['other'] }));
    await sandbox.settle();
    expect(await waitFor('applied', '--timeout=0')).toMatchObject({ exitCode: 0 });
    expect((await json('status', 'mc/60-other')).nodes).toEqual({
      installed: ['worker-0'],
      installing: ['worker-1'],
      waiting: ['worker-2'],
      failed: [],
      removing: [],
    });

    await run('rollout', 'pause', 'mcp/worker');
    await sandbox.delete('60-other');
    await sandbox.settle();
    expect(await json('status', 'mc/60-other')).toMatchObject({ exists: false, nodes: { removing: ['worker-0'] } });
    await release();
    await run('rollout', 'resume', 'mcp/worker');
    expect(await run('wait', 'mc/60-other', '--for=removed')).toMatchObject({ exitCode: 0 });
    expect(sandbox.nodes.flatMap((node) => node.machine.bootedKernelArguments())).not.toContain('other');
  });

  it('fails early, naming the field, when the config does not render', async () => {
    await sandbox.apply(
      config('six', { config: { ignition: { version: '3.5.0' }, storage: { files: [{ path: 'relative' }] } } }),
    );
    const { exitCode, stderr } = await waitFor('applied');
    expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/50-waited failed.*50-waited.*storage\.files\[0\]/)]);
    expect(await paste(nextIn(stderr))).toMatchObject({
      exitCode: 1,
      all: expect.stringContaining('storage.files[0]'),
    });
  });

  it('suggests a command that finds the fault too, when valid sources cannot be rolled out', async () => {
    await sandbox.apply(config('six', { fips: true }));
    const { stderr } = await run('wait', 'mcp/worker');
    expect(await paste(nextIn(stderr))).toMatchObject({ exitCode: 1, all: expect.stringMatching(/fips/i) });
  });

  it('waits for all that a file holds, from before the cluster has it, and for a whole pool', async () => {
    const [file, items] = [
      join(sandbox.workdir, 'wanted.json'),
      [config('six'), machineConfig('61-more', { files: { '/etc/more': '' } })],
    ];
    writeFileSync(file, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    const waiting = start('wait', '-f', file);
    await waiting.says('the cluster has another version of it');
    await sandbox.apply(...items);
    expect(await waiting.child).toMatchObject({
      exitCode: 0,
      stdout: expect.stringMatching(/50-waited.* 3 nodes\n.*61-more.* 3 nodes/),
    });
    expect(onDisks()).toEqual(everywhere('six'));

    await sandbox.delete('61-more');
    expect(await json('wait', 'mcp/worker')).toMatchObject({ result: 'applied' });
    expect(sandbox.nodes.map((node) => node.read('/etc/more'))).toEqual(everywhere(undefined));
  });

  it('fails early, naming the node, and does not hold that failure against the fix', async () => {
    const impossible = makeUnwritable(sandbox.nodes);
    await sandbox.apply(config('', { files: { [impossible]: 'x' } }));
    const { exitCode, stderr } = await waitFor('applied');
    expect([exitCode, stderr]).toEqual([
      1,
      expect.stringMatching(/node worker-0 failed: .*\nNext: mcfg status node\/worker-0/),
    ]);
    expect((await paste(nextIn(stderr))).stdout).toContain('/etc/acme');
    expect((await json('status', 'mc/50-waited')).nodes).toMatchObject({
      failed: ['worker-0'],
      waiting: ['worker-1', 'worker-2'],
    });
    expect(await waitAcross(() => sandbox.apply(config('seven')), 'applied')).toEqual(everywhere('seven'));
  });

  it('follows a change of label alone: off one pool, onto an empty one, and back', async () => {
    const relabel = (role) => () => sandbox.apply(config('seven', { role }));
    await waitAcross(relabel('master'), 'applied');
    await sandbox.apply(config('seven', { role: 'nobody' }));
    expect(await waitFor('applied')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('no pool selects it'),
    });
    expect(await waitFor('removed')).toMatchObject({ exitCode: 0 });
    expect(onDisks()).toEqual(everywhere(undefined));
    expect(await waitAcross(relabel('worker'), 'applied')).toEqual(everywhere('seven'));
  });

  it('outlives a restart of the API server, and fails if the config is deleted meanwhile', async () => {
    await sandbox.stopController();
    await sandbox.apply(config('eight'));
    const waiting = start('wait', 'mc/50-waited', '--progress');
    await waiting.says('waiting for');
    await sandbox.restartApiServer();
    await sandbox.delete('50-waited');
    expect(await waiting.child).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('deleted during the wait'),
    });
  });

  it('returns only once a deleted config is off every node', async () => {
    await sandbox.apply(config('nine'));
    await waitFor('applied');
    expect(await waitFor('removed', '--timeout=0')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('still exists'),
    });
    expect(await waitAcross(() => sandbox.delete('50-waited'), 'removed')).toEqual(everywhere(undefined));
  });

  it('cannot wait for a config that does not exist to be applied', async () => {
    expect(await waitFor('applied')).toMatchObject({
      exitCode: 2,
      stderr: 'error: there is no MachineConfig named 50-waited\n',
    });
    expect(await sandbox.settle()).toMatchObject({ converged: true });
    expect(await sandbox.judge()).toEqual([]);
  });
});
