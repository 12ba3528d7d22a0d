import { join } from 'node:path';
import { startProcess } from './processes.js';

export const CONDA_TOOLS = ['micromamba', 'mamba', 'conda'];

export interface CondaInstall {
  tool: string;
  /** Of Kubernetes, such as 1.34. */
  release: string;
  staging: string;
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

/** Installs conda-forge's builds in `staging`, and returns the directory that holds the programs. */
export async function installFromConda({ tool, release, staging, env, signal }: CondaInstall): Promise<string> {
  const prefix = join(staging, 'environment');
  const packages = ['etcd', `kubernetes-server=${release}`, `kubernetes-client=${release}`];
  const installer = startProcess(
    tool,
    ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', ...packages],
    {
      logFile: join(staging, 'conda.log'),
      // Nothing is left in the user's own environments or package cache, and two installs share no lock.
      env: {
        ...env,
        MAMBA_ROOT_PREFIX: join(staging, 'root'),
        CONDA_PKGS_DIRS: join(staging, 'packages'),
        CONDA_REGISTER_ENVS: 'false',
        MAMBA_REGISTER_ENVS: 'false',
        XDG_CACHE_HOME: join(staging, 'cache'),
      },
    },
  );
  const cancel = (): void => void installer.kill();
  signal?.addEventListener('abort', cancel);
  const failure = await installer.ended;
  signal?.removeEventListener('abort', cancel);
  if (failure) throw new Error(failure);
  return join(prefix, 'bin');
}
