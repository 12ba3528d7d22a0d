import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { attempt, errorCode, messageOf, UserError } from '../../../shared/errors.js';
import { createLogger, type Logger } from '../../../shared/runtime/log.js';
import { scratchDirectory } from '../control-plane/processes.js';
import { statIfThere } from '../node-files.js';

const MARKER = '.mcfg-simulator.json';
const MARKER_VERSION = 1;
/** All that a run writes. Nothing else in the directory is ever touched. */
const ENTRIES = ['kubeconfig', 'nodes', 'control-plane', 'logs'];
const HINT = 'Give --workdir a new or empty directory.';

interface Marker {
  version: number;
  /** Set while a run is using the directory. */
  pid?: number;
}

export interface Workdir {
  readonly path: string;
  release(): Promise<void>;
}

function writeMarker(path: string, pid?: number): void {
  writeFileSync(join(path, MARKER), `${JSON.stringify({ version: MARKER_VERSION, pid })}\n`);
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return errorCode(error) === 'EPERM';
  }
}

function refuseUnlessFree(path: string): void {
  // Without a marker that can be read, nothing there is taken for ours.
  const marker = attempt((): Marker => JSON.parse(readFileSync(join(path, MARKER), 'utf8')));
  if (marker && marker.version !== MARKER_VERSION) throw new UserError(`${path} was written by a newer mcfg`, HINT);
  if (marker?.pid && isRunning(marker.pid)) throw new UserError(`${path} is in use by process ${marker.pid}`, HINT);
  const taken = marker ? [] : ENTRIES.filter((entry) => statIfThere(join(path, entry)));
  if (taken.length > 0) throw new UserError(`${path} holds ${taken.join(' and ')}, which no simulation made`, HINT);
}

/** Takes a directory for one run, replacing only what an earlier run left there. With none given, it is temporary. */
export function claimWorkdir(given: string | undefined): Workdir {
  if (given === undefined) {
    const { path, remove } = scratchDirectory(join(tmpdir(), 'mcfg-'));
    return { path, release: remove };
  }
  const path = resolve(given);
  try {
    mkdirSync(path, { recursive: true });
    refuseUnlessFree(path);
    writeMarker(path, process.pid);
    for (const entry of ENTRIES) rmSync(join(path, entry), { recursive: true, force: true });
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(`cannot work in ${path}: ${messageOf(error)}`, HINT);
  }
  return {
    path,
    async release(): Promise<void> {
      // etcd reserves over a hundred megabytes, which are of no use once it has stopped.
      rmSync(join(path, 'control-plane', 'etcd'), { recursive: true, force: true });
      if (existsSync(path)) writeMarker(path);
    },
  };
}

export interface Logs {
  controller: Logger;
  daemons: Logger;
  simulator: Logger;
  close(): void;
}

/** One file for each in `<workdir>/logs`. A line that comes after `close` is dropped. */
export function openLogs(workdir: string): Logs {
  const directory = join(workdir, 'logs');
  mkdirSync(directory, { recursive: true });
  const open = new Set<number>();
  const logTo = (name: string): Logger => {
    const descriptor = openSync(join(directory, `${name}.log`), 'a');
    open.add(descriptor);
    const write = (line: string): void => void (open.has(descriptor) && writeSync(descriptor, line));
    return createLogger({ level: process.env.MCFG_DEBUG ? 'debug' : 'info', destination: { write } });
  };
  return {
    controller: logTo('controller'),
    daemons: logTo('daemons'),
    simulator: logTo('simulator'),
    close(): void {
      for (const descriptor of open) closeSync(descriptor);
      open.clear();
    },
  };
}
