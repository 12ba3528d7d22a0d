import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { UserError } from '../../shared/errors.js';
import type { CommandResult } from '../simulator/driver.js';

const COMMAND_TIMEOUT_MS = 1_800_000;
const ERROR_LINES = 15;
/** In the work directory. Its address holds where the engine's commands run. */
export const ENGINE_KUBECONFIG = 'control-plane/kubeconfig';

export interface RunnerOptions {
  /** What every command is run through, such as the way into the lab. */
  prefix?: string[];
  env?: Record<string, string>;
  signal?: AbortSignal;
}

export interface Runner {
  /** Gives the command's output, and throws if it fails. */
  run(argv: string[], input?: string): Promise<string>;
  attempt(argv: string[], input?: string): Promise<CommandResult>;
  /** For a command that goes on until the signal ends it. */
  follow(argv: string[], onLine: (line: string) => void): void;
}

export function runner({ prefix = [], env, signal }: RunnerOptions = {}): Runner {
  const options = { env, cancelSignal: signal, reject: false };
  const attempt: Runner['attempt'] = async (argv, input = '') => {
    const [file = '', ...args] = [...prefix, ...argv];
    const result = await execa(file, args, { ...options, input, timeout: COMMAND_TIMEOUT_MS });
    signal?.throwIfAborted();
    return {
      stdout: result.stdout ?? '',
      stderr: result.stderr || result.originalMessage,
      exitCode: result.exitCode ?? 255,
    };
  };
  return {
    attempt,
    async run(argv, input) {
      const { stdout, stderr, exitCode } = await attempt(argv, input);
      if (exitCode === 0) return stdout;
      throw new UserError(
        `\`${argv.join(' ')}\` failed: ${(stderr || stdout).split('\n').slice(-ERROR_LINES).join('\n  ')}`,
      );
    },
    follow(argv, onLine) {
      const [file = '', ...args] = [...prefix, ...argv];
      createInterface(execa(file, args, { ...options, stdin: 'ignore', buffer: false }).stdout).on('line', onLine);
    },
  };
}

export function succeeds(command: Promise<unknown>): Promise<boolean> {
  return command.then(
    () => true,
    () => false,
  );
}

/** A Docker engine with kind and kubectl beside it. */
export interface Engine extends Runner {
  /** A port on this machine's loopback that leads to that port on the engine's. */
  reach(port: number): Promise<number>;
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
  const env = { KUBECONFIG: `${workdir}/${ENGINE_KUBECONFIG}` };
  const commands = runner({ env, signal });
  for (const check of ['kind version', 'kubectl version --client', 'docker pull node:24-slim']) {
    if (!(await succeeds(commands.run(check.split(' '))))) return undefined;
  }
  const close = async (): Promise<void> => {
    const evenIfInterrupted = runner({ env }).run;
    await evenIfInterrupted(['kind', 'delete', 'cluster', '--name', name]);
    await succeeds(evenIfInterrupted(['docker', 'rmi', `${name}:test`]));
  };
  return { ...commands, reach: async (port) => port, kubeadmConfigPatches: [], close };
}
