import { type ChildProcess, spawn } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, readFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename } from 'node:path';
import { attempt, messageOf } from '../../../shared/errors.js';

const LOG_TAIL_LINES = 5;

export interface OwnedProcess {
  readonly pid: number | undefined;
  /** Resolves when the process has ended: with nothing if it succeeded, else with why, from the end of its log. */
  readonly ended: Promise<string | undefined>;
  kill(): Promise<void>;
}

export interface ScratchDirectory {
  readonly path: string;
  remove(): Promise<void>;
}

function ending(child: ChildProcess): Promise<string | undefined> {
  return new Promise((resolve) => {
    child.once('error', (error) => resolve(messageOf(error)));
    child.once('exit', (code, signal) => resolve(code === 0 ? undefined : (signal ?? `exit status ${code}`)));
  });
}

/**
 * Runs `script` if this process dies, however it dies: a shell waits on a pipe that only the kernel's clean-up closes.
 * Returns the way to call that off.
 */
function whenOrphaned(script: string, argument: string): () => Promise<void> {
  const shell = spawn('/bin/sh', ['-c', `read -r _; ${script}`, 'mcfg-cleanup', argument], {
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` },
    cwd: '/',
    detached: true,
  });
  const ended = ending(shell);
  shell.unref();
  return async () => {
    shell.ref();
    shell.kill('SIGKILL');
    await ended;
  };
}

function logTail(logFile: string): string {
  // The log's directory may be gone already.
  const lines = attempt(() => readFileSync(logFile, 'utf8').trim().split('\n').slice(-LOG_TAIL_LINES)) ?? [];
  return lines.map((line) => `\n    ${line.slice(0, 300)}`).join('');
}

/** Starts a program that cannot outlive this process. It has its own process group, so Ctrl-C reaches only us. */
export function startProcess(
  file: string,
  args: string[],
  { logFile, env }: { logFile: string; env: NodeJS.ProcessEnv },
): OwnedProcess {
  const log = openSync(logFile, 'a');
  const child = spawn(file, args, { stdio: ['ignore', log, log], env, detached: true });
  closeSync(log);
  const { pid } = child;
  const release = pid === undefined ? undefined : whenOrphaned('kill -s KILL -- "-$1"', String(pid));
  const ended = ending(child).then(async (failure) => {
    await release?.();
    return failure && `${basename(file)} stopped (${failure})${logTail(logFile)}`;
  });
  return {
    pid,
    ended,
    async kill(): Promise<void> {
      // The API server takes a quarter of a minute over SIGTERM, and has nothing to save.
      const isRunning = pid !== undefined && child.exitCode === null && child.signalCode === null;
      // The kill throws if the process has ended by itself just now.
      if (isRunning) attempt(() => process.kill(-pid, 'SIGKILL'));
      await ended;
    },
  };
}

/** A new directory whose name starts with `prefix`. It is removed even if this process is killed. */
export function scratchDirectory(prefix: string): ScratchDirectory {
  const path = mkdtempSync(prefix);
  // The pause lets the programs that write there be killed first.
  const release = whenOrphaned('sleep 1; chmod -R u+rwx -- "$1"; rm -rf -- "$1"', path);
  return {
    path,
    async remove(): Promise<void> {
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
      await release();
    },
  };
}
