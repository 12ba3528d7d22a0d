import fs from 'node:fs';
import { errorCode } from '../../shared/errors.js';
import type { Files } from './host.js';
import { parentsOf } from './resolve.js';

const PREFIX = 'machine-config-daemon.lock.';
const ownStart = startOf(process.pid);
let claims = 0;

/** When a process started, in clock ticks since boot, from its `/proc/<pid>/stat`. Undefined for one that has ended. */
export function startTimeIn(stat: string): string | undefined {
  // The command's name may hold spaces and brackets, so fields are counted from its end.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? undefined : fields[19];
}

/** Tells a process from a later one with the same id. Undefined if it is gone. */
function startOf(pid: number): string | undefined {
  try {
    if (process.platform === 'linux') return startTimeIn(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
    process.kill(pid, 0);
    return '0';
  } catch (error) {
    return errorCode(error) === 'EPERM' ? '0' : undefined;
  }
}

/** Returns those that it made, outermost first. */
function makeDirectories(directory: string): string[] {
  const first = fs.mkdirSync(directory, { recursive: true });
  const made = first ? [...parentsOf(directory), directory].filter((each) => each.startsWith(first)) : [];
  for (const each of made) fs.chmodSync(each, 0o755);
  return made;
}

/** Clears away the claims of processes that have died. */
function otherClaimant(directory: string, ownName: string): number | undefined {
  for (const name of fs.readdirSync(directory)) {
    if (!name.startsWith(PREFIX) || name === ownName) continue;
    const [pid, start] = name.slice(PREFIX.length).split('.');
    if (start !== undefined && startOf(Number(pid)) === start) return Number(pid);
    fs.rmSync(`${directory}/${name}`, { force: true });
  }
  return undefined;
}

/**
 * Node has no flock. Each process leaves a claim named after itself, and then looks for others: of two that race, at
 * least one sees the other and gives way. A claim counts only while its process lives, so none has to be broken.
 */
export function lockDirectory(directory: string): ReturnType<Files['lock']> {
  const made = makeDirectories(directory);
  const name = `${PREFIX}${process.pid}.${ownStart}.${claims++}`;
  fs.closeSync(fs.openSync(`${directory}/${name}`, 'wx', 0o600));
  const release = (): void => {
    fs.rmSync(`${directory}/${name}`, { force: true });
    try {
      for (const each of made.toReversed()) fs.rmdirSync(each);
    } catch {
      // Something else has come to use it.
    }
  };
  const heldBy = otherClaimant(directory, name);
  if (heldBy === undefined) return { release };
  release();
  return { heldBy };
}
