import { realpathSync, statSync } from 'node:fs';
import { UserError } from '../../shared/errors.js';
import type { CommandResult, Host } from './host.js';
import { confined, RootFiles } from './root-files.js';

/** Long enough to pull an OS image over a slow link. */
const COMMAND_TIMEOUT_MS = 60 * 60_000;
const NOT_FOUND = 127;
const ENVIRONMENT = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin', LC_ALL: 'C' };
const PROXY_VARIABLES = /^(https?|no)_proxy$/i;

function openRoot(root: string, isRunning: boolean): RootFiles {
  if (!statSync(root, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UserError(`the root ${JSON.stringify(root)} is not a directory`, 'Give a directory that exists.');
  }
  return new RootFiles(root, isRunning);
}

async function execute([command = '', ...args]: string[], stdin = '', environment = {}): Promise<CommandResult> {
  // An idle daemon runs few commands, and execa is 15 MB of memory.
  const { execa } = await import('execa');
  const proxies = Object.entries(process.env).filter(([name]) => PROXY_VARIABLES.test(name));
  const { exitCode, signal, stdout, stderr, code } = await execa(command, args, {
    input: stdin,
    reject: false,
    extendEnv: false,
    env: { ...Object.fromEntries(proxies), ...environment, ...ENVIRONMENT },
    timeout: COMMAND_TIMEOUT_MS,
  });
  if (exitCode === undefined && !signal) return { exitCode: NOT_FOUND, stdout: '', stderr: `cannot start: ${code}` };
  return { exitCode, stdout, stderr };
}

/** A running node: at `/`, or mounted in a pod. Commands are the node's own, confined to its root by chroot. */
export function createNodeHost(root: string): Host {
  const files = openRoot(root, true);
  const real = realpathSync(root);
  return { files, run: (argv, ...input) => execute(confined(real, argv), ...input) };
}

/** What `--root` means: `/` is the running node, and any other root is only a directory. */
export function createRootHost(root: string): Host {
  const files = openRoot(root, false);
  return realpathSync(root) === '/' ? createNodeHost('/') : { files };
}
