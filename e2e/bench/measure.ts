import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { UserError } from '../../shared/errors.js';

// Linux reports CPU time in /proc in hundredths of a second, whatever its own tick.
const MS_PER_TICK = 10;

/** Fields 14 to 17 of /proc/PID/stat: user and system time, then the same for children that have ended. */
function cpuTimes(pid: number | 'self'): { own: number; children: number } {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const ticks = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .map(Number);
  const sum = (from: number): number => ((ticks[from] ?? 0) + (ticks[from + 1] ?? 0)) * MS_PER_TICK;
  return { own: sum(11), children: sum(13) };
}

export const cpuMsOf = (pid: number | 'self'): number => cpuTimes(pid).own;

/** `VmRSS` is the resident size now, and `VmHWM` its peak. */
export function memoryMbOf(pid: number, field: 'VmRSS' | 'VmHWM'): number {
  const kibibytes = new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
  return (Number(kibibytes) * 1024) / 1e6;
}

/** Mean CPU milliseconds for one call, after as many calls again to warm up. Garbage collection is counted. */
export function cpuMsPerCall(work: () => unknown, calls: number): number {
  for (let call = 0; call < calls; call++) work();
  const before = process.cpuUsage();
  for (let call = 0; call < calls; call++) work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / calls;
}

/** Node reads these certificates as it starts, which would add the same large cost to every process. */
export const PLAIN_ENVIRONMENT = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };

/** Mean CPU and wall milliseconds for one run of a whole process. */
export function timeProcess(
  [command = '', ...args]: string[],
  runs: number,
  warmUp = true,
): { cpu: number; wall: number } {
  const run = (): void => {
    const { status, stderr, error } = spawnSync(command, args, {
      env: PLAIN_ENVIRONMENT,
      stdio: ['ignore', 'ignore', 'pipe'],
      maxBuffer: 2 ** 26,
    });
    if (status !== 0) throw new UserError(`${[command, ...args].join(' ')} failed: ${error?.message ?? stderr}`);
  };
  if (warmUp) run();
  const before = { cpu: cpuTimes('self').children, wall: performance.now() };
  for (let count = 0; count < runs; count++) run();
  return { cpu: (cpuTimes('self').children - before.cpu) / runs, wall: (performance.now() - before.wall) / runs };
}
