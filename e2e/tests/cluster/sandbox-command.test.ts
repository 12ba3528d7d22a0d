import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { packagePath } from '../../../shared/runtime/package.js';
import { machineConfig } from '../../simulator/base-objects.js';
import { findBinaries } from '../../simulator/control-plane/binaries.js';
import { mcfg, mcfgBin } from '../support/cli.js';
import { describeCluster, eventually, kubectl } from '../support/cluster.js';
import { processesUsing, testDirectory } from '../support/processes.js';

const NOBODY = 65534;

/** Root's checkout and cache may be closed to other users, so that user gets copies. */
async function asAnotherUser(home) {
  if (process.getuid() !== 0) return { bin: mcfgBin, options: {} };
  chmodSync(home, 0o777);
  cpSync(dirname(mcfgBin), join(home, 'dist'), { recursive: true });
  chmodSync(join(home, 'dist'), 0o755);
  for (const entry of ['package.json', 'manifests']) cpSync(packagePath(entry), join(home, entry), { recursive: true });
  mkdirSync(join(home, 'bin'));
  for (const file of Object.values(await findBinaries())) if (file) await execa('cp', [file, join(home, 'bin')]);
  const env = { HOME: home, KUBEBUILDER_ASSETS: join(home, 'bin'), MCFG_OFFLINE: '1' };
  return { bin: join(home, 'dist', 'mcfg.js'), options: { uid: NOBODY, gid: NOBODY, cwd: home, env } };
}

function untilReady(child) {
  onTestFinished(() => void child.kill('SIGKILL'));
  return new Promise((resolve, reject) => {
    child.stdout.on('data', (text) => /^ready/m.test(String(text)) && resolve(undefined));
    child.then(({ stderr }) => reject(new Error(`it ended before it was ready: ${stderr}`)));
  });
}

describeCluster('mcfg sandbox', () => {
  it('serves real kubectl as a user other than root, and ends cleanly on SIGINT', { timeout: 300_000 }, async () => {
    const home = testDirectory();
    const workdir = join(home, 'sandbox');
    const { bin, options } = await asAnotherUser(home);
    const child = execa(
      process.execPath,
      [
        bin,
        'sandbox',
        '--nodes',
        '2',
        '--masters',
        '1',
        '--node-time',
        '1s',
        '--metrics-port',
        '0',
        '--workdir',
        workdir,
      ],
      {
        reject: false,
        ...options,
      },
    );
    let said = '';
    child.stderr.on('data', (text) => {
      said += text;
    });
    await untilReady(child);

    const cluster = { kubectl: (await findBinaries()).kubectl, kubeconfig: join(workdir, 'kubeconfig') };
    const pool = async () => (await kubectl(cluster, ['get', 'mcp', 'worker', '--no-headers'])).stdout.split(/ +/);
    const [, before, ...columns] = await pool();
    expect(columns.slice(0, 7)).toEqual(['True', 'False', 'False', '2', '2', '2', '0']);
    const input = JSON.stringify(machineConfig('50-motd', { files: { '/etc/motd': 'hello\n' } }));
    expect((await kubectl(cluster, ['apply', '-f', '-'], { input })).stdout).toContain('50-motd created');
    await eventually(async () =>
      expect((await pool()).slice(1, 3)).toEqual([expect.not.stringMatching(before), 'True']),
    );
    for (const node of ['worker-0', 'worker-1'])
      expect(readFileSync(join(workdir, 'nodes', node, 'etc/motd'), 'utf8')).toBe('hello\n');

    const [address] = /http:\/\/127\.0\.0\.1:\d+/.exec(said);
    const scrape = async (path) => (await fetch(address + path)).text();
    expect(await scrape('/metrics')).toContain('mco_machine_count{pool="master"} 1');
    expect(await scrape('/nodes/worker-1/metrics')).toMatch(/^mcd_state\{state="Done"/m);
    const fault = (request) => kubectl(cluster, ['annotate', 'node', 'worker-1', `simulator.mcfg/fault=${request}`]);
    await fault('notReady');
    await eventually(async () =>
      expect(await scrape('/metrics')).toContain('mco_unavailable_machine_count{pool="worker"} 1'),
    );
    await fault('meteor');
    await eventually(() =>
      expect(said).toMatch(/soak is 1s.*asks for the fault meteor: give end, or one of powerCut/s),
    );

    child.kill('SIGINT');
    expect((await child).exitCode).toBe(0);
    expect(await processesUsing(workdir)).toEqual([]);
  });

  it('ends with the reason when its API server dies', async () => {
    const workdir = testDirectory();
    const child = mcfg(['sandbox', '--nodes', '1', '--workdir', workdir]);
    await untilReady(child);
    const { stdout } = await execa('ps', ['-A', '-ww', '-o', 'pid=,ppid=,args=']);
    const [, pid] = new RegExp(`^ *(\\d+) +${child.pid} .*kube-apiserver `, 'm').exec(stdout);
    process.kill(Number(pid), 'SIGKILL');
    expect(await child).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('kube-apiserver stopped (SIGKILL)'),
    });
    expect(await processesUsing(workdir)).toEqual([]);
  });
});

describeCluster('an interrupted simulation', () => {
  it.each(['SIGTERM', 'SIGKILL'])('leaves no process and no temporary file after %s', async (signal) => {
    const temporary = testDirectory();
    const child = mcfg(['simulate'], { env: { TMPDIR: temporary } });
    onTestFinished(() => void child.kill('SIGKILL'));
    await eventually(async () => expect((await processesUsing(temporary)).join()).toContain('kube-apiserver'));
    child.kill(signal);
    const { stderr } = await child;
    expect(stderr).toBe(signal === 'SIGTERM' ? 'error: interrupted\n' : '');
    await eventually(async () => expect([await processesUsing(temporary), readdirSync(temporary)]).toEqual([[], []]));
  });
});
