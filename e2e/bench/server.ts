import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { join } from 'node:path';
import { execa } from 'execa';
import { UserError } from '../../shared/errors.js';
import { machineConfig } from '../simulator/base-objects.js';
import type { Sandbox } from '../simulator/sandbox.js';
import type { Figure } from './figure.js';
import { withFleet } from './fleet.js';
import { cpuMsOf, memoryMbOf } from './measure.js';
import { BIN, withProcess } from './processes.js';

const MACHINES = 200;
const TARGET_MB = (200 * 2 ** 20) / 1e6;

/** Resolves with the size of the answer. Each machine has an address of its own, as the rate limit expects. */
async function boot(machine: number, port: number, token: string): Promise<number> {
  const headers = { authorization: `Bearer ${token}`, accept: 'application/vnd.coreos.ignition+json;version=3.4.0' };
  const from = { localAddress: `127.0.1.${machine + 1}`, rejectUnauthorized: false, headers };
  const answer = await new Promise<IncomingMessage>((resolve, reject) =>
    get(`https://127.0.0.1:${port}/config/worker`, from, resolve).on('error', reject),
  );
  if (answer.statusCode !== 200) throw new UserError(`the config server answered ${answer.statusCode}`);
  return answer.reduce((bytes: number, chunk: Buffer) => bytes + chunk.length, 0);
}

async function crowd(sandbox: Sandbox): Promise<Figure[]> {
  const { workdir: cwd, kubeconfig } = sandbox;
  await sandbox.apply(machineConfig('50-large', { files: { '/etc/large': randomBytes(450_000).toString('hex') } }));
  await sandbox.settle();
  await execa('openssl', 'req -x509 -newkey rsa:2048 -nodes -subj /CN=s -keyout key -out cert'.split(' '), { cwd });
  const token = randomBytes(32).toString('hex');
  writeFileSync(join(cwd, 'token'), token);
  const files = [`--tls-cert=${cwd}/cert`, `--tls-key=${cwd}/key`, `--token-file=${cwd}/token`];
  const args = [BIN, 'server', ...files, '--address=127.0.0.1', '--port=0', `--kubeconfig=${kubeconfig}`];
  return withProcess(args, async ({ pid, greeting }) => {
    const { port } = JSON.parse(await greeting);
    const [floor, cpu] = [memoryMbOf(pid, 'VmRSS'), cpuMsOf(pid)];
    const [bytes = 0] = await Promise.all(Array.from({ length: MACHINES }, (_, at) => boot(at, port, token)));
    const work = `The server's peak: ${MACHINES} machines fetch ${(bytes / 1e6).toFixed(1)} MB at once`;
    const note = `the floor is the idle server; ${((cpuMsOf(pid) - cpu) / MACHINES).toFixed(1)} ms of CPU an answer`;
    const target = { text: '200 MiB', limit: TARGET_MB };
    return [{ work, value: memoryMbOf(pid, 'VmHWM'), unit: 'MB', floor, target, note }];
  });
}

export const server = (): Promise<Figure[]> => withFleet({ nodes: 1, busy: false }, crowd);
