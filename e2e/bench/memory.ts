import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { annotationOf } from '../../shared/api/node-state.js';
import { Nodes } from '../../shared/api/resources.js';
import { UserError } from '../../shared/errors.js';
import { packagePath } from '../../shared/runtime/package.js';
import type { Sandbox } from '../simulator/sandbox.js';
import type { Figure } from './figure.js';
import { memoryMbOf, PLAIN_ENVIRONMENT } from './measure.js';
import { renderWorkers } from './render.js';
import { rollOut, withSandbox } from './rollout.js';
import { workload } from './workload.js';

const BIN = packagePath('dist/mcfg.js');
const IDLE_MS = 30_000;
const CONFIGS_ON_NODE = 25;

async function withProcess<T>(args: string[], use: (pid: number) => Promise<T>): Promise<T> {
  const child = execa(process.execPath, args, {
    env: PLAIN_ENVIRONMENT,
    extendEnv: false,
    stdio: 'ignore',
    reject: false,
  });
  const endedEarly = child.then(({ exitCode }) =>
    Promise.reject(new UserError(`${args.join(' ')} ended with ${exitCode}`)),
  );
  try {
    return await Promise.race([use(child.pid as number), endedEarly]);
  } finally {
    child.kill('SIGKILL');
    await child;
  }
}

const mcfg = ({ kubeconfig }: Sandbox, ...args: string[]): string[] => [BIN, ...args, '--kubeconfig', kubeconfig];

async function idleMb(pid: number): Promise<number> {
  await sleep(IDLE_MS);
  return memoryMbOf(pid, 'VmRSS');
}

/** A bundled daemon that watches and validates a directory of its own, which holds a config of a real one's size. */
async function idleDaemon(sandbox: Sandbox): Promise<number> {
  const name = 'measured';
  const root = join(sandbox.workdir, name);
  mkdirSync(root);
  const input = JSON.stringify(renderWorkers(workload(CONFIGS_ON_NODE)));
  await execa(process.execPath, [BIN, 'apply', '-f', '-', '--root', root], { input });
  await sandbox.admin.create(Nodes, { metadata: { name } });
  return withProcess(mcfg(sandbox, 'daemon', '--root', root, '--node-name', name), async (pid) => {
    const megabytes = await idleMb(pid);
    const node = await sandbox.admin.get(Nodes, name);
    if (!node || annotationOf(node, 'state') !== 'Done') throw new UserError('the measured daemon did not reach Done');
    return megabytes;
  });
}

/** The peak of a bundled controller, from its start to the end of a rollout. */
function busyController(sandbox: Sandbox): Promise<number> {
  return withProcess(mcfg(sandbox, 'controller'), async (pid) => {
    await sandbox.settle();
    await rollOut(sandbox);
    return memoryMbOf(pid, 'VmHWM');
  });
}

export async function memory(): Promise<Figure[]> {
  const floor = await withProcess(['-e', 'setInterval(() => {}, 1000)'], idleMb);
  const figure = (work: string, value: number, limit: number): Figure => ({
    work,
    value,
    unit: 'MB',
    floor,
    target: { text: `under ${limit} MB`, limit },
  });
  return [
    figure('Resident: an idle daemon', await withSandbox(1, {}, idleDaemon), 80),
    figure(
      'Peak resident: the controller, 1,000 nodes',
      await withSandbox(1000, { controller: false }, busyController),
      250,
    ),
  ];
}
