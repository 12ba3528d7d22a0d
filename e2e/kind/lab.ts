/** kind without a registry: an engine and images built from Debian's and conda-forge's packages, in namespaces. */
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { cp, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { UserError } from '../../shared/errors.js';
import { packagePath } from '../../shared/runtime/package.js';
import { type Engine, type EngineOptions, runner, succeeds } from './engine.js';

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
    'root on x86-64 Linux': process.platform === 'linux' && process.arch === 'x64' && process.getuid?.() === 0,
    "Debian's package sources": existsSync('/etc/apt/sources.list.d/debian.sources'),
    'cgroup v1': existsSync('/sys/fs/cgroup/memory/tasks'),
    micromamba: await succeeds(runner()(['micromamba', '--version'])),
    // The lab mounts over these folders, and names the directory in mount options.
    'a work directory outside /opt and /run, with no space, comma or colon': !/^\/(opt|run)\/|[\s,:]/.test(workdir),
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

export async function startLab({ workdir, signal, say }: EngineOptions): Promise<Engine> {
  await checkMachine(workdir);
  const env = { LAB: join(workdir, 'lab'), PIECES: join(workdir, 'downloads') };
  const scripts = join(env.LAB, 'scripts');
  say('No Docker engine with a registry: downloading one, Kubernetes and a Debian root');
  await runner({ env, signal })(['bash', packagePath('e2e/kind/lab/fetch.sh')]);

  await rm(env.LAB, { recursive: true, force: true });
  await mkdir(env.LAB);
  await cp(packagePath('e2e/kind/lab'), scripts, { recursive: true });
  const release = await holdNamespaces(join(scripts, 'namespaces.sh'), env, signal);
  const close = (): Promise<void> => release().then(() => rm(env.LAB, { recursive: true }));
  const prefix = ['bash', join(scripts, 'namespaces.sh'), 'run', `KUBECONFIG=${workdir}/kubeconfig`];
  const run = runner({ prefix, env, signal });
  try {
    say('Building the node image, in namespaces with no route out');
    for (const script of ['docker.sh', 'images.sh']) await run(['bash', join(scripts, script)]);
    return { run, ...LAB_IMAGES, close };
  } catch (error) {
    await close();
    throw error;
  }
}
