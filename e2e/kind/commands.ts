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
