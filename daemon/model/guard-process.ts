/** Runs the guard's real undo on a machine's directory, where it can reach no real systemctl or OS tool. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import type { CommandResult } from '../host/host.js';

const FILE_TOOLS = ['chmod', 'chown', 'cp', 'ln', 'mkdir', 'mv', 'readlink', 'rm', 'rmdir', 'sync'];
/**
 * Not rpm-ostree: it first starts rpm-ostreed and waits, which a boot that hangs before sysinit.target never ends.
 * Evidence: client_start_daemon in rpm-ostree's rust/src/client.rs.
 */
const STAND_INS = [
  'systemctl',
  'ostree',
  'grub-editenv',
  'update-ca-certificates',
  'update-ca-trust',
  'dpkg',
  'apt-mark',
  'usermod',
];

/** Puts its command line to the models on descriptor 3, and gives their answer as its own. */
const STAND_IN = `#!/bin/sh
printf '%s\\n' "\${0##*/} $*" >&3
read -r status output <&3 || exit 1
printf '%b\\n' "$output"
exit "$status"
`;

function fillPath(directory: string): void {
  const places = ['/usr/bin', '/bin', '/usr/sbin', ...(process.env.PATH ?? '').split(delimiter)];
  for (const tool of FILE_TOOLS) {
    const real = places.map((place) => join(place, tool)).find((path) => existsSync(path));
    if (real) symlinkSync(real, join(directory, tool));
  }
  writeFileSync(join(directory, 'sleep'), '#!/bin/sh\nexec /bin/sleep 0.1\n', { mode: 0o755 });
  // The models never hang, and nothing waits long.
  writeFileSync(join(directory, 'timeout'), '#!/bin/sh\nshift\nexec "$@"\n', { mode: 0o755 });
  for (const name of STAND_INS) writeFileSync(join(directory, name), STAND_IN, { mode: 0o755 });
}

export interface GuardProcess {
  /** The script's real path, the root, and what follows. */
  args: string[];
  answer(argv: string[]): CommandResult;
  /** Ends the script, as a power cut would. */
  signal: AbortSignal;
}

export async function runGuardProcess({ args, answer, signal }: GuardProcess): Promise<void> {
  const path = mkdtempSync(join(tmpdir(), 'mcfg-guard-'));
  try {
    fillPath(path);
    const child = spawn('/bin/sh', args, { env: { PATH: path }, stdio: ['ignore', 'ignore', 'ignore', 'pipe'] });
    const kill = (): boolean => child.kill('SIGKILL');
    signal.addEventListener('abort', kill);
    // Its other end closes without notice when the script is killed.
    const channel = (child.stdio[3] as Duplex).on('error', kill);
    createInterface({ input: channel })
      .on('error', kill)
      .on('line', (line) => {
        if (signal.aborted) return void channel.end();
        const { exitCode, stdout } = answer(line.trim().split(' '));
        channel.write(`${exitCode} ${stdout.trim().replaceAll('\n', '\\n')}\n`);
      });
    await once(child, 'close').finally(() => signal.removeEventListener('abort', kill));
  } finally {
    rmSync(path, { recursive: true, force: true });
  }
}
