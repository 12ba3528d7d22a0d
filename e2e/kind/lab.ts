/** kind without a registry: an engine and images built from Debian's and conda-forge's packages, in namespaces. */

import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { cp, mkdir, rm } from 'node:fs/promises';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { execa } from 'execa';
import { UserError } from '../../shared/errors.js';
import { packagePath } from '../../shared/runtime/package.js';
import { ENGINE_KUBECONFIG, type Engine, type EngineOptions, type Runner, runner, succeeds } from './engine.js';

const LAB_IMAGES = {
  nodeImage: 'localhost/lab/node:latest',
  baseImage: 'localhost/lab/nodejs:latest',
  kubeadmConfigPatches: [
    { kind: 'ClusterConfiguration', imageRepository: 'localhost/lab', etcd: { local: { imageTag: '3.5.16-0' } } },
    { kind: 'InitConfiguration', skipPhases: ['preflight', 'addon/coredns'] },
    { kind: 'KubeletConfiguration', cgroupDriver: 'cgroupfs', cgroupRoot: '/' },
  ],
};

async function checkMachine(workdir: string): Promise<void> {
  const needs = {
    "a checkout of mcfg's repository": existsSync(packagePath('e2e/kind/lab')),
    'root on x86-64 Linux': process.platform === 'linux' && process.arch === 'x64' && process.getuid?.() === 0,
    "Debian's package sources": existsSync('/etc/apt/sources.list.d/debian.sources'),
    'cgroup v1': existsSync('/sys/fs/cgroup/memory/tasks'),
    micromamba: await succeeds(runner().run(['micromamba', '--version'])),
    // The lab mounts over these folders, and names the directory in mount options and in the path of a socket.
    'a work directory outside /opt and /run, of at most 90 characters and no space, comma or colon':
      !/^\/(opt|run)\/|[\s,:]|.{91}/.test(workdir),
  };
  const missing = Object.entries(needs).flatMap(([need, isMet]) => (isMet ? [] : [need]));
  if (missing.length === 0) return;
  throw new UserError(
    'kind cannot run here: it needs kind and kubectl on PATH, and a Docker engine that can pull images',
    `Without those, mcfg builds its own on Debian 12, but that needs: ${missing.join('; ')}.`,
  );
}

/** The namespaces last as long as a pipe from this process, so they end even if it is killed. */
async function holdNamespaces(
  script: string,
  env: Record<string, string>,
  signal: AbortSignal,
): Promise<() => Promise<void>> {
  const holder = execa('bash', [script, 'hold'], { env, detached: true, reject: false });
  const failure = await Promise.race([once(holder.stdout, 'data').then(() => undefined), holder]);
  if (failure) throw new UserError(`cannot make the lab's namespaces: ${failure.stderr}`);
  // Killing nsenter does not end the command that it started, but this does.
  signal.addEventListener('abort', () => holder.stdin.end());
  return async () => {
    holder.stdin.end();
    const { failed, stderr } = await holder;
    if (failed) throw new UserError(`cannot remove the lab: ${stderr}`);
  };
}

/** The lab has no network in common with this process, but it has the work directory, and so a Unix socket. */
async function tunnel(
  { follow }: Runner,
  { LAB, PIECES }: Record<'LAB' | 'PIECES', string>,
  port: number,
  signal: AbortSignal,
): Promise<number> {
  const socket = join(LAB, 'api.sock');
  const inside = `net.createServer((a) => stream.pipeline(a, net.connect(${port}, '127.0.0.1'), a, () => {})).listen('api.sock', () => console.log('ready'))`;
  await new Promise((ready, fail) => {
    signal.addEventListener('abort', () => fail(signal.reason));
    follow([join(PIECES, 'nodejs/bin/node'), '--eval', inside], ready);
  });
  const server = createServer({ noDelay: true }, (client) =>
    pipeline(client, connect(socket), client, () => undefined),
  );
  await once(server.listen({ port: 0, host: '127.0.0.1', signal }), 'listening');
  return (server.address() as AddressInfo).port;
}

export async function startLab({ workdir, signal, say }: EngineOptions): Promise<Engine> {
  await checkMachine(workdir);
  const env = { LAB: join(workdir, 'lab'), PIECES: join(workdir, 'downloads') };
  const scripts = join(env.LAB, 'scripts');
  say('No Docker engine with a registry: downloading one, Kubernetes and a Debian root');
  await runner({ env, signal }).run(['bash', packagePath('e2e/kind/lab/fetch.sh')]);

  await rm(env.LAB, { recursive: true, force: true });
  await mkdir(env.LAB);
  await cp(packagePath('e2e/kind/lab'), scripts, { recursive: true });
  const release = await holdNamespaces(join(scripts, 'namespaces.sh'), env, signal);
  const close = (): Promise<void> => release().then(() => rm(env.LAB, { recursive: true }));
  const prefix = ['bash', join(scripts, 'namespaces.sh'), 'run', `KUBECONFIG=${workdir}/${ENGINE_KUBECONFIG}`];
  const commands = runner({ prefix, env, signal });
  try {
    say('Building the node image, in namespaces with no route out');
    for (const script of ['docker.sh', 'images.sh']) await commands.run(['bash', join(scripts, script)]);
    return { ...commands, ...LAB_IMAGES, reach: (port) => tunnel(commands, env, port, signal), close };
  } catch (error) {
    await close();
    throw error;
  }
}
