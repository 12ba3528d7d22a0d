/** What the running kernel says. These are read under the root: a pod's own /proc may be another machine's. */
import type { Run, Tree } from '../host/host.js';
import { startTimeIn } from '../host/lock.js';
import { commandFailure } from './command.js';

const textAt = (tree: Tree, path: string): string | undefined => tree.read(path)?.toString().trim();

/** A node that is a container keeps its boot id through a reboot, but not its first process. */
export function bootOf(tree: Tree): string {
  const init = textAt(tree, '/proc/1/stat');
  return `${textAt(tree, '/proc/sys/kernel/random/boot_id') ?? ''}/${init ? startTimeIn(init) : ''}`;
}

export function isFipsEnabled(tree: Tree): boolean | undefined {
  const flag = textAt(tree, '/proc/sys/crypto/fips_enabled');
  return flag === undefined ? undefined : flag === '1';
}

export async function isShuttingDown(run: Run): Promise<boolean> {
  return (await run(['systemctl', 'is-system-running'])).stdout.trim() === 'stopping';
}

export async function requestReboot(run: Run, message: string): Promise<void> {
  const argv = ['systemctl', 'reboot', `--message=${message}`];
  const result = await run(argv);
  // The shutdown may end the command before it can answer.
  if (result.exitCode === 0 || result.exitCode === undefined || (await isShuttingDown(run))) return;
  throw commandFailure('RebootFailed', argv.slice(0, 2), result);
}
