import { execFile } from 'node:child_process';
import { realpathSync, statSync } from 'node:fs';
import { createConnection } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { UserError } from '../../shared/errors.js';
import { type CommandResult, type GrpcReply, type Host, NOT_FOUND } from './host.js';
import { confined, RootFiles } from './root-files.js';

/** Long enough to pull an OS image over a slow link. */
const COMMAND_TIMEOUT_MS = 60 * 60_000;
const MAX_OUTPUT_BYTES = 2 ** 26;
const CALL_TIMEOUT_MS = 5000;
/** A flag and a length, before each message. */
const GRPC_PREFIX_BYTES = 5;
const GRPC_UNAVAILABLE = 14;
const ENVIRONMENT = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin', LC_ALL: 'C' };
const PROXY_VARIABLES = /^(https?|no)_proxy$/i;

function openRoot(root: string, isRunning: boolean): RootFiles {
  if (!statSync(root, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UserError(`the root ${JSON.stringify(root)} is not a directory`, 'Give a directory that exists.');
  }
  return new RootFiles(root, isRunning);
}

function execute([command = '', ...args]: string[], stdin = '', environment = {}): Promise<CommandResult> {
  const proxies = Object.entries(process.env).filter(([name]) => PROXY_VARIABLES.test(name));
  const env = { ...Object.fromEntries(proxies), ...environment, ...ENVIRONMENT };
  return new Promise((resolve) => {
    const options = { env, timeout: COMMAND_TIMEOUT_MS, maxBuffer: MAX_OUTPUT_BYTES };
    const child = execFile(command, args, options, (error, stdout, stderr) => {
      if (typeof error?.code === 'string')
        resolve({ exitCode: NOT_FOUND, stdout: '', stderr: `cannot run: ${error.code}` });
      else resolve({ exitCode: child.exitCode ?? undefined, stdout: stdout.replace(/\n$/, ''), stderr });
    });
    // A command need not read its input.
    child.stdin?.on('error', () => undefined).end(stdin);
  });
}

async function callSocket(path: string, method: string): Promise<GrpcReply> {
  const { connect } = await import('node:http2');
  const session = connect('http://localhost', { createConnection: () => createConnection(path) });
  const headers = { ':method': 'POST', ':path': method, 'content-type': 'application/grpc', te: 'trailers' };
  const request = session
    .on('error', () => undefined)
    .request(headers, { signal: AbortSignal.timeout(CALL_TIMEOUT_MS) });
  let status = GRPC_UNAVAILABLE;
  for (const event of ['response', 'trailers']) {
    request.on(event, (fields) => {
      status = Number(fields['grpc-status'] ?? status);
    });
  }
  const body = await buffer(request.end(Buffer.alloc(GRPC_PREFIX_BYTES))).catch(() => Buffer.alloc(0));
  session.destroy();
  return { status, message: body.subarray(GRPC_PREFIX_BYTES) };
}

/** A running node: at `/`, or mounted in a pod. Commands are the node's own, confined to its root by chroot. */
export function createNodeHost(root: string): Host {
  const files = openRoot(root, true);
  const real = realpathSync(root);
  return {
    files,
    run: (argv, ...input) => execute(confined(real, argv), ...input),
    async call(socket, method) {
      const path = files.resolve(socket, true);
      return files.stat(path)?.kind === 'special' ? callSocket(join(real, path), method) : undefined;
    },
  };
}

/** What `--root` means: `/` is the running node, and any other root is only a directory. */
export function createRootHost(root: string): Host {
  const files = openRoot(root, false);
  return realpathSync(root) === '/' ? createNodeHost('/') : { files };
}
