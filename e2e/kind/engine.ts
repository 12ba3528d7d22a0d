import { execa } from 'execa';
import { UserError } from '../../shared/errors.js';

const COMMAND_TIMEOUT_MS = 1_800_000;
const ERROR_LINES = 15;

/** Runs a command and gives its output. It throws if the command fails. */
export type Run = (argv: string[], input?: string) => Promise<string>;

export interface RunnerOptions {
  /** What every command is run through, such as the way into the lab. */
  prefix?: string[];
  env?: Record<string, string>;
  signal?: AbortSignal;
}

export function runner({ prefix = [], env, signal }: RunnerOptions = {}): Run {
  return async (argv, input = '') => {
    const [file = '', ...args] = [...prefix, ...argv];
    const result = await execa(file, args, {
      input,
      env,
      cancelSignal: signal,
      timeout: COMMAND_TIMEOUT_MS,
      reject: false,
    });
    if (!result.failed) return result.stdout;
    signal?.throwIfAborted();
    const said = result.stderr || result.stdout || result.shortMessage || '';
    throw new UserError(`\`${argv.join(' ')}\` failed: ${said.split('\n').slice(-ERROR_LINES).join('\n')}`);
  };
}

export function succeeds(command: Promise<unknown>): Promise<boolean> {
  return command.then(
    () => true,
    () => false,
  );
}

/** A Docker engine with kind and kubectl beside it. */
export interface Engine {
  /** Runs a command where it can reach the engine and its containers. */
  run: Run;
  /** Unset for kind's stock image. */
  nodeImage?: string;
  /** Unset for the Containerfile's default. */
  baseImage?: string;
  kubeadmConfigPatches: object[];
  /** Removes the cluster and the image, and whatever else the run made. */
  close(): Promise<void>;
}

export interface EngineOptions {
  workdir: string;
  /** The name of both the cluster and the image, unique to this run. */
  name: string;
  signal: AbortSignal;
  say: (line: string) => void;
}

/** The user's own Docker, if kind is installed and the engine can pull images. */
export async function findStockEngine({ workdir, name, signal }: EngineOptions): Promise<Engine | undefined> {
  // kind writes to KUBECONFIG, even when it deletes a cluster.
  const env = { KUBECONFIG: `${workdir}/kubeconfig` };
  const run = runner({ env, signal });
  for (const check of ['kind version', 'kubectl version --client', 'docker pull node:24-slim']) {
    if (!(await succeeds(run(check.split(' '))))) return undefined;
  }
  const close = async (): Promise<void> => {
    const evenIfInterrupted = runner({ env });
    await evenIfInterrupted(['kind', 'delete', 'cluster', '--name', name]);
    await succeeds(evenIfInterrupted(['docker', 'rmi', `${name}:test`]));
  };
  return { run, kubeadmConfigPatches: [], close };
}
