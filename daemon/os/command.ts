import { redact } from '../../shared/secrets.js';
import { UpdateError } from '../contract.js';
import type { CommandResult, Run } from '../host/host.js';

const MAX_STDERR = 500;

export function commandFailure(
  reason: string,
  argv: string[],
  { exitCode, stdout, stderr }: CommandResult,
): UpdateError {
  const ending = exitCode === undefined ? 'was ended by a signal' : `exited with ${exitCode}`;
  const said = redact(stderr.trim() || stdout.trim()).slice(-MAX_STDERR);
  return new UpdateError(reason, `${argv.join(' ')} ${ending}${said && `: ${said}`}`);
}

/** The command's output. If it fails, an UpdateError with this reason. */
export async function mustRun(run: Run, reason: string, argv: string[]): Promise<string> {
  const result = await run(argv);
  if (result.exitCode !== 0) throw commandFailure(reason, argv, result);
  return result.stdout;
}

/** For a shell. Within single quotes nothing is special, so that it stays text. */
export const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
